//! When to ask the forge again. The schedule reads no clock: it is told how long the wait has lasted.

use std::time::Duration;

use super::error::ForgeError;
use super::model::{Pending, Quota};

/// The pauses between polls, in seconds. The last one repeats.
const PAUSES: [u64; 5] = [15, 20, 30, 45, 60];
const SHORTEST: Duration = Duration::from_secs(PAUSES[0]);
const LONGEST: Duration = Duration::from_secs(PAUSES[PAUSES.len() - 1]);

/// How long after a push its checks may take to appear.
const GRACE: Duration = Duration::from_mins(1);

/// Bots review within minutes. People take hours, so after this long the polls come less often.
const PROMPT_REVIEWS: Duration = Duration::from_mins(10);
const SLOW_PAUSE: Duration = Duration::from_mins(3);

/// How long a rate limit is sat out when it is not yet known that there is anything to wait for.
const MAX_FIRST_PAUSE: Duration = Duration::from_secs(30);

const MAX_ERRORS_IN_A_ROW: u32 = 3;

/// What is kept of the deadline for a last poll, its evidence and the answer.
const RESERVE: Duration = Duration::from_secs(30);

/// What one poll showed, and what it cost.
pub struct Poll<'a> {
    pub result: Result<&'a Pending, &'a ForgeError>,
    pub requests: u32,
    pub quota: Quota,
}

pub struct Schedule {
    limit: Duration,
    polls: usize,
    answered: bool,
    errors_in_a_row: u32,
}

impl Schedule {
    /// A wait of at most `wanted`, which ends well before `time_left` is up.
    pub fn new(wanted: Duration, time_left: Duration) -> Self {
        let reserve = RESERVE.min(time_left / 3);
        Self {
            limit: wanted.min(time_left.saturating_sub(reserve)),
            polls: 0,
            answered: false,
            errors_in_a_row: 0,
        }
    }

    /// The pause before the next poll, or `None` when the wait is over.
    pub fn after(&mut self, poll: &Poll, waited: Duration) -> Option<Duration> {
        let usual = Duration::from_secs(PAUSES[self.polls.min(PAUSES.len() - 1)]);
        self.polls += 1;
        let least = match poll.result {
            Ok(pending) => self.least_pause_after_answer(pending, poll.quota, waited)?,
            Err(error) => self.least_pause_after_error(error)?,
        };
        let left = self.limit.saturating_sub(waited);
        if least >= left {
            return None;
        }
        let pause = least.max(usual * poll.requests.max(1) * slowdown(poll.quota));
        // The last poll falls on the limit, and not just after another.
        Some(if pause + SHORTEST > left { left } else { pause })
    }

    /// The shortest pause that the answer allows, or `None` if it leaves nothing to wait for.
    fn least_pause_after_answer(
        &mut self,
        pending: &Pending,
        quota: Quota,
        waited: Duration,
    ) -> Option<Duration> {
        (self.answered, self.errors_in_a_row) = (true, 0);
        match pending {
            Pending::Nothing | Pending::Merge => None,
            Pending::Start if waited >= GRACE => None,
            Pending::Review if waited >= PROMPT_REVIEWS => {
                Some(quota.retry_after.unwrap_or_default().max(SLOW_PAUSE))
            }
            Pending::Start | Pending::Checks(_) | Pending::Review => {
                Some(quota.retry_after.unwrap_or_default())
            }
        }
    }

    /// The shortest pause that the error allows, or `None` if another poll is not worth making.
    fn least_pause_after_error(&mut self, error: &ForgeError) -> Option<Duration> {
        self.errors_in_a_row += 1;
        let least = match error {
            ForgeError::RateLimited(least) => least.unwrap_or(LONGEST * self.errors_in_a_row),
            _ if self.answered && error.is_transient() => Duration::ZERO,
            _ => return None,
        };
        let is_worth_it = if self.answered {
            self.errors_in_a_row <= MAX_ERRORS_IN_A_ROW
        } else {
            self.errors_in_a_row == 1 && least <= MAX_FIRST_PAUSE
        };
        is_worth_it.then_some(least)
    }
}

/// How much slower to poll. All of a repository's CI jobs may share one small allowance.
fn slowdown(quota: Quota) -> u32 {
    match quota.remaining {
        Some(1..50) => 8,
        Some(50..150) => 4,
        Some(150..400) => 2,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::untrusted::safe::text;

    const HOUR: Duration = Duration::from_hours(1);

    fn running() -> Pending {
        Pending::Checks(text!("test"))
    }

    fn poll<'a>(result: Result<&'a Pending, &'a ForgeError>) -> Poll<'a> {
        Poll {
            result,
            requests: 1,
            quota: Quota::default(),
        }
    }

    /// The second at which each poll is made, when they show `polls` in turn and the last repeats.
    fn times(mut schedule: Schedule, polls: &[Poll]) -> Vec<u64> {
        let mut times = vec![0];
        let mut waited = Duration::ZERO;
        while let Some(pause) = schedule.after(&polls[polls.len().min(times.len()) - 1], waited) {
            waited += pause;
            times.push(waited.as_secs());
        }
        times
    }

    fn ten_minutes(polls: &[Poll]) -> Vec<u64> {
        times(Schedule::new(Duration::from_mins(10), HOUR), polls)
    }

    #[test]
    fn a_ten_minute_wait_makes_thirteen_requests() {
        assert_eq!(
            ten_minutes(&[poll(Ok(&running()))]),
            [0, 15, 35, 65, 110, 170, 230, 290, 350, 410, 470, 530, 600]
        );
    }

    #[test]
    fn polls_of_several_pages_come_less_often() {
        let running = running();
        let polls = ten_minutes(&[Poll {
            requests: 2,
            ..poll(Ok(&running))
        }]);
        assert_eq!(polls, [0, 30, 70, 130, 220, 340, 460, 580, 600]);
    }

    #[test]
    fn nothing_pending_or_no_time_means_one_request() {
        assert_eq!(ten_minutes(&[poll(Ok(&Pending::Nothing))]), [0]);
        assert_eq!(
            times(Schedule::new(Duration::ZERO, HOUR), &[poll(Ok(&running()))]),
            [0]
        );
    }

    #[test]
    fn two_hours_of_waiting_for_reviews_make_fifty_requests() {
        let schedule = Schedule::new(2 * HOUR, 24 * HOUR);
        let polls = times(schedule, &[poll(Ok(&Pending::Review))]);
        assert_eq!(polls[..4], [0, 15, 35, 65]);
        assert_eq!((polls.len(), polls.last()), (50, Some(&7130)));
    }

    #[test]
    fn checks_get_a_minute_to_appear() {
        assert_eq!(ten_minutes(&[poll(Ok(&Pending::Start))]), [0, 15, 35, 65]);
    }

    #[test]
    fn the_wait_ends_before_the_deadline() {
        for (time_left, last_poll) in [(570, 540), (30, 20), (3, 2)] {
            let schedule = Schedule::new(HOUR, Duration::from_secs(time_left));
            assert_eq!(
                times(schedule, &[poll(Ok(&running()))]).pop(),
                Some(last_poll)
            );
        }
    }

    #[test]
    fn a_low_quota_slows_it_and_a_spent_one_holds_it() {
        let running = running();
        let with = |remaining, retry_after: Option<u64>| {
            let quota = Quota {
                remaining: Some(remaining),
                retry_after: retry_after.map(Duration::from_secs),
            };
            ten_minutes(&[Poll {
                quota,
                ..poll(Ok(&running))
            }])
        };
        assert_eq!(with(100, None), [0, 60, 140, 260, 440, 600]);
        assert_eq!(with(10, None), [0, 120, 280, 520, 600]);
        assert_eq!(with(0, Some(400)), [0, 400]);
    }

    #[test]
    fn a_rate_limit_is_obeyed_or_backed_off_from() {
        let after_running =
            |error: ForgeError| ten_minutes(&[poll(Ok(&running())), poll(Err(&error))]);
        let limited = |seconds| ForgeError::RateLimited(Some(Duration::from_secs(seconds)));
        assert_eq!(after_running(limited(100)), [0, 15, 115, 215, 315]);
        assert_eq!(after_running(limited(3000)), [0, 15]);
        assert_eq!(
            after_running(ForgeError::RateLimited(None)),
            [0, 15, 75, 195, 375]
        );
        assert_eq!(ten_minutes(&[poll(Err(&limited(5)))]), [0, 15]);
        assert_eq!(ten_minutes(&[poll(Err(&limited(60)))]), [0]);
    }

    #[test]
    fn an_outage_is_sat_out_only_while_checks_are_known_to_run() {
        let (running, outage) = (running(), ForgeError::Status(502, String::new()));
        assert_eq!(ten_minutes(&[poll(Err(&outage))]), [0]);
        assert_eq!(
            ten_minutes(&[poll(Ok(&running)), poll(Err(&outage))]),
            [0, 15, 35, 65, 110]
        );
        let revoked = ForgeError::Unauthorized("GH_TOKEN");
        assert_eq!(
            ten_minutes(&[poll(Ok(&running)), poll(Err(&revoked))]),
            [0, 15]
        );
    }
}
