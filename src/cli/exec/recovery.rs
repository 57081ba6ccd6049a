//! Whether, and when, to resume after a request to the model has failed.

use std::time::Duration;

use jiff::Timestamp;

use crate::hosts::api_error::{self, Cause};
use crate::transcripts::timeline::TurnEnd;

/// The pauses before each resume in a row. The host has made its own quick retries by then.
const BACK_OFF_SECONDS: [u64; 5] = [5, 15, 45, 120, 300];
/// A run that keeps failing ends, however much it does in between.
const MOST_RESUMES: u32 = 20;
/// A server does not lift a limit on the very second.
const AFTER_RESET: Duration = Duration::from_secs(5);
/// The longest window of any plan is a week.
const LONGEST_WAIT: Duration = Duration::from_hours(8 * 24);

/// Counts apart from the gate's budget, so that an outage leaves that for the work.
pub struct Recovery {
    /// How many resumes may follow each other with no tool call between them.
    pub max_in_a_row: u32,
    waits_for_limit: bool,
    pub in_a_row: u32,
    total: u32,
    /// How many calls the task had made at the last failure.
    calls: u64,
}

impl Recovery {
    pub fn new(max_in_a_row: u32, waits_for_limit: bool) -> Self {
        Self {
            max_in_a_row,
            waits_for_limit,
            in_a_row: 0,
            total: 0,
            calls: 0,
        }
    }

    /// Counts a resume and returns the pause before it, or else says why there is none.
    /// `resets_in` is how long a usage limit has yet to run.
    pub fn plan(
        &mut self,
        end: &TurnEnd,
        calls: u64,
        resets_in: Option<Duration>,
    ) -> Result<Duration, String> {
        if calls != self.calls {
            (self.calls, self.in_a_row) = (calls, 0);
        }
        let step = (self.in_a_row as usize).min(BACK_OFF_SECONDS.len() - 1);
        let back_off = Duration::from_secs(BACK_OFF_SECONDS[step]);
        let cause = match end {
            TurnEnd::Error(message) => api_error::cause(message),
            _ => Cause::CutOff,
        };
        let pause = match (cause, resets_in) {
            (Cause::Lasting, _) => return Err("this error will not pass by itself".to_owned()),
            (Cause::UsageLimit, None) => {
                return Err("nothing says when this limit resets".to_owned());
            }
            (Cause::UsageLimit, Some(wait)) if !self.waits_for_limit || wait > LONGEST_WAIT => {
                let mend = if self.waits_for_limit {
                    ""
                } else {
                    ", and --wait-for-limit is not given"
                };
                return Err(format!("the limit resets in {}{mend}", in_words(wait)));
            }
            (Cause::UsageLimit, Some(wait)) => back_off.max(wait + AFTER_RESET),
            (Cause::Transient, _) => back_off,
            (Cause::CutOff, _) => Duration::ZERO,
        };
        if self.max_in_a_row == 0 {
            return Err("the settings turn that off".to_owned());
        }
        if self.in_a_row >= self.max_in_a_row {
            return Err(format!(
                "it has failed {} times in a row",
                self.in_a_row + 1
            ));
        }
        if self.total >= MOST_RESUMES {
            return Err(format!("it has been resumed {MOST_RESUMES} times"));
        }
        self.in_a_row += 1;
        self.total += 1;
        Ok(pause)
    }
}

pub fn time_until(then: Timestamp) -> Duration {
    then.duration_since(Timestamp::now())
        .try_into()
        .unwrap_or_default()
}

pub fn in_words(length: Duration) -> String {
    match length.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(message: &str) -> TurnEnd {
        TurnEnd::Error(message.to_owned())
    }

    #[test]
    fn the_pause_grows_until_the_agent_gets_somewhere() {
        let mut recovery = Recovery::new(3, false);
        let mut plan = |calls| recovery.plan(&error("529 Overloaded"), calls, None);
        let pauses = [1, 1, 2, 2, 2].map(|calls| plan(calls).unwrap().as_secs());
        assert_eq!(pauses, [5, 15, 5, 15, 45]);
        assert_eq!(plan(2).unwrap_err(), "it has failed 4 times in a row");
    }

    #[test]
    fn a_run_that_works_between_its_failures_still_ends() {
        let mut recovery = Recovery::new(5, false);
        let resumed =
            (1..100).take_while(|calls| recovery.plan(&TurnEnd::CutOff, *calls, None).is_ok());
        assert_eq!(resumed.count(), 20);
    }

    #[test]
    fn only_a_usage_limit_with_a_known_end_is_waited_for_and_only_if_allowed() {
        let hour = Some(Duration::from_hours(1));
        let plan =
            |message, waits, resets_in| Recovery::new(5, waits).plan(&error(message), 0, resets_in);
        let limit = "You've hit your 5-hour limit · resets 5:07am (UTC)";
        assert_eq!(plan(limit, true, hour).unwrap().as_secs(), 3605);
        assert!(
            plan(limit, false, hour)
                .unwrap_err()
                .contains("--wait-for-limit")
        );
        assert!(plan(limit, true, None).is_err());
        assert!(plan(limit, true, Some(Duration::from_hours(1000))).is_err());
        assert!(plan("You've hit your monthly spend limit", true, hour).is_err());
        assert!(plan("401 invalid x-api-key", true, hour).is_err());
    }
}
