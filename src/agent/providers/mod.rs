//! Models, and the servers that run them.
//!
//! The loop hands a [`Request`] to a [`Provider`] and reads [`Chunk`]s back. The built-in provider
//! is [`transport`], which does the HTTP for every wire format. A wire format is a folder that
//! implements [`wire::WireFormat`], and a row in [`vendors`] joins one to a key, an address and models.

mod api;
mod call_ids;
mod chat;
mod endpoints;
mod errors;
mod fallbacks;
mod images;
mod messages;
mod models;
mod patience;
mod price;
mod responses;
mod schema;
mod transport;
mod vendors;
mod wire;

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures::Stream;
use serde_json::Value;

pub use api::Api;
pub(super) use endpoints::{Endpoint, Endpoints, Providers, api_url};
pub use models::Model;
pub use patience::Patience;
pub(super) use patience::Retries;
pub use price::{Dollars, Price};
#[cfg(fuzzing)]
pub use schema::for_kimi;
pub use vendors::Vendor;

use super::{Effort, Message, StopReason, Tool, Usage};

/// A source of replies. Implement it for a model that speaks none of the built-in [`Api`]s.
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
    /// The tools that earlier requests offered, while a wrap-up offers none. Where the API allows
    /// it they are still listed, since the cache and signed reasoning depend on them.
    pub(super) withheld_tools: &'a [Tool],
    /// Names the conversation. It is `None` for a request that no other will extend.
    pub(super) cache_key: Option<&'a str>,
    /// Whether the last attempt at this request drew an empty reply.
    pub(super) follows_empty_reply: bool,
}

impl<'a> Request<'a> {
    /// The tools to list, for an API that can be told to call none of them.
    pub(super) fn listed_tools(&self) -> &'a [Tool] {
        if self.tools.is_empty() {
            self.withheld_tools
        } else {
            self.tools
        }
    }

    fn is_withholding_tools(&self) -> bool {
        self.tools.is_empty() && !self.withheld_tools.is_empty()
    }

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
    /// The server is busy or limits our rate. The loop [waits](Patience::overload) far longer
    /// for that than for another passing failure.
    #[error("{0}")]
    Overloaded(String, Option<Duration>),
    /// The server refuses [opaque blocks](Chunk::Opaque) that were sent back. The loop drops all
    /// that it has, and tries once more.
    #[error("{0}")]
    StaleReasoning(String),
}

impl ProviderError {
    pub(super) fn transient(cause: impl Into<String>) -> Self {
        Self::Transient(cause.into(), None)
    }
}

/// The chunks in a stream of `api`.
#[cfg(fuzzing)]
pub fn frames(api: Api, reply: reqwest::Response) -> Chunks<'static> {
    transport::decode(api.wire_format().decoder(&Model::generic("m")), reply)
}
