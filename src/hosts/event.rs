//! A hook event, in terms that fit every host.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::gate::Start;

#[derive(Debug)]
pub struct HookEvent {
    pub session_id: Option<String>,
    /// Where the agent works.
    pub dir: PathBuf,
    pub kind: EventKind,
}

#[derive(Debug)]
pub enum EventKind {
    SessionStart {
        mode: Mode,
        /// `None` when the session simply goes on, as after a compaction, and keeps its baseline.
        start: Option<Start>,
        transcript: Option<PathBuf>,
    },
    /// The agent is about to end its turn.
    Stop {
        mode: Mode,
        turn: Turn,
    },
    SessionEnd,
    /// The agent stops only to show a plan, or to wait for a background task.
    Pause,
    /// Anything else that the gate does not act on, such as a sub-agent's stop.
    Other,
}

/// Whether a person is watching the session, by the host's own signs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Headless,
    Interactive,
    Unknown,
}

/// What a host tells about the turn that is ending.
#[derive(Debug, Default)]
pub struct Turn {
    pub id: Option<String>,
    pub started_at: Option<Timestamp>,
    /// Whether a hook has already sent the agent back in this turn.
    pub continued: bool,
    /// Whether the agent's commands run in a sandbox.
    pub sandboxed: bool,
    pub transcript: Option<PathBuf>,
    pub last_message: Option<String>,
}
