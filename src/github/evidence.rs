//! A failed job's annotations, and the part of its log around the failure.

use std::time::Duration;

use reqwest::Response;
use reqwest::header::LOCATION;
use serde::Deserialize;
use url::Url;

use super::access::is_private_channel;
use super::checks::{Check, Source, State};
use super::client::{Client, Error};
use super::excerpt::ERROR_MARK;
use crate::http;

const LOG_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_LOG_BYTES: usize = 512 << 20;
const MAX_REDIRECTS: usize = 3;

/// How much of a log before its last error is kept, at least.
const WINDOW_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Annotation {
    pub path: String,
    pub start_line: u64,
    pub message: String,
    #[serde(rename = "annotation_level")]
    level: String,
}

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
    /// The job behind a failed check: itself, or a workflow run's first failed job.
    pub fn failed_job(&self, check: &Check) -> Option<u64> {
        if let Source::Job { id, .. } = check.source {
            return Some(id);
        }
        let (at, run) = (&check.repository, check.run.as_ref()?.id);
        let path = format!("repos/{at}/actions/runs/{run}/jobs?per_page=100");
        let mut jobs = self.get::<Jobs>(&path).ok()?.jobs.into_iter();
        jobs.find(|job| State::of("", &job.conclusion) == State::Failed)
            .map(|job| job.id)
    }

    /// A job's annotations, without warnings and notices.
    pub fn annotations(&self, check: &Check, job: u64) -> Result<Vec<Annotation>, Error> {
        let path = format!("repos/{}/check-runs/{job}/annotations", check.repository);
        let mut annotations: Vec<Annotation> = self.get(&format!("{path}?per_page=100"))?;
        annotations.retain(|each| !matches!(each.level.as_str(), "warning" | "notice"));
        Ok(annotations)
    }

    /// The part of a job's log that leads up to its last error, or else its end.
    pub fn log(&self, check: &Check, job: u64) -> Result<String, Error> {
        let url = self.rest_url(&format!(
            "repos/{}/actions/jobs/{job}/logs",
            check.repository
        ))?;
        let mut window = Window::default();
        let downloaded = self.block_on(LOG_TIMEOUT, async {
            let response = follow(url.clone(), self.send(&url, None).await?).await?;
            let mut response = self.accept(response).await?;
            while let Some(chunk) = response.chunk().await.map_err(Error::unreachable)? {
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

/// Follows redirects without the token: the address is signed, and is on another host.
async fn follow(mut url: Url, mut response: Response) -> Result<Response, Error> {
    for _ in 0..MAX_REDIRECTS {
        if !response.status().is_redirection() {
            break;
        }
        let location = response.headers().get(LOCATION);
        url = location
            .and_then(|location| url.join(location.to_str().ok()?).ok())
            .filter(is_private_channel)
            .ok_or_else(|| Error::Malformed("the log's address is not https".to_owned()))?;
        let client = http::client_for(&url).build().map_err(Error::unreachable)?;
        let sent = client.get(url.clone()).send().await;
        response = sent.map_err(|error| Error::unreachable(error.without_url()))?;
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
    fn push(&mut self, chunk: &[u8]) -> Result<(), Error> {
        self.total += chunk.len();
        if self.total > MAX_LOG_BYTES {
            let limit = MAX_LOG_BYTES >> 20;
            return Err(Error::Malformed(format!("it is larger than {limit} MB")));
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
