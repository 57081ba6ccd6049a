//! One work tree, with all that the gathering of its facts goes by.

use super::cutoff::Cutoff;
use super::head_history::HeadHistory;
use crate::gate::context::Context;
use crate::gate::record::SessionStart;
use crate::gate::settings::keys::{Scope, Settings};
use crate::ids::{BranchName, CommitId};
use crate::repo::{LogEntry, Repo, Snapshot};

pub struct WorkTree<'a> {
    pub context: &'a Context,
    pub settings: &'a Settings,
    pub repo: &'a Repo,
    pub snapshot: Snapshot,
    /// The session's own start, whatever the scope.
    pub session: Cutoff<'a>,
    /// What counts as the session's. With `scope = "repository"`, that is everything.
    pub cutoff: Cutoff<'a>,
    pub history: HeadHistory,
}

/// The last commit of a branch, or of a detached HEAD.
#[derive(Clone, Copy)]
pub struct Tip<'a> {
    pub branch: Option<&'a BranchName>,
    pub commit: &'a CommitId,
}

impl<'a> WorkTree<'a> {
    pub fn new(
        context: &'a Context,
        settings: &'a Settings,
        repo: &'a Repo,
        snapshot: Snapshot,
        start: &'a SessionStart,
    ) -> Self {
        let mut session = Cutoff {
            start: start.time,
            baseline: None,
        };
        if start.was_in(repo.root()) {
            session.baseline = start.baseline.as_ref();
        }
        Self {
            context,
            settings,
            repo,
            session,
            cutoff: match settings.scope {
                Scope::Session => session,
                Scope::Repository => Cutoff::default(),
            },
            history: HeadHistory::read(repo, &snapshot, session),
            snapshot,
        }
    }

    /// The name that `branch` has, or will have, on the remote that it is pushed to. That is its
    /// own, unless it has been pushed under another. It is never the branch that it was cut from.
    pub fn name_on_remote(&self, branch: &BranchName) -> BranchName {
        let Snapshot { config, refs, .. } = &self.snapshot;
        if let Some((remote, name)) = config.upstream(branch)
            && name != *branch
            && refs.tracking_tip(remote, branch).is_none()
            && refs.default_branch(remote).as_ref() != Some(&name)
            && !refs.branches.contains_key(&name)
            && self.was_last_moved_by_push(remote, &name)
        {
            return name;
        }
        branch.clone()
    }

    fn was_last_moved_by_push(&self, remote: &str, branch: &BranchName) -> bool {
        let log = self.repo.reflog(&branch.to_tracking_ref(remote));
        log.is_ok_and(|log| log.last().is_some_and(LogEntry::is_push))
    }

    /// The branches that the session visited and left, unless another worktree has them now.
    pub fn left_branches(&self) -> Vec<Tip<'_>> {
        let Snapshot { status, refs, .. } = &self.snapshot;
        let visited = self.history.branches.iter();
        let mut left: Vec<_> = visited
            .filter(|name| Some(*name) != status.branch.as_ref())
            .filter_map(|name| refs.branches.get_key_value(name))
            .collect();
        if !left.is_empty() {
            let taken = self.repo.branches_in_use_elsewhere();
            left.retain(|(name, _)| !taken.contains(name));
        }
        left.into_iter()
            .map(|(name, commit)| Tip {
                branch: Some(name),
                commit,
            })
            .collect()
    }

    /// Where each remote's default branch is, by local refs.
    pub fn default_tips(&self) -> impl Iterator<Item = &CommitId> {
        let Snapshot { config, refs, .. } = &self.snapshot;
        let remotes = config.remotes().into_iter();
        remotes.filter_map(|remote| refs.tracking_tip(remote, &refs.default_branch(remote)?))
    }
}
