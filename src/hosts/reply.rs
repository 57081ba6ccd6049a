//! What the gate has to say to a host, and the form in which most hosts take it.

use std::fmt::Display;

use serde_json::{Value, json};

use crate::gate::terminal::Answer;
use crate::gate::{Outcome, Verdict};
use crate::untrusted::one_line;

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
    /// The answer to a stop in a terminal, in the calmest form that the host has.
    InTerminal(Answer),
    /// Let a prompt through, and give the model this with it.
    Brief(String),
    /// Start no turn for what a waiter has handed over, and show the person this message.
    Withhold(String),
    /// A waiter's news, with which the host starts a turn.
    Wake(String),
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
            Reply::InTerminal(answer) => Self::standard(&match (&answer.reason, &answer.message) {
                (Some(reason), _) => Reply::Block(reason.clone()),
                (None, Some(message)) => Reply::Warn(message.clone()),
                (None, None) => Reply::Allow,
            }),
            Reply::Brief(context) => Self::json(&json!({"hookSpecificOutput": {
                "hookEventName": "UserPromptSubmit",
                "additionalContext": context,
            }})),
            Reply::Withhold(message) => Self::json(&json!({
                "decision": "block",
                "reason": message,
                "hookSpecificOutput": {
                    "hookEventName": "UserPromptSubmit",
                    "suppressOriginalPrompt": true,
                },
            })),
            Reply::Wake(text) => Self {
                code: 2,
                stdout: String::new(),
                stderr: format!("{text}\n"),
            },
        }
    }

    /// For a host that acts on the JSON alone, and shows any other exit code as a failed hook.
    pub(super) fn json_only(reply: &Reply) -> Self {
        Self {
            stdout: Self::standard(reply).stdout,
            ..Self::default()
        }
    }

    /// For a script of Maestro's own, which hides a reason that comes with a line to show instead.
    pub(super) fn for_script(reply: &Reply) -> Self {
        match reply {
            Reply::InTerminal(Answer {
                reason: Some(reason),
                message,
                ..
            }) => Self::json(&json!({
                "decision": "block", "reason": reason, "systemMessage": message, "tone": "info",
            })),
            Reply::InTerminal(Answer {
                message: Some(message),
                needs_person: true,
                ..
            }) => Self::ringing(message),
            Reply::InTerminal(Answer {
                message: Some(message),
                ..
            }) => Self::json(&json!({"systemMessage": message, "tone": "info"})),
            Reply::Wake(text) => Self::json(&json!({"wake": text})),
            _ => Self::standard(reply),
        }
    }

    /// A message for the person that also rings their terminal.
    pub(super) fn ringing(message: &str) -> Self {
        Self::json(&json!({"systemMessage": message, "terminalSequence": notification(message)}))
    }

    pub(super) fn json(value: &Value) -> Self {
        Self {
            stdout: format!("{value}\n"),
            ..Self::default()
        }
    }
}

/// The escape sequence for a desktop notification, and a bell for terminals that have none.
pub(super) fn notification(message: &str) -> String {
    format!("\x1b]9;{}\x07\x07", one_line(message, 200))
}
