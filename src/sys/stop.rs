//! Stopping processes: TERM, a grace period, then KILL.

use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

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

/// [`stop`] for whole process groups, which share one grace period.
pub fn stop_groups(groups: &[Pid], timeouts: StopTimeouts, is_gone: impl FnMut() -> bool) -> bool {
    let send = |signal| {
        for group in groups {
            let _ = killpg(*group, signal);
        }
    };
    stop(timeouts, send, is_gone)
}

/// Sends KILL to every process in `group`, and does not wait.
pub fn kill_group(group: Pid) {
    let _ = killpg(group, Signal::SIGKILL);
}
