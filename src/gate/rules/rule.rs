//! What a rule is, and what it may say.

use crate::gate::facts::model::{ChangeFacts, Facts, LocalWork, Step, VerifyRun};
use crate::gate::report::{Kind, Outcome};
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::untrusted::safe::SafeText;

/// The rule for one kind of finding.
pub struct Rule {
    pub kind: Kind,
    /// The lowest comes first in a message. It is the order in which to do the work.
    pub urgency: u8,
    /// The lowest level at which its findings send the agent back.
    pub level: Level,
    pub is_on: fn(&Settings) -> bool,
    pub judge: Judge,
}

/// The facts that a rule reads. They also decide which row of a report its remarks count for.
#[derive(Clone, Copy)]
pub enum Judge {
    /// What git shows, once for each work tree in which this step ran.
    Local(Step, fn(&LocalWork) -> Vec<Remark>),
    /// Once for each of the project's commands that was due.
    Verify(fn(&VerifyRun) -> Vec<Remark>),
    /// Once for each work tree that the forge answered for.
    Forge(fn(&ChangeFacts, &Settings) -> Vec<Remark>),
    /// Once, with all the facts, and with the outcome of the rules before it.
    Session(fn(&Facts, Outcome) -> Vec<Remark>),
}

/// One thing that a rule says.
pub enum Remark {
    /// Work that is left, which is proved and which the agent can do.
    Finding {
        /// One line that names the files, branches or checks.
        summary: SafeText,
        /// Advice and quoted evidence. It may be empty.
        detail: SafeText,
        /// With an id, the finding sends the agent back only once.
        once: Option<String>,
    },
    /// Something that is left, and that only a person can do.
    NeedsHuman(SafeText),
    /// Something that applies, and that could not be checked.
    Unverified(SafeText),
    /// Something worth knowing that does not stand in the way of `done`.
    Note(SafeText),
}

impl Remark {
    pub fn finding(summary: SafeText, detail: SafeText) -> Self {
        Self::Finding {
            summary,
            detail,
            once: None,
        }
    }

    /// The outcome that it calls for.
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Finding { .. } => Outcome::WorkRemains,
            Self::NeedsHuman(_) => Outcome::NeedsHuman,
            Self::Unverified(_) => Outcome::Unverified,
            Self::Note(_) => Outcome::Done,
        }
    }
}
