//! One session's figures and events, which are also its JSON. All text in it is already cleaned
//! and free of secrets.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Serialize, Serializer};

use super::advice::Tally;
use super::counts::Counts;
use crate::transcripts::{Agent, Nudge, Todo, Tokens};

#[derive(Serialize)]
pub struct SessionReport {
    pub agent: Agent,
    pub id: String,
    pub path: String,
    pub cwd: Option<String>,
    pub parent: Option<String>,
    pub subagent: bool,
    /// The person's first message.
    pub title: Option<String>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    #[serde(flatten)]
    pub counts: Counts,
    pub tool_calls: u64,
    pub tool_errors: u64,
    #[serde(serialize_with = "with_total")]
    pub tokens: Tokens,
    #[serde(serialize_with = "with_total")]
    pub subagent_tokens: Tokens,
    pub skipped_lines: u64,
    /// The outcome of the gate's last decision on the session.
    pub outcome: Option<String>,
    #[serde(flatten)]
    pub detail: Option<Detail>,
    /// The part of `counts` that `--since` admits, by week.
    #[serde(skip)]
    pub weeks: BTreeMap<Date, Counts>,
    /// The same part of the replay.
    #[serde(skip)]
    pub tally: Tally,
}

#[derive(Default, Serialize)]
pub struct Detail {
    pub timeline: Vec<Timed<Message>>,
    pub errors: Vec<Timed<Failure>>,
    pub todos: Vec<Todo>,
    pub events: Vec<Timed<Entry>>,
}

#[derive(Serialize)]
pub struct Timed<T> {
    pub at: Option<Timestamp>,
    #[serde(flatten)]
    pub what: T,
}

#[derive(Clone, Serialize)]
pub struct Message {
    pub text: String,
    pub nudge: Option<Nudge>,
}

/// A failed tool call, or without a `tool`, a failed request to the model.
#[derive(Serialize)]
pub struct Failure {
    pub tool: Option<String>,
    pub input: Option<String>,
    pub text: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    Human(Message),
    Assistant {
        text: String,
    },
    ToolCall(Call),
    ApiError {
        text: String,
    },
    Continuation {
        text: String,
        by_maestro: bool,
    },
    Compaction,
    Decision {
        outcome: String,
        findings: Vec<String>,
        duration_ms: u128,
    },
}

#[derive(Serialize)]
pub struct Call {
    pub tool: String,
    pub input: String,
    pub duration_ms: Option<u128>,
    pub error: Option<String>,
}

fn with_total<S: Serializer>(tokens: &Tokens, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct WithTotal {
        #[serde(flatten)]
        tokens: Tokens,
        total: u64,
    }
    let (tokens, total) = (*tokens, tokens.total());
    WithTotal { tokens, total }.serialize(serializer)
}

/// The time from `start` to `end`, or `None` if either is unknown or the clock went back.
pub fn between(start: Option<Timestamp>, end: Option<Timestamp>) -> Option<Duration> {
    end?.duration_since(start?).try_into().ok()
}
