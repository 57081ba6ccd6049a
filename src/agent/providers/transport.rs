//! The built-in provider: it posts a request in any [`WireFormat`], and reads server-sent events back.

use std::sync::Mutex;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use sse_stream::Sse;
use url::Url;

use super::errors::{self, RetryAdvice};
use super::fallbacks::{Fallback, Fallbacks};
use super::models::UNNAMED_MODEL;
use super::wire::{Decoder, Progress, WireFormat};
use super::{Chunk, Chunks, Provider, ProviderError, Request};
use crate::agent::http;
use crate::agent::task::lock;
use crate::untrusted::Redactor;

/// The most tools that OpenAI, DeepSeek and Kimi take.
const USUAL_MAX_TOOLS: usize = 128;
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_MESSAGE_CHARS: usize = 600;
/// How long the end of the body is awaited after the last event. A connection is reused only if
/// its body was read to the end.
const LINGER: Duration = Duration::from_millis(50);

pub(super) enum Credential {
    /// Sent as the API's servers expect a key.
    Key(String),
    /// Sent as a bearer token in every API.
    Token(String),
}

pub(super) struct Transport {
    pub format: &'static dyn WireFormat,
    pub client: reqwest::Client,
    pub url: Url,
    pub credential: Option<Credential>,
    pub timeout: Duration,
    pub fallbacks: Mutex<Fallbacks>,
}

impl Provider for Transport {
    fn stream<'a>(&'a self, request: Request<'a>) -> Chunks<'a> {
        stream::once(self.send(request))
            .map_ok(|response| decode(self.format.decoder(request.model), response))
            .try_flatten()
            .map_err(|error| self.redact(error))
            .boxed()
    }

    fn api_name(&self) -> &str {
        self.format.name()
    }
}

impl Transport {
    /// Returns a response whose body is the reply's stream.
    async fn send(&self, request: Request<'_>) -> Result<Response, ProviderError> {
        loop {
            let response = self.post(request).await?;
            // Some servers report an error as plain JSON with status 200.
            if response.status().is_success() && http::media_type(&response) != "application/json" {
                return Ok(response);
            }
            let status = response.status().as_u16();
            let advice = RetryAdvice::new(response.headers());
            let error = read_error(response).await;
            let message = match errors::classify(status, &error, advice) {
                ProviderError::Final(message) => message,
                other => return Err(other),
            };
            let error = error.to_string().to_lowercase();
            if !matches!(status, 400 | 422) || !self.fall_back(request, &error) {
                return Err(ProviderError::Final(with_mend(message, request, &error)));
            }
        }
    }

    async fn post(&self, request: Request<'_>) -> Result<Response, ProviderError> {
        let fallbacks = lock(&self.fallbacks).clone();
        let body = self.format.encode(request, &fallbacks);
        let body = body.map_err(|error| ProviderError::Final(error.to_string()))?;
        let mut post = self.client.post(self.url.clone()).timeout(self.timeout);
        post = match &self.credential {
            Some(Credential::Key(key)) => self.format.add_key(post, key),
            Some(Credential::Token(token)) => post.bearer_auth(token),
            None => post,
        };
        for (name, value) in self.format.headers(request, &fallbacks) {
            post = post.header(name, value);
        }
        let post = post.header(CONTENT_TYPE, "application/json").body(body);
        send_or_resend(post).await.map_err(|error| {
            if error.is_builder() {
                return ProviderError::Final("the key holds a character that no key has".into());
            }
            let server = self.url.origin().ascii_serialization();
            ProviderError::transient(format!("cannot reach {server}: {}", http::describe(error)))
        })
    }

    /// Takes the first fallback for `error` that changes the request. Returns whether there was one.
    fn fall_back(&self, request: Request<'_>, error: &str) -> bool {
        let mut fallbacks = lock(&self.fallbacks);
        let refused = self.format.encode(request, &fallbacks).ok();
        let with = |fallback: &Fallback| {
            let mut more = fallbacks.clone();
            more.add(*fallback);
            more
        };
        let mut candidates = self.format.fallbacks_for(error).iter().map(with);
        let Some(more) = candidates.find(|more| self.format.encode(request, more).ok() != refused)
        else {
            return false;
        };
        *fallbacks = more;
        true
    }

    /// A server's message may quote the key, and it ends up on a terminal.
    fn redact(&self, mut error: ProviderError) -> ProviderError {
        let (ProviderError::Transient(message, _)
        | ProviderError::Overloaded(message, _)
        | ProviderError::Overflow(message)
        | ProviderError::StaleReasoning(message)
        | ProviderError::Final(message)) = &mut error;
        let mut redactor = Redactor::default();
        if let Some(Credential::Key(secret) | Credential::Token(secret)) = &self.credential {
            redactor = redactor.with_secret(secret);
        }
        *message = redactor.line(message, MAX_MESSAGE_CHARS);
        error
    }
}

/// The `error` value of a response, or else its whole body.
async fn read_error(response: Response) -> Value {
    let (body, _) = http::body(response, MAX_ERROR_BYTES)
        .await
        .unwrap_or_default();
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    // Gemini wraps it in a list.
    match json.get("error").or(json[0].get("error")) {
        Some(error) => error.clone(),
        None => String::from_utf8_lossy(&body).into(),
    }
}

/// The mend comes first, since a long message is cut.
fn with_mend(message: String, request: Request<'_>, error: &str) -> String {
    let tools = request.tools.len();
    if tools > USUAL_MAX_TOOLS && error.contains("tool") {
        format!(
            "{tools} tools are on offer, and most servers take {USUAL_MAX_TOOLS}: \
             turn on tool search (--tool-search). {message}"
        )
    } else if request.model.id == UNNAMED_MODEL && error.contains("model") {
        format!("no model is named, and this server needs one (--model). {message}")
    } else {
        message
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

/// The chunks in the body of `response`. Nothing follows an error.
pub(super) fn decode(decoder: Box<dyn Decoder>, response: Response) -> Chunks<'static> {
    let reader = Reader {
        events: http::events(response),
        decoder,
    };
    let events = stream::unfold(Some(reader), |reader| async {
        let mut chunks = Vec::new();
        let (reader, error) = match reader?.read_event(&mut chunks).await {
            Ok(reader) => (reader, None),
            Err(error) => (None, Some(Err(error))),
        };
        let items = chunks.into_iter().map(Ok).chain(error);
        Some((stream::iter(items), reader))
    });
    events.flatten().boxed()
}

struct Reader {
    events: BoxStream<'static, Result<Sse, String>>,
    decoder: Box<dyn Decoder>,
}

impl Reader {
    /// Adds the chunks of the next event. Returns the reader again unless the reply is over.
    async fn read_event(mut self, chunks: &mut Vec<Chunk>) -> Result<Option<Self>, ProviderError> {
        match self.events.next().await {
            Some(Ok(event)) => {
                let data = event.data.unwrap_or_default();
                if !data.trim().is_empty() {
                    self.decoder.decode(&data, chunks)?;
                }
                if self.decoder.progress() != Progress::Closed {
                    return Ok(Some(self));
                }
                let _ = tokio::time::timeout(LINGER, self.events.next()).await;
            }
            Some(Err(cause)) if self.decoder.progress() == Progress::Partial => {
                let cause = format!("the stream broke: {cause}");
                return Err(ProviderError::transient(cause));
            }
            Some(Err(_)) | None => {}
        }
        chunks.extend(self.decoder.finish());
        Ok(None)
    }
}
