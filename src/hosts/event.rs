//! A hook event, in terms that fit every host.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::gate::terminal::{ApiFailure, Prompt};
use crate::gate::{Pause, Start};

#[derive(Debug)]
pub struct HookEvent {
    pub session_id: Option<String>,
    /// Where the agent works.
    pub dir: PathBuf,
    pub transcript: Option<PathBuf>,
    pub mode: Mode,
    /// The id of the host's own process, if it says.
    pub host_process: Option<i32>,
    pub kind: EventKind,
}

#[derive(Debug)]
pub enum EventKind {
    /// With `None` the session simply goes on, as after a compaction, and keeps its baseline.
    SessionStart(Option<Start>),
    /// A person has typed a prompt, or a caller has passed one.
    Prompt(Prompt),
    /// The host begins the turn of this name by itself, as when a background task has ended.
    Notice(Option<String>),
    /// The host is about to begin the turn of this name with what a waiter gave it.
    Wake(Option<String>),
    /// The agent is about to end its turn.
    Stop(Turn),
    /// The turn has ended with an error that is likely to pass.
    Failure(ApiFailure),
    SessionEnd,
    /// The session ends, and this sentence says what has cut it short.
    CutShort(&'static str),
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
#[expect(clippy::struct_excessive_bools, reason = "unrelated facts")]
pub struct Turn {
    pub id: Option<String>,
    pub started_at: Option<Timestamp>,
    /// Whether a hook has already sent the agent back in this turn.
    pub continued: bool,
    /// Whether `continued` may be false even so, and the host would follow any number of blocks.
    pub is_uncounted: bool,
    /// Whether the agent's commands run in a sandbox.
    pub sandboxed: bool,
    /// Whether the host will end the turn whatever the answer.
    pub is_final: bool,
    pub pause: Option<Pause>,
    pub last_message: Option<String>,
    /// Without that message, the time that the transcript reaches once it shows the whole turn.
    pub logged_by: Option<Timestamp>,
}
