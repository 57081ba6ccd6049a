//! From a job's status to its log. The status has neither the run's id nor the job's.

use serde::Deserialize;

use super::api::{Api, Page};
use super::log::FAILURE_MARK;
use super::statuses::JobAddress;
use super::terms::TERMS;
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, CiCheck, Locator, Part};
use crate::forge::repository::Repository;
use crate::forge::rest::encoded;
use crate::forge::shortfall::Shortfall;
use crate::ids::CommitId;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Runs {
    workflow_runs: Vec<Run>,
}

/// A run, or in the list of tasks one of its jobs that a runner has taken.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Run {
    id: u64,
    #[serde(rename = "run_number", alias = "index_in_repo")]
    number: u64,
    // Of a task:
    name: String,
    workflow_id: String,
    head_sha: CommitId,
    event: String,
    status: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Jobs {
    Gitea { jobs: Vec<Job> },
    Forgejo(Vec<Job>),
}

impl Page for Jobs {
    type Item = Job;

    fn into_items(self) -> Vec<Job> {
        let (Self::Gitea { jobs } | Self::Forgejo(jobs)) = self;
        jobs
    }
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    /// Forgejo leaves it out.
    html_url: Option<String>,
}

impl Api<'_> {
    /// Gitea lists runs only to a repository's owner. Others get a public repository's log from
    /// the address that a browser would use.
    pub fn log(
        &self,
        at: &Repository,
        commit: &CommitId,
        job: JobAddress,
    ) -> Result<String, ForgeError> {
        let refusal = match self.job_id(at, commit, job) {
            Ok(id) => {
                return self
                    .rest
                    .log(&format!("repos/{at}/actions/jobs/{id}/logs"), FAILURE_MARK);
            }
            Err(ForgeError::Status(403, _)) => {
                ForgeError::Withheld("shows a log that is not public only to an owner's token")
            }
            Err(error @ (ForgeError::Status(404, _) | ForgeError::Malformed(_))) => error,
            Err(error) => return Err(error),
        };
        let url = self.server.url(&format!("{}/logs", job.path(at)));
        self.rest
            .public_log(&url, FAILURE_MARK)
            .map_err(|_| refusal)
    }

    /// Whether a runner has lately taken a job of this run.
    pub fn has_started(&self, at: &Repository, run: u64) -> bool {
        self.tasks(at)
            .is_ok_and(|tasks| tasks.iter().any(|task| task.number == run))
    }

    /// The jobs that have failed or are running, and that are not among `checks`. Of two jobs with
    /// the same name, only the one that reported last has a status.
    pub fn hidden_jobs(
        &self,
        at: &Repository,
        commit: &CommitId,
        checks: &[CiCheck],
    ) -> Result<Vec<CiCheck>, ForgeError> {
        let tasks = self.tasks(at)?;
        let mut hidden = Vec::new();
        for (index, task) in tasks.iter().enumerate() {
            let state = match task.status.as_str() {
                "failure" => CheckState::Failed,
                "running" => CheckState::Running,
                _ => continue,
            };
            let is_same_job = |newer: &Run| {
                (
                    &newer.head_sha,
                    &newer.workflow_id,
                    &newer.name,
                    &newer.event,
                ) == (&task.head_sha, &task.workflow_id, &task.name, &task.event)
            };
            let shows_it = |check: &CiCheck| {
                check.locator.run == Some(task.number) && check.name.ends_with(&task.name)
            };
            let is_of_push = task.event == "push" || task.event.starts_with("pull_request");
            if task.head_sha == *commit
                && is_of_push
                && !tasks[..index].iter().any(is_same_job)
                && !checks.iter().any(shows_it)
            {
                hidden.push(CiCheck {
                    name: format!("{} / {}", task.workflow_id, task.name),
                    state,
                    title: "It has no status, since another workflow has the same name.".to_owned(),
                    url: self
                        .server
                        .url(&format!("{at}/actions/runs/{}", task.number)),
                    is_native: true,
                    locator: Locator {
                        run: Some(task.number),
                        ..Locator::default()
                    },
                    ..CiCheck::default()
                });
            }
        }
        Ok(hidden)
    }

    /// The last jobs that runners have taken, newest first.
    fn tasks(&self, at: &Repository) -> Result<Vec<Run>, ForgeError> {
        Ok(self
            .get::<Runs>(&format!("repos/{at}/actions/tasks?limit=50"))?
            .workflow_runs)
    }

    fn job_id(
        &self,
        at: &Repository,
        commit: &CommitId,
        job: JobAddress,
    ) -> Result<u64, ForgeError> {
        let unlisted = || ForgeError::Malformed("it does not list the job".to_owned());
        // Each of the two servers ignores the other's filter.
        let (commit, number) = (encoded(commit.as_str()), job.run);
        let path =
            format!("repos/{at}/actions/runs?head_sha={commit}&run_number={number}&limit=50");
        let mut runs = self.get::<Runs>(&path)?.workflow_runs.into_iter();
        let run = runs.find(|run| run.number == number);
        let path = format!(
            "repos/{at}/actions/runs/{}/jobs",
            run.ok_or_else(unlisted)?.id
        );
        // Without addresses, a job's index is its place in the list, which then has no pages.
        let is_it = |listed: &Job| {
            let address = listed.html_url.as_deref();
            address.is_none_or(|address| JobAddress::parse(address) == Some(job))
        };
        let mut jobs =
            self.list_until::<Jobs>(&path, is_it, Part::Checks, &mut Shortfall::new(TERMS.name))?;
        jobs.retain(is_it);
        let place = if jobs.iter().any(|job| job.html_url.is_some()) {
            0
        } else {
            job.index
        };
        Ok(jobs.get(place).ok_or_else(unlisted)?.id)
    }
}
