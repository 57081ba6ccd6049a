//! Which files the commits since the start took in, and when.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::head_history::NewCommit;
use crate::ids::CommitId;
use crate::repo::{self, Repo};

/// Older commits of one session are not looked into.
pub const MOST_COMMITS: usize = 1000;

#[derive(Default)]
pub struct Committed {
    files: HashMap<CommitId, Vec<PathBuf>>,
    /// Oldest first.
    times: HashMap<PathBuf, Vec<Timestamp>>,
}

impl Committed {
    pub fn read(repo: &Repo, commits: &[NewCommit]) -> Result<Self, repo::Error> {
        let commits = &commits[commits.len().saturating_sub(MOST_COMMITS)..];
        let ids: Vec<&CommitId> = commits.iter().map(|commit| &commit.id).collect();
        let mut committed = Self::default();
        for (commit, files) in commits.iter().zip(repo.files_of(&ids)?) {
            for path in &files {
                let times = committed.times.entry(path.clone()).or_default();
                times.push(commit.period.to);
            }
            committed.files.insert(commit.id.clone(), files);
        }
        Ok(committed)
    }

    pub fn files_of(&self, commit: &CommitId) -> &[PathBuf] {
        self.files.get(commit).map_or(&[], Vec::as_slice)
    }

    /// When `path` was last committed before `time`. If never, the earliest time that there is.
    pub fn last_before(&self, path: &Path, time: Timestamp) -> Timestamp {
        let times = self.times.get(path).into_iter().flatten();
        let earlier = times.filter(|committed| **committed < time);
        earlier.max().copied().unwrap_or(Timestamp::MIN)
    }

    pub fn last(&self, path: &Path) -> Timestamp {
        self.last_before(path, Timestamp::MAX)
    }
}
