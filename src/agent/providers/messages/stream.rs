//! From the events of a Messages stream to chunks.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::agent::providers::errors;
use crate::agent::providers::wire::{
    Decoder, Progress, append_to_field, check_reply_size, parse_frame, text_field,
};
use crate::agent::{Chunk, ProviderError, StopReason, Usage};

/// A report may leave out what an earlier one gave, and its numbers are totals.
#[derive(Default, Deserialize)]
#[allow(clippy::struct_field_names)] // They are the API's.
struct WireUsage {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

struct ContentBlock {
    /// As it started, with its text, thinking and signature added.
    fields: Map<String, Value>,
    /// The arguments of a call.
    partial_json: String,
}

#[derive(Default)]
pub(super) struct MessagesDecoder {
    blocks: BTreeMap<u64, ContentBlock>,
    usage: WireUsage,
    stop_reason: Option<StopReason>,
    calls: usize,
    bytes: usize,
    has_text: bool,
    is_closed: bool,
}

impl Decoder for MessagesDecoder {
    fn decode(&mut self, data: &str, chunks: &mut Vec<Chunk>) -> Result<(), ProviderError> {
        let event: Value = parse_frame(data)?;
        let index = event["index"].as_u64().unwrap_or(0);
        match text_field(&event, "type") {
            "message_start" => chunks.extend(self.add_usage(&event["message"]["usage"])),
            "content_block_start" => {
                self.bytes += data.len();
                self.start_block(index, &event["content_block"], chunks);
            }
            "content_block_delta" => self.add_delta(index, &event["delta"], chunks),
            "message_delta" => {
                chunks.extend(self.add_usage(&event["usage"]));
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    self.stop_reason = Some(stop_reason(reason, &event["delta"])?);
                }
            }
            "message_stop" => self.is_closed = true,
            "error" => return Err(errors::in_stream(&event["error"])),
            _ => {}
        }
        check_reply_size(self.bytes, self.calls)
    }

    fn progress(&self) -> Progress {
        if self.is_closed {
            Progress::Closed
        } else {
            Progress::Partial
        }
    }

    fn finish(self: Box<Self>) -> Vec<Chunk> {
        let Some(stop_reason) = self.stop_reason.filter(|_| self.is_closed) else {
            return Vec::new();
        };
        let (mut chunks, mut replayed) = (Vec::new(), Vec::new());
        for block in self.blocks.into_values() {
            let mut fields = Value::Object(block.fields);
            match text_field(&fields, "type") {
                "text" if text_field(&fields, "text").trim().is_empty() => continue,
                "text" | "thinking" | "redacted_thinking" => {}
                "tool_use" => chunks.push(take_call(&mut fields, block.partial_json)),
                // Only the server's own tools make other blocks, and we ask for none.
                _ => continue,
            }
            replayed.push(fields);
        }
        // A reply may not end in thinking, as it does when the output cap cuts it off.
        while replayed.pop_if(|block| is_thinking(block)).is_some() {}
        if replayed.iter().any(is_thinking) {
            chunks.extend(replayed.into_iter().map(Chunk::Opaque));
        }
        chunks.push(Chunk::Stop(stop_reason));
        chunks
    }
}

impl MessagesDecoder {
    fn start_block(&mut self, index: u64, block: &Value, chunks: &mut Vec<Chunk>) {
        let Some(fields) = block.as_object() else {
            return;
        };
        match text_field(block, "type") {
            "text" => {
                // Adjacent blocks are one passage, which citations have split.
                let previous = self.blocks.last_key_value();
                let is_adjacent =
                    previous.is_some_and(|(_, last)| last.fields.contains_key("text"));
                if self.has_text && !is_adjacent {
                    chunks.push(Chunk::Text("\n\n".into()));
                }
                self.add_text(text_field(block, "text"), chunks);
            }
            "tool_use" => self.calls += 1,
            _ => {}
        }
        let block = ContentBlock {
            fields: fields.clone(),
            partial_json: String::new(),
        };
        self.blocks.insert(index, block);
    }

    fn add_delta(&mut self, index: u64, delta: &Value, chunks: &mut Vec<Chunk>) {
        let field = match text_field(delta, "type") {
            "text_delta" => "text",
            "thinking_delta" => "thinking",
            "signature_delta" => "signature",
            "input_json_delta" => "partial_json",
            _ => return,
        };
        let more = text_field(delta, field);
        let Some(block) = self.blocks.get_mut(&index).filter(|_| !more.is_empty()) else {
            return;
        };
        self.bytes += more.len();
        if field == "partial_json" {
            block.partial_json.push_str(more);
        } else {
            append_to_field(&mut block.fields, field, more);
        }
        match field {
            "text" => self.add_text(more, chunks),
            "thinking" => chunks.push(Chunk::Thinking(more.to_owned())),
            _ => {}
        }
    }

    fn add_text(&mut self, text: &str, chunks: &mut Vec<Chunk>) {
        if !text.is_empty() {
            self.has_text = true;
            chunks.push(Chunk::Text(text.to_owned()));
        }
    }

    fn add_usage(&mut self, report: &Value) -> Option<Chunk> {
        let (new, old) = (WireUsage::deserialize(report).ok()?, &self.usage);
        self.usage = WireUsage {
            input_tokens: new.input_tokens.or(old.input_tokens),
            output_tokens: new.output_tokens.or(old.output_tokens),
            cache_read_input_tokens: new.cache_read_input_tokens.or(old.cache_read_input_tokens),
            cache_creation_input_tokens: new
                .cache_creation_input_tokens
                .or(old.cache_creation_input_tokens),
        };
        Some(Chunk::Usage((&self.usage).into()))
    }
}

impl From<&WireUsage> for Usage {
    /// Anthropic's `input_tokens` leaves out what was read from the cache or written to it.
    fn from(wire: &WireUsage) -> Self {
        let inputs = [
            wire.input_tokens,
            wire.cache_read_input_tokens,
            wire.cache_creation_input_tokens,
        ];
        let input_tokens = inputs.into_iter().flatten().fold(0, u64::saturating_add);
        Self {
            cache_read_input_tokens: wire.cache_read_input_tokens,
            cache_creation_input_tokens: wire.cache_creation_input_tokens,
            ..Self::new(input_tokens, wire.output_tokens.unwrap_or(0))
        }
    }
}

/// Leaves `block` without its input, which the message holds.
fn take_call(block: &mut Value, partial_json: String) -> Chunk {
    // A gateway may send the whole input at the start of the block.
    let arguments = match block["input"].take() {
        Value::Object(input) if partial_json.is_empty() && !input.is_empty() => {
            Value::Object(input).to_string()
        }
        _ => partial_json,
    };
    Chunk::Call {
        id: text_field(block, "id").to_owned(),
        name: text_field(block, "name").to_owned(),
        arguments,
    }
}

fn is_thinking(block: &Value) -> bool {
    matches!(text_field(block, "type"), "thinking" | "redacted_thinking")
}

fn stop_reason(reason: &str, delta: &Value) -> Result<StopReason, ProviderError> {
    match reason {
        "end_turn" | "stop_sequence" => Ok(StopReason::EndTurn),
        "max_tokens" => Ok(StopReason::MaxTokens),
        "tool_use" => Ok(StopReason::Other("tool_calls".into())),
        "refusal" => Err(ProviderError::Final(
            match delta["stop_details"]["explanation"].as_str() {
                Some(explanation) => format!("the model refused: {explanation}"),
                None => "the model refused".into(),
            },
        )),
        "model_context_window_exceeded" => Err(ProviderError::Overflow(
            "the reply ran into the end of the context window".into(),
        )),
        // It comes of the server's own tools, which we do not offer. The reply is no answer.
        "pause_turn" => Err(ProviderError::transient("the server paused the reply")),
        other => Ok(StopReason::Other(other.to_owned())),
    }
}
