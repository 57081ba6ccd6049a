//! How each generation of Claude is asked to think.

use serde_json::{Value, json};

use crate::agent::providers::fallbacks::{Fallback, Fallbacks};
use crate::agent::{Effort, Request};

pub(super) const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";
/// The smallest `budget_tokens` that Anthropic takes.
const MIN_BUDGET: usize = 1024;

/// Such as (4, 5) for `claude-haiku-4-5-20251001`, and (3, 7) for `claude-3-7-sonnet`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClaudeVersion(u8, u8);

impl ClaudeVersion {
    /// `None` for another maker's model. A Claude that gives no number is taken to be a new one.
    pub fn of(id: &str) -> Option<Self> {
        let (_, rest) = id.split_once("claude-")?;
        // A date is too large for a `u8`.
        let mut numbers = rest
            .split(['-', '.', '@'])
            .filter_map(|part| part.parse().ok());
        Some(Self(
            numbers.next().unwrap_or(u8::MAX),
            numbers.next().unwrap_or(0),
        ))
    }

    pub fn thinks_adaptively(self) -> bool {
        self >= Self(4, 6)
    }
}

/// The fields `thinking` and `output_config`, where the model takes them.
pub(super) fn options(request: Request<'_>, fallbacks: &Fallbacks) -> Value {
    let mut fields = json!({});
    let Some(version) = ClaudeVersion::of(&request.model.id) else {
        return fields;
    };
    if version.thinks_adaptively() {
        // Most of these models cannot stop thinking, so a summary gets the lowest effort instead.
        fields["thinking"] = json!({"type": "adaptive", "display": "summarized"});
        if request.model.takes_effort
            && let Some(effort) = fallbacks.effort(request.effort)
        {
            fields["output_config"] = json!({"effort": effort});
        }
    } else if let Some(budget) = budget(request) {
        fields["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
    } else {
        return fields;
    }
    // Thinking is signed together with all that came before it, and compaction, ToolSearch and a
    // resume all change that. Without this, each such change would be a lasting 400.
    if !fallbacks.has(Fallback::NoBlockBinding) {
        fields["thinking"]["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
    }
    fields
}

/// The tokens that an older model may think for. Half of the output cap is kept for the reply.
fn budget(request: Request<'_>) -> Option<usize> {
    let wanted = match request.effort? {
        Effort::Low => 2_000,
        Effort::Medium => 8_000,
        Effort::High => 16_000,
        Effort::XHigh | Effort::Max => 32_000,
    };
    Some(wanted.min(request.max_tokens / 2)).filter(|budget| *budget >= MIN_BUDGET)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_found_in_every_style_of_id() {
        for (id, version) in [
            ("claude-haiku-4-5-20251001", Some(ClaudeVersion(4, 5))),
            ("claude-sonnet-4-20250514", Some(ClaudeVersion(4, 0))),
            ("claude-3-7-sonnet-latest", Some(ClaudeVersion(3, 7))),
            ("anthropic/claude-opus-4.6", Some(ClaudeVersion(4, 6))),
            ("claude-opus-5", Some(ClaudeVersion(5, 0))),
            ("claude-next", Some(ClaudeVersion(u8::MAX, 0))),
            ("qwen-3-5", None),
        ] {
            assert_eq!(ClaudeVersion::of(id), version, "{id}");
        }
    }
}
