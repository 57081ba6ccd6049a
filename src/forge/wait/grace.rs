//! Whether CI that has not appeared may yet. Where its configuration cannot be evaluated, only time
//! tells whether it applies.

use std::time::Duration;

use jiff::Timestamp;

use super::schedule::GRACE;
use crate::forge::model::Query;

/// Where git has no record of a push, a commit that is younger than this may just have been pushed.
const YOUNG: Duration = Duration::from_hours(1);

/// It lasts for a wait.
pub struct Grace {
    first_look: Timestamp,
}

impl Grace {
    pub fn new() -> Self {
        Self {
            first_look: Timestamp::now(),
        }
    }

    /// `opened_at` is when the pull request was opened, which may start CI too.
    pub fn lasts(&self, query: &Query, opened_at: Option<Timestamp>) -> bool {
        self.is_pushed_within(GRACE, query) || opened_at.is_some_and(|time| is_within(GRACE, time))
    }

    pub fn is_pushed_within(&self, span: Duration, query: &Query) -> bool {
        match query.checkout.pushed_at() {
            Some(time) => is_within(span, time),
            None => is_within(YOUNG, query.committed_at) && is_within(span, self.first_look),
        }
    }
}

fn is_within(span: Duration, time: Timestamp) -> bool {
    Timestamp::now().duration_since(time).as_secs_f64() < span.as_secs_f64()
}
