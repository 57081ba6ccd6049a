//! Pi's parallel calls, whose results all bear the time at which the longest ended.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{MAX_OPEN, Tracker};
use crate::transcripts::Agent;
use crate::transcripts::timeline::Call;

/// How much later than the longest of Pi's parallel calls another may have started.
const PI_STAGGER: SignedDuration = SignedDuration::from_millis(500);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Batch {
    ended: Timestamp,
    longest_ms: i64,
    /// Each with its duration in milliseconds.
    calls: Vec<(Call, i64)>,
}

impl Batch {
    pub fn add(&mut self, call: Call, duration_ms: i64) {
        self.calls.push((call, duration_ms));
    }

    /// Each ends as much earlier than the longest as it is shorter.
    pub fn calls(&self) -> impl Iterator<Item = Call> {
        self.calls.iter().map(|(call, duration_ms)| {
            let shorter_by = SignedDuration::from_millis(self.longest_ms - duration_ms);
            let ended = self.ended.checked_sub(shorter_by - PI_STAGGER);
            let ended = ended.unwrap_or(self.ended).max(call.began);
            Call {
                ended: call.ended.min(Some(ended)),
                ..call.clone()
            }
        })
    }
}

impl Tracker {
    /// Counts one of Pi's results into its batch, and returns its duration in milliseconds.
    pub(super) fn join_batch(
        &mut self,
        agent: Agent,
        at: Option<Timestamp>,
        duration: Option<Duration>,
        calls: &mut Vec<Call>,
    ) -> Option<i64> {
        if agent != Agent::Pi {
            return None;
        }
        let (ended, duration_ms) = (at?, i64::from(u32::try_from(duration?.as_millis()).ok()?));
        // A call that ran after the others ends at least its own duration later than they do.
        let ran_after = |batch: &mut Batch| {
            ended.duration_since(batch.ended).as_millis() + 1 >= duration_ms.into()
                || batch.calls.len() >= MAX_OPEN
        };
        if let Some(earlier) = self.batch.take_if(ran_after) {
            calls.extend(earlier.calls());
        }
        let batch = self.batch.get_or_insert_default();
        batch.ended = ended;
        batch.longest_ms = batch.longest_ms.max(duration_ms);
        Some(duration_ms)
    }
}
