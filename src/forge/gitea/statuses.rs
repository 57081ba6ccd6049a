//! A commit's statuses. Each job of Actions has one, as has each check of another service.

use serde::Deserialize;

use super::api::{Api, Page};
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, CiCheck, Locator, Part};
use crate::forge::repository::Repository;
use crate::forge::rest::{encoded, if_found};
use crate::forge::server::Server;
use crate::forge::shortfall::Shortfall;
use crate::ids::CommitId;

const CANCELLED: &str = "Has been cancelled";
const BLOCKED: &str = "Blocked by required conditions";

/// Its own `state` is of one page, and may be `success` for a red commit.
#[derive(Deserialize)]
struct Combined {
    #[serde(default)]
    statuses: Vec<Status>,
    /// It is required, so that no other answer passes for a commit without statuses.
    #[serde(rename = "sha")]
    _sha: String,
}

impl Page for Combined {
    type Item = Status;

    fn into_items(self) -> Vec<Status> {
        self.statuses
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    id: u64,
    #[serde(rename = "status")]
    state: String,
    /// For a job, `WORKFLOW / JOB (EVENT)`.
    pub context: String,
    description: String,
    target_url: String,
}

/// The two numbers in a job's address, `/OWNER/NAME/actions/runs/RUN/jobs/INDEX`. Neither is an id.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct JobAddress {
    pub run: u64,
    pub index: usize,
}

impl JobAddress {
    pub fn parse(url: &str) -> Option<Self> {
        let (_, numbers) = url.rsplit_once("/actions/runs/")?;
        let (run, index) = numbers.split_once("/jobs/")?;
        Some(Self {
            run: run.parse().ok()?,
            index: index.parse().ok()?,
        })
    }

    pub fn path(self, at: &Repository) -> String {
        format!("{at}/actions/runs/{}/jobs/{}", self.run, self.index)
    }
}

impl Status {
    /// `None` for another service's status, whose address is a whole one.
    pub fn job(&self) -> Option<JobAddress> {
        JobAddress::parse(&self.target_url).filter(|_| self.target_url.starts_with('/'))
    }

    pub fn is_for_pull_request(&self) -> bool {
        let event = self.context.rsplit_once(" (");
        self.job().is_some() && event.is_some_and(|(_, event)| event.starts_with("pull_request"))
    }

    pub fn has_run(&self) -> bool {
        matches!(self.state.as_str(), "success" | "failure") && self.description != CANCELLED
    }

    /// It may need another job, or a person's approval. It goes on saying so while it runs.
    pub fn is_blocked(&self) -> bool {
        self.state == "pending" && self.description == BLOCKED
    }

    pub fn to_check(&self, server: &Server, at: &Repository, commit: &CommitId) -> CiCheck {
        let mut check = CiCheck {
            name: self.context.clone(),
            state: match self.state.as_str() {
                "success" => CheckState::Passed,
                "skipped" => CheckState::Skipped,
                "warning" => CheckState::PassedWithWarning,
                "failure" if self.description == CANCELLED => CheckState::Cancelled,
                "failure" | "error" => CheckState::Failed,
                "pending" => CheckState::Running,
                other => CheckState::Unknown(other.to_owned()),
            },
            title: self.description.clone(),
            url: self.target_url.clone(),
            ..CiCheck::default()
        };
        if let Some(job) = self.job() {
            // Without its event, a job has the same name on a pull request as on the base branch.
            if let Some((name, _)) = self.context.rsplit_once(" (") {
                name.clone_into(&mut check.name);
            }
            check.url = server.url(&job.path(at));
            check.is_native = true;
            check.locator = Locator {
                project: at.to_string(),
                run: Some(job.run),
                // Unlike the job's index, it differs for each attempt.
                job: Some(self.id),
                commit: Some(commit.clone()),
            };
        }
        check
    }
}

pub fn statuses_path(at: &Repository, commit: &CommitId) -> String {
    format!("repos/{at}/commits/{}/status", encoded(commit.as_str()))
}

impl Api<'_> {
    /// The newest for each name. A commit that the repository does not have has none.
    pub fn statuses(
        &self,
        at: &Repository,
        commit: &CommitId,
        shortfall: &mut Shortfall,
    ) -> Result<Vec<Status>, ForgeError> {
        let listed = self.list::<Combined>(&statuses_path(at, commit), Part::Checks, shortfall);
        Ok(if_found(listed)?.unwrap_or_default())
    }
}
