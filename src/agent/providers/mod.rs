//! Models, and the servers that run them.
//!
//! The loop hands a [`Request`] to a [`Provider`] and reads [`Chunk`]s back. The built-in provider
//! is [`transport`], which does the HTTP for every wire format. A wire format is a folder that
//! implements [`api::Api`], and a row in [`vendors`] joins one to a key, an address and models.

mod api;
mod chat;
mod endpoints;
mod errors;
mod models;
mod transport;
mod vendors;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use serde_json::Value;

#[cfg(fuzzing)]
pub use chat::schema::for_kimi;
pub(super) use endpoints::{Endpoint, Endpoints, Providers, api_url};
pub use models::Model;
pub use vendors::Vendor;

use super::{Effort, Message, StopReason, Tool, Usage};

/// A source of replies. Implement it for a model that does not speak chat completions.
pub trait Provider: Send + Sync {
    /// Makes one attempt at one reply. The loop does the retrying, and drops the stream to cancel.
    fn stream<'a>(&'a self, request: Request<'a>) -> Chunks<'a>;

    /// The name under which this provider's [opaque blocks](Chunk::Opaque) are stored. Only a
    /// provider of the same name gets them back.
    #[allow(clippy::unnecessary_literal_bound)] // An implementation may return a field.
    fn api_name(&self) -> &str {
        "custom"
    }
}

/// A reply as it arrives.
pub type Chunks<'a> = Pin<Box<dyn Stream<Item = Result<Chunk, ProviderError>> + Send + 'a>>;

/// What a model is asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The model.
    pub model: &'a Model,
    /// The system prompt.
    pub system: &'a str,
    /// The conversation. Each call is followed by its result.
    pub messages: &'a [Arc<Message>],
    /// The tools on offer, which may be none.
    pub tools: &'a [Tool],
    /// The cap on the output.
    pub max_tokens: usize,
    /// How hard to think. `None`, as for a summary, asks for as little thinking as can be.
    pub effort: Option<Effort>,
    pub(super) api_name: &'a str,
}

impl Request<'_> {
    /// The [opaque blocks](Chunk::Opaque) of an earlier reply, in the order in which they came.
    ///
    /// There are none if another API or another model wrote the reply, or if its content has been
    /// changed since. The provider must then build the reply from that content alone. The loop may
    /// have given a call a new id, so always take ids from [`Message::calls`].
    #[must_use]
    pub fn opaque_blocks<'m>(&self, message: &'m Message) -> &'m [Value] {
        match message.opaque() {
            Some(opaque) if opaque.api == self.api_name && opaque.model == self.model.id => {
                &opaque.blocks
            }
            _ => &[],
        }
    }
}

/// A piece of a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Chunk {
    /// More text.
    Text(String),
    /// More reasoning.
    Thinking(String),
    /// One whole call.
    Call {
        /// The loop replaces an id that is empty or taken.
        id: String,
        /// The tool's name.
        name: String,
        /// JSON as the model wrote it, broken or not.
        arguments: String,
    },
    /// What the call used. The last report counts.
    Usage(Usage),
    /// Why the reply ended. A reply without this was cut off, and is retried.
    Stop(StopReason),
    /// One whole block that the API wants back in later requests, such as signed reasoning. The
    /// loop stores it unread, and [`Request::opaque_blocks`] returns it. It does not take the place
    /// of the other chunks: text and calls must be sent as those too.
    Opaque(Value),
}

/// Why an attempt failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProviderError {
    /// Worth another try, after the given time if the server named one.
    #[error("{0}")]
    Transient(String, Option<Duration>),
    /// The request is too long. The loop compacts, and tries once more.
    #[error("{0}")]
    Overflow(String),
    /// Trying again would not help.
    #[error("{0}")]
    Final(String),
}

impl ProviderError {
    pub(super) fn transient(cause: impl Into<String>) -> Self {
        Self::Transient(cause.into(), None)
    }
}

/// The retries and timeouts of requests to a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Patience {
    pub(super) retries: u32,
    pub(super) first_delay: Duration,
    idle: Duration,
    total: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            retries: 4,
            first_delay: Duration::from_secs(1),
            idle: Duration::from_mins(10),
            total: Duration::from_mins(30),
        }
    }
}

impl Patience {
    /// How often to retry (4), and the first pause (1 s), which then doubles.
    pub fn retries(mut self, count: u32, first_delay: Duration) -> Self {
        (self.retries, self.first_delay) = (count, first_delay);
        self
    }

    /// How long the built-in provider waits for a byte (600 s), and for a whole reply (1800 s).
    pub fn timeouts(mut self, idle: Duration, total: Duration) -> Self {
        (self.idle, self.total) = (idle, total);
        self
    }
}

/// The chunks of each event in a chat completions stream.
#[cfg(fuzzing)]
pub fn frames(
    reply: reqwest::Response,
) -> futures::stream::BoxStream<'static, Result<Vec<Chunk>, ProviderError>> {
    transport::decode(&chat::ChatCompletions, reply)
}
