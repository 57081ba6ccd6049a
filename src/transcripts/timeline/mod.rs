//! When a session and its sub-agents could write, and what they named.

mod call;
mod closing;
#[cfg(all(feature = "cli", feature = "maestri", feature = "agent"))]
pub mod effect;
mod log;
mod reach;
mod shell;
mod subagents;
mod task;
#[cfg(test)]
mod tests;
mod tools;
mod tracker;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use call::{Call, CallKind};
pub use closing::TurnEnd;
pub use log::Stamp;
use log::{Log, Progress};
pub use task::Task;
use tracker::Delegation;

/// How many calls [`Timeline::compact`] leaves.
const MAX_STORED_CALLS: usize = 1000;
/// The calls that started any more sub-agents than this stay unknown.
const MAX_SUBAGENTS: usize = 1000;
/// How many levels of sub-agents below sub-agents are followed.
const MAX_GENERATIONS: usize = 8;

/// What has been read of a session's logs. It can be stored, and read on from where it ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    log: Log,
    /// By their ids.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    subagents: BTreeMap<String, Subagent>,
    /// The calls of all the logs that no later line can change.
    calls: Vec<Call>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct Subagent {
    path: PathBuf,
    log: Log,
}

/// How far a log could be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// It ends with the end of the turn.
    Complete,
    /// The end of the turn is missing, and may yet be written.
    Lagging,
    /// The end of the turn is missing, and no more lines could show it.
    Incomplete,
    /// There is no log yet, or it has no events. One may still appear.
    Absent,
    /// It is in an unknown format, or cannot be read.
    Unusable,
}

impl Timeline {
    /// Reads what the log at `path` and its sub-agents' logs have gained. `last_message` is the
    /// host's copy of the agent's last words, by which the end of the turn is known.
    pub fn read_on(&mut self, path: &Path, last_message: Option<&str>) -> Reading {
        let mut progress = self.read_logs(path);
        if progress == Progress::Replaced {
            *self = Self::default();
            progress = self.read_logs(path);
        }
        match progress {
            Progress::Unchanged | Progress::Gained => self.reading(last_message),
            Progress::Absent => Reading::Absent,
            Progress::Replaced | Progress::Unusable => Reading::Unusable,
        }
    }

    /// Every call that could write, ordered by its beginning.
    pub fn calls(&self) -> Vec<Call> {
        let mut calls = self.calls.clone();
        let task_end = |task: &str| self.task_end(task);
        calls.extend(self.log.tracker.unsettled(task_end, None));
        for (id, Subagent { log, .. }) in &self.subagents {
            let ended = task_end(id);
            calls.extend(log.tracker.unsettled(task_end, ended));
            // The sub-agent has ended, and its log does not show that yet, or never will.
            if let (None, Some(latest)) = (&log.closing, log.tracker.latest)
                && ended > Some(latest)
            {
                calls.push(Call::unknown(latest, ended));
            }
        }
        for Delegation { task, call } in self.delegations() {
            let ended = call.ended.or_else(|| task_end(task.as_ref()?));
            calls.push(Call {
                ended,
                ..call.clone()
            });
        }
        calls.sort_by_key(|call| call.began);
        calls
    }

    /// The time of the latest line. `None` if nothing has been read.
    pub fn last_activity(&self) -> Option<Timestamp> {
        self.logs().filter_map(|log| log.tracker.latest).max()
    }

    /// One for each log. While they stay the same, nothing new has been read.
    pub fn stamps(&self) -> Vec<Stamp> {
        self.logs().map(|log| log.stamp).collect()
    }

    /// The time of the words with which the log ends. A log that lags by a whole turn looks
    /// complete if both turns end in the same words, and only this time tells them apart.
    pub fn closed_at(&self) -> Option<Timestamp> {
        self.log.closing.as_ref()?.at
    }

    /// Whether the last thing that happened is a failed request to the model.
    pub fn ends_in_error(&self) -> bool {
        let closing = self.log.closing.as_ref();
        closing.is_some_and(|closing| closing.is_error)
    }

    /// How the log at `path` ends. `None` in the middle of a turn.
    pub fn turn_end(&self, path: &Path) -> Option<TurnEnd> {
        self.log.turn_end(path)
    }

    /// `None` if the log has shown no event.
    pub fn task(&self) -> Option<Task> {
        self.log.has_events.then_some(self.log.task)
    }

    /// The directory that the main agent was last in.
    pub fn cwd(&self) -> Option<&Path> {
        self.log.tracker.cwd.as_deref()
    }

    /// Bounds the size, before it is stored. The paths of calls that ended before `settled` are
    /// dropped, and the oldest calls past a limit are merged into [`CallKind::Unknown`] stretches.
    pub fn compact(&mut self, settled: Timestamp) {
        for call in &mut self.calls {
            if call.ended.is_some_and(|ended| ended < settled) {
                (call.written, call.mentioned, call.discarded, call.dirs) = Default::default();
            }
        }
        call::merge_oldest(&mut self.calls, MAX_STORED_CALLS);
    }

    fn reading(&self, last_message: Option<&str>) -> Reading {
        let log = &self.log;
        // No line can show that a turn without words has ended.
        if last_message.is_some_and(|last| last.trim().is_empty()) {
            return Reading::Incomplete;
        }
        // The line that could not be read may have been the last of the turn.
        if log.tracker.lost_since.is_some() {
            return Reading::Incomplete;
        }
        if !log.has_events {
            return Reading::Absent;
        }
        match (&log.closing, last_message) {
            _ if log.is_torn => Reading::Lagging,
            (Some(_), None) => Reading::Complete,
            (Some(closing), Some(last)) if closing.is_end_of(last) => Reading::Complete,
            _ => Reading::Lagging,
        }
    }

    fn logs(&self) -> impl Iterator<Item = &Log> {
        let others = self.subagents.values().map(|subagent| &subagent.log);
        std::iter::once(&self.log).chain(others)
    }

    /// The calls that started a sub-agent whose log has not been found.
    fn delegations(&self) -> impl Iterator<Item = &Delegation> {
        self.logs().flat_map(|log| &log.tracker.delegations)
    }

    fn task_end(&self, task: &str) -> Option<Timestamp> {
        let ends = self.logs().map(|log| log.tracker.ended_tasks.get(task));
        ends.flatten().max().copied()
    }

    /// Returns the progress of the session's own log, or that any of the logs was replaced.
    fn read_logs(&mut self, path: &Path) -> Progress {
        let progress = self.log.read_on(path, &mut self.calls);
        if !matches!(progress, Progress::Gained | Progress::Unchanged) {
            return progress;
        }
        // A sub-agent that has finished does more only when it is told to, which takes a call.
        let finished = self.finished_subagents();
        let mut has_news = progress == Progress::Gained;
        let mut read = BTreeSet::new();
        for _ in 0..MAX_GENERATIONS {
            if has_news || self.log.tracker.is_waiting() || self.delegations().next().is_some() {
                self.find_subagents(path);
            }
            let before = read.len();
            for (id, Subagent { path, log }) in &mut self.subagents {
                if (has_news || !finished.contains(id)) && read.insert(id.clone()) {
                    match log.read_on(path, &mut self.calls) {
                        Progress::Replaced => return Progress::Replaced,
                        Progress::Gained => has_news = true,
                        _ => {}
                    }
                }
            }
            self.settle_delegations();
            if read.len() == before {
                break;
            }
        }
        progress
    }

    /// Those that were seen to end, and whose logs end too.
    fn finished_subagents(&self) -> BTreeSet<String> {
        let finished = self.subagents.iter().filter(|(id, Subagent { log, .. })| {
            log.closing.is_some() && !log.is_torn && self.task_end(id) >= log.tracker.latest
        });
        finished.map(|(id, _)| id.clone()).collect()
    }

    fn find_subagents(&mut self, path: &Path) {
        let Some(agent) = self.log.agent() else {
            return;
        };
        let wanted: Vec<&Delegation> = self.delegations().take(MAX_SUBAGENTS).collect();
        for (id, path) in subagents::find(agent, &self.log.bookmark.id, path, &wanted) {
            let has_room = self.subagents.len() < MAX_SUBAGENTS || self.subagents.contains_key(&id);
            // A path that is not UTF-8 could not be stored as JSON.
            if has_room && path.to_str().is_some() {
                self.subagents.entry(id).or_default().path = path;
            }
        }
    }

    /// Drops the calls whose sub-agents' own logs have been read.
    fn settle_delegations(&mut self) {
        let begun: BTreeMap<String, (Timestamp, Option<PathBuf>)> = self
            .subagents
            .iter()
            .filter_map(|(id, Subagent { log, .. })| {
                Some((id.clone(), (log.ready_at?, log.first_cwd.clone())))
            })
            .collect();
        let others = self
            .subagents
            .values_mut()
            .map(|subagent| &mut subagent.log);
        for log in std::iter::once(&mut self.log).chain(others) {
            log.tracker.delegations.retain(|Delegation { task, call }| {
                let is_within = |at| call.began <= at && Some(at) <= call.ended;
                let found = match task {
                    Some(task) => begun.get(task),
                    None => begun.values().find(|(began, _)| is_within(*began)),
                };
                if let Some((began, cwd)) = found
                    && call.runs_git
                {
                    // The host made a worktree between the call and the sub-agent's beginning.
                    let mut making = call.clone();
                    making.kind = CallKind::Command;
                    making.ended = Some(call.began.max(*began));
                    making
                        .dirs
                        .extend(cwd.clone().filter(|cwd| !call.dirs.contains(cwd)));
                    self.calls.push(making);
                }
                found.is_none()
            });
        }
    }
}
