//! What providers, WebFetch and MCP share of HTTP, above all reading bodies in bounded memory.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use reqwest::Response;
use sse_stream::{Sse, SseByteStream};

use super::error::with_causes;

const MAX_EVENT_BYTES: usize = 16 << 20;

pub(super) fn events(response: Response) -> BoxStream<'static, Result<Sse, String>> {
    let unparsed = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&unparsed);
    let bytes = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(describe(error)))?;
        if counter.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_EVENT_BYTES {
            return Err(io::Error::other("an event is larger than 16 MiB"));
        }
        Ok(chunk)
    });
    SseByteStream::new(bytes)
        .inspect_ok(move |_| unparsed.store(0, Ordering::Relaxed))
        .map_err(|error| with_causes(&error))
        .boxed()
}

/// The first `limit` bytes of the body, and whether there were more.
pub(super) async fn body(mut response: Response, limit: usize) -> Result<(Vec<u8>, bool), String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > limit {
            bytes.truncate(limit);
            return Ok((bytes, true));
        }
    }
    Ok((bytes, false))
}

/// The cause of a failed request, without its URL, which may hold a key.
pub(super) fn describe(error: reqwest::Error) -> String {
    with_causes(&error.without_url())
}

/// The body's media type, in lower case and without parameters.
pub(super) fn media_type(response: &Response) -> String {
    let header = response.headers().get(reqwest::header::CONTENT_TYPE);
    let value = header.and_then(|value| value.to_str().ok()).unwrap_or("");
    value
        .split(';')
        .next()
        .unwrap_or("")
        .trim()
        .to_ascii_lowercase()
}

/// Parses an `http` or `https` URL.
pub(super) fn web_url(text: &str) -> Option<url::Url> {
    let url = url::Url::parse(text).ok()?;
    match url.scheme() {
        "http" | "https" => Some(url),
        _ => None,
    }
}
