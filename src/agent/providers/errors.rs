//! Which of a server's errors are worth a retry, and which call for compaction.

use std::time::Duration;

use serde_json::Value;

use super::ProviderError;

/// The status of an error that arrives inside a stream.
pub(super) const IN_STREAM: u16 = 200;

/// How DeepSeek, Kimi, llama.cpp, OpenAI and vLLM say that a request is too long.
const OVERFLOW_PHRASES: [&str; 6] = [
    "maximum context length",
    "exceeded model token limit",
    "input token length too long",
    "exceed_context_size_error",
    "context_length_exceeded",
    "prompt is too long",
];
/// Kimi sends this with status 429, but waiting does not help.
const QUOTA_EXHAUSTED: &str = "exceeded_current_quota_error";

/// Classifies the `error` value of a server's response.
pub(super) fn classify(status: u16, error: &Value, retry_after: Option<Duration>) -> ProviderError {
    let json = error.to_string();
    let text = error["message"].as_str().or(error.as_str());
    let text = text.unwrap_or(&json);
    let message = if status == IN_STREAM {
        format!("the server reported: {text}")
    } else {
        format!("HTTP {status}: {text}")
    };
    let json = json.to_lowercase();
    if json.contains(QUOTA_EXHAUSTED) {
        ProviderError::Final(message)
    } else if status == 413 || OVERFLOW_PHRASES.iter().any(|phrase| json.contains(phrase)) {
        ProviderError::Overflow(message)
    } else if matches!(status, IN_STREAM | 408 | 429 | 500..) {
        ProviderError::Transient(message, retry_after)
    } else {
        ProviderError::Final(message)
    }
}
