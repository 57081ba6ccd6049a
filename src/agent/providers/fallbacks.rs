//! What is sent differently to a server that has refused a field.
//!
//! No table can know each server and model that speaks an API. So a request asks for all that we
//! want, and gives up a part when an error names that part.

use crate::agent::Effort;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fallback {
    /// The output cap is named `max_completion_tokens`.
    MaxCompletionTokens,
    /// No effort above `high` is asked for.
    LowerEffort,
    NoEffort,
    /// OpenAI shows summaries of reasoning only to organisations that it has verified.
    NoReasoningSummary,
    /// Some servers send `reasoning_content`, and refuse to get it back.
    NoReasoningEcho,
    /// A gateway may not pass on Anthropic's beta features.
    NoBlockBinding,
}

/// The fallbacks that one server has made necessary.
#[derive(Clone, Default)]
pub(super) struct Fallbacks(Vec<Fallback>);

impl Fallbacks {
    pub fn has(&self, fallback: Fallback) -> bool {
        self.0.contains(&fallback)
    }

    pub fn add(&mut self, fallback: Fallback) {
        self.0.push(fallback);
    }

    /// The word for `effort`, which all three APIs share, unless none is to be sent.
    pub fn effort(&self, effort: Option<Effort>) -> Option<&'static str> {
        if self.has(Fallback::NoEffort) {
            return None;
        }
        Some(match effort {
            None | Some(Effort::Low) => "low",
            Some(Effort::Medium) => "medium",
            Some(Effort::High) => "high",
            Some(Effort::XHigh | Effort::Max) if self.has(Fallback::LowerEffort) => "high",
            Some(Effort::XHigh) => "xhigh",
            Some(Effort::Max) => "max",
        })
    }
}
