//! What a wait for CI goes by.

use std::time::Duration;

use super::ci::CiCheck;
use crate::untrusted::safe::SafeText;

/// What the forge has yet to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pending {
    Nothing,
    /// Only whether the pull request conflicts, or a part that an outage took. That is worth one
    /// more look, but no wait.
    SecondLook,
    /// Checks that should exist have not appeared yet.
    Start,
    /// The names of the checks that are running.
    Checks(SafeText),
    /// Nothing is due, but a review or a conflict may yet come.
    Review,
}

/// What an answer leaves to wait for.
#[derive(Clone, Debug)]
pub struct Awaited {
    pub pending: Pending,
    /// The checks that are running, and that count.
    pub checks: Vec<CiCheck>,
    /// Whether a new review would be news.
    pub wants_reviews: bool,
}

/// What a cheap look at the awaited things showed. It only ever says when to ask again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    Unchanged,
    Changed,
    /// The forge has no such look, or the token may not take it.
    Unavailable,
}

/// What a connection's queries have cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub queries: u32,
    pub quota: Quota,
}

/// What is left of one of the token's allowances, as of the last answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quota {
    pub remaining: Option<u64>,
    pub renews_in: Option<Duration>,
    /// How long the forge wants no further request.
    pub retry_after: Option<Duration>,
}

impl Quota {
    /// What a wait leaves of an allowance. All of a repository's CI jobs may share it.
    pub const RESERVE: u64 = 200;

    #[must_use]
    pub fn is_spent(self) -> bool {
        self.remaining == Some(0) || self.retry_after.is_some()
    }

    /// Whether more than `points` are left. A forge that names no allowance has no limit.
    #[must_use]
    pub fn has_over(self, points: u64) -> bool {
        self.remaining.is_none_or(|remaining| remaining > points)
    }
}
