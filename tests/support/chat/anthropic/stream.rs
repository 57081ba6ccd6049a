//! A turn as the events of a Messages stream.

use serde_json::{Value, json};

use super::prefix::sign;
use crate::support::chat::Turn;
use crate::support::chat::turn::{halves, named_events};

pub struct Reply {
    pub model: String,
    pub thinks: bool,
    pub usage: Value,
    pub prefix: u64,
    pub secret: u64,
}

impl Reply {
    pub fn render(&self, turn: &Turn) -> String {
        let message = json!({"id": format!("msg_{}", uuid::Uuid::new_v4().simple()), "type": "message",
            "role": "assistant", "model": self.model, "content": [], "stop_reason": null,
            "stop_sequence": null, "usage": self.usage});
        let mut events = vec![
            json!({"type": "message_start", "message": message}),
            json!({"type": "ping"}),
        ];
        for (index, (block, deltas)) in self.blocks(turn).into_iter().enumerate() {
            events.push(
                json!({"type": "content_block_start", "index": index, "content_block": block}),
            );
            let wrap =
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
            events.extend(deltas.into_iter().map(wrap));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        if turn.hangs {
            return named_events(&events);
        }
        let reason = match turn.finish.as_deref() {
            Some("length") => "max_tokens",
            Some(word) => word,
            None if turn.calls.is_empty() => "end_turn",
            None => "tool_use",
        };
        let details = (reason == "refusal")
            .then(|| json!({"type": "refusal", "explanation": "It is not allowed."}));
        events.push(
            json!({"type": "message_delta", "usage": {"output_tokens": 10},
            "delta": {"stop_reason": reason, "stop_sequence": null, "stop_details": details}}),
        );
        events.push(json!({"type": "message_stop"}));
        named_events(&events)
    }

    /// Each block as it starts, and its deltas. The reasoning `redacted` comes as such a block.
    fn blocks(&self, turn: &Turn) -> Vec<(Value, Vec<Value>)> {
        let deltas = |kind: &str, field: &str, text: &str| -> Vec<Value> {
            halves(text)
                .map(|half| json!({"type": kind, field: half}))
                .collect()
        };
        let signature = |text| sign(self.secret, &self.model, text, self.prefix);
        let mut blocks = Vec::new();
        match turn.thinking.as_deref().unwrap_or("Let me see.") {
            _ if !self.thinks => {}
            "redacted" => blocks.push((
                json!({"type": "redacted_thinking", "data": signature("")}),
                Vec::new(),
            )),
            text => {
                let mut pieces = deltas("thinking_delta", "thinking", text);
                pieces.push(json!({"type": "signature_delta", "signature": signature(text)}));
                blocks.push((
                    json!({"type": "thinking", "thinking": "", "signature": ""}),
                    pieces,
                ));
            }
        }
        if !turn.text.is_empty() {
            blocks.push((
                json!({"type": "text", "text": ""}),
                deltas("text_delta", "text", &turn.text),
            ));
        }
        for (id, name, arguments) in &turn.calls {
            let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
            blocks.push((block, deltas("input_json_delta", "partial_json", arguments)));
        }
        blocks
    }
}
