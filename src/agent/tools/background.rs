//! What commands have left running.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use nix::unistd::Pid;

use crate::agent::blocking;
use crate::agent::task::lock;
use crate::sys::{self, Process, StopTimeouts};

/// The time between TERM and KILL.
pub const GRACE: Duration = Duration::from_secs(2);
const TIMEOUTS: StopTimeouts = StopTimeouts {
    after_term: GRACE,
    after_kill: Duration::from_millis(500),
};

/// The processes that were still in a command's group when it exited. Clones share the list.
///
/// A group is stopped only if one of them is still in it, since its id may have been reused.
#[derive(Clone, Default)]
pub struct Background(Arc<Mutex<Vec<Process>>>);

impl Background {
    /// Remembers the processes that are in `group` now.
    pub(super) fn track(&self, group: Pid) {
        if sys::group_is_alive(group) {
            let mut tracked = lock(&self.0);
            tracked.retain(is_still_in_group);
            tracked.extend(sys::group_members(group));
        }
    }

    pub async fn stop(&self) {
        let tracked = std::mem::take(&mut *lock(&self.0));
        if !tracked.is_empty() {
            blocking(move |_| stop(tracked)).await;
        }
    }
}

fn is_still_in_group(tracked: &Process) -> bool {
    Process::find(tracked.id)
        .is_some_and(|now| now.start_time == tracked.start_time && now.group == tracked.group)
}

fn stop(mut tracked: Vec<Process>) {
    tracked.retain(is_still_in_group);
    let mut groups: Vec<_> = tracked.iter().map(|process| process.group).collect();
    groups.dedup();
    sys::stop_groups(groups, TIMEOUTS);
}
