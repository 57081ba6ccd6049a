//! The built-in provider: streamed chat completions over HTTP.

use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use sse_stream::Sse;
use url::Url;

use super::frames::{Frames, failure};
use super::{Chunk, Chunks, Provider, ProviderError, Request, wire};
use crate::agent::http;
use crate::untrusted::Redactor;

const MAX_ERROR_BYTES: usize = 64 << 10;
/// How long the end of the body is awaited after `[DONE]`. Only a finished connection is reused.
const LINGER: Duration = Duration::from_millis(50);

pub(super) struct Chat {
    pub client: reqwest::Client,
    pub url: Url,
    pub key: Option<String>,
    pub timeout: Duration,
}

type Events = BoxStream<'static, Result<Sse, String>>;

impl Provider for Chat {
    fn stream<'a>(&'a self, request: Request<'a>) -> Chunks<'a> {
        stream::once(self.send(request))
            .map_ok(|events| stream::try_unfold(Some((events, Frames::default())), step))
            .try_flatten()
            .map_ok(|chunks| stream::iter(chunks.into_iter().map(Ok)))
            .try_flatten()
            .map_err(|error| self.make_safe(error))
            .boxed()
    }
}

impl Chat {
    async fn send(&self, request: Request<'_>) -> Result<Events, ProviderError> {
        let body = wire::body(request).map_err(|error| ProviderError::Final(error.to_string()))?;
        let mut post = self.client.post(self.url.clone()).timeout(self.timeout);
        if let Some(key) = &self.key {
            post = post.bearer_auth(key);
        }
        let post = post.header(CONTENT_TYPE, "application/json").body(body);
        let response = deliver(post).await.map_err(|error| {
            if error.is_builder() {
                return ProviderError::Final("the key holds a character that no key has".into());
            }
            let server = self.url.origin().ascii_serialization();
            ProviderError::transient(format!("cannot reach {server}: {}", http::describe(error)))
        })?;
        if response.status().is_success() && http::media_type(&response) != "application/json" {
            Ok(http::events(response))
        } else {
            Err(refusal(response).await)
        }
    }

    /// A server's words may quote the key, and end up on a terminal.
    fn make_safe(&self, mut error: ProviderError) -> ProviderError {
        let (ProviderError::Transient(message, _)
        | ProviderError::Overflow(message)
        | ProviderError::Final(message)) = &mut error;
        let redactor = Redactor::default().with_secret(self.key.as_deref().unwrap_or(""));
        *message = redactor.line(message, 600);
        error
    }
}

/// llama.cpp closes its connection after a stream without saying so, and a request that follows
/// quickly meets the closing one. That is no failure worth a pause, so it is sent again at once.
async fn deliver(post: RequestBuilder) -> reqwest::Result<Response> {
    let again = post.try_clone();
    match (post.send().await, again) {
        (Err(error), Some(again))
            if error.is_request() && !error.is_connect() && !error.is_timeout() =>
        {
            again.send().await
        }
        (sent, _) => sent,
    }
}

async fn refusal(response: Response) -> ProviderError {
    let status = response.status().as_u16();
    let wait = response.headers().get(RETRY_AFTER).and_then(|value| {
        Duration::try_from_secs_f64(value.to_str().ok()?.trim().parse().ok()?).ok()
    });
    let (body, _) = http::body(response, MAX_ERROR_BYTES)
        .await
        .unwrap_or_default();
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let error = match json.get("error") {
        Some(error) => error.clone(),
        None => String::from_utf8_lossy(&body).into(),
    };
    failure(status, &error, wait)
}

type State = Option<(Events, Frames)>;

/// The chunks of the next frame. The state is `None` once the reply is over.
async fn step(state: State) -> Result<Option<(Vec<Chunk>, State)>, ProviderError> {
    let Some((mut events, mut frames)) = state else {
        return Ok(None);
    };
    match events.next().await {
        Some(Ok(event)) if event.data.as_deref().map(str::trim) == Some("[DONE]") => {
            let _ = tokio::time::timeout(LINGER, events.next()).await;
        }
        Some(Ok(event)) => {
            let chunks = frames.read(&event.data.unwrap_or_default())?;
            return Ok(Some((chunks, Some((events, frames)))));
        }
        Some(Err(cause)) if !frames.is_complete() => {
            return Err(ProviderError::transient(format!(
                "the stream broke: {cause}"
            )));
        }
        Some(Err(_)) | None => {}
    }
    Ok(Some((frames.finish(), None)))
}

#[cfg(fuzzing)]
pub fn frames(reply: Response) -> BoxStream<'static, Result<Vec<Chunk>, ProviderError>> {
    stream::try_unfold(Some((http::events(reply), Frames::default())), step).boxed()
}
