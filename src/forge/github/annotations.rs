//! A job's annotations, and what the runner's own messages among them mean.

use serde::Deserialize;

use super::client::Client;
use crate::forge::error::ForgeError;
use crate::forge::model::Annotation;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct RestAnnotation {
    path: String,
    start_line: u64,
    message: String,
    #[serde(rename = "annotation_level")]
    level: String,
}

/// Why a job ended, where that was not for its own steps' doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    Billing,
    RunnerLost,
    /// It overran `timeout-minutes`.
    Overran,
}

impl Mishap {
    /// `message` is the runner's or GitHub's.
    pub fn told_by(message: &str) -> Option<Self> {
        let message = message.to_lowercase();
        let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if has_any(&["job was not started"])
            && has_any(&["payment", "billing", "spending limit", "budget"])
        {
            return Some(Self::Billing);
        }
        // A test of the project's own may well print such words, but not as its first.
        let is_runners = [
            "the runner ",
            "the hosted runner",
            "the self-hosted runner",
            "the job ",
        ]
        .iter()
        .any(|start| message.starts_with(start));
        let losses = [
            "lost communication with the server",
            "has received a shutdown signal",
            "was not acquired by runner",
            "while awaiting a runner",
            "encountered an error while running your job",
        ];
        if is_runners && has_any(&losses) {
            return Some(Self::RunnerLost);
        }
        has_any(&["exceeded the maximum execution time"]).then_some(Self::Overran)
    }

    pub fn among(annotations: &[Annotation]) -> Option<Self> {
        annotations
            .iter()
            .find_map(|each| Self::told_by(&each.message))
    }
}

impl Client<'_> {
    /// A job's annotations, without warnings and notices.
    pub(super) fn annotations(
        &self,
        project: &str,
        job: u64,
    ) -> Result<Vec<Annotation>, ForgeError> {
        let path = format!("repos/{project}/check-runs/{job}/annotations?per_page=100");
        let all: Vec<RestAnnotation> = self.get(&path)?;
        Ok(all
            .into_iter()
            .filter(|each| !matches!(each.level.as_str(), "warning" | "notice"))
            .filter_map(RestAnnotation::into_model)
            .collect())
    }
}

impl RestAnnotation {
    /// `None` for the runner's own remark that a step failed, which explains nothing.
    fn into_model(self) -> Option<Annotation> {
        if self.message.starts_with("Process completed with exit code") {
            return None;
        }
        let location = match self.path.as_str() {
            // This is where the runner puts an error that belongs to no file.
            "" | ".github" => None,
            _ => Some((self.path, self.start_line)),
        };
        Some(Annotation {
            location,
            message: self.message,
        })
    }
}
