//! OpenAI's chat completions API, which most other servers copy, each in its own [`Dialect`].

mod dialect;
mod request;
pub(super) mod schema;
mod stream;

pub(super) use dialect::Dialect;

use super::Request;
use super::api::{Api, Decoder};

pub(super) struct ChatCompletions;

impl Api for ChatCompletions {
    fn name(&self) -> &'static str {
        "chat-completions"
    }

    fn path(&self) -> &'static [&'static str] {
        &["chat", "completions"]
    }

    fn encode(&self, request: Request<'_>) -> serde_json::Result<Vec<u8>> {
        request::encode(request, &request.model.vendor.info().dialect)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(stream::ChatDecoder::default())
    }
}
