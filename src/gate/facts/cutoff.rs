//! The line between what was there before a session and what the session did.

use std::time::SystemTime;

use jiff::Timestamp;

use super::baseline::Baseline;

/// What is known of the session's start in one work tree. With neither part, all is the session's.
#[derive(Clone, Copy, Default)]
pub struct Cutoff<'a> {
    pub start: Option<Timestamp>,
    pub baseline: Option<&'a Baseline>,
}

impl Cutoff<'_> {
    /// Whether the clock has been set back to before the start, so that no file can be dated.
    pub fn is_ahead_of_clock(self) -> bool {
        self.is_after(Timestamp::now())
    }

    /// Whether the session started after `time`.
    pub fn is_after(self, time: impl TryInto<Timestamp>) -> bool {
        match (self.start, time.try_into()) {
            (Some(start), Ok(time)) => time < start,
            _ => false,
        }
    }

    /// Whether something that git dates to `seconds` came after the start. Within the start's own
    /// second, the time at which its file was `written` decides.
    pub fn includes(self, seconds: i64, written: impl FnOnce() -> Option<SystemTime>) -> bool {
        let Some(start) = self.start else {
            return true;
        };
        if seconds == start.as_second() {
            written().is_some_and(|time| !self.is_after(time))
        } else {
            seconds > start.as_second()
        }
    }
}
