//! OpenAI's Responses API, with nothing stored on the server.

mod request;
mod stream;

use super::fallbacks::{Fallback, Fallbacks};
use super::wire::{Decoder, WireFormat};
use super::{Model, Request};

pub(super) struct Responses;

impl WireFormat for Responses {
    fn name(&self) -> &'static str {
        "openai-responses"
    }

    fn path(&self, _: &str) -> &'static [&'static str] {
        &["responses"]
    }

    fn encode(&self, request: Request<'_>, fallbacks: &Fallbacks) -> serde_json::Result<Vec<u8>> {
        request::encode(request, fallbacks)
    }

    fn fallbacks_for(&self, error: &str) -> &'static [Fallback] {
        if error.contains("reasoning.summary") || error.contains("reasoning summaries") {
            &[Fallback::NoReasoningSummary]
        } else if error.contains("reasoning") || error.contains("encrypted content") {
            &[Fallback::LowerEffort, Fallback::NoEffort]
        } else {
            &[]
        }
    }

    fn decoder(&self, _: &Model) -> Box<dyn Decoder> {
        Box::new(stream::ResponsesDecoder::default())
    }
}
