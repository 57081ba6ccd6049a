//! How long a provider is waited for, and when a failed request is sent again.

use std::time::Duration;

use tokio::time::Instant;
use uuid::Uuid;

use super::ProviderError;

const DEFAULT_OVERLOAD: Duration = Duration::from_mins(10);
const MAX_DELAY: Duration = Duration::from_mins(1);

/// The retries and timeouts of requests to a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Patience {
    retries: u32,
    first_delay: Duration,
    /// `None` while the host has set neither this nor the retries.
    overload: Option<Duration>,
    pub(super) idle: Duration,
    pub(super) total: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            retries: 4,
            first_delay: Duration::from_secs(1),
            overload: None,
            idle: Duration::from_mins(10),
            total: Duration::from_mins(30),
        }
    }
}

impl Patience {
    /// How often to retry (4), and the first pause (1 s), which then doubles. The count then holds
    /// for an overload too, unless [`overload`](Self::overload) is set.
    pub fn retries(mut self, count: u32, first_delay: Duration) -> Self {
        (self.retries, self.first_delay) = (count, first_delay);
        self.overload.get_or_insert(Duration::ZERO);
        self
    }

    /// For how long one request is retried while the server is overloaded or limits our rate
    /// (10 minutes).
    pub fn overload(mut self, duration: Duration) -> Self {
        self.overload = Some(duration);
        self
    }

    /// How long the built-in provider waits for a byte (600 s), and for a whole reply (1800 s).
    pub fn timeouts(mut self, idle: Duration, total: Duration) -> Self {
        (self.idle, self.total) = (idle, total);
        self
    }
}

/// The failures of one request so far.
pub(in crate::agent) struct Retries {
    patience: Patience,
    failures: u32,
    overloads: u32,
    overloaded_since: Option<Instant>,
}

/// A retry that is to be made.
pub(in crate::agent) struct Retry {
    pub delay: Duration,
    /// Such as `2 of 4`.
    pub number: String,
}

impl Retries {
    pub fn new(patience: Patience) -> Self {
        Self {
            patience,
            failures: 0,
            overloads: 0,
            overloaded_since: None,
        }
    }

    /// `None` if the request is not to be sent again.
    pub fn after(&mut self, error: &ProviderError) -> Option<Retry> {
        let overload = self.patience.overload.unwrap_or(DEFAULT_OVERLOAD);
        match *error {
            ProviderError::Overloaded(_, wait) if !overload.is_zero() => {
                self.after_overload(wait, overload)
            }
            ProviderError::Overloaded(_, wait) | ProviderError::Transient(_, wait) => {
                self.after_failure(wait)
            }
            _ => None,
        }
    }

    fn after_failure(&mut self, wait: Option<Duration>) -> Option<Retry> {
        if self.failures >= self.patience.retries {
            return None;
        }
        let delay = wait.unwrap_or_else(|| self.backoff(self.failures));
        self.failures += 1;
        Some(Retry {
            delay: delay.min(MAX_DELAY),
            number: format!("{} of {}", self.failures, self.patience.retries),
        })
    }

    fn after_overload(&mut self, wait: Option<Duration>, limit: Duration) -> Option<Retry> {
        let since = *self.overloaded_since.get_or_insert_with(Instant::now);
        let beyond_retries = self.overloads.checked_sub(self.patience.retries);
        if beyond_retries.is_some() && since.elapsed() >= limit {
            return None;
        }
        let delay = match (wait, beyond_retries) {
            (None, _) => self.backoff(self.overloads),
            (Some(wait), None) => wait,
            // A server that keeps saying "now" must not be asked in a tight loop for minutes.
            (Some(wait), Some(beyond)) => wait.max(self.backoff(beyond)),
        };
        self.overloads = self.overloads.saturating_add(1);
        Some(Retry {
            delay: delay.min(MAX_DELAY),
            number: self.overloads.to_string(),
        })
    }

    /// Doubles, give or take a quarter, so that queries which failed together do not return together.
    fn backoff(&self, doublings: u32) -> Duration {
        let random = f64::from(Uuid::new_v4().as_bytes()[0]) / 255.0;
        let factor = 2_u32.saturating_pow(doublings);
        let doubled = self.patience.first_delay.saturating_mul(factor);
        doubled.min(MAX_DELAY).mul_f64(0.75 + random / 2.0)
    }
}
