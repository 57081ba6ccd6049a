//! OpenAI's chat completions API, which most other servers copy, each in its own [`Dialect`].

mod dialect;
mod echo;
mod request;
mod stream;

pub(super) use dialect::Dialect;

use super::fallbacks::{Fallback, Fallbacks};
use super::wire::{Decoder, WireFormat};
use super::{Model, Request};

pub(super) struct ChatCompletions;

impl WireFormat for ChatCompletions {
    fn name(&self) -> &'static str {
        "chat-completions"
    }

    fn path(&self, _: &str) -> &'static [&'static str] {
        &["chat", "completions"]
    }

    fn encode(&self, request: Request<'_>, fallbacks: &Fallbacks) -> serde_json::Result<Vec<u8>> {
        request::encode(request, &request.model.vendor.info().dialect, fallbacks)
    }

    fn fallbacks_for(&self, error: &str) -> &'static [Fallback] {
        if error.contains("max_completion_tokens") {
            &[Fallback::MaxCompletionTokens]
        } else if error.contains("reasoning_content") {
            &[Fallback::NoReasoningEcho]
        } else if ["reasoning", "effort", "think"]
            .iter()
            .any(|word| error.contains(word))
        {
            &[Fallback::LowerEffort, Fallback::NoEffort]
        } else {
            &[]
        }
    }

    fn decoder(&self, model: &Model) -> Box<dyn Decoder> {
        Box::new(stream::ChatDecoder::new(&model.vendor.info().dialect))
    }
}
