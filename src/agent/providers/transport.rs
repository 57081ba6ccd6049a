//! The built-in provider: it posts a request in any [`Api`], and reads server-sent events back.

use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use sse_stream::Sse;
use url::Url;

use super::api::{Api, Decoder, Progress};
use super::{Chunk, Chunks, Provider, ProviderError, Request};
use crate::agent::http;
use crate::untrusted::Redactor;

const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_MESSAGE_CHARS: usize = 600;
/// How long the end of the body is awaited after the last event. A connection is reused only if
/// its body was read to the end.
const LINGER: Duration = Duration::from_millis(50);

pub(super) struct Transport {
    pub api: &'static dyn Api,
    pub client: reqwest::Client,
    pub url: Url,
    pub key: Option<String>,
    pub timeout: Duration,
}

impl Provider for Transport {
    fn stream<'a>(&'a self, request: Request<'a>) -> Chunks<'a> {
        stream::once(self.send(request))
            .map_ok(|response| decode(self.api, response))
            .try_flatten()
            .map_ok(|chunks| stream::iter(chunks.into_iter().map(Ok)))
            .try_flatten()
            .map_err(|error| self.redact(error))
            .boxed()
    }

    fn api_name(&self) -> &str {
        self.api.name()
    }
}

impl Transport {
    /// Returns a response whose body is the reply's stream.
    async fn send(&self, request: Request<'_>) -> Result<Response, ProviderError> {
        let body = self.api.encode(request);
        let body = body.map_err(|error| ProviderError::Final(error.to_string()))?;
        let post = self.client.post(self.url.clone()).timeout(self.timeout);
        let post = self.api.add_headers(post, self.key.as_deref());
        let post = post.header(CONTENT_TYPE, "application/json").body(body);
        let response = send_or_resend(post).await.map_err(|error| {
            if error.is_builder() {
                return ProviderError::Final("the key holds a character that no key has".into());
            }
            let server = self.url.origin().ascii_serialization();
            ProviderError::transient(format!("cannot reach {server}: {}", http::describe(error)))
        })?;
        // Some servers report an error as plain JSON with status 200.
        if response.status().is_success() && http::media_type(&response) != "application/json" {
            Ok(response)
        } else {
            Err(self.read_error(response).await)
        }
    }

    async fn read_error(&self, response: Response) -> ProviderError {
        let status = response.status().as_u16();
        let retry_after = retry_after(&response);
        let (body, _) = http::body(response, MAX_ERROR_BYTES)
            .await
            .unwrap_or_default();
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let error = match json.get("error") {
            Some(error) => error.clone(),
            None => String::from_utf8_lossy(&body).into(),
        };
        self.api.classify(status, &error, retry_after)
    }

    /// A server's message may quote the key, and it ends up on a terminal.
    fn redact(&self, mut error: ProviderError) -> ProviderError {
        let (ProviderError::Transient(message, _)
        | ProviderError::Overflow(message)
        | ProviderError::Final(message)) = &mut error;
        let redactor = Redactor::default().with_secret(self.key.as_deref().unwrap_or(""));
        *message = redactor.line(message, MAX_MESSAGE_CHARS);
        error
    }
}

/// llama.cpp closes its connection after a stream without saying so, and a request that follows
/// quickly is sent on the closing connection. That needs no backoff, so it is sent again at once.
async fn send_or_resend(post: RequestBuilder) -> reqwest::Result<Response> {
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

fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    Duration::try_from_secs_f64(seconds.trim().parse().ok()?).ok()
}

/// The chunks of each event in the body of `response`.
pub(super) fn decode(
    api: &dyn Api,
    response: Response,
) -> BoxStream<'static, Result<Vec<Chunk>, ProviderError>> {
    let reader = Reader {
        events: http::events(response),
        decoder: api.decoder(),
    };
    let chunks = stream::try_unfold(Some(reader), |reader| async {
        match reader {
            Some(reader) => reader.read_event().await.map(Some),
            None => Ok(None),
        }
    });
    chunks.boxed()
}

struct Reader {
    events: BoxStream<'static, Result<Sse, String>>,
    decoder: Box<dyn Decoder>,
}

impl Reader {
    /// Returns the chunks of the next event, and the reader again unless the reply is over.
    async fn read_event(mut self) -> Result<(Vec<Chunk>, Option<Self>), ProviderError> {
        let event = match self.events.next().await {
            Some(Ok(event)) => event,
            Some(Err(cause)) if self.decoder.progress() == Progress::Partial => {
                let cause = format!("the stream broke: {cause}");
                return Err(ProviderError::transient(cause));
            }
            Some(Err(_)) | None => return Ok((self.decoder.finish(), None)),
        };
        let mut chunks = self.decoder.decode(&event.data.unwrap_or_default())?;
        if self.decoder.progress() != Progress::Closed {
            return Ok((chunks, Some(self)));
        }
        let _ = tokio::time::timeout(LINGER, self.events.next()).await;
        chunks.extend(self.decoder.finish());
        Ok((chunks, None))
    }
}
