//! What the gate found.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

/// The result of one run of the gate. It serialises as `maestro check --json` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    schema: u32,
    /// Whether the work is finished, by all the checks together.
    pub outcome: Outcome,
    /// What is left to do, the most urgent first.
    pub findings: Vec<Finding>,
    /// What was not counted, what could not be checked, and what needs a person.
    pub notes: Vec<String>,
    /// Each check, in the order in which it ran.
    pub checks: Vec<Check>,
}

/// Whether the work is finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Nothing is left, and every check that applies was made.
    Done,
    /// There are findings.
    WorkRemains,
    /// Something is left that only a person can do.
    NeedsHuman,
    /// A check that applies could not be made.
    Unverified,
}

/// Something that is left to do, and that the agent can fix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of thing it is.
    pub kind: Kind,
    /// One line that names the files, branches or checks.
    pub summary: String,
    /// Advice and quoted evidence. It may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// With an id, the finding sends the agent back only once.
    #[serde(skip)]
    pub(crate) once: Option<String>,
}

/// The kinds of finding. New ones are added at the end, so their order says nothing of urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A merge, rebase, cherry-pick, revert or bisect is open.
    InProgress,
    /// Files are changed, staged, deleted or new.
    Uncommitted,
    /// Work is hidden in a stash.
    Stashed,
    /// One of the project's own commands fails.
    VerifyFailed,
    /// Commits are on no remote.
    Unpushed,
    /// The pull request conflicts with its base.
    MergeConflict,
    /// A check failed on the pushed HEAD.
    CiFailed,
    /// A trusted reviewer asked for something.
    Review,
    /// A pushed branch has no pull request.
    NoPullRequest,
    /// Issues are assigned to the user.
    OpenIssues,
    /// The session changed nothing.
    NoChange,
    /// The agent asks leave to go on, announces a step or leaves to-dos, and nobody will answer.
    Unfinished,
}

/// One check that the gate ran or skipped.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What was checked.
    pub name: String,
    /// The outcome of this check alone, or `None` if it was skipped.
    pub outcome: Option<Outcome>,
    /// Why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
    /// How long it took.
    #[serde(rename = "duration_ms", serialize_with = "as_milliseconds")]
    pub duration: Duration,
}

fn as_milliseconds<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u128(duration.as_millis())
}

impl Report {
    pub(super) fn new(
        outcome: Outcome,
        findings: Vec<Finding>,
        notes: Vec<String>,
        checks: Vec<Check>,
    ) -> Self {
        Self {
            schema: 1,
            outcome,
            findings,
            notes,
            checks,
        }
    }

    pub(crate) fn unverified(why: String) -> Self {
        Self::new(Outcome::Unverified, Vec::new(), vec![why], Vec::new())
    }
}

impl Outcome {
    /// Work that the agent can do outranks what a person must do, and that outranks a doubt.
    pub(crate) fn rank(self) -> u8 {
        match self {
            Self::WorkRemains => 0,
            Self::NeedsHuman => 1,
            Self::Unverified => 2,
            Self::Done => 3,
        }
    }

    /// The status with which `maestro check` exits: 0, 1, 3 or 4.
    #[must_use]
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::WorkRemains => 1,
            Self::NeedsHuman => 3,
            Self::Unverified => 4,
        }
    }
}

/// The name that it has in JSON.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The name that it has in JSON.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Finding {
    /// Whether it may send the agent back, given the ids of those that have had their one turn.
    pub(super) fn is_due(&self, delivered: &BTreeSet<String>) -> bool {
        self.once.as_ref().is_none_or(|id| !delivered.contains(id))
    }
}
