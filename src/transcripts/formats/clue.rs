//! What a line tells about when and where a call ran, beyond its events, and the place in a log
//! from which a later process reads on.
#![cfg_attr(not(feature = "gate"), allow(dead_code))]

use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::transcripts::ToolCall;

/// `call` is a [`ToolCall::id`]. A `task` is the host's id of a background command or a sub-agent.
#[derive(Debug)]
pub enum Clue {
    /// The host begins to run this call.
    Started(ToolCall),
    /// A hook changed the input of this call of `tool`, so the one in the log is not what ran.
    Rewritten { call: String, tool: String },
    /// The host's own measure of a call that ends on this line.
    Timed {
        call: String,
        began: SystemTime,
        ended: SystemTime,
    },
    /// The call that ends on this line was never run.
    Refused { call: String },
    /// The call is a script, each of whose steps is logged as a call when it ends.
    Itemized { call: String },
    /// The call has started a sub-agent whose own calls are in this log.
    Inlined { call: String },
    /// The call goes on after this line.
    Backgrounded { call: String, task: String },
    /// The call has started a sub-agent.
    Delegated {
        call: String,
        task: String,
        goes_on: bool,
    },
    /// A background command or a sub-agent has ended.
    Ended { task: String },
    /// The call wrote these files.
    Wrote { call: String, files: Vec<PathBuf> },
    /// These files changed while the call ran.
    Changed { call: String, files: Vec<PathBuf> },
    /// The call ran in this directory.
    RanIn { call: String, dir: PathBuf },
    /// The call made or entered this worktree.
    Worktree { call: String, dir: PathBuf },
    /// The session is in this directory from now on.
    Moved(PathBuf),
    /// The reply on this line ran into the model's output limit.
    CutOff,
    /// The model has ended its turn, with words or without.
    TurnOver,
}

/// What a reader must remember to tell calls and their times in the lines that follow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmark {
    pub id: String,
    pub started_at: Option<Timestamp>,
    /// The time of the last line that had one.
    pub now: Option<Timestamp>,
    /// Whether the lines so far are a fork's copy.
    pub inherited: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// Whether the header has been read.
    pub begun: bool,
    /// The number of the first line that a fork did not copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_from: Option<u64>,
    /// The id of the last line that a fork copied, until it has been read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_at: Option<String>,
    /// Whether Codex gives each command an item of its own.
    pub paginated: bool,
    /// The calls that later lines will tell of again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<String>,
    /// Gemini's latest reply, which may be written again, and those of its calls that have ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answered: Vec<String>,
    /// Codex's latest `write_stdin` call, and the process that it asks about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub poll: Option<(String, String)>,
    /// How much of the trajectory of `maestro run` has been used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trajectory_offset: Option<u64>,
}
