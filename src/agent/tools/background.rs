//! What commands have left running.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::agent::blocking;
use crate::agent::task::lock;
use crate::cancel::TICK;
use crate::process::{Process, group_is_alive};

/// The time between TERM and KILL.
pub const GRACE: Duration = Duration::from_secs(2);

/// The processes that were still in a command's group when it exited. Clones share the list.
///
/// A group is signalled only while one of them is still in it, since its id may have gone to a
/// stranger since.
#[derive(Clone, Default)]
pub struct Background(Arc<Mutex<Vec<Process>>>);

impl Background {
    pub(super) fn note(&self, group: Pid) {
        if group_is_alive(group) {
            let members = Process::all()
                .into_iter()
                .flatten()
                .filter(|process| process.group == group);
            let mut known = lock(&self.0);
            known.retain(is_still_there);
            known.extend(members);
        }
    }

    pub async fn stop(&self) {
        let known = std::mem::take(&mut *lock(&self.0));
        if !known.is_empty() {
            blocking(move |_| stop(&known)).await;
        }
    }
}

fn is_still_there(then: &Process) -> bool {
    Process::find(then.id)
        .is_some_and(|now| (now.start_time, now.group) == (then.start_time, then.group))
}

fn stop(known: &[Process]) {
    let mut groups: Vec<_> = known
        .iter()
        .filter(|then| is_still_there(then))
        .map(|then| then.group)
        .collect();
    groups.dedup();
    for (signal, patience) in [(Signal::SIGTERM, GRACE), (Signal::SIGKILL, GRACE / 4)] {
        groups.retain(|group| killpg(*group, signal).is_ok());
        let start = Instant::now();
        while !groups.is_empty() && start.elapsed() < patience {
            std::thread::sleep(TICK);
            groups.retain(|group| group_is_alive(*group));
        }
    }
}
