//! When to look at the forge again, and how. The schedule reads no clock: it is told how long the
//! wait has lasted.
//!
//! A query gives the verdict, and costs a point of an hourly allowance. While that is ample, a wait
//! simply repeats the query. Otherwise it probes, which is free while nothing changes, and repeats
//! the query only when a probe has news, every few minutes, and at its end.

use std::time::Duration;

use crate::forge::error::ForgeError;
use crate::forge::model::{Awaited, Pending, Quota};

/// The pauses between timed queries, in seconds. The last one repeats.
const PAUSES: [u64; 5] = [15, 20, 30, 45, 60];
const SHORTEST: Duration = Duration::from_secs(PAUSES[0]);
const LONGEST: Duration = Duration::from_secs(PAUSES[PAUSES.len() - 1]);

/// An allowance is ample above this. A CI job's token has no more, for all of a repository's jobs.
const AMPLE: u64 = 1000;

/// Each pause between probes is drawn from here, so that agents that start together drift apart.
const PROBE_PAUSE_MS: std::ops::Range<u64> = 24_000..36_000;

/// A probe may miss a change, so the query is repeated this often whatever the probes say.
const REFRESH: Duration = Duration::from_mins(5);

/// How many queries probes may call for without ending the wait. More would cost what they save.
const MAX_ALARMS: u32 = 4;

/// How long after a push its checks may take to appear.
pub const GRACE: Duration = Duration::from_mins(1);

/// Bots review within minutes. People take hours, so after this long the queries come less often.
const PROMPT_REVIEWS: Duration = Duration::from_mins(10);
const SLOW_PAUSE: Duration = Duration::from_mins(3);

/// The pauses after the first query has met an outage, in seconds. They are short, since there may
/// be nothing to wait for.
const FIRST_RETRIES: [u64; 3] = [2, 5, 15];
const MAX_ERRORS_IN_A_ROW: u32 = 3;

/// What is kept of the deadline for a last query, its evidence and the answer.
const CLOSING_TIME: Duration = Duration::from_secs(30);

/// What to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Query(Duration),
    Probe(Duration),
    End,
    /// End, though there is more to wait for, to leave the rest of the allowance to others.
    Yield,
}

pub struct Schedule {
    limit: Duration,
    jitter: fastrand::Rng,
    queries: usize,
    answered: bool,
    errors_in_a_row: u32,
    alarms: u32,
    can_probe: bool,
    /// When the next query is due without probes, and when with them.
    timed_query: Duration,
    refresh: Duration,
}

impl Schedule {
    /// A wait of at most `wanted`, which ends well before `time_left` is up.
    pub fn new(wanted: Duration, time_left: Duration, jitter: fastrand::Rng) -> Self {
        let closing_time = CLOSING_TIME.min(time_left / 3);
        Self {
            limit: wanted.min(time_left.saturating_sub(closing_time)),
            jitter,
            queries: 0,
            answered: false,
            errors_in_a_row: 0,
            alarms: 0,
            can_probe: true,
            timed_query: Duration::ZERO,
            refresh: Duration::ZERO,
        }
    }

    /// After an answer, which took `pages` queries.
    pub fn after_answer(
        &mut self,
        awaited: &Awaited,
        pages: u32,
        quota: Quota,
        waited: Duration,
    ) -> Next {
        let usual = self.usual_pause();
        (self.answered, self.errors_in_a_row) = (true, 0);
        let pace = match awaited.pending {
            Pending::Nothing | Pending::SecondLook => return Next::End,
            Pending::Start if waited >= GRACE => return Next::End,
            _ if waited >= self.limit => return Next::End,
            Pending::Review if waited >= PROMPT_REVIEWS => SLOW_PAUSE,
            Pending::Start | Pending::Checks(_) | Pending::Review => usual,
        };
        let least = quota.retry_after.unwrap_or_default();
        if !quota.has_over(Quota::RESERVE) {
            let renewal = quota.renews_in.map(|pause| pause.max(least).max(SHORTEST));
            let query = renewal.and_then(|pause| self.query_after(pause, pause, waited));
            return query.map_or(Next::Yield, Next::Query);
        }
        let thrift = thrifty_pause(quota).min(self.limit);
        let timed = pace.max(thrift).saturating_mul(pages.max(1));
        let Some(timed) = self.query_after(timed, least, waited) else {
            return Next::End;
        };
        let has_something_to_probe =
            !awaited.checks.is_empty() || awaited.pending == Pending::Review;
        let is_worth_probing = self.can_probe && has_something_to_probe && least.is_zero();
        if quota.has_over(AMPLE) || !is_worth_probing {
            return Next::Query(timed);
        }
        self.timed_query = waited + timed;
        self.refresh = self.limit.min(waited + REFRESH.max(timed));
        self.after_quiet_probe(waited)
    }

    pub fn after_error(&mut self, error: &ForgeError, waited: Duration) -> Next {
        let usual = self.usual_pause();
        self.errors_in_a_row += 1;
        let errors = self.errors_in_a_row;
        let (pause, least) = match error {
            _ if errors > MAX_ERRORS_IN_A_ROW => return Next::End,
            ForgeError::RateLimited(least) => {
                let least = least.unwrap_or(LONGEST * errors);
                (usual, least)
            }
            _ if self.answered && error.is_transient() => (usual, Duration::ZERO),
            _ if error.is_outage() => (first_retry(errors), Duration::ZERO),
            // One more try covers a dropped connection. More would hold up a machine that is offline.
            ForgeError::Unreachable(_) if errors == 1 => (first_retry(errors), Duration::ZERO),
            _ => return Next::End,
        };
        let left = self.limit.saturating_sub(waited);
        if least >= left {
            return Next::End;
        }
        Next::Query(pause.max(least).min(left))
    }

    pub fn after_quiet_probe(&mut self, waited: Duration) -> Next {
        let pause = Duration::from_millis(self.jitter.u64(PROBE_PAUSE_MS));
        let until_refresh = self.refresh.saturating_sub(waited);
        if pause < until_refresh {
            Next::Probe(pause)
        } else {
            Next::Query(until_refresh)
        }
    }

    pub fn after_probe_with_news(&mut self) -> Next {
        self.alarms += 1;
        self.can_probe = self.alarms < MAX_ALARMS;
        Next::Query(Duration::ZERO)
    }

    /// Goes back to timed queries, for the rest of the wait.
    pub fn after_failed_probe(&mut self, error: Option<&ForgeError>, waited: Duration) -> Next {
        self.can_probe = false;
        match error {
            Some(error @ ForgeError::RateLimited(_)) => self.after_error(error, waited),
            _ => Next::Query(self.timed_query.saturating_sub(waited)),
        }
    }

    fn usual_pause(&mut self) -> Duration {
        let seconds = PAUSES[self.queries.min(PAUSES.len() - 1)];
        self.queries += 1;
        Duration::from_secs(seconds)
    }

    /// `pause`, or `least` if that is longer, fitted into the wait. `None` if `least` outlasts it.
    fn query_after(&self, pause: Duration, least: Duration, waited: Duration) -> Option<Duration> {
        let left = self.limit.saturating_sub(waited);
        if least >= left {
            return None;
        }
        let pause = pause.max(least);
        // The last query falls on the limit, and not just after another.
        Some(if pause.saturating_add(SHORTEST) > left {
            left
        } else {
            pause
        })
    }
}

fn first_retry(errors: u32) -> Duration {
    Duration::from_secs(FIRST_RETRIES[errors as usize - 1])
}

/// The shortest pause between queries that the allowance bears. It is set so that a hundred agents
/// without probes last ten minutes on 1,000 points, and leave the reserve.
fn thrifty_pause(quota: Quota) -> Duration {
    match quota.remaining {
        None | Some(950..) => Duration::ZERO,
        Some(700..) => Duration::from_mins(1),
        Some(450..) => Duration::from_mins(2),
        Some(300..) => REFRESH,
        Some(_) => Duration::MAX,
    }
}

#[cfg(test)]
mod tests;
