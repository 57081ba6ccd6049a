//! Where the session went in a work tree, and what it made there, by HEAD's reflog.

use std::collections::{BTreeSet, HashSet};

use super::cutoff::Cutoff;
use crate::ids::{BranchName, CommitId};
use crate::repo::{LogEntry, Repo, Snapshot};

#[derive(Default)]
pub struct HeadHistory {
    /// The branches that were checked out. Some may be gone, and some are commit ids.
    pub branches: BTreeSet<BranchName>,
    /// The commits that HEAD was at.
    pub positions: HashSet<CommitId>,
    /// The commits made in this work tree.
    pub made: HashSet<CommitId>,
    /// Those of them that fold new work into an earlier commit.
    pub amended: HashSet<CommitId>,
    /// The commits that `git pull` made on its way.
    pub pulled: HashSet<CommitId>,
    /// Where this work tree left HEAD, if another has moved its branch since.
    pub displaced_from: Option<CommitId>,
}

impl HeadHistory {
    pub fn read(repo: &Repo, snapshot: &Snapshot, cutoff: Cutoff) -> Self {
        let mut history = Self::default();
        history.branches.extend(snapshot.status.branch.clone());
        history.positions.extend(snapshot.status.head.clone());
        if cutoff.start.is_none() {
            return history;
        }
        if let Some(baseline) = cutoff.baseline {
            history.branches.extend(baseline.branch.clone());
            history.positions.extend(baseline.head.clone());
        }
        for entry in moves_since(repo, &snapshot.head_log, cutoff) {
            history.add(entry);
        }
        if let (Some(last_move), Some(head)) = (snapshot.head_log.last(), &snapshot.status.head)
            && last_move.commit != *head
        {
            history.displaced_from = Some(last_move.commit.clone());
        }
        history
    }

    fn add(&mut self, entry: &LogEntry) {
        let LogEntry {
            commit, message, ..
        } = entry;
        self.positions.insert(commit.clone());
        self.branches.extend(branches_named(message));
        if amends(message) {
            self.amended.insert(commit.clone());
        }
        if makes_commit(message) {
            if message.starts_with("pull") {
                self.pulled.insert(commit.clone());
            } else {
                self.made.insert(commit.clone());
            }
        }
    }
}

fn moves_since<'a>(repo: &Repo, log: &'a [LogEntry], cutoff: Cutoff) -> &'a [LogEntry] {
    // The baseline's count is exact, unless git has expired old entries since.
    if let Some(baseline) = cutoff.baseline
        && let Some((before, after)) = log.split_at_checked(baseline.head_moves)
    {
        let is_intact = before.last().is_none_or(|last| {
            Some(&last.commit) == baseline.head.as_ref() && !cutoff.includes(last.seconds, || None)
        });
        if is_intact {
            return after;
        }
    }
    let is_earlier =
        |entry: &LogEntry| !cutoff.includes(entry.seconds, || repo.commit_written(&entry.commit));
    match log.iter().rposition(is_earlier) {
        Some(last_earlier) => &log[last_earlier + 1..],
        None => log,
    }
}

fn branches_named(message: &str) -> Vec<BranchName> {
    if let Some(names) = message.strip_prefix("checkout: moving from ") {
        return names.split(" to ").map(BranchName::new).collect();
    }
    // The rest of such an entry is the commit's subject, which may mention any ref.
    if message.starts_with("commit") {
        return Vec::new();
    }
    let words = message.split(' ');
    words.filter_map(BranchName::from_ref).collect()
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
