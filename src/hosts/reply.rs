//! What the gate has to say to a host, and the form in which most hosts take it.

use std::fmt::Display;

use serde_json::json;

use crate::gate::{Outcome, Verdict};

/// How many findings are named when the gate gives up.
const MAX_FINDINGS: usize = 3;

/// The answer to one hook event, in terms that fit every host.
#[derive(Debug, PartialEq, Eq)]
pub enum Reply {
    /// Let the host go on, and say nothing.
    Allow,
    /// Let the host go on, and show the person this message.
    Warn(String),
    /// Send the agent back with this reason.
    Block(String),
}

impl Reply {
    /// Lets the agent stop, and tells the person why the gate could not judge it.
    #[must_use]
    pub fn failure(cause: &dyn Display) -> Self {
        Self::Warn(format!("Maestro could not check this session: {cause}"))
    }

    pub(super) fn from_verdict(verdict: &Verdict) -> Self {
        if let Some(reason) = &verdict.reason {
            return Self::Block(reason.clone());
        }
        let mut lines = Vec::from_iter(explain_allowed_stop(verdict));
        lines.extend(
            verdict
                .warnings
                .iter()
                .map(|warning| format!("Maestro: {warning}")),
        );
        if lines.is_empty() {
            Self::Allow
        } else {
            Self::Warn(lines.join("\n"))
        }
    }
}

/// `None` if the work is done, and the stop was recorded.
fn explain_allowed_stop(verdict: &Verdict) -> Option<String> {
    let report = &verdict.report;
    if let Some(why) = &verdict.gave_up {
        let findings = report.findings.iter().take(MAX_FINDINGS);
        let mut lines: Vec<&str> = findings.map(|finding| finding.summary.as_str()).collect();
        lines.extend(verdict.unsaved.as_deref());
        return Some(format!(
            "Maestro let the agent stop with work left, since {why}.\n{}",
            lines.join("\n")
        ));
    }
    let note = report.notes.first().map_or("", String::as_str);
    match report.outcome {
        Outcome::NeedsHuman => Some(format!("Maestro: this needs a person. {note}")),
        Outcome::Unverified => Some(format!("Maestro could not verify the work: {note}")),
        _ => verdict.unsaved.as_ref().map(|why| format!("Maestro {why}")),
    }
}

/// What a hook prints, and how it exits.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct HookOutput {
    pub code: u8,
    pub stdout: String,
    pub stderr: String,
}

impl HookOutput {
    /// `reply` in the form that Claude Code defined and most hosts follow.
    ///
    /// A block is both exit code 2 and JSON. Claude Code ignores an exit 2 whose stderr mentions a
    /// missing file unless there is JSON too, and Droid reads the exit code alone.
    #[must_use]
    pub fn standard(reply: &Reply) -> Self {
        match reply {
            Reply::Allow => Self::default(),
            Reply::Warn(message) => Self {
                code: 0,
                stdout: format!("{}\n", json!({"systemMessage": message})),
                stderr: format!("{message}\n"),
            },
            Reply::Block(reason) => Self {
                code: 2,
                stdout: format!("{}\n", json!({"decision": "block", "reason": reason})),
                stderr: format!("{reason}\n"),
            },
        }
    }
}
