//! What a server has added to a reply, and wants back with it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::agent::providers::wire::append_to_field;
use crate::agent::{Chunk, Message, Request};

/// A reply's one opaque block. Sessions store it, so its keys must never change.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Echo {
    /// Whether the reasoning came as `reasoning_content`. The message itself holds the text.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reasoning_content: bool,
    /// OpenRouter's signed or encrypted reasoning.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning_details: Vec<Map<String, Value>>,
    /// For each call, Gemini's thought signature or null.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extra_content: Vec<Value>,
}

impl Echo {
    pub fn of(message: &Message, request: Request<'_>) -> Self {
        let block = request.opaque_blocks(message).first();
        let echo = block.and_then(|block| Self::deserialize(block).ok());
        echo.unwrap_or_default()
    }

    /// OpenRouter streams a detail in pieces, and wants it back whole.
    pub fn add_detail(&mut self, piece: Map<String, Value>) {
        let is_text = piece.get("data").is_none_or(Value::is_null);
        let is_continued = |last: &&mut Map<String, Value>| {
            let is_signed = last.get("signature").and_then(Value::as_str) > Some("");
            let is_same = |key: &&str| last.get(*key) == piece.get(*key);
            is_text && !is_signed && ["type", "index"].iter().all(is_same)
        };
        let Some(last) = self.reasoning_details.last_mut().filter(is_continued) else {
            self.reasoning_details.push(piece);
            return;
        };
        for (key, value) in piece {
            match (key.as_str(), value) {
                ("text" | "summary", Value::String(more)) => append_to_field(last, &key, &more),
                (_, Value::Null) => {}
                (_, value) => {
                    last.insert(key, value);
                }
            }
        }
    }

    pub fn into_chunk(mut self) -> Option<Chunk> {
        if self.extra_content.iter().all(Value::is_null) {
            self.extra_content.clear();
        }
        let block = serde_json::to_value(self).ok()?;
        if block.as_object()?.is_empty() {
            return None;
        }
        Some(Chunk::Opaque(block))
    }
}
