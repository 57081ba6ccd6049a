//! What a wait for CI goes by.

use std::time::Duration;

use crate::untrusted::safe::SafeText;

/// What the forge has yet to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pending {
    Nothing,
    /// Only whether the pull request conflicts. That is worth one more look, but no wait.
    Merge,
    /// Checks that should exist have not appeared yet.
    Start,
    /// The names of the checks that are running.
    Checks(SafeText),
    /// Nothing is due, but a review or a conflict may yet come.
    Review,
}

/// What a connection's requests have cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub requests: u32,
    pub quota: Quota,
}

/// What is left of the token's allowance, as of the last answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quota {
    pub remaining: Option<u64>,
    /// How long the forge wants no further request.
    pub retry_after: Option<Duration>,
}

impl Quota {
    #[must_use]
    pub fn is_spent(self) -> bool {
        self.remaining == Some(0) || self.retry_after.is_some()
    }
}
