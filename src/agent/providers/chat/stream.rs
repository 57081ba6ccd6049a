//! From the frames of a chat completion stream to chunks.

use serde::Deserialize;
use serde_json::Value;

use crate::agent::providers::api::{Decoder, MAX_CALLS, Progress, check_reply_size};
use crate::agent::providers::errors::{self, IN_STREAM};
use crate::agent::{Chunk, ProviderError, StopReason, Usage};
use crate::untrusted::from_json;

#[derive(Deserialize)]
struct Frame {
    choices: Option<Vec<Choice>>,
    usage: Option<WireUsage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
    usage: Option<WireUsage>,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
}

#[derive(Default, Deserialize)]
struct FunctionDelta {
    name: Option<String>,
    arguments: Option<String>,
}

#[derive(Deserialize)]
struct WireUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_cache_hit_tokens: Option<u64>,
    cached_tokens: Option<u64>,
    prompt_tokens_details: Option<Box<WireUsage>>,
}

impl From<WireUsage> for Usage {
    fn from(wire: WireUsage) -> Self {
        let nested = wire
            .prompt_tokens_details
            .and_then(|details| details.cached_tokens);
        Self {
            cache_read_input_tokens: wire
                .prompt_cache_hit_tokens
                .or(wire.cached_tokens)
                .or(nested),
            ..Self::new(
                wire.prompt_tokens.unwrap_or(0),
                wire.completion_tokens.unwrap_or(0),
            )
        }
    }
}

struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl Call {
    /// Some servers give every call the same index, or none. A name under a new id tells that
    /// another call has begun.
    fn is_continued_by(&self, id: &str, name: &str) -> bool {
        name.is_empty() || id.is_empty() || self.id.is_empty() || self.id == id
    }
}

#[derive(Default)]
pub(super) struct ChatDecoder {
    calls: Vec<Call>,
    stop_reason: Option<StopReason>,
    bytes: usize,
    is_closed: bool,
}

impl Decoder for ChatDecoder {
    fn decode(&mut self, data: &str) -> Result<Vec<Chunk>, ProviderError> {
        self.is_closed = data.trim() == "[DONE]";
        if self.is_closed || data.trim().is_empty() {
            return Ok(Vec::new());
        }
        let frame: Frame = from_json(data.as_bytes())
            .map_err(|error| ProviderError::transient(format!("a frame is broken: {error}")))?;
        if let Some(error) = frame.error {
            return Err(errors::classify(IN_STREAM, &error, None));
        }
        let mut chunks = Vec::new();
        let mut usage = frame.usage;
        if let Some(choice) = frame.choices.into_iter().flatten().next() {
            chunks = self.add_delta(choice.delta.unwrap_or_default())?;
            if let Some(reason) = non_empty(choice.finish_reason) {
                self.stop_reason = Some(stop_reason(reason)?);
            }
            usage = usage.or(choice.usage);
        }
        chunks.extend(usage.map(|usage| Chunk::Usage(usage.into())));
        Ok(chunks)
    }

    fn progress(&self) -> Progress {
        if self.is_closed {
            Progress::Closed
        } else if self.stop_reason.is_some() {
            Progress::Complete
        } else {
            Progress::Partial
        }
    }

    /// Nothing in the stream marks the end of a call, so calls are known to be whole only now.
    fn finish(mut self: Box<Self>) -> Vec<Chunk> {
        self.calls.sort_by_key(|call| call.index);
        let calls = self.calls.into_iter().map(|call| Chunk::Call {
            id: call.id,
            name: call.name,
            arguments: call.arguments,
        });
        calls.chain(self.stop_reason.map(Chunk::Stop)).collect()
    }
}

impl ChatDecoder {
    fn add_delta(&mut self, delta: Delta) -> Result<Vec<Chunk>, ProviderError> {
        let mut chunks = Vec::new();
        if let Some(thinking) = non_empty(delta.reasoning_content).or(non_empty(delta.reasoning)) {
            self.bytes += thinking.len();
            chunks.push(Chunk::Thinking(thinking));
        }
        if let Some(text) = non_empty(delta.content) {
            self.bytes += text.len();
            chunks.push(Chunk::Text(text));
        }
        for call in delta.tool_calls.into_iter().flatten().take(MAX_CALLS + 1) {
            self.add_call_delta(call);
        }
        check_reply_size(self.bytes, self.calls.len())?;
        Ok(chunks)
    }

    fn add_call_delta(&mut self, delta: CallDelta) {
        let id = delta.id.unwrap_or_default();
        let function = delta.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        let arguments = function.arguments.unwrap_or_default();
        self.bytes += id.len() + name.len() + arguments.len();
        match self
            .calls
            .iter_mut()
            .rfind(|call| call.index == delta.index)
        {
            Some(call) if call.is_continued_by(&id, &name) => {
                call.arguments.push_str(&arguments);
                if call.id.is_empty() {
                    call.id = id;
                }
                if call.name.is_empty() {
                    call.name = name;
                }
            }
            _ => self.calls.push(Call {
                index: delta.index,
                id,
                name,
                arguments,
            }),
        }
    }
}

fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn stop_reason(finish_reason: String) -> Result<StopReason, ProviderError> {
    match finish_reason.as_str() {
        "stop" => Ok(StopReason::EndTurn),
        "length" => Ok(StopReason::MaxTokens),
        "insufficient_system_resource" => Err(ProviderError::transient(
            "the server ran short of resources",
        )),
        _ => Ok(StopReason::Other(finish_reason)),
    }
}
