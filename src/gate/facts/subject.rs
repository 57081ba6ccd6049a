//! The commit that the forge is asked about, and what git adds to the question.

use super::activity;
use super::model::{LocalWork, OwnPush};
use super::work_tree::{Tip, WorkTree};
use crate::forge;
use crate::ids::CommitId;
use crate::repo::{self, Snapshot};

/// A branch, or a detached HEAD, whose remote may be on a forge.
pub struct Subject<'a> {
    pub tip: Tip<'a>,
    /// A remote's name, or a URL.
    pub remote: &'a str,
    /// Its URL after `insteadOf` rewriting, then as it is configured.
    pub urls: [String; 2],
    /// The forge that the form of those URLs suggests.
    pub forge_name: &'static str,
    /// Whether `tip` is the last commit of its branch here, and not one that others have followed.
    pub is_branch_tip: bool,
}

/// Whose commit a subject is.
pub enum Provenance {
    /// It is on a default branch, and the session did not put it there.
    Base,
    /// With the commit that the session's pushes started from, if that is known.
    Work { built_on: Option<CommitId> },
}

impl<'a> Subject<'a> {
    /// HEAD, unless the session did its work on another branch and left it. Fails with the reason
    /// why there is nothing to ask.
    pub fn choose(tree: &'a WorkTree) -> Result<Self, String> {
        let Snapshot { status, config, .. } = &tree.snapshot;
        let head = Tip {
            branch: status.branch.as_ref(),
            commit: status.head.as_ref().ok_or("there is no commit")?,
        };
        let tip = branch_left_behind(tree, head).unwrap_or(head);
        let remote = config.push_remote(tip.branch);
        remote
            .and_then(|remote| Self::on(tree, tip, remote))
            .ok_or_else(|| format!("there is no {} remote", forge::names()))
    }

    /// HEAD on another remote that has its branch at an older commit. `git push -u` elsewhere makes
    /// git forget that remote, though a pull request may still be open there.
    pub fn on_former_remote(tree: &'a WorkTree) -> Option<Self> {
        let Snapshot {
            status,
            config,
            refs,
            ..
        } = &tree.snapshot;
        let (branch, commit) = (status.branch.as_ref()?, status.head.as_ref()?);
        let lags = |remote: &&str| {
            Some(*remote) != config.push_remote(Some(branch))
                && refs.default_branch(remote).as_ref() != Some(branch)
                && refs
                    .tracking_tip(remote, branch)
                    .is_some_and(|tip| tip != commit)
        };
        let tip = Tip {
            branch: Some(branch),
            commit,
        };
        let mut remotes = config.remotes().into_iter().filter(lags);
        remotes.find_map(|remote| Self::on(tree, tip, remote))
    }

    fn on(tree: &WorkTree, tip: Tip<'a>, remote: &'a str) -> Option<Self> {
        let urls = tree.snapshot.config.push_urls(remote);
        Some(Self {
            tip,
            remote,
            forge_name: forge::name_for(&urls)?,
            urls,
            is_branch_tip: true,
        })
    }

    /// The commit that was pushed from this branch, whatever has been committed on top of it.
    pub fn at_push(self, push: &'a OwnPush) -> Self {
        Self {
            is_branch_tip: push.commit == *self.tip.commit,
            tip: Tip {
                branch: Some(&push.branch),
                commit: &push.commit,
            },
            ..self
        }
    }

    /// Whether git proves that a remote has the commit.
    pub fn is_pushed(&self, tree: &WorkTree, local: &LocalWork) -> Result<bool, repo::Error> {
        let Tip { branch, commit } = self.tip;
        Ok(local.proved_pushed.contains(&branch.cloned())
            || tree.snapshot.refs.is_tracking_tip(commit)
            || tree.repo.local_commits(&[commit], &[])?.is_empty())
    }

    /// This may run git, so ask only once a check has failed.
    pub fn provenance(&self, tree: &WorkTree) -> Provenance {
        let Tip { branch, commit } = self.tip;
        let holds_it = |default| tree.repo.is_ancestor(commit, default);
        if tree.cutoff.start.is_some()
            && !activity::has_worked_on(tree, self.tip)
            && tree.default_tips().any(holds_it)
        {
            return Provenance::Base;
        }
        let replaced = branch.and_then(|branch| activity::first_push(tree, branch)?.replaced);
        let built_on = replaced.or_else(|| tree.cutoff.baseline?.head.clone());
        Provenance::Work { built_on }
    }
}

/// The branch that the session last worked on, if HEAD holds none of its work.
fn branch_left_behind<'a>(tree: &'a WorkTree, head: Tip) -> Option<Tip<'a>> {
    tree.cutoff.start?;
    let last_visit = |tip: &Tip| {
        let mut moves = tree.snapshot.head_log.iter();
        moves.rposition(|entry| entry.commit == *tip.commit)
    };
    let left = tree.left_branches().into_iter();
    let worked_on = left.filter(|tip| activity::has_worked_on(tree, *tip));
    let latest = worked_on.max_by_key(last_visit)?;
    if activity::has_worked_on(tree, head) {
        return None;
    }
    Some(latest)
}
