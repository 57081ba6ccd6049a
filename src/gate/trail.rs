//! Where the session went in a work tree, and what it made there, by HEAD's reflog.

use std::collections::{BTreeSet, HashSet};
use std::time::SystemTime;

use jiff::Timestamp;

use super::baseline::Baseline;
use crate::repo::{LogEntry, Repo, Snapshot};

/// The line between the person's work and the session's. With neither part, all is the session's.
#[derive(Clone, Copy, Default)]
pub(super) struct Epoch<'a> {
    pub start: Option<Timestamp>,
    pub baseline: Option<&'a Baseline>,
}

impl Epoch<'_> {
    /// Whether the clock has been set back to before the start, so that no file can be dated.
    pub fn is_ahead_of_clock(self) -> bool {
        self.precedes(Timestamp::now())
    }

    /// Whether `time` is before the start.
    pub fn precedes(self, time: impl TryInto<Timestamp>) -> bool {
        self.start
            .zip(time.try_into().ok())
            .is_some_and(|(start, time)| time < start)
    }

    /// Whether something that git dates to `seconds` came after the start. Within the start's own
    /// second, the time at which its file was `written` decides.
    pub fn includes(self, seconds: i64, written: impl FnOnce() -> Option<SystemTime>) -> bool {
        self.start.is_none_or(|start| {
            seconds > start.as_second()
                || (seconds == start.as_second()
                    && written().is_some_and(|time| !self.precedes(time)))
        })
    }
}

#[derive(Default)]
pub(super) struct Trail {
    /// The branches that were checked out. Some may be gone, and some are commit ids.
    pub branches: BTreeSet<String>,
    /// The commits that HEAD was at.
    pub positions: HashSet<String>,
    /// The commits made in this work tree.
    pub made: HashSet<String>,
    /// Those of them that fold new work into an earlier commit.
    pub amended: HashSet<String>,
    /// The commits that `git pull` made on its way.
    pub pulled: HashSet<String>,
    /// Where this work tree left HEAD, if another has moved its branch since.
    pub displaced_from: Option<String>,
}

impl Trail {
    pub fn follow(repo: &Repo, snapshot: &Snapshot, epoch: Epoch) -> Self {
        let mut trail = Self::default();
        trail.branches.extend(snapshot.status.branch.clone());
        trail.positions.extend(snapshot.status.head.clone());
        if epoch.start.is_none() {
            return trail;
        }
        if let Some(baseline) = epoch.baseline {
            trail.branches.extend(baseline.branch.clone());
            trail.positions.extend(baseline.head.clone());
        }
        for entry in moves_since(repo, &snapshot.head_log, epoch) {
            trail.step(entry);
        }
        let left_at = snapshot.head_log.last().map(|entry| &entry.commit);
        trail.displaced_from = left_at
            .filter(|at| {
                snapshot
                    .status
                    .head
                    .as_ref()
                    .is_some_and(|head| head != *at)
            })
            .cloned();
        trail
    }

    fn step(&mut self, entry: &LogEntry) {
        self.positions.insert(entry.commit.clone());
        self.branches.extend(
            branches_named(&entry.message)
                .into_iter()
                .map(str::to_owned),
        );
        if amends(&entry.message) {
            self.amended.insert(entry.commit.clone());
        }
        if makes_commit(&entry.message) {
            let made = if entry.message.starts_with("pull") {
                &mut self.pulled
            } else {
                &mut self.made
            };
            made.insert(entry.commit.clone());
        }
    }
}

fn moves_since<'a>(repo: &Repo, log: &'a [LogEntry], epoch: Epoch) -> &'a [LogEntry] {
    // The baseline's count is exact, unless git has expired old entries since.
    let counted = epoch.baseline.and_then(|baseline| {
        let (before, after) = log.split_at_checked(baseline.head_moves)?;
        let is_intact = before.last().is_none_or(|last| {
            Some(&last.commit) == baseline.head.as_ref() && !epoch.includes(last.seconds, || None)
        });
        is_intact.then_some(after)
    });
    counted.unwrap_or_else(|| {
        let is_since =
            |entry: &LogEntry| epoch.includes(entry.seconds, || repo.commit_written(&entry.commit));
        &log[log
            .iter()
            .rposition(|entry| !is_since(entry))
            .map_or(0, |index| index + 1)..]
    })
}

fn branches_named(message: &str) -> Vec<&str> {
    if let Some(names) = message.strip_prefix("checkout: moving from ") {
        return names.split(" to ").collect();
    }
    let is_commit = message.starts_with("commit");
    let names = message
        .split(' ')
        .filter_map(|word| word.strip_prefix("refs/heads/"));
    names.filter(|_| !is_commit).collect()
}

fn makes_commit(message: &str) -> bool {
    let (action, result) = message.split_once(": ").unwrap_or((message, ""));
    match action.split(' ').next().unwrap_or_default() {
        "commit" | "revert" | "am" => true,
        "cherry-pick" | "merge" | "rebase" | "pull" => {
            let only_moves = ["(start)", "(finish)", "(abort)", "(reset)"]
                .iter()
                .any(|step| action.ends_with(step));
            !only_moves && !result.to_ascii_lowercase().starts_with("fast-forward")
        }
        _ => false,
    }
}

fn amends(message: &str) -> bool {
    let (action, _) = message.split_once(": ").unwrap_or_default();
    ["(amend)", "(fixup)", "(squash)"]
        .iter()
        .any(|step| action.ends_with(step))
}
