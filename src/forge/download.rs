//! Fetching a job's log, of any length, in a few megabytes of memory.

use std::time::Duration;

use reqwest::Response;
use reqwest::header::LOCATION;
use url::Url;

use super::error::ForgeError;
use super::transport::is_private_channel;
use crate::http;

pub const LOG_TIMEOUT: Duration = Duration::from_secs(30);
pub const MAX_REDIRECTS: usize = 3;
const MAX_LOG_BYTES: usize = 512 << 20;

/// How much of a log before its last mark is kept, at least.
const WINDOW_BYTES: usize = 1 << 20;

/// Where `response` to a request for `url` redirects to, if it does.
pub fn redirect_of(response: &Response, url: &Url) -> Option<Url> {
    if !response.status().is_redirection() {
        return None;
    }
    let location = response.headers().get(LOCATION)?;
    url.join(location.to_str().ok()?).ok()
}

/// Follows redirects without the token: the address is signed, and is on another host.
pub async fn follow(mut url: Url, mut response: Response) -> Result<Response, ForgeError> {
    for _ in 0..MAX_REDIRECTS {
        if !response.status().is_redirection() {
            break;
        }
        url = redirect_of(&response, &url)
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

/// Keeps the part of a log that leads up to the last `mark` in it, or else its end.
pub struct Window {
    mark: &'static str,
    total: usize,
    latest: Vec<u8>,
    /// How much of `latest` has been searched.
    scanned: usize,
    around_mark: Option<Vec<u8>>,
}

impl Window {
    pub fn new(mark: &'static str) -> Self {
        Self {
            mark,
            total: 0,
            latest: Vec::new(),
            scanned: 0,
            around_mark: None,
        }
    }

    pub async fn read(&mut self, mut response: Response) -> Result<(), ForgeError> {
        while let Some(chunk) = response.chunk().await.map_err(ForgeError::unreachable)? {
            self.push(&chunk)?;
            // Lets the timeout be seen while data arrives without a pause.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// A download that broke off is of use only if it had got to a mark.
    pub fn into_text(mut self, downloaded: Result<(), ForgeError>) -> Result<String, ForgeError> {
        self.scan();
        let bytes = match self.around_mark {
            Some(bytes) => bytes,
            None => downloaded.map(|()| self.latest)?,
        };
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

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
        if memchr::memmem::find(&self.latest[self.scanned..], self.mark.as_bytes()).is_some() {
            self.around_mark = Some(self.latest.clone());
        }
    }
}
