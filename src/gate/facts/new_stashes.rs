//! The stashes that anybody has made in a work tree since the start, and what only they hold.

use std::path::PathBuf;

use super::baseline::Baseline;
use super::cutoff::Cutoff;
use super::head_history::{HeadHistory, branches_named, commit_period};
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::attribution::{Attribution, Author};
use crate::gate::context::Context;
use crate::ids::CommitId;
use crate::repo::{self, Commit, FileChange, LogEntry, Repo, Snapshot, Stashed};

const MOST_EXAMINED: usize = 20;

pub struct NewStash {
    /// The `N` of `stash@{N}`.
    pub index: usize,
    pub id: CommitId,
    pub period: Period,
    pub author: Author,
    pub stashed: Stashed,
    /// Its changes that are neither in the work tree nor in a commit made since the start.
    pub missing: Vec<FileChange>,
}

impl NewStash {
    pub fn missing_paths(&self) -> Vec<PathBuf> {
        self.missing.iter().map(|file| file.path.clone()).collect()
    }
}

pub struct Search<'a> {
    pub context: &'a Context,
    pub repo: &'a Repo,
    pub snapshot: &'a Snapshot,
    pub cutoff: Cutoff<'a>,
    pub history: &'a HeadHistory,
    pub attribution: Option<&'a Attribution<'a>>,
}

impl Search<'_> {
    /// Oldest first, and without those whose changes are all kept elsewhere.
    pub fn run(&self) -> Result<Vec<NewStash>, repo::Error> {
        let newest_first = self.snapshot.stashes.iter().rev().enumerate();
        let new = newest_first.filter(|(_, entry)| self.is_new(entry));
        let mut found = Vec::new();
        for (index, entry) in new.take(MOST_EXAMINED) {
            let described = self.repo.describe(&[&entry.commit])?;
            let Some(stash) = described.first() else {
                continue;
            };
            if !self.was_made_here(stash)? {
                continue;
            }
            let stashed = self.repo.stashed(stash)?;
            let missing = self.missing_changes(&stashed);
            if missing.is_empty() {
                continue;
            }
            let period = commit_period(self.repo, &entry.commit, entry.seconds);
            found.push(NewStash {
                index,
                id: entry.commit.clone(),
                period,
                author: self
                    .attribution
                    .map_or(Author::Session, |known| known.author(Deed::Git, period)),
                stashed,
                missing,
            });
        }
        found.reverse();
        Ok(found)
    }

    fn is_new(&self, stash: &LogEntry) -> bool {
        match self.cutoff.baseline {
            Some(baseline) => !baseline.stashes.contains(&stash.commit),
            None => self
                .cutoff
                .includes(stash.seconds, || self.repo.commit_written(&stash.commit)),
        }
    }

    /// Worktrees share their stashes, but each stash names the branch that it was made on. The name
    /// is taken from the commit of its index: in a repository with submodules, git 2.47 puts a
    /// submodule's branch into the stash's own message.
    fn was_made_here(&self, stash: &Commit) -> Result<bool, repo::Error> {
        let index = self.repo.describe(&Vec::from_iter(stash.parents.get(1)))?;
        let place = index
            .first()
            .and_then(|index| index.subject.strip_prefix("index on "));
        Ok(match place.and_then(|place| place.split(':').next()) {
            None | Some("(no branch)") => stash
                .parents
                .first()
                .is_some_and(|parent| self.history.positions.contains(parent)),
            Some(branch) if self.history.moved_from_afar.contains(branch) => {
                !self.was_left_elsewhere(branch)
            }
            Some(branch) => self.history.branches.contains(branch),
        })
    }

    /// Whether a worktree that is still there has been on `branch`.
    fn was_left_elsewhere(&self, branch: &str) -> bool {
        let worktrees = self.repo.location().all_work_trees();
        let logs = worktrees.flat_map(|location| self.context.repo(location).reflog("HEAD"));
        let mut named = logs
            .flatten()
            .flat_map(|entry| branches_named(&entry.message));
        named.any(|name| name.as_str() == branch)
    }

    fn missing_changes(&self, stashed: &Stashed) -> Vec<FileChange> {
        let (refs, baseline) = (&self.snapshot.refs, self.cutoff.baseline);
        let older = baseline.map(Baseline::commits).unwrap_or_default();
        let mut tips: Vec<&CommitId> = self.snapshot.status.head.iter().collect();
        for (branch, tip) in &refs.branches {
            if baseline.is_some() || self.history.branches.contains(branch) {
                tips.push(tip);
            }
        }
        self.repo.only_in_stash(stashed, &tips, &older)
    }
}
