//! What is counted for a session, for a week, or for all of them.

use std::ops::AddAssign;
use std::time::Duration;

use serde::{Serialize, Serializer};

use crate::transcripts::Nudge;

#[derive(Default, Serialize)]
pub struct Counts {
    #[serde(rename = "active_hours", serialize_with = "hours")]
    pub active: Duration,
    pub human_messages: u64,
    pub nudges: u64,
    pub nudges_by_kind: NudgeCounts,
    /// How often any stop hook sent the agent back.
    pub continuations: u64,
    pub maestro_continuations: u64,
}

/// A count for each of [`Nudge::ALL`].
#[derive(Default)]
pub struct NudgeCounts([u64; Nudge::ALL.len()]);

impl NudgeCounts {
    pub fn iter(&self) -> impl Iterator<Item = (Nudge, u64)> {
        Nudge::ALL.iter().copied().zip(self.0)
    }
}

impl Serialize for NudgeCounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

fn hours<S: Serializer>(active: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64((active.as_secs_f64() / 3600.0 * 1e6).round() / 1e6)
}

impl Counts {
    /// The counts for one message from a person.
    pub fn message(nudge: Option<Nudge>) -> Self {
        Self {
            human_messages: 1,
            ..Self::command(nudge)
        }
    }

    /// The counts for one slash command, which may be a nudge and is no message.
    pub fn command(nudge: Option<Nudge>) -> Self {
        let mut counts = Self::default();
        if let Some(index) = Nudge::ALL.iter().position(|kind| Some(*kind) == nudge) {
            counts.nudges = 1;
            counts.nudges_by_kind.0[index] = 1;
        }
        counts
    }

    /// The counts for one time that a stop hook sent the agent back.
    pub fn continuation(by_maestro: bool) -> Self {
        let mut counts = Self {
            continuations: 1,
            ..Self::default()
        };
        if by_maestro {
            counts.maestro_continuations = 1;
        }
        counts
    }

    /// How long agents worked for each nudge.
    pub fn between_nudges(&self) -> Option<Duration> {
        self.active.checked_div(self.nudges.try_into().ok()?)
    }
}

impl AddAssign<&Self> for Counts {
    fn add_assign(&mut self, other: &Self) {
        self.active += other.active;
        self.human_messages += other.human_messages;
        self.nudges += other.nudges;
        for (sum, count) in self.nudges_by_kind.0.iter_mut().zip(other.nudges_by_kind.0) {
            *sum += count;
        }
        self.continuations += other.continuations;
        self.maestro_continuations += other.maestro_continuations;
    }
}
