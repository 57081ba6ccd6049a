//! Where the session went in a work tree, and what it made there, by HEAD's reflog.

use std::collections::{BTreeSet, HashSet};

use jiff::Timestamp;

use super::cutoff::Cutoff;
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::attribution::{Attribution, Author};
use crate::ids::{BranchName, CommitId};
use crate::repo::{LogEntry, Repo, Snapshot};

#[derive(Default)]
pub struct HeadHistory {
    /// The branches that were checked out, and those that the session moved from a worktree that is
    /// gone. Some may be gone too, and some are commit ids.
    pub branches: BTreeSet<BranchName>,
    /// Those of them that were never checked out here.
    pub moved_from_afar: BTreeSet<BranchName>,
    /// The commits that HEAD was at.
    pub positions: HashSet<CommitId>,
    /// The commits that the session made in this work tree.
    pub made: HashSet<CommitId>,
    /// Those of them that fold new work into an earlier commit.
    pub amended: HashSet<CommitId>,
    /// The commits that the session's `git pull` made on its way.
    pub pulled: HashSet<CommitId>,
    /// Everybody's commits since the start, oldest first, without the copies that a rebase made.
    pub new_commits: Vec<NewCommit>,
    /// Whether the session moved HEAD to another commit.
    pub has_moved: bool,
    /// Where this work tree left HEAD, if another has moved its branch since.
    pub displaced_from: Option<CommitId>,
}

pub struct NewCommit {
    pub id: CommitId,
    pub period: Period,
    pub author: Author,
    pub is_amend: bool,
}

impl HeadHistory {
    pub fn read(
        repo: &Repo,
        snapshot: &Snapshot,
        cutoff: Cutoff,
        attribution: Option<&Attribution>,
    ) -> Self {
        let mut history = Self::default();
        history.branches.extend(snapshot.status.branch.clone());
        history.positions.extend(snapshot.status.head.clone());
        if cutoff.start.is_none() {
            return history;
        }
        if let Some(baseline) = cutoff.baseline {
            history.branches.extend(baseline.branch.clone());
            history.positions.extend(baseline.head.clone());
        } else {
            // A switch in the start's own second cannot be dated. Looking at its branches is harmless.
            let log = snapshot.head_log.iter();
            let start = cutoff.start.map(Timestamp::as_second);
            for entry in log.filter(|entry| Some(entry.seconds) == start) {
                history.branches.extend(branches_named(&entry.message));
                history.positions.insert(entry.commit.clone());
            }
        }
        let moves = moves_since(repo, &snapshot.head_log, cutoff);
        let mut previous = snapshot.head_log.iter().rev().nth(moves.len());
        history
            .positions
            .extend(previous.map(|entry| entry.commit.clone()));
        let mut replaced = HashSet::new();
        for entry in moves {
            if amends(&entry.message) || starts_rebase(&entry.message) {
                replaced.extend(previous.map(|previous| &previous.commit));
            }
            let stays = previous.is_some_and(|previous| previous.commit == entry.commit);
            history.add(repo, entry, stays, attribution);
            previous = Some(entry);
        }
        if let Some(attribution) = attribution {
            for branch in moved_branches(repo, snapshot, cutoff, attribution) {
                // A copy that was kept before an amend or a rebase is no work of its own.
                let tip = snapshot.refs.branches.get(&branch);
                let is_backup = tip.is_some_and(|tip| replaced.contains(tip));
                if !is_backup && history.branches.insert(branch.clone()) {
                    history.moved_from_afar.insert(branch);
                }
            }
        }
        if let (Some(last_move), Some(head)) = (snapshot.head_log.last(), &snapshot.status.head)
            && last_move.commit != *head
        {
            history.displaced_from = Some(last_move.commit.clone());
        }
        history
    }

    /// Everybody's commits since the start in another worktree, of which only the reflog is read.
    pub fn commits_in(repo: &Repo, cutoff: Cutoff, attribution: &Attribution) -> Vec<NewCommit> {
        let log = repo.reflog("HEAD").unwrap_or_default();
        let by_time = Cutoff {
            baseline: None,
            ..cutoff
        };
        let mut history = Self::default();
        for entry in moves_since(repo, &log, by_time) {
            history.add(repo, entry, false, Some(attribution));
        }
        history.new_commits
    }

    /// `stays` says that the entry leaves HEAD at its commit, as a new branch or a stash does.
    fn add(
        &mut self,
        repo: &Repo,
        entry: &LogEntry,
        stays: bool,
        attribution: Option<&Attribution>,
    ) {
        let LogEntry {
            commit, message, ..
        } = entry;
        self.positions.insert(commit.clone());
        self.branches.extend(branches_named(message));
        if !makes_commit(message) {
            let may_be_own = |known: &Attribution| {
                known.author(Deed::Git, move_period(repo, entry)) != Author::Others
            };
            self.has_moved = self.has_moved || (!stays && attribution.is_none_or(may_be_own));
            return;
        }
        let period = commit_period(repo, commit, entry.seconds);
        let author = attribution.map_or(Author::Session, |attribution| {
            author_of_commit(repo, commit, period, attribution)
        });
        let is_own = author == Author::Session;
        let is_amend = amends(message);
        self.has_moved |= is_own;
        if is_own && is_amend {
            self.amended.insert(commit.clone());
        }
        if message.starts_with("pull") {
            if is_own {
                self.pulled.insert(commit.clone());
            }
            return;
        }
        if is_own {
            self.made.insert(commit.clone());
        }
        if is_amend || !message.starts_with("rebase") {
            self.new_commits.push(NewCommit {
                id: commit.clone(),
                period,
                author,
                is_amend,
            });
        }
    }
}

/// When HEAD moved. For the moves of its last second, the time of the reflog's file tells best.
fn move_period(repo: &Repo, entry: &LogEntry) -> Period {
    match repo.reflog_written("HEAD").map(Timestamp::try_from) {
        Some(Ok(written)) if written.as_second() == entry.seconds => Period::at(written),
        _ => Period::second(entry.seconds),
    }
}

/// When a commit that git dates to `seconds` was made. Its file tells best, until it is packed.
pub fn commit_period(repo: &Repo, id: &CommitId, seconds: i64) -> Period {
    match repo.commit_written(id).map(TryInto::try_into) {
        Some(Ok(written)) => Period::at(written),
        _ => Period::second(seconds),
    }
}

/// Where the time leaves doubt, a commit of nothing but files that one side named is that side's.
fn author_of_commit(
    repo: &Repo,
    id: &CommitId,
    period: Period,
    attribution: &Attribution,
) -> Author {
    let by_time = attribution.author(Deed::Git, period);
    if by_time != Author::Doubt {
        return by_time;
    }
    let files = repo.files_of(&[id]).unwrap_or_default().concat();
    let mut authors = files.iter().map(|path| attribution.namer(path));
    match authors.next() {
        Some(first) if authors.all(|author| author == first) => first,
        _ => Author::Doubt,
    }
}

/// The branches that moved while one of the session's calls ran, and that no worktree has now.
fn moved_branches(
    repo: &Repo,
    snapshot: &Snapshot,
    cutoff: Cutoff,
    attribution: &Attribution,
) -> Vec<BranchName> {
    let mut moved = Vec::new();
    if attribution.has_only_read() {
        return moved;
    }
    for (name, tip) in &snapshot.refs.branches {
        let at_start = cutoff.baseline.and_then(|baseline| baseline.tips.get(name));
        if at_start == Some(tip) || snapshot.status.branch.as_ref() == Some(name) {
            continue;
        }
        let times = [
            repo.reflog_written(&name.to_ref()),
            repo.commit_written(tip),
        ];
        let mut times = times.into_iter().flatten().flat_map(TryInto::try_into);
        if times.any(|time| attribution.author(Deed::Git, Period::at(time)) == Author::Session) {
            moved.push(name.clone());
        }
    }
    if !moved.is_empty() {
        let taken = repo.branches_in_use_elsewhere();
        moved.retain(|name| !taken.contains(name));
    }
    moved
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
    let start = cutoff.start.map_or(i64::MIN, Timestamp::as_second);
    let is_earlier = |entry: &LogEntry| entry.seconds < start;
    let recent = &log[log.iter().rposition(is_earlier).map_or(0, |last| last + 1)..];
    // Within the start's own second, all that follows a new commit is new too.
    let is_new =
        |entry: &LogEntry| cutoff.includes(entry.seconds, || repo.commit_written(&entry.commit));
    &recent[recent.iter().position(is_new).unwrap_or(recent.len())..]
}

pub fn branches_named(message: &str) -> Vec<BranchName> {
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

pub fn makes_commit(message: &str) -> bool {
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

fn starts_rebase(message: &str) -> bool {
    let (action, _) = message.split_once(": ").unwrap_or_default();
    action.ends_with("(start)")
}

fn amends(message: &str) -> bool {
    let (action, _) = message.split_once(": ").unwrap_or_default();
    ["(amend)", "(fixup)", "(squash)"]
        .iter()
        .any(|step| action.ends_with(step))
}
