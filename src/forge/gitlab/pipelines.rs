//! Which pipelines count for a commit.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Deserialize;

use super::api::Api;
use crate::forge::error::ForgeError;
use crate::forge::model::Part;
use crate::forge::rest::encoded;
use crate::forge::shortfall::Shortfall;
use crate::ids::CommitId;

/// These run on whichever commit a branch is at, and say nothing about its push.
const UNRELATED_SOURCES: [&str; 7] = [
    "chat",
    "duo_workflow",
    "ondemand_dast_scan",
    "ondemand_dast_validation",
    "schedule",
    "security_orchestration_policy",
    "webide",
];

#[derive(Clone, Deserialize)]
pub struct Pipeline {
    pub id: u64,
    /// A fork's merge request has its pipeline in either project. Old servers do not say which.
    pub project_id: Option<u64>,
    pub status: String,
    #[serde(default)]
    pub sha: CommitId,
    #[serde(default, rename = "ref")]
    pub reference: String,
    #[serde(default)]
    pub source: String,
    #[serde(default)]
    pub web_url: String,
    #[serde(default)]
    pub updated_at: Timestamp,
    /// Lists leave this out.
    pub yaml_errors: Option<String>,
}

impl Pipeline {
    pub fn is_for_merge_request(&self) -> bool {
        self.reference.starts_with("refs/merge-requests/")
    }

    pub fn is_train(&self) -> bool {
        self.is_for_merge_request() && self.reference.ends_with("/train")
    }

    /// Whether it only holds what other services have reported.
    pub fn is_external(&self) -> bool {
        self.source == "external"
    }

    /// The same, with `project` where the server has left that out.
    pub fn or_in(self, project: u64) -> Self {
        Self {
            project_id: self.project_id.or(Some(project)),
            ..self
        }
    }

    pub fn project(&self) -> u64 {
        self.project_id.unwrap_or_default()
    }

    pub fn path(&self) -> String {
        format!("projects/{}/pipelines/{}", self.project(), self.id)
    }
}

/// The newest for each ref and each source, newest first. A push may start one for its branch and one for its
/// merge request, and a green one must not hide a red one.
pub fn current(mut all: Vec<Pipeline>) -> Vec<Pipeline> {
    all.sort_unstable_by_key(|pipeline| std::cmp::Reverse(pipeline.id));
    let mut seen = HashSet::new();
    all.retain(|each| {
        !UNRELATED_SOURCES.contains(&each.source.as_str())
            && seen.insert((each.project_id, each.reference.clone(), each.source.clone()))
    });
    all
}

impl Api<'_> {
    /// Child pipelines are not among them, nor those that ran on a temporary merge.
    pub fn pipelines_on(
        &self,
        project: u64,
        commit: &CommitId,
        shortfall: &mut Shortfall,
    ) -> Result<Vec<Pipeline>, ForgeError> {
        let path = format!(
            "projects/{project}/pipelines?sha={}",
            encoded(commit.as_str())
        );
        let listed: Vec<Pipeline> = self.list(&path, Part::Checks, shortfall)?;
        Ok(listed.into_iter().map(|each| each.or_in(project)).collect())
    }

    /// Whether `pipeline` ran on `commit`, or on a temporary merge of it.
    pub fn has_tested(&self, pipeline: &Pipeline, commit: &CommitId) -> Result<bool, ForgeError> {
        if pipeline.sha == *commit {
            return Ok(true);
        }
        // A later commit of the branch has it for a parent too.
        if !pipeline.is_for_merge_request() || pipeline.reference.ends_with("/head") {
            return Ok(false);
        }
        let merge = self.commit(pipeline.project(), &pipeline.sha)?;
        Ok(merge.is_some_and(|merge| merge.parent_ids.contains(commit)))
    }
}
