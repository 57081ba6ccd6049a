//! From the frames of a chat completion stream to chunks.

use serde::Deserialize;
use serde_json::Value;

use super::Dialect;
use super::echo::Echo;
use crate::agent::providers::errors;
use crate::agent::providers::wire::{Decoder, MAX_CALLS, Progress, check_reply_size, parse_frame};
use crate::agent::{Chunk, ProviderError, StopReason, Usage};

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
    reasoning_details: Option<Value>,
    tool_calls: Option<Vec<CallDelta>>,
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionDelta>,
    extra_content: Option<Value>,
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
    cache_write_tokens: Option<u64>,
    prompt_tokens_details: Option<Box<WireUsage>>,
}

impl From<WireUsage> for Usage {
    fn from(wire: WireUsage) -> Self {
        let details = wire.prompt_tokens_details.as_deref();
        let nested = details.and_then(|details| details.cached_tokens);
        Self {
            cache_creation_input_tokens: details.and_then(|details| details.cache_write_tokens),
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
    extra_content: Option<Value>,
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
    echo: Echo,
    /// If so, the reasoning goes back whatever the field that it came in.
    needs_reasoning_back: bool,
    stop_reason: Option<StopReason>,
    bytes: usize,
    is_closed: bool,
}

impl Decoder for ChatDecoder {
    fn decode(&mut self, data: &str, chunks: &mut Vec<Chunk>) -> Result<(), ProviderError> {
        self.is_closed = data.trim() == "[DONE]";
        if self.is_closed {
            return Ok(());
        }
        let frame: Frame = parse_frame(data)?;
        let mut choice = frame.choices.into_iter().flatten().next();
        let usage = frame.usage.or_else(|| choice.as_mut()?.usage.take());
        chunks.extend(usage.map(|usage| Chunk::Usage(usage.into())));
        if let Some(error) = frame.error {
            return Err(errors::in_stream(&error));
        }
        let Some(choice) = choice else {
            return Ok(());
        };
        self.add_delta(choice.delta.unwrap_or_default(), chunks)?;
        if let Some(reason) = non_empty(choice.finish_reason) {
            self.stop_reason = Some(stop_reason(reason)?);
        }
        Ok(())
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
        let mut chunks = Vec::new();
        for call in self.calls {
            let extra_content = call.extra_content.unwrap_or_default();
            self.echo.extra_content.push(extra_content);
            chunks.push(Chunk::Call {
                id: call.id,
                name: call.name,
                arguments: call.arguments,
            });
        }
        chunks.extend(self.echo.into_chunk());
        chunks.extend(self.stop_reason.map(Chunk::Stop));
        chunks
    }
}

impl ChatDecoder {
    pub fn new(dialect: &Dialect) -> Self {
        Self {
            needs_reasoning_back: dialect.needs_reasoning_back,
            ..Self::default()
        }
    }

    fn add_delta(&mut self, delta: Delta, chunks: &mut Vec<Chunk>) -> Result<(), ProviderError> {
        let reasoning_content = non_empty(delta.reasoning_content);
        self.echo.reasoning_content |= reasoning_content.is_some() && !self.needs_reasoning_back;
        if let Some(thinking) = reasoning_content.or(non_empty(delta.reasoning)) {
            self.bytes += thinking.len();
            chunks.push(Chunk::Thinking(thinking));
        }
        if let Some(Value::Array(details)) = delta.reasoning_details {
            for detail in details {
                self.bytes += detail.to_string().len();
                if let Value::Object(detail) = detail {
                    self.echo.add_detail(detail);
                }
            }
        }
        if let Some(text) = non_empty(delta.content) {
            self.bytes += text.len();
            chunks.push(Chunk::Text(text));
        }
        for call in delta.tool_calls.into_iter().flatten().take(MAX_CALLS + 1) {
            self.add_call_delta(call);
        }
        check_reply_size(self.bytes, self.calls.len())
    }

    fn add_call_delta(&mut self, delta: CallDelta) {
        let id = delta.id.unwrap_or_default();
        let function = delta.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        let arguments = function.arguments.unwrap_or_default();
        self.bytes += id.len() + name.len() + arguments.len();
        if let Some(extra_content) = &delta.extra_content {
            self.bytes += extra_content.to_string().len();
        }
        match self
            .calls
            .iter_mut()
            .rfind(|call| call.index == delta.index)
        {
            Some(call) if call.is_continued_by(&id, &name) => {
                call.arguments.push_str(&arguments);
                call.extra_content = delta.extra_content.or(call.extra_content.take());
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
                extra_content: delta.extra_content,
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
        "error" | "network_error" | "abort" => Err(ProviderError::transient(format!(
            "the server broke off the reply ({finish_reason})"
        ))),
        _ => Ok(StopReason::Other(finish_reason)),
    }
}
