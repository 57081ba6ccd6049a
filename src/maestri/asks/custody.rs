//! Answering for a request's processes: noticing that its runner has died, and cancelling it.
//!
//! Process ids are reused, so an id alone is never signalled. A runner is known by its recorded
//! identity, and what it started by the request's id in its environment.

use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::receipt::{Custody, Ending, Phase, Runner, Time};
use super::{Error, Id, Receipt, Store};
use crate::cancel::TICK;
use crate::maestri::cli::{ASK_TIMEOUT, GRACE, Termination};
use crate::sys::{self, Process, StopTimeouts};
use crate::vars;

/// How long an accepted request may go without a runner.
const LAUNCH_WINDOW: Duration = Duration::from_secs(15);
/// How long a dead runner's processes get to vanish before the request is called an orphan.
const SWEEP: Duration = Duration::from_millis(250);

impl Store {
    /// The receipt, brought up to date if its runner has died.
    pub(crate) fn reconcile(&self, id: Id) -> Result<Receipt, Error> {
        let receipt = self.read(id)?;
        if !receipt.is_abandoned() {
            return Ok(receipt);
        }
        self.update(id, |receipt| {
            if receipt.is_abandoned() {
                receipt.settle();
            }
            Ok(())
        })
    }

    /// Stops waiting for the reply. The receipt stays open if a process cannot be ended safely.
    pub(crate) fn cancel(&self, id: Id) -> Result<Receipt, Error> {
        let receipt = self.update(id, |receipt| {
            match receipt.custody {
                Custody::None => receipt.end(Ending::cancelled(receipt.phase)),
                Custody::Held => _ = receipt.cancel_requested_at.get_or_insert_with(Time::now),
                Custody::Orphan | Custody::Released => {}
            }
            Ok(())
        })?;
        if let (Custody::Held, Some(runner)) = (receipt.custody, &receipt.runner) {
            runner.stop(id);
        }
        self.reconcile(id)
    }
}

impl Receipt {
    fn is_abandoned(&self) -> bool {
        match self.custody {
            // Measured both ways, so that a clock which is set back holds nobody for long.
            Custody::None => self.created_at.age().unsigned_abs() > LAUNCH_WINDOW,
            Custody::Held => !self.runner.as_ref().is_some_and(Runner::is_alive),
            Custody::Orphan => true,
            Custody::Released => false,
        }
    }

    fn settle(&mut self) {
        let id = self.request_id;
        let is_gone = self.runner.iter().all(|runner| runner.sweep(id, SWEEP));
        let now = Time::now().0;
        let reason = match (self.custody, self.phase) {
            (Custody::Orphan, _) if is_gone => "orphan-process-group-gone",
            (_, Phase::Accepted) if is_gone => "launch-unknown",
            _ if is_gone => "runner-exited-without-result",
            // No ask lasts this long, so what is left has no claim on the agent.
            (Custody::Orphan, _)
                if self
                    .cleanup_deadline_ms
                    .is_some_and(|at| at < now.as_millisecond()) =>
            {
                "orphan-expired"
            }
            _ => return self.orphan((now + ASK_TIMEOUT).as_millisecond()),
        };
        self.end(Ending::in_doubt(reason, Termination::ProcessError));
    }
}

impl Runner {
    fn is_alive(&self) -> bool {
        let process = Process::find(Pid::from_raw(self.pid));
        process.is_some_and(|process| process.group.as_raw() == self.pgid)
            && self.identity.is_alive_as(self.pid)
    }

    /// On TERM the runner stops the CLI and records the ending itself.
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
        self.sweep(id, GRACE);
    }

    /// Kills what the runner started for request `id`. Returns whether its session is now empty.
    fn sweep(&self, id: Id, patience: Duration) -> bool {
        let id = id.to_string();
        let is_member = |process: &Process| {
            process.group.as_raw() == self.pgid || process.session.as_raw() == self.pid
        };
        within(patience, || {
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
fn within(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > patience {
            return false;
        }
        thread::sleep(TICK);
    }
    true
}
