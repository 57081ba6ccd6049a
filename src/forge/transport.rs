//! What every forge's requests share: a bound on time and on size, and an end on cancellation.

use std::time::{Duration, Instant};

use reqwest::Response;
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

/// Runs `work` until it is done, `timeout` or the deadline has passed, or it is cancelled.
/// The runtime starts only here, since most stops make no request.
pub fn block_on<T>(
    caller: Caller<'_>,
    timeout: Duration,
    work: impl Future<Output = Result<T, ForgeError>>,
) -> Result<T, ForgeError> {
    let end = caller.deadline.min(Instant::now() + timeout);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| ForgeError::Unreachable(error.to_string()))?;
    let result = runtime.block_on(async {
        let mut work = std::pin::pin!(work);
        while !caller.cancel.is_cancelled() {
            if Instant::now() >= end {
                return Err(ForgeError::TimedOut);
            }
            if let Ok(result) = tokio::time::timeout(TICK, &mut work).await {
                return result;
            }
        }
        Err(ForgeError::Cancelled)
    });
    // Dropping it would wait for a name lookup that hangs.
    runtime.shutdown_background();
    result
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
