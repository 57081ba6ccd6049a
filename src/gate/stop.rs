//! What a host tells the gate about one stop.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;

/// An agent that is about to stop.
pub struct Stop {
    pub(crate) dir: PathBuf,
    pub(crate) continued: bool,
    pub(crate) sandboxed: bool,
    /// When the session started, for one whose start the gate did not see.
    pub(crate) started_at: Option<Timestamp>,
    /// The host's name for this turn.
    pub(crate) turn: Option<String>,
    /// Whether the agent has provably written nothing since a given time.
    pub(crate) read_only: Box<dyn Fn(Timestamp) -> bool + Send + Sync>,
}

impl Stop {
    /// The first stop of a turn, by an agent that works in `dir`.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self {
            dir: dir.into(),
            continued: false,
            sandboxed: false,
            started_at: None,
            turn: None,
            read_only: Box::new(|_| false),
        }
    }

    /// Whether the agent has been sent back in this turn already. If so, it is sent back again
    /// only if something has moved.
    #[must_use]
    pub fn continued(self, continued: bool) -> Self {
        Self { continued, ..self }
    }

    /// Whether the agent's commands run in a sandbox. If so, git is not run once the session has
    /// changed a program that git would run.
    #[must_use]
    pub fn sandboxed(self, sandboxed: bool) -> Self {
        Self { sandboxed, ..self }
    }

    /// Whether the agent has called no tool that could write. If so, any changes are someone else's.
    #[must_use]
    pub fn read_only(self, read_only: bool) -> Self {
        Self {
            read_only: Box::new(move |_| read_only),
            ..self
        }
    }

    pub(super) fn is_read_only_since(&self, start: Timestamp) -> bool {
        (self.read_only)(start)
    }
}

impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stop")
            .field("dir", &self.dir)
            .field("continued", &self.continued)
            .finish_non_exhaustive()
    }
}
