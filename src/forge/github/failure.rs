//! Why a job failed, and the part of its log around the failure.

use std::time::Duration;

use reqwest::Response;
use reqwest::header::LOCATION;
use serde::Deserialize;
use url::Url;

use super::annotations::Mishap;
use super::checks::state_of;
use super::client::Client;
use super::log::{ERROR_MARK, failed_steps};
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, CiCheck, Failure, JobLog, Locator};
use crate::forge::transport::{block_on, is_private_channel};
use crate::http;
use crate::untrusted::Redactor;

const LOG_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LOG_BYTES: usize = 512 << 20;
const MAX_REDIRECTS: usize = 3;

/// How much of a log before its last error is kept, at least.
const WINDOW_BYTES: usize = 1 << 20;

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
        let mut window = Window::default();
        let downloaded = block_on(self.caller, LOG_TIMEOUT, async {
            let response = follow(url.clone(), self.send_get(&url, None).await?).await?;
            let mut response = self.accept(response).await?;
            while let Some(chunk) = response.chunk().await.map_err(ForgeError::unreachable)? {
                window.push(&chunk)?;
                // Lets the timeout be seen while data arrives without a pause.
                tokio::task::yield_now().await;
            }
            Ok(())
        });
        window.scan();
        let bytes = match window.around_error {
            Some(bytes) => bytes,
            None => downloaded.map(|()| window.latest)?,
        };
        Ok(String::from_utf8_lossy(&bytes).into_owned())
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

/// Follows redirects without the token: the address is signed, and is on another host.
async fn follow(mut url: Url, mut response: Response) -> Result<Response, ForgeError> {
    for _ in 0..MAX_REDIRECTS {
        if !response.status().is_redirection() {
            break;
        }
        let location = response.headers().get(LOCATION);
        url = location
            .and_then(|location| url.join(location.to_str().ok()?).ok())
            .filter(is_private_channel)
            .ok_or_else(|| ForgeError::Malformed("the log's address is not https".to_owned()))?;
        let client = http::client_for(&url)
            .build()
            .map_err(ForgeError::unreachable)?;
        let sent = client.get(url.clone()).send().await;
        response = sent.map_err(|error| ForgeError::unreachable(error.without_url()))?;
    }
    Ok(response)
}

/// A log that passes through a few megabytes of memory.
#[derive(Default)]
struct Window {
    total: usize,
    latest: Vec<u8>,
    /// How much of `latest` has been searched.
    scanned: usize,
    around_error: Option<Vec<u8>>,
}

impl Window {
    fn push(&mut self, chunk: &[u8]) -> Result<(), ForgeError> {
        self.total += chunk.len();
        if self.total > MAX_LOG_BYTES {
            let limit = MAX_LOG_BYTES >> 20;
            return Err(ForgeError::Malformed(format!(
                "it is larger than {limit} MB"
            )));
        }
        if self.latest.len() >= 2 * WINDOW_BYTES {
            self.scan();
            self.latest.drain(..self.latest.len() - WINDOW_BYTES);
            // A mark may straddle two chunks, and its line is to be kept whole.
            self.scanned = WINDOW_BYTES - 4096;
        }
        self.latest.extend_from_slice(chunk);
        Ok(())
    }

    fn scan(&mut self) {
        if memchr::memmem::find(&self.latest[self.scanned..], ERROR_MARK.as_bytes()).is_some() {
            self.around_error = Some(self.latest.clone());
        }
    }
}
