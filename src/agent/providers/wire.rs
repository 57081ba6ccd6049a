//! What a wire format must provide for the transport to speak it.

use reqwest::RequestBuilder;
use serde_json::Value;

use super::fallbacks::{Fallback, Fallbacks};
use super::{Chunk, Model, ProviderError, Request};
use crate::untrusted::from_json;

const MAX_REPLY_BYTES: usize = 32 << 20;
pub(super) const MAX_CALLS: usize = 1000;

/// How one [`Api`](super::Api) is written and read. It does no I/O, and knows no key's variable and
/// no address: those belong to a vendor.
pub(super) trait WireFormat: Sync {
    /// Stored with each reply's opaque blocks, so it must never change.
    fn name(&self) -> &'static str;

    /// The path of its endpoint, below the base URL `base`.
    fn path(&self, base: &str) -> &'static [&'static str];

    /// Adds the key, as its servers expect it.
    fn add_key(&self, post: RequestBuilder, key: &str) -> RequestBuilder {
        post.bearer_auth(key)
    }

    /// Any other headers that the request needs.
    fn headers(&self, _: Request<'_>, _: &Fallbacks) -> Vec<(&'static str, &'static str)> {
        Vec::new()
    }

    /// The JSON body that asks for a streamed reply.
    fn encode(&self, request: Request<'_>, fallbacks: &Fallbacks) -> serde_json::Result<Vec<u8>>;

    /// What may be sent differently after a server has refused a request with this error, which is
    /// in lower case. The mildest change comes first.
    fn fallbacks_for(&self, error: &str) -> &'static [Fallback];

    /// A decoder for one reply.
    fn decoder(&self, model: &Model) -> Box<dyn Decoder>;
}

/// Turns the server-sent events of one reply into chunks.
pub(super) trait Decoder: Send {
    /// Adds the chunks in the `data` of one event. Those that it adds count even if it then fails,
    /// since a failed reply is paid for too. It must call [`check_reply_size`] as the reply grows.
    fn decode(&mut self, data: &str, chunks: &mut Vec<Chunk>) -> Result<(), ProviderError>;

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

pub(super) fn parse_frame<T: serde::de::DeserializeOwned>(data: &str) -> Result<T, ProviderError> {
    from_json(data.as_bytes())
        .map_err(|error| ProviderError::transient(format!("a frame is broken: {error}")))
}

/// The text of a field, which is empty if the field is absent or of another type.
pub(super) fn text_field<'a>(object: &'a Value, name: &str) -> &'a str {
    object[name].as_str().unwrap_or_default()
}

/// Adds `more` to the text of a field.
pub(super) fn append_to_field(object: &mut serde_json::Map<String, Value>, name: &str, more: &str) {
    match object.get_mut(name) {
        Some(Value::String(text)) => text.push_str(more),
        _ => {
            object.insert(name.to_owned(), more.into());
        }
    }
}
