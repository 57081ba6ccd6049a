//! What a host tells the gate about one stop.

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::evidence::Source;
use super::facts::model::Writes;
use crate::untrusted::safe::SafeText;

/// An agent that is about to stop.
#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "unrelated facts")]
pub struct Stop {
    pub(crate) dir: PathBuf,
    pub(crate) continued: bool,
    pub(crate) sandboxed: bool,
    /// When the session started, if the host says. It counts only if the gate did not see the start.
    pub(crate) started_at: Option<Timestamp>,
    /// The host's name for this turn.
    pub(crate) turn: Option<String>,
    /// Whether the host will end the turn whatever the gate says.
    pub(crate) is_final: bool,
    /// Whether the host neither limits blocks nor says reliably that there has been one.
    pub(crate) is_uncounted: bool,
    /// Why whoever runs the agent cannot resume it.
    pub(crate) cannot_resume: Option<String>,
    /// Why whoever runs the agent cannot tell how its turn ended.
    pub(crate) doubt: Option<SafeText>,
    /// Whether nobody will answer a question, as in a headless run.
    pub(super) is_unanswered: bool,
    pub(super) evidence: Source,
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
            is_final: false,
            is_uncounted: false,
            cannot_resume: None,
            doubt: None,
            is_unanswered: false,
            evidence: Source::default(),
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
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.evidence.witnessed = Some(if read_only {
            Writes::None
        } else {
            Writes::Possible
        });
        self
    }

    /// The session's transcript and the agent's last message, as far as the host has them.
    pub(crate) fn evidence(
        mut self,
        transcript: Option<&Path>,
        last_message: Option<&str>,
    ) -> Self {
        // The path is kept for a later check, which may run in another directory.
        self.evidence.transcript = transcript.and_then(|path| std::path::absolute(path).ok());
        self.evidence.last_message = last_message.map(str::to_owned);
        self.evidence.is_live = true;
        self
    }

    /// The time that the transcript will have reached once it shows the whole turn.
    pub(crate) fn logged_by(mut self, time: Option<Timestamp>) -> Self {
        self.evidence.logged_by = time;
        self
    }
}

/// Why an agent stops without being finished.
#[derive(Debug)]
pub enum Pause {
    /// It shows a plan.
    Plan,
    /// It waits for sub-agents, or for other work that is sure to end.
    Tasks,
    /// Shell commands with these ids run in the background, and may never end.
    Shells(Vec<String>),
}

impl Pause {
    /// What the log says.
    pub fn note(&self) -> &'static str {
        match self {
            Self::Plan => "The agent is in plan mode.",
            Self::Tasks => "The agent waits for its background tasks.",
            Self::Shells(_) => "A shell command runs in the background.",
        }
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
