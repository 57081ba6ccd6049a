//! Whether, and where, the session committed or pushed.

use crate::gate::assessment::Assessment;
use crate::gate::findings::{Tree, uncommitted};
use crate::gate::trail::Epoch;
use crate::repo::{self, LogEntry};

#[derive(Clone, Copy)]
pub struct Activity<'a> {
    tree: &'a Tree<'a>,
    /// The session's own start, whatever the scope.
    session: Epoch<'a>,
}

/// The session's first push to a branch.
pub struct Push {
    /// Where the branch was on the remote before it, if git noted that.
    pub replaced: Option<String>,
}

impl<'a> Activity<'a> {
    pub fn new(tree: &'a Tree<'a>, session: Epoch<'a>) -> Self {
        Self { tree, session }
    }

    pub fn has_committed_or_pushed(self) -> bool {
        let Tree {
            snapshot, trail, ..
        } = self.tree;
        let mut branches = trail
            .branches
            .iter()
            .filter(|name| snapshot.refs.branches.contains_key(*name));
        !trail.made.is_empty()
            || self.has_moved_unlogged()
            || branches.any(|branch| self.first_push(branch).is_some())
    }

    /// With `uncommitted_changes_block` off, edits are no finding, but they are still work.
    pub fn has_unchecked_edits(self) -> Result<bool, repo::Error> {
        let mut unreported = Assessment::default();
        if !self.tree.settings.uncommitted_changes_block {
            uncommitted::check(self.tree, &mut unreported)?;
        }
        Ok(!unreported.findings.is_empty())
    }

    /// Whether the session made `tip`, or pushed its branch.
    pub fn has_worked_on(self, branch: Option<&str>, tip: &str) -> bool {
        self.has_made(tip)
            || self.has_moved_unlogged()
            || branch.is_some_and(|branch| self.first_push(branch).is_some())
    }

    pub fn first_push(self, branch: &str) -> Option<Push> {
        self.session.start?;
        let Tree { repo, snapshot, .. } = self.tree;
        let remote = snapshot.config.push_remote(Some(branch))?;
        let tracking = format!("refs/remotes/{remote}/{}", self.tree.name_on_remote(branch));
        let log = repo.reflog(&tracking).ok()?;
        let is_sessions = |(index, entry): (usize, &LogEntry)| {
            // The file's own time is that of its last entry.
            let written = || {
                repo.reflog_written(&tracking)
                    .filter(|_| index + 1 == log.len())
            };
            entry.is_push()
                && (self.has_made(&entry.commit) || self.session.includes(entry.seconds, written))
        };
        let first = log.iter().enumerate().position(is_sessions)?;
        Some(Push {
            replaced: log[..first].last().map(|entry| entry.commit.clone()),
        })
    }

    fn has_made(self, commit: &str) -> bool {
        self.tree.trail.made.contains(commit) || self.tree.trail.pulled.contains(commit)
    }

    fn has_moved_unlogged(self) -> bool {
        let snapshot = self.tree.snapshot;
        snapshot.head_log.is_empty()
            && self
                .session
                .baseline
                .is_none_or(|baseline| baseline.head != snapshot.status.head)
    }
}
