//! The token by which blocking work is ended early.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How often blocking work looks at its token.
pub(crate) const TICK: Duration = Duration::from_millis(20);

/// Ends blocking work early. Clones share one state, and a cancelled token stays cancelled.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A token that is not cancelled.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks all work that holds this token to end.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Whether the token has been cancelled.
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// A guard that cancels the token when it is dropped. Hold it in a future that awaits
    /// blocking work, and dropping the future ends the work.
    #[must_use]
    pub fn on_drop(&self) -> impl Drop + use<> {
        Guard(self.clone())
    }

    /// Sleeps for `duration`. Returns `false` as soon as the token is cancelled.
    #[must_use]
    pub fn sleep(&self, duration: Duration) -> bool {
        let start = Instant::now();
        while !self.is_cancelled() {
            let left = duration.saturating_sub(start.elapsed());
            if left.is_zero() {
                return true;
            }
            std::thread::sleep(left.min(TICK));
        }
        false
    }
}

struct Guard(Cancel);

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// A token that is cancelled when the flag is set, as a signal handler can do.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}
