//! Stopping processes: TERM, a grace period, then KILL.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::process::group_is_alive;

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// How long to wait for an exit after each signal.
#[derive(Clone, Copy, Debug)]
pub struct StopTimeouts {
    pub after_term: Duration,
    pub after_kill: Duration,
}

/// Calls `send` with TERM, and with KILL if `is_gone` does not come true in time. Returns whether
/// it came true in the end.
pub fn stop(
    timeouts: StopTimeouts,
    send: impl Fn(Signal),
    mut is_gone: impl FnMut() -> bool,
) -> bool {
    for (signal, timeout) in [
        (Signal::SIGTERM, timeouts.after_term),
        (Signal::SIGKILL, timeouts.after_kill),
    ] {
        send(signal);
        let start = Instant::now();
        while start.elapsed() < timeout {
            if is_gone() {
                return true;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
    false
}

/// [`stop`] for the group of a child of ours.
pub fn stop_group(group: Pid, timeouts: StopTimeouts, is_gone: impl FnMut() -> bool) -> bool {
    let send = |signal| {
        let _ = killpg(group, signal);
    };
    stop(timeouts, send, is_gone)
}

/// [`stop`] for several groups, which share one grace period. A group that has ended gets no
/// further signal, since its id may be reused.
pub fn stop_groups(groups: Vec<Pid>, timeouts: StopTimeouts) {
    let alive = RefCell::new(groups);
    let send = |signal| {
        for group in alive.borrow().iter() {
            let _ = killpg(*group, signal);
        }
    };
    stop(timeouts, send, || {
        let mut alive = alive.borrow_mut();
        alive.retain(|group| group_is_alive(*group));
        alive.is_empty()
    });
}

/// Sends KILL to every process in `group`, and does not wait.
pub fn kill_group(group: Pid) {
    let _ = killpg(group, Signal::SIGKILL);
}
