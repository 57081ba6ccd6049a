//! Waiting for a request to end, without changing anything.

use std::time::{Duration, Instant};

use super::{Error, Id, Store};
use crate::cancel::TICK;
use crate::sys::DirWatch;

/// The longest wait, and the default.
pub const MAX_WAIT_SECONDS: u64 = 55;

impl Store {
    /// The request's event once it is over, or `None` after `seconds`. It takes no lock,
    /// reconciles nothing and acknowledges nothing.
    pub fn wait(&self, id: Id, seconds: u64) -> Result<Option<String>, Error> {
        let deadline = Instant::now() + Duration::from_secs(seconds);
        let event = self.read(id)?.event();
        if event.is_some() || seconds == 0 {
            return Ok(event);
        }
        // The receipt is read again after the watch starts, since it may have changed in between.
        let watch = DirWatch::new(&self.dir);
        loop {
            let event = self.read(id)?.event();
            let left = deadline.saturating_duration_since(Instant::now());
            if event.is_some() || left.is_zero() {
                return Ok(event);
            }
            match &watch {
                Ok(watch) => watch.wait(left.max(TICK)),
                Err(_) => std::thread::sleep(left.min(TICK)),
            }
        }
    }
}
