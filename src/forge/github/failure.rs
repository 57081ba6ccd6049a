//! Why a job failed, and the part of its log around the failure.

use serde::Deserialize;

use super::annotations::Mishap;
use super::checks::state_of;
use super::client::Client;
use super::log::{ERROR_MARK, failed_steps};
use crate::forge::download::{LOG_TIMEOUT, Window, follow};
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, CiCheck, Failure, JobLog, Locator};
use crate::forge::transport::block_on;
use crate::untrusted::Redactor;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Jobs {
    jobs: Vec<Job>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Job {
    id: u64,
    conclusion: String,
}

impl Client<'_> {
    pub fn explain(&self, check: &CiCheck, redactor: &Redactor) -> Failure {
        let project = &check.locator.project;
        let job = self.failed_job(&check.locator);
        let annotations = job
            .and_then(|job| self.annotations(project, job).ok())
            .unwrap_or_default();
        match Mishap::told_by(&check.title).or_else(|| Mishap::among(&annotations)) {
            Some(Mishap::Billing) => return Failure::Billing,
            Some(Mishap::RunnerLost) if check.is_native => return lost_runner(&check.locator),
            _ => {}
        }
        // Other apps have check runs too, but keep their logs elsewhere.
        let log = match job {
            Some(job) if check.is_native => {
                let log = self.log(project, job);
                Some(log.map(|log| failed_steps(&log, redactor)))
            }
            _ => None,
        };
        match &log {
            Some(Ok(log)) if tells_of_lost_runner(log) => lost_runner(&check.locator),
            _ => Failure::Ran { annotations, log },
        }
    }

    /// The job behind a failed check: itself, or a workflow run's first failed job.
    fn failed_job(&self, check: &Locator) -> Option<u64> {
        if check.job.is_some() {
            return check.job;
        }
        let (project, run) = (&check.project, check.run?);
        let path = format!("repos/{project}/actions/runs/{run}/jobs?per_page=100");
        let mut jobs = self.get::<Jobs>(&path).ok()?.jobs.into_iter();
        jobs.find(|job| state_of("", &job.conclusion) == CheckState::Failed)
            .map(|job| job.id)
    }

    /// The part of a job's log that leads up to its last error, or else its end.
    pub(super) fn log(&self, project: &str, job: u64) -> Result<String, ForgeError> {
        let url = self.rest_url(&format!("repos/{project}/actions/jobs/{job}/logs"))?;
        let mut window = Window::new(ERROR_MARK);
        let downloaded = block_on(self.caller, LOG_TIMEOUT, async {
            let response = follow(url.clone(), self.send_get(&url, None).await?).await?;
            window.read(self.accept(response).await?).await
        });
        window.into_text(downloaded)
    }
}

/// The runner reports its own end in the log, and not always in an annotation.
fn tells_of_lost_runner(log: &JobLog) -> bool {
    let mut errors = log
        .text
        .lines()
        .filter_map(|line| line.strip_prefix(ERROR_MARK));
    errors.next().and_then(Mishap::told_by) == Some(Mishap::RunnerLost)
}

fn lost_runner(job: &Locator) -> Failure {
    let command = job
        .run
        .map(|run| format!("gh run rerun {run} --failed --repo {}", job.project));
    let words = command.iter().flat_map(|command| command.split(' '));
    Failure::RunnerLost {
        rerun: words.map(str::to_owned).collect(),
    }
}
