//! A turn as the events of a Responses stream.

use serde_json::{Value, json};

use super::encrypt;
use crate::support::chat::Turn;
use crate::support::chat::turn::{halves, named_events};

pub struct Reply {
    pub model: String,
    pub thinks: bool,
    pub summarises: bool,
    pub encrypts: bool,
    pub secret: u64,
    pub usage: Value,
}

/// An item as it is added, the events that fill it, and the item when it is done.
struct Item {
    added: Value,
    events: Vec<Value>,
    done: Value,
}

impl Reply {
    pub fn render(&self, turn: &Turn) -> String {
        let mark = if self.thinks { "" } else { "plain" };
        let reply = format!("{mark}{}", uuid::Uuid::new_v4().simple());
        let mut response = json!({"id": format!("resp_{reply}"), "object": "response", "created_at": 0,
            "model": self.model, "status": "in_progress", "output": []});
        let mut events = vec![json!({"type": "response.created", "response": response})];
        let mut output = Vec::new();
        for (index, item) in self.items(turn, &reply).into_iter().enumerate() {
            events.push(json!({"type": "response.output_item.added", "output_index": index, "item": item.added}));
            for mut event in item.events {
                event["output_index"] = index.into();
                event["item_id"] = item.done["id"].clone();
                events.push(event);
            }
            events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item.done}));
            output.push(item.done);
        }
        if !turn.hangs {
            let status = if turn.finish.is_some() {
                "incomplete"
            } else {
                "completed"
            };
            let reason = turn
                .finish
                .as_deref()
                .map(|word| word.replace("length", "max_output_tokens"));
            response["incomplete_details"] = json!(reason.map(|reason| json!({"reason": reason})));
            response["status"] = status.into();
            response["output"] = output.into();
            response["usage"] = self.usage.clone();
            events.push(json!({"type": format!("response.{status}"), "response": response}));
        }
        for (number, event) in events.iter_mut().enumerate() {
            event["sequence_number"] = number.into();
        }
        named_events(&events)
    }

    fn items(&self, turn: &Turn, reply: &str) -> Vec<Item> {
        let mut items = Vec::new();
        if self.thinks {
            let summary = turn.thinking.as_deref().unwrap_or("Let me see.");
            items.push(self.reasoning(&format!("rs_{reply}_0"), summary));
        }
        if !turn.text.is_empty() {
            let phase = if turn.calls.is_empty() {
                "final_answer"
            } else {
                "commentary"
            };
            items.push(message(&format!("msg_{reply}_0"), &turn.text, phase));
        }
        for (at, (call_id, name, arguments)) in turn.calls.iter().enumerate() {
            let with = |status: &str, arguments: &str| {
                json!({"type": "function_call", "id": format!("fc_{reply}_{at}"),
                "call_id": call_id, "name": name, "status": status, "arguments": arguments})
            };
            let mut events = deltas("function_call_arguments", arguments, &json!({}));
            events.push(
                json!({"type": "response.function_call_arguments.done", "arguments": arguments}),
            );
            items.push(Item {
                added: with("in_progress", ""),
                events,
                done: with("completed", arguments),
            });
        }
        items
    }

    fn reasoning(&self, id: &str, summary: &str) -> Item {
        let mut added = json!({"type": "reasoning", "id": id, "summary": []});
        let (mut done, mut events) = (added.clone(), Vec::new());
        if self.encrypts {
            let ciphertext = encrypt(self.secret, &self.model, id);
            added["encrypted_content"] = ciphertext[..8].into();
            done["encrypted_content"] = ciphertext.into();
        }
        if self.summarises && !summary.is_empty() {
            let part = |text: &str| json!({"type": "summary_text", "text": text});
            events.push(json!({"type": "response.reasoning_summary_part.added", "summary_index": 0, "part": part("")}));
            events.extend(deltas(
                "reasoning_summary_text",
                summary,
                &json!({"summary_index": 0}),
            ));
            events.push(json!({"type": "response.reasoning_summary_part.done", "summary_index": 0, "part": part(summary)}));
            done["summary"] = json!([part(summary)]);
        }
        Item {
            added,
            events,
            done,
        }
    }
}

fn message(id: &str, text: &str, phase: &str) -> Item {
    let part = |text: &str| json!({"type": "output_text", "text": text, "annotations": []});
    let with = |status: &str, content: Value| {
        json!({"type": "message", "id": id, "role": "assistant",
        "phase": phase, "status": status, "content": content})
    };
    let mut events =
        vec![json!({"type": "response.content_part.added", "content_index": 0, "part": part("")})];
    events.extend(deltas("output_text", text, &json!({"content_index": 0})));
    events.push(json!({"type": "response.output_text.done", "content_index": 0, "text": text}));
    events.push(
        json!({"type": "response.content_part.done", "content_index": 0, "part": part(text)}),
    );
    Item {
        added: with("in_progress", json!([])),
        events,
        done: with("completed", json!([part(text)])),
    }
}

fn deltas(kind: &str, text: &str, place: &Value) -> Vec<Value> {
    let delta = |half: &str| {
        let mut event = place.clone();
        event["type"] = format!("response.{kind}.delta").into();
        event["delta"] = half.into();
        event
    };
    halves(text).map(delta).collect()
}
