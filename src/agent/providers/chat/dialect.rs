//! The ways in which vendors' chat completions differ.

use serde_json::Value;

use super::schema;

pub struct Dialect {
    /// The name of the field that caps the output.
    pub(super) max_tokens_field: &'static str,
    /// Whether a `thinking` field turns reasoning on and off.
    pub(super) has_thinking_switch: bool,
    /// Whether each earlier reply must carry its `reasoning_content`.
    pub(super) needs_reasoning_back: bool,
    /// For a vendor that takes only a part of JSON Schema.
    pub(super) rewrite_schema: Option<fn(&Value) -> Value>,
}

impl Dialect {
    pub const STANDARD: Self = Self {
        max_tokens_field: "max_tokens",
        has_thinking_switch: false,
        needs_reasoning_back: false,
        rewrite_schema: None,
    };

    pub const DEEPSEEK: Self = Self {
        has_thinking_switch: true,
        needs_reasoning_back: true,
        ..Self::STANDARD
    };

    pub const KIMI: Self = Self {
        max_tokens_field: "max_completion_tokens",
        needs_reasoning_back: true,
        rewrite_schema: Some(schema::for_kimi),
        ..Self::STANDARD
    };
}
