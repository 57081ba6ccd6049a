//! Supervising a request's processes: noticing that its runner has died, and cancelling it.
//!
//! Process ids are reused, so an id alone is never signalled. A runner is known by its recorded
//! identity, and what it started by the request's id in its environment.

use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::receipt::{Completion, Phase, Runner, Supervision, Time};
use super::{Error, Id, Receipt, Store};
use crate::cancel::TICK;
use crate::maestri::cli::{ASK_TIMEOUT, GRACE, Termination};
use crate::sys::{self, Process, StopTimeouts};
use crate::vars;

/// How long an accepted request may go without a runner.
const LAUNCH_WINDOW: Duration = Duration::from_secs(15);
/// How long a dead runner's processes get to vanish before the request is called an orphan.
const LEFTOVER_TIMEOUT: Duration = Duration::from_millis(250);

impl Store {
    /// The receipt, brought up to date if its runner has died.
    pub(crate) fn reconcile(&self, id: Id) -> Result<Receipt, Error> {
        let receipt = self.read(id)?;
        if !receipt.is_abandoned() {
            return Ok(receipt);
        }
        self.update(id, |receipt| {
            if receipt.is_abandoned() {
                receipt.clean_up();
            }
            Ok(())
        })
    }

    /// Stops waiting for the reply. The receipt stays open if a process cannot be ended safely.
    pub(crate) fn cancel(&self, id: Id) -> Result<Receipt, Error> {
        let receipt = self.update(id, |receipt| {
            match receipt.supervision {
                Supervision::None => receipt.end(Completion::cancelled(receipt.phase)),
                Supervision::Held => {
                    receipt.cancel_requested_at.get_or_insert_with(Time::now);
                }
                Supervision::Orphan | Supervision::Released => {}
            }
            Ok(())
        })?;
        if let (Supervision::Held, Some(runner)) = (receipt.supervision, &receipt.runner) {
            runner.stop(id);
        }
        self.reconcile(id)
    }
}

impl Receipt {
    fn is_abandoned(&self) -> bool {
        match self.supervision {
            // Measured both ways, so that a clock which is set back does not block the agent for long.
            Supervision::None => self.created_at.age().unsigned_abs() > LAUNCH_WINDOW,
            Supervision::Held => !self.runner.as_ref().is_some_and(Runner::is_alive),
            Supervision::Orphan => true,
            Supervision::Released => false,
        }
    }

    /// Ends an abandoned request once its processes are gone. Until then it is an orphan.
    fn clean_up(&mut self) {
        let is_gone = match &self.runner {
            Some(runner) => runner.kill_leftovers(self.request_id, LEFTOVER_TIMEOUT),
            None => true,
        };
        let now = Time::now().0;
        let is_orphan = self.supervision == Supervision::Orphan;
        let is_expired = self
            .cleanup_deadline_ms
            .is_some_and(|deadline| deadline < now.as_millisecond());
        let reason = if is_gone && is_orphan {
            "orphan-process-group-gone"
        } else if is_gone && self.phase == Phase::Accepted {
            "launch-unknown"
        } else if is_gone {
            "runner-exited-without-result"
        } else if is_orphan && is_expired {
            // No ask lasts this long, so what is still running must not block the agent any more.
            "orphan-expired"
        } else {
            self.mark_orphaned((now + ASK_TIMEOUT).as_millisecond());
            return;
        };
        self.end(Completion::delivery_unknown(
            reason,
            Termination::ProcessError,
        ));
    }
}

impl Runner {
    fn is_alive(&self) -> bool {
        let process = Process::find(Pid::from_raw(self.pid));
        process.is_some_and(|process| process.group.as_raw() == self.pgid)
            && self.identity.is_alive_as(self.pid)
    }

    /// On TERM the runner stops the CLI and records the completion itself.
    fn stop(&self, id: Id) {
        let timeouts = StopTimeouts {
            after_term: GRACE,
            after_kill: GRACE,
        };
        let send = |signal| {
            if self.is_alive() {
                let _ = kill(Pid::from_raw(self.pid), signal);
            }
        };
        sys::stop(timeouts, send, || !self.is_alive());
        self.kill_leftovers(id, GRACE);
    }

    /// Kills what the runner started for request `id`. Returns whether its session is now empty.
    fn kill_leftovers(&self, id: Id, timeout: Duration) -> bool {
        let id = id.to_string();
        let is_member = |process: &Process| {
            process.group.as_raw() == self.pgid || process.session.as_raw() == self.pid
        };
        wait_until(timeout, || {
            let members: Vec<_> = Process::all()
                .into_iter()
                .flatten()
                .filter(is_member)
                .collect();
            for member in &members {
                if member.has_variable(vars::MAESTRI_OPERATOR_REQUEST, &id) {
                    let _ = kill(member.id, Signal::SIGKILL);
                }
            }
            members.is_empty()
        })
    }
}

/// Whether `condition` comes true in time.
fn wait_until(timeout: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > timeout {
            return false;
        }
        thread::sleep(TICK);
    }
    true
}
