//! A child that leads a session of its own, and all that it has started.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::os;
use super::process::Process;
use super::stop::{StopTimeouts, stop};

/// Agents run each command in a new session, so the leader's group is not enough to go by.
pub struct Brood {
    leader: Pid,
    /// A variable and its value, which only these processes have inherited.
    mark: (&'static str, String),
    /// The sessions of the leader and of those who were seen below it.
    sessions: HashSet<Pid>,
    looked_at: Instant,
}

impl Brood {
    #[must_use]
    pub fn new(leader: Pid, variable: &'static str, value: &str) -> Self {
        Self {
            leader,
            mark: (variable, value.to_owned()),
            sessions: HashSet::from([leader]),
            looked_at: Instant::now(),
        }
    }

    #[must_use]
    pub fn leader(&self) -> Pid {
        self.leader
    }

    /// Passes `signal` on to the leader's group, as a terminal would.
    pub fn signal_group(&mut self, signal: Signal) {
        // A leader that exits at once leaves its commands running, with no link to it any more.
        self.note_descendants();
        let _ = killpg(self.leader, signal);
    }

    /// Call it now and then while the leader runs. Where the system hides a process's variables,
    /// the mark cannot show a command that the leader has left behind, so it has to be seen in time.
    pub fn keep_track(&mut self) {
        if !os::SHOWS_ALL_VARIABLES && self.looked_at.elapsed() > Duration::from_secs(1) {
            self.note_descendants();
            self.looked_at = Instant::now();
        }
    }

    fn note_descendants(&mut self) {
        let mut children: HashMap<Pid, Vec<Process>> = HashMap::new();
        for process in Process::all().into_iter().flatten() {
            children.entry(process.parent).or_default().push(process);
        }
        // The id of a session that has ended may go to a stranger's, during a long run.
        let running = children.values().flatten();
        let running: HashSet<Pid> = running.map(|process| process.session).collect();
        self.sessions
            .retain(|session| *session == self.leader || running.contains(session));
        let mut parents = vec![self.leader];
        while let Some(parent) = parents.pop() {
            for child in children.remove(&parent).unwrap_or_default() {
                self.sessions.insert(child.session);
                parents.push(child.id);
            }
        }
    }

    /// Ends them. A daemon that leads a session of its own is left, since others may be using it.
    pub fn stop(&self, timeouts: StopTimeouts) {
        let members = RefCell::new(self.members());
        let send = |signal| {
            // Where processes cannot be listed, the group is all that can be reached.
            let _ = killpg(self.leader, signal);
            let members = members.borrow();
            for process in members
                .iter()
                .filter(|process| process.group != self.leader)
            {
                let _ = kill(process.id, signal);
            }
        };
        stop(timeouts, send, || {
            let mut members = members.borrow_mut();
            members.retain(Process::is_running);
            if members.is_empty() {
                // One of them may have started another as it ended.
                *members = self.members();
            }
            members.is_empty()
        });
    }

    fn members(&self) -> Vec<Process> {
        let all: Vec<Process> = Process::all().into_iter().flatten().collect();
        let running: HashSet<Pid> = all.iter().map(|process| process.id).collect();
        let (variable, value) = &self.mark;
        let is_member = |process: &Process| {
            let is_left_behind = !running.contains(&process.session);
            self.sessions.contains(&process.session)
                || (is_left_behind && process.has_variable(variable, value))
        };
        all.into_iter().filter(is_member).collect()
    }
}
