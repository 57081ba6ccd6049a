//! Findings and outcomes as the log and a session's record keep them.
//!
//! Releases share one data directory, so these types take names that this release does not know,
//! and write them back unchanged.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::report::{Finding, Outcome};
use super::store::UnknownKeys;

/// A finding without its detail, which may hold other people's prose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredFinding {
    pub kind: String,
    pub summary: String,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

impl From<&Finding> for StoredFinding {
    fn from(finding: &Finding) -> Self {
        Self {
            kind: finding.kind.to_string(),
            summary: finding.summary.clone(),
            unknown: UnknownKeys::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredOutcome {
    Done,
    WorkRemains,
    /// Work remains, and the gate has stopped asking for it. Only the log has this one.
    GaveUp,
    NeedsHuman,
    Unverified,
    #[serde(untagged)]
    Unknown(String),
}

impl From<Outcome> for StoredOutcome {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done => Self::Done,
            Outcome::WorkRemains => Self::WorkRemains,
            Outcome::NeedsHuman => Self::NeedsHuman,
            Outcome::Unverified => Self::Unverified,
        }
    }
}

/// The name that it has in JSON, made safe for a terminal.
impl fmt::Display for StoredOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(name) => crate::untrusted::one_line(name, 40).fmt(f),
            known => known.serialize(f),
        }
    }
}
