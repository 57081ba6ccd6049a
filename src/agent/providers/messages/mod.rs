//! Anthropic's Messages API.

mod request;
mod stream;
mod thinking;

use reqwest::RequestBuilder;
pub(super) use thinking::ClaudeVersion;

use super::fallbacks::{Fallback, Fallbacks};
use super::wire::{Decoder, WireFormat};
use super::{Model, Request};

pub(super) struct Messages;

impl WireFormat for Messages {
    fn name(&self) -> &'static str {
        "anthropic-messages"
    }

    /// Anthropic writes its base URL without `/v1`, and servers that have several APIs with it.
    fn path(&self, base: &str) -> &'static [&'static str] {
        if base.trim_end_matches('/').ends_with("/v1") {
            &["messages"]
        } else {
            &["v1", "messages"]
        }
    }

    fn add_key(&self, post: RequestBuilder, key: &str) -> RequestBuilder {
        post.header("x-api-key", key)
    }

    fn headers(
        &self,
        request: Request<'_>,
        fallbacks: &Fallbacks,
    ) -> Vec<(&'static str, &'static str)> {
        let mut headers = vec![("anthropic-version", "2023-06-01")];
        if thinking::options(request, fallbacks)["thinking"]["block_binding"].is_object() {
            headers.push(("anthropic-beta", thinking::BINDING_BETA));
        }
        headers
    }

    fn encode(&self, request: Request<'_>, fallbacks: &Fallbacks) -> serde_json::Result<Vec<u8>> {
        request::encode(request, fallbacks)
    }

    fn fallbacks_for(&self, error: &str) -> &'static [Fallback] {
        if error.contains("block_binding") || error.contains("beta") {
            &[Fallback::NoBlockBinding]
        } else if error.contains("effort") || error.contains("output_config") {
            &[Fallback::LowerEffort, Fallback::NoEffort]
        } else {
            &[]
        }
    }

    fn decoder(&self, _: &Model) -> Box<dyn Decoder> {
        Box::new(stream::MessagesDecoder::default())
    }
}
