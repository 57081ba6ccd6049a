//! What depends on a request's prefix: the cache, and the signatures of thinking.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::blocks;
use super::rules::Facts;
use crate::support::chat::{Refusal, hash, list};

const LOOK_BACK: usize = 20;
const MIN_CACHED_TOKENS: usize = 1024;

/// The request up to the end of one tool or block.
struct Position {
    hash: u64,
    /// The same with the options, a change of which costs the messages their cache.
    cache_key: u64,
    bytes: usize,
    is_marked: bool,
}

pub struct Prefix {
    positions: Vec<Position>,
    /// The hash of all that comes before each message.
    before_messages: Vec<u64>,
}

/// Has a part for the text and a part for the prefix, so that a refusal can say which has changed.
pub fn sign(secret: u64, model: &str, text: &str, prefix: u64) -> String {
    format!("{:x}.{:x}.{prefix:x}", hash((secret, model)), hash(text))
}

impl Prefix {
    pub fn of(body: &Value) -> Self {
        let mut prefix = Self {
            positions: Vec::new(),
            before_messages: Vec::new(),
        };
        let model = hash(body["model"].as_str());
        for item in [list(&body["tools"]).to_vec(), blocks(&body["system"])].concat() {
            prefix.add(item, "", model);
        }
        let options = json!([body["thinking"], body["output_config"], body["tool_choice"]]);
        let options = hash((model, options.to_string()));
        for message in list(&body["messages"]) {
            prefix.before_messages.push(prefix.whole());
            for block in blocks(&message["content"]) {
                prefix.add(block, message["role"].as_str().unwrap(), options);
            }
        }
        prefix
    }

    fn add(&mut self, mut item: Value, role: &str, options: u64) {
        let is_marked = item
            .as_object_mut()
            .unwrap()
            .remove("cache_control")
            .is_some();
        let text = item.to_string();
        let own = hash((self.whole(), role, &text));
        self.positions.push(Position {
            hash: own,
            cache_key: hash((own, options)),
            bytes: self.positions.last().map_or(0, |last| last.bytes) + text.len(),
            is_marked,
        });
    }

    pub fn whole(&self) -> u64 {
        self.positions.last().map_or(0, |last| last.hash)
    }

    /// Reads and writes the cache, and returns the input's usage. Nothing in it expires.
    pub fn use_cache(&self, cache: &mut HashSet<u64>, tokens: usize) -> Value {
        let positions = &self.positions;
        let tokens_at =
            |at: usize| tokens * positions[at].bytes / positions[positions.len() - 1].bytes;
        let is_mark = |at: &usize| positions[*at].is_marked && tokens_at(*at) >= MIN_CACHED_TOKENS;
        let marks: Vec<_> = (0..positions.len()).filter(is_mark).collect();
        let looked_at = marks
            .iter()
            .flat_map(|mark| (0..=*mark).rev().take(LOOK_BACK));
        let hits = looked_at.filter(|at| cache.contains(&positions[*at].cache_key));
        let read = hits.max().map_or(0, tokens_at);
        let written = marks.last().map_or(0, |at| tokens_at(*at)) - read;
        cache.extend(marks.iter().map(|at| positions[*at].cache_key));
        json!({"input_tokens": tokens - read - written, "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written, "output_tokens": 1})
    }

    /// Returns how many blocks are kept, and how many are dropped.
    pub fn check_thinking(
        &self,
        body: &Value,
        facts: &Facts,
        secret: u64,
    ) -> Result<(usize, usize), Refusal> {
        let may_drop =
            body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
        let (mut kept, mut dropped) = (0, 0);
        for (message, before) in list(&body["messages"]).iter().zip(&self.before_messages) {
            for block in list(&message["content"]) {
                let (text, signature) = match block["type"].as_str() {
                    Some("thinking") => (block["thinking"].as_str(), &block["signature"]),
                    Some("redacted_thinking") => (Some(""), &block["data"]),
                    _ => continue,
                };
                let right = sign(
                    secret,
                    body["model"].as_str().unwrap(),
                    text.unwrap_or("absent"),
                    *before,
                );
                let mut given = signature.as_str().unwrap_or("").split('.');
                let cause = match right.split('.').position(|part| Some(part) != given.next()) {
                    Some(0) => "Invalid `signature` in `thinking` block",
                    Some(1) => "`thinking` blocks cannot be modified",
                    Some(_) if facts.binds_thinking && may_drop => {
                        dropped += 1;
                        continue;
                    }
                    Some(_) if facts.binds_thinking => {
                        "The block is bound to a different conversation"
                    }
                    _ => {
                        kept += 1;
                        continue;
                    }
                };
                return Err((400, cause.into()));
            }
        }
        Ok((kept, dropped))
    }
}
