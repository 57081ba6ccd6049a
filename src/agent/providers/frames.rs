//! From the frames of a chat completion stream to chunks, and from error bodies to errors.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{Chunk, ProviderError};
use crate::agent::{StopReason, Usage};
use crate::untrusted::from_json;

const MAX_REPLY_BYTES: usize = 32 << 20;
const MAX_CALLS: usize = 1000;

/// How DeepSeek, Kimi, llama.cpp, OpenAI and vLLM say that a request is too long.
const OVERFLOW_SIGNS: [&str; 6] = [
    "maximum context length",
    "exceeded model token limit",
    "input token length too long",
    "exceed_context_size_error",
    "context_length_exceeded",
    "prompt is too long",
];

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

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

/// The state of one reply's stream.
#[derive(Default)]
pub(super) struct Frames {
    calls: Vec<Call>,
    stop: Option<StopReason>,
    bytes: usize,
}

impl Frames {
    pub fn read(&mut self, data: &str) -> Result<Vec<Chunk>, ProviderError> {
        if data.trim().is_empty() {
            return Ok(Vec::new());
        }
        let frame: Frame = from_json(data.as_bytes())
            .map_err(|error| ProviderError::transient(format!("a frame is broken: {error}")))?;
        if let Some(error) = frame.error {
            return Err(failure(200, &error, None));
        }
        let (mut chunks, mut usage) = (Vec::new(), frame.usage);
        if let Some(choice) = frame.choices.into_iter().flatten().next() {
            chunks = self.take(choice.delta.unwrap_or_default())?;
            self.note_finish(choice.finish_reason.as_deref().unwrap_or(""))?;
            usage = usage.or(choice.usage);
        }
        chunks.extend(usage.map(|usage| Chunk::Usage(usage.into())));
        Ok(chunks)
    }

    pub fn is_complete(&self) -> bool {
        self.stop.is_some()
    }

    /// The calls, which are whole only now, and the reason to stop if one came.
    pub fn finish(mut self) -> Vec<Chunk> {
        self.calls.sort_by_key(|call| call.index);
        let calls = self.calls.into_iter().map(|call| Chunk::Call {
            id: call.id,
            name: call.name,
            arguments: call.arguments,
        });
        calls.chain(self.stop.map(Chunk::Stop)).collect()
    }

    fn take(&mut self, delta: Delta) -> Result<Vec<Chunk>, ProviderError> {
        let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
        let thinking = filled(delta.reasoning_content).or(filled(delta.reasoning));
        let text = filled(delta.content);
        self.bytes += thinking.iter().chain(&text).map(String::len).sum::<usize>();
        for piece in delta.tool_calls.into_iter().flatten().take(MAX_CALLS + 1) {
            self.join(piece);
        }
        if self.bytes > MAX_REPLY_BYTES || self.calls.len() > MAX_CALLS {
            let cause = "the reply is over the limit of 32 MiB or 1000 calls";
            return Err(ProviderError::Final(cause.into()));
        }
        let chunks = [thinking.map(Chunk::Thinking), text.map(Chunk::Text)];
        Ok(chunks.into_iter().flatten().collect())
    }

    fn join(&mut self, piece: CallDelta) {
        let id = piece.id.unwrap_or_default();
        let function = piece.function.unwrap_or_default();
        let name = function.name.unwrap_or_default();
        let arguments = function.arguments.unwrap_or_default();
        self.bytes += id.len() + name.len() + arguments.len();
        // Some servers give every call one index, or none. A name under a new id tells them apart.
        let is_another = |call: &Call| {
            !(name.is_empty() || id.is_empty() || call.id.is_empty() || call.id == id)
        };
        let open = self
            .calls
            .iter()
            .rposition(|call| call.index == piece.index);
        let at = open
            .filter(|&at| !is_another(&self.calls[at]))
            .unwrap_or_else(|| {
                self.calls.push(Call::default());
                self.calls.len() - 1
            });
        let call = &mut self.calls[at];
        call.index = piece.index;
        call.arguments.push_str(&arguments);
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                *field = value;
            }
        }
    }

    fn note_finish(&mut self, reason: &str) -> Result<(), ProviderError> {
        self.stop = Some(match reason {
            "" => return Ok(()),
            "insufficient_system_resource" => {
                return Err(ProviderError::transient(
                    "the server ran short of resources",
                ));
            }
            "stop" => StopReason::EndTurn,
            "length" => StopReason::MaxTokens,
            other => StopReason::Other(other.to_owned()),
        });
        Ok(())
    }
}

/// What to make of a server's `error` value, which came with this HTTP status.
pub(super) fn failure(status: u16, error: &Value, wait: Option<Duration>) -> ProviderError {
    let whole = error.to_string();
    let words = error["message"]
        .as_str()
        .or(error.as_str())
        .unwrap_or(&whole);
    let message = match status {
        200 => format!("the server reported: {words}"),
        _ => format!("HTTP {status}: {words}"),
    };
    let says = {
        let whole = whole.to_lowercase();
        move |sign: &str| whole.contains(sign)
    };
    match status {
        _ if says("exceeded_current_quota_error") => ProviderError::Final(message),
        _ if status == 413 || OVERFLOW_SIGNS.into_iter().any(&says) => {
            ProviderError::Overflow(message)
        }
        200 | 408 | 429 | 500.. => ProviderError::Transient(message, wait),
        _ => ProviderError::Final(message),
    }
}
