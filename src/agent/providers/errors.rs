//! Which of a server's errors are worth a retry, and which call for a change to the conversation.

use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use super::ProviderError;

/// The status of an error that arrives inside a stream.
const IN_STREAM: u16 = 200;

/// How vendors and local servers say that a request is too long.
const OVERFLOW_PHRASES: [&str; 14] = [
    "maximum context length",
    "exceeded model token limit",
    "input token length too long",
    "exceed_context_size_error",
    "context_length_exceeded",
    "prompt is too long",
    "prompt too long",
    "exceeds the context window",
    "exceeds the maximum number of tokens",
    "maximum prompt length",
    "than the context length",
    "longer than the model's context",
    "request_too_large",
    // OpenAI's 429 for a request that is larger than a whole minute's allowance.
    "tokens must be reduced",
];
/// Kimi, OpenAI and Anthropic send these with status 429, but waiting does not help.
const QUOTA_PHRASES: [&str; 3] = [
    "exceeded_current_quota_error",
    "insufficient_quota",
    "enforced_spend_limit_reached",
];
/// How Anthropic and OpenAI refuse reasoning that was sent back to them.
const STALE_REASONING_PHRASES: [&str; 7] = [
    "invalid `signature`",
    "invalid `data` in `redacted_thinking`",
    "cannot be modified",
    "bound to a different conversation",
    "invalid_encrypted_content",
    "items are not persisted",
    "without its required",
];
/// What tells an overload from other errors inside a stream, where there is no status.
const OVERLOAD_PHRASES: [&str; 2] = ["overloaded", "rate_limit"];

/// What a response's headers say about trying again.
#[derive(Clone, Copy, Default)]
pub(super) struct RetryAdvice {
    should_retry: Option<bool>,
    wait: Option<Duration>,
}

impl RetryAdvice {
    pub fn new(headers: &HeaderMap) -> Self {
        let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
        let duration = |name: &str, per_second: f64| {
            let number: f64 = text(name)?.parse().ok()?;
            Duration::try_from_secs_f64(number / per_second).ok()
        };
        Self {
            should_retry: text("x-should-retry").and_then(|word| word.parse().ok()),
            wait: duration("retry-after-ms", 1000.0).or(duration(RETRY_AFTER.as_str(), 1.0)),
        }
    }
}

/// Classifies an `error` value that came inside a stream.
pub(super) fn in_stream(error: &Value) -> ProviderError {
    classify(IN_STREAM, error, RetryAdvice::default())
}

/// Classifies the `error` value of a server's response.
pub(super) fn classify(status: u16, error: &Value, advice: RetryAdvice) -> ProviderError {
    let json = error.to_string();
    let text = error["message"].as_str().or(error.as_str());
    let text = text.unwrap_or(&json);
    let message = if status == IN_STREAM {
        format!("the server reported: {text}")
    } else {
        format!("HTTP {status}: {text}")
    };
    let json = json.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| json.contains(phrase));
    let usually_passes = matches!(status, IN_STREAM | 408 | 409 | 429 | 500..);
    let is_overload = match status {
        IN_STREAM => says(&OVERLOAD_PHRASES),
        _ => matches!(status, 429 | 503 | 529),
    };
    if says(&QUOTA_PHRASES) {
        ProviderError::Final(message)
    } else if status == 413 || says(&OVERFLOW_PHRASES) {
        ProviderError::Overflow(message)
    } else if matches!(status, IN_STREAM | 400 | 404) && says(&STALE_REASONING_PHRASES) {
        ProviderError::StaleReasoning(message)
    } else if !advice.should_retry.unwrap_or(usually_passes) {
        ProviderError::Final(message)
    } else if is_overload {
        ProviderError::Overloaded(message, advice.wait)
    } else {
        ProviderError::Transient(message, advice.wait)
    }
}
