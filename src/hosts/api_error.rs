//! Telling, from its message, whether a failed request to a model is worth making again.

/// Whoever says one of these has a limit or a bill, whatever status comes with it.
const LASTING: [&str; 13] = [
    "usage limit",
    "hit your",
    "quota",
    "billing",
    "credit",
    "spend",
    "budget",
    "balance",
    "payment",
    "per day",
    "refusal",
    "content filter",
    "usage policy",
];

/// A plan's allowance, which comes back by itself.
const USAGE_LIMIT: [&str; 2] = ["usage limit", "hit your"];
/// A cap that somebody has set on money, however it is worded otherwise.
const SPEND_CAP: [&str; 5] = [
    "spend",
    "budget",
    "billing",
    "out of credits",
    "insufficient",
];
const CUT_OFF: [&str; 2] = ["output token maximum", "reason: max output tokens"];

const TRANSIENT: [&str; 18] = [
    "high demand",
    "at capacity",
    "stream disconnected",
    "stream closed",
    "stream ended",
    "overloaded",
    "rate limit",
    "too many requests",
    "unavailable",
    "server error",
    "internal error",
    "connection",
    "network",
    "socket",
    "terminated",
    "fetch failed",
    "timed out",
    "timeout",
];

/// What kind of failure ended a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Transient,
    /// The reply ran into the model's output limit.
    CutOff,
    UsageLimit,
    Lasting,
}

pub fn cause(message: &str) -> Cause {
    if mentions_any(message, &CUT_OFF) {
        Cause::CutOff
    } else if mentions_any(message, &USAGE_LIMIT) && !mentions_any(message, &SPEND_CAP) {
        Cause::UsageLimit
    } else if is_transient(message) {
        Cause::Transient
    } else {
        Cause::Lasting
    }
}

pub fn is_lasting(message: &str) -> bool {
    mentions_any(message, &LASTING)
}

/// What is not known to pass is taken to last, since a needless request costs the person money.
pub fn is_transient(message: &str) -> bool {
    if is_lasting(message) {
        return false;
    }
    match status_in(message) {
        Some(status) => matches!(status, 408 | 429 | 500..),
        None => mentions_any(message, &TRANSIENT),
    }
}

fn mentions_any(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase().replace(['_', '-'], " ");
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// The HTTP status among its first words. Later numbers are counts, ports and ids.
fn status_in(message: &str) -> Option<u16> {
    let words = message.split_whitespace().take(5);
    let mut numbers = words.filter_map(|word| word.trim_matches(['(', ')', ':']).parse().ok());
    numbers.find(|number| (400..600).contains(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outages_and_rate_limits_pass() {
        for message in [
            "API Error: Request rejected (429) · Slow down",
            r#"529: {"message":"Overloaded","type":"overloaded_error"}"#,
            "API Error: 500 internal server error",
            "terminated: other side closed (UND_ERR_SOCKET)",
            "fetch failed",
        ] {
            assert!(is_transient(message), "{message}");
        }
    }

    #[test]
    fn each_hosts_wording_has_its_cause() {
        for (message, expected) in [
            (
                "unexpected status 529 <unknown status code>: busy",
                Cause::Transient,
            ),
            (
                "exceeded retry limit, last status: 429 Too Many Requests",
                Cause::Transient,
            ),
            ("We’re currently experiencing high demand", Cause::Transient),
            (
                "stream disconnected before completion: stream closed",
                Cause::Transient,
            ),
            (
                "API Error: Connection to the API was lost (ECONNRESET).",
                Cause::Transient,
            ),
            (
                "Incomplete response returned, reason: max_output_tokens",
                Cause::CutOff,
            ),
            (
                "Claude's response exceeded the 128000 output token maximum.",
                Cause::CutOff,
            ),
            (
                "You’ve hit your usage limit. Purchase more credits or try again",
                Cause::UsageLimit,
            ),
            (r#"429: {"type":"usage_limit_reached"}"#, Cause::UsageLimit),
            ("You've hit your monthly spend limit", Cause::Lasting),
            ("400: max_output_tokens is too large", Cause::Lasting),
            (
                "Quota exceeded. Check your plan and billing details.",
                Cause::Lasting,
            ),
        ] {
            assert_eq!(cause(message), expected, "{message}");
        }
    }

    #[test]
    fn caps_bad_keys_refusals_and_the_unknown_last() {
        for message in [
            "You've hit your 5-hour limit · resets 3:07am (UTC)",
            r#"429: {"type":"usage_limit_reached","resets_at":1798520979}"#,
            r#"429: {"code":"insufficient_quota"}"#,
            "API Error: Request rejected (429) · You have reached your monthly spend cap",
            "API Error: 401 token has expired",
            "400 invalid_request_error: the timeout field is not allowed",
            "Provider finish_reason: content_filter",
            "The prompt has 500000 tokens",
            "",
        ] {
            assert!(!is_transient(message), "{message}");
        }
    }
}
