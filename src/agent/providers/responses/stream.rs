//! From the events of a Responses stream to chunks.

use serde_json::Value;

use crate::agent::providers::errors;
use crate::agent::providers::wire::{Decoder, Progress, check_reply_size, parse_frame, text_field};
use crate::agent::{Chunk, ProviderError, StopReason, Usage};
use crate::untrusted::one_line;

const MAX_REFUSAL_CHARS: usize = 500;

#[derive(Default)]
pub(super) struct ResponsesDecoder {
    /// Taken from `output_item.done`, since an item that is only added may hold half its ciphertext.
    items: Vec<Value>,
    started_calls: usize,
    calls: usize,
    text: Passages,
    thinking: Passages,
    streamed_bytes: usize,
    item_bytes: usize,
    refusal: Option<String>,
    stop_reason: Option<StopReason>,
}

/// Puts a blank line between one item's text and the next one's.
#[derive(Default)]
struct Passages {
    has_any: bool,
    is_open: bool,
}

impl Passages {
    fn add(&mut self, text: &str) -> Option<String> {
        if text.is_empty() {
            return None;
        }
        let gap = if self.has_any && !self.is_open {
            "\n\n"
        } else {
            ""
        };
        (self.has_any, self.is_open) = (true, true);
        Some(format!("{gap}{text}"))
    }
}

impl Decoder for ResponsesDecoder {
    fn decode(&mut self, data: &str, chunks: &mut Vec<Chunk>) -> Result<(), ProviderError> {
        let event: Value = parse_frame(data)?;
        let delta = text_field(&event, "delta");
        self.streamed_bytes += delta.len();
        match text_field(&event, "type") {
            "response.output_text.delta" => {
                chunks.extend(self.text.add(delta).map(Chunk::Text));
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                chunks.extend(self.thinking.add(delta).map(Chunk::Thinking));
            }
            "response.reasoning_summary_part.done" => self.thinking.is_open = false,
            "response.output_item.added" if event["item"]["type"] == "function_call" => {
                self.started_calls += 1;
            }
            "response.output_item.done" => {
                self.item_bytes += data.len();
                self.add_item(&event["item"], chunks);
            }
            end @ ("response.completed" | "response.incomplete" | "response.failed") => {
                chunks.extend(usage(&event["response"]["usage"]).map(Chunk::Usage));
                self.stop_reason = Some(self.why_it_ended(end, &event["response"])?);
            }
            "error" => return Err(errors::in_stream(event.get("error").unwrap_or(&event))),
            _ => {}
        }
        // An item repeats what was streamed of it.
        check_reply_size(self.streamed_bytes.max(self.item_bytes), self.calls)
    }

    fn progress(&self) -> Progress {
        match self.stop_reason {
            Some(_) => Progress::Closed,
            None => Progress::Partial,
        }
    }

    fn finish(mut self: Box<Self>) -> Vec<Chunk> {
        let Some(stop_reason) = self.stop_reason else {
            return Vec::new();
        };
        let mut chunks = Vec::new();
        for item in &mut self.items {
            if item["type"] == "function_call" {
                let arguments = item["arguments"].take();
                chunks.push(Chunk::Call {
                    id: text_field(item, "call_id").to_owned(),
                    name: text_field(item, "name").to_owned(),
                    arguments: arguments.as_str().unwrap_or_default().to_owned(),
                });
            }
        }
        // Reasoning must be followed by what it led to, which the output cap may have cut off.
        while self.items.pop_if(|item| is_reasoning(item)).is_some() {}
        // Without ciphertext, the server would look for the reasoning among what it has stored.
        let lacks_ciphertext =
            |item: &Value| is_reasoning(item) && text_field(item, "encrypted_content").is_empty();
        // The items would also lack any text whose own item never came.
        if !self.items.iter().any(lacks_ciphertext) && !self.text.is_open {
            chunks.extend(self.items.into_iter().map(Chunk::Opaque));
        }
        chunks.push(Chunk::Stop(stop_reason));
        chunks
    }
}

impl ResponsesDecoder {
    fn add_item(&mut self, item: &Value, chunks: &mut Vec<Chunk>) {
        match text_field(item, "type") {
            "message" => {
                let was_streamed = self.text.is_open;
                for part in item["content"].as_array().into_iter().flatten() {
                    if let Some(refusal) = part["refusal"].as_str() {
                        self.refusal = Some(one_line(refusal, MAX_REFUSAL_CHARS));
                    } else if !was_streamed {
                        chunks.extend(self.text.add(text_field(part, "text")).map(Chunk::Text));
                    }
                }
                self.text.is_open = false;
            }
            "reasoning" => self.thinking.is_open = false,
            "function_call" => self.calls += 1,
            // Only the server's own tools make other items, and we ask for none.
            _ => return,
        }
        self.items.push(item.clone());
    }

    fn why_it_ended(&self, event: &str, response: &Value) -> Result<StopReason, ProviderError> {
        if event == "response.failed" {
            return Err(errors::in_stream(&response["error"]));
        }
        if let Some(refusal) = &self.refusal {
            return Err(ProviderError::Final(format!(
                "the model refused: {refusal}"
            )));
        }
        if event == "response.incomplete" || response["status"] == "incomplete" {
            return match text_field(&response["incomplete_details"], "reason") {
                "max_output_tokens" => Ok(StopReason::MaxTokens),
                "content_filter" => Err(ProviderError::Final(
                    "the provider's content filter cut off the reply".into(),
                )),
                other => Err(ProviderError::transient(format!(
                    "the reply is incomplete ({other})"
                ))),
            };
        }
        if self.calls < self.started_calls {
            return Err(ProviderError::transient(
                "the reply lacks the end of a call",
            ));
        }
        Ok(StopReason::EndTurn)
    }
}

fn is_reasoning(item: &Value) -> bool {
    item["type"] == "reasoning"
}

fn usage(report: &Value) -> Option<Usage> {
    let details = &report["input_tokens_details"];
    Some(Usage {
        cache_read_input_tokens: details["cached_tokens"].as_u64(),
        cache_creation_input_tokens: details["cache_write_tokens"].as_u64(),
        ..Usage::new(
            report["input_tokens"].as_u64()?,
            report["output_tokens"].as_u64().unwrap_or(0),
        )
    })
}
