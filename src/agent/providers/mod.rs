//! Models, and the servers that run them.
//!
//! The loop hands a [`Request`] to a [`Provider`] and reads [`Chunk`]s back. The built-in provider
//! speaks chat completions, in the dialect of the [`Model`]'s [`Vendor`].

mod chat;
mod choice;
mod frames;
mod models;
mod schema;
mod wire;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures::Stream;

pub(super) use choice::{Endpoint, Endpoints, Providers, api_url};
pub use models::{Model, Vendor};
#[cfg(fuzzing)]
pub use {chat::frames, schema::for_kimi};

use super::{Effort, Message, StopReason, Tool, Usage};

/// A source of replies. Implement it for a model that does not speak chat completions.
pub trait Provider: Send + Sync {
    /// Makes one attempt at one reply. The loop does the retrying, and drops the stream to cancel.
    fn stream<'a>(&'a self, request: Request<'a>) -> Chunks<'a>;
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

/// How long the loop bears with a provider.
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
