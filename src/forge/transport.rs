//! What every forge's requests share: a bound on time and on size, and an end on cancellation.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use reqwest::Response;
use reqwest::header::HeaderMap;
use url::Url;

use super::error::ForgeError;
use super::traits::Caller;
use crate::cancel::TICK;
use crate::http::is_loopback;

const MAX_BODY_BYTES: usize = 16 << 20;

/// Whether what is sent to `url` is safe from being read on the way.
pub fn is_private_channel(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

/// Runs requests within a caller's limits. It starts with the first, since most stops make none.
pub struct Runtime<'a> {
    caller: Caller<'a>,
    started: OnceCell<tokio::runtime::Runtime>,
}

impl<'a> Runtime<'a> {
    pub fn new(caller: Caller<'a>) -> Self {
        Self {
            caller,
            started: OnceCell::new(),
        }
    }

    /// Runs `work` until it is done, `timeout` or the deadline has passed, or it is cancelled.
    pub fn block_on<T>(
        &self,
        timeout: Duration,
        work: impl Future<Output = Result<T, ForgeError>>,
    ) -> Result<T, ForgeError> {
        let end = self.caller.deadline.min(Instant::now() + timeout);
        self.start()?.block_on(async {
            let mut work = std::pin::pin!(work);
            while !self.caller.cancel.is_cancelled() {
                if Instant::now() >= end {
                    return Err(ForgeError::TimedOut);
                }
                if let Ok(result) = tokio::time::timeout(TICK, &mut work).await {
                    return result;
                }
            }
            Err(ForgeError::Cancelled)
        })
    }

    fn start(&self) -> Result<&tokio::runtime::Runtime, ForgeError> {
        if let Some(runtime) = self.started.get() {
            return Ok(runtime);
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| ForgeError::Unreachable(error.to_string()))?;
        Ok(self.started.get_or_init(|| runtime))
    }
}

impl Drop for Runtime<'_> {
    fn drop(&mut self) {
        // Dropping it would wait for a name lookup that hangs.
        if let Some(runtime) = self.started.take() {
            runtime.shutdown_background();
        }
    }
}

/// The same for a request that has a connection of its own.
pub fn block_on<T>(
    caller: Caller<'_>,
    timeout: Duration,
    work: impl Future<Output = Result<T, ForgeError>>,
) -> Result<T, ForgeError> {
    Runtime::new(caller).block_on(timeout, work)
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub async fn read_body(mut response: Response) -> Result<Vec<u8>, ForgeError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(ForgeError::unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY_BYTES {
            let limit = MAX_BODY_BYTES >> 20;
            return Err(ForgeError::Malformed(format!(
                "it is larger than {limit} MB"
            )));
        }
    }
    Ok(body)
}
