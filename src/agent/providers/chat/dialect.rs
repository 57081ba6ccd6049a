//! The ways in which vendors' chat completions differ.

use std::borrow::Cow;

use serde_json::Value;

use crate::agent::providers::schema;

pub struct Dialect {
    /// The name of the field that caps the output.
    pub(super) max_tokens_field: &'static str,
    /// Whether a `thinking` field turns reasoning on and off.
    pub(super) has_thinking_switch: bool,
    /// Whether each earlier reply must carry its `reasoning_content`.
    pub(super) needs_reasoning_back: bool,
    /// Whether `reasoning_effort` is only `low`, `high` or `max`.
    pub(super) has_three_efforts: bool,
    /// Makes a tool's schema one that the vendor takes.
    pub(super) schema: fn(&Value) -> Cow<'_, Value>,
}

impl Dialect {
    pub const STANDARD: Self = Self {
        max_tokens_field: "max_tokens",
        has_thinking_switch: false,
        needs_reasoning_back: false,
        has_three_efforts: false,
        schema: schema::for_openai,
    };

    pub const OPENAI: Self = Self {
        max_tokens_field: "max_completion_tokens",
        ..Self::STANDARD
    };

    pub const DEEPSEEK: Self = Self {
        has_thinking_switch: true,
        needs_reasoning_back: true,
        has_three_efforts: true,
        schema: |schema| Cow::Borrowed(schema),
        ..Self::STANDARD
    };

    pub const KIMI: Self = Self {
        needs_reasoning_back: true,
        has_three_efforts: true,
        schema: |schema| Cow::Owned(schema::for_kimi(schema)),
        ..Self::OPENAI
    };
}
