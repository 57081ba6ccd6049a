//! What a wire format must provide for the transport to speak it.

use std::time::Duration;

use reqwest::RequestBuilder;
use serde_json::Value;

use super::{Chunk, ProviderError, Request, errors};

const MAX_REPLY_BYTES: usize = 32 << 20;
pub(super) const MAX_CALLS: usize = 1000;

/// A wire format for model requests, such as chat completions. It does no I/O, and knows no key's
/// variable and no address: those belong to a vendor.
pub(super) trait Api: Sync {
    /// Stored with each reply's opaque blocks, so it must never change.
    fn name(&self) -> &'static str;

    /// The path of its endpoint, below a vendor's base URL.
    fn path(&self) -> &'static [&'static str];

    /// Adds the key, if there is one, and any other header that this API needs.
    fn add_headers(&self, post: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => post.bearer_auth(key),
            None => post,
        }
    }

    /// The JSON body that asks for a streamed reply.
    fn encode(&self, request: Request<'_>) -> serde_json::Result<Vec<u8>>;

    /// A decoder for one reply.
    fn decoder(&self) -> Box<dyn Decoder>;

    /// Decides whether a request that was refused is retried, compacted or given up.
    fn classify(&self, status: u16, error: &Value, retry_after: Option<Duration>) -> ProviderError {
        errors::classify(status, error, retry_after)
    }
}

/// Turns the server-sent events of one reply into chunks.
pub(super) trait Decoder: Send {
    /// The chunks in the `data` of one event. It must call [`check_reply_size`] as the reply grows.
    fn decode(&mut self, data: &str) -> Result<Vec<Chunk>, ProviderError>;

    fn progress(&self) -> Progress;

    /// The chunks that were held back until the end of the stream.
    fn finish(self: Box<Self>) -> Vec<Chunk>;
}

/// How much of a reply has arrived.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    /// If the connection breaks now, the reply is lost.
    Partial,
    /// The reply is usable, though more events may follow, such as its usage.
    Complete,
    /// The last event has arrived.
    Closed,
}

/// Keeps a server that never stops from filling the memory.
pub(super) fn check_reply_size(bytes: usize, calls: usize) -> Result<(), ProviderError> {
    if bytes > MAX_REPLY_BYTES || calls > MAX_CALLS {
        let cause = "the reply is over the limit of 32 MiB or 1000 calls";
        return Err(ProviderError::Final(cause.into()));
    }
    Ok(())
}
