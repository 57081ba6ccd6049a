//! One wait for a forge, a look at a time. The caller has the clock, and does the sleeping.

mod grace;
mod schedule;

use std::time::Duration;

pub use self::grace::Grace;
use self::schedule::{Next, Schedule};
use super::error::ForgeError;
use super::model::{Awaited, Pending, Probe};
use super::traits::Forge;

pub struct Wait {
    schedule: Schedule,
    /// What the last query left to wait for.
    last: Result<Awaited, ForgeError>,
    probes_next: bool,
}

/// What follows a look.
#[derive(Debug)]
pub enum Turn {
    Pause(Duration),
    Over,
}

impl Wait {
    /// A wait of at most `wanted`, which ends well before `time_left` is up. Waits with different
    /// seeds look at different times.
    #[must_use]
    pub fn new(wanted: Duration, time_left: Duration, seed: u64) -> Self {
        Self {
            schedule: Schedule::new(wanted, time_left, fastrand::Rng::with_seed(seed)),
            last: Err(ForgeError::Cancelled),
            probes_next: false,
        }
    }

    /// Takes the look that is due. `query` asks `forge` for its status, and says what that leaves
    /// to wait for. `waited` reads the time since the wait began.
    pub fn look(
        &mut self,
        forge: &dyn Forge,
        query: impl FnOnce() -> Result<Awaited, ForgeError>,
        waited: impl Fn() -> Duration,
    ) -> Turn {
        let next = match &self.last {
            Ok(awaited) if self.probes_next => {
                let probe = forge.probe(awaited);
                tracing::debug!(?probe, "probed the forge");
                self.after_probe(probe, waited())
            }
            _ => {
                let queries_before = forge.usage().queries;
                self.last = query();
                tracing::debug!(result = ?self.pending(), "polled the forge");
                let usage = forge.usage();
                match &self.last {
                    Ok(awaited) => {
                        let pages = usage.queries - queries_before;
                        self.schedule
                            .after_answer(awaited, pages, usage.quota, waited())
                    }
                    Err(error) => self.schedule.after_error(error, waited()),
                }
            }
        };
        self.probes_next = matches!(next, Next::Probe(_));
        match next {
            Next::Query(pause) | Next::Probe(pause) => Turn::Pause(pause),
            Next::End => Turn::Over,
            Next::Yield => {
                self.last = Err(ForgeError::Reserved);
                Turn::Over
            }
        }
    }

    /// What is still awaited.
    ///
    /// # Errors
    /// Why the last look gave no answer.
    pub fn pending(&self) -> Result<&Pending, &ForgeError> {
        self.last.as_ref().map(|awaited| &awaited.pending)
    }

    fn after_probe(&mut self, probe: Result<Probe, ForgeError>, waited: Duration) -> Next {
        match probe {
            Ok(Probe::Unchanged) => self.schedule.after_quiet_probe(waited),
            Ok(Probe::Changed) => self.schedule.after_probe_with_news(),
            Ok(Probe::Unavailable) => self.schedule.after_failed_probe(None, waited),
            Err(error) => {
                let next = self.schedule.after_failed_probe(Some(&error), waited);
                self.last = Err(error);
                next
            }
        }
    }
}
