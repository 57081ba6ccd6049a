//! Waiting for a request to end, without changing anything.

use std::path::Path;
use std::time::{Duration, Instant};

use super::{Error, Id, Store};
use crate::cancel::TICK;

/// The longest wait, and the default.
pub const MAX_WAIT_SECONDS: u64 = 55;

impl Store {
    /// The request's event once it is over, or `None` after `seconds`. It takes no lock,
    /// reconciles nothing and acknowledges nothing.
    pub fn wait(&self, id: Id, seconds: u64) -> Result<Option<String>, Error> {
        let deadline = Instant::now() + Duration::from_secs(seconds);
        let mut pause = None;
        loop {
            let event = self.read(id)?.event();
            let left = deadline.saturating_duration_since(Instant::now());
            if event.is_some() || left.is_zero() {
                return Ok(event);
            }
            match &pause {
                // The receipt is read once more, since it may have changed before the watch began.
                None => pause = Some(watch(&self.dir)),
                Some(Some(until_change)) => until_change(left),
                // A user has few inotify instances, and editors take most of them.
                Some(None) => std::thread::sleep(left.min(TICK)),
            }
        }
    }
}

/// A function that sleeps until a file in `dir` is written, or its time is up.
#[cfg(target_os = "linux")]
fn watch(dir: &Path) -> Option<impl Fn(Duration)> {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
    use std::os::fd::AsFd;

    let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK).ok()?;
    let events = AddWatchFlags::IN_MOVED_TO | AddWatchFlags::IN_CLOSE_WRITE;
    inotify.add_watch(dir, events).ok()?;
    Some(move |patience: Duration| {
        let timeout = PollTimeout::try_from(patience.max(TICK)).unwrap_or(PollTimeout::MAX);
        let _ = poll(
            &mut [PollFd::new(inotify.as_fd(), PollFlags::POLLIN)],
            timeout,
        );
        let _ = inotify.read_events();
    })
}

#[cfg(not(target_os = "linux"))]
fn watch(_: &Path) -> Option<fn(Duration)> {
    None
}
