//! The commit that the forge is asked about, and what git adds to the question.

use super::activity;
use super::model::{LocalWork, OwnPush};
use super::work_tree::{Tip, WorkTree};
use crate::forge;
use crate::ids::{BranchName, CommitId};
use crate::repo::{self, Snapshot};

/// A branch, or a detached HEAD, whose remote may be on a forge.
pub struct Subject<'a> {
    pub tip: Tip<'a>,
    /// A remote's name, or a URL.
    pub remote: &'a str,
    /// The branch that is asked about there.
    pub name_on_remote: Option<BranchName>,
    /// The remote's URL after `insteadOf` rewriting, then as it is configured.
    pub urls: [String; 2],
    /// What to call the forge before it has been asked.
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
        let mut subject = remote
            .and_then(|remote| Self::on(tree, tip, remote))
            .ok_or_else(|| format!("there is no {} remote", forge::names()))?;
        subject.name_on_remote = subject.pushed_as(tree).or(subject.name_on_remote);
        Ok(subject)
    }

    /// HEAD's own branch on a remote that has it at another commit, unless that is what `asked` is.
    /// A pull request may be open there, which a push elsewhere has left behind.
    pub fn left_behind(tree: &'a WorkTree, asked: Option<&Subject>) -> Option<Self> {
        let Snapshot {
            status,
            config,
            refs,
            ..
        } = &tree.snapshot;
        let (branch, commit) = (status.branch.as_ref()?, status.head.as_ref()?);
        let tip = Tip {
            branch: Some(branch),
            commit,
        };
        let lags = |other: &Self| {
            let there = other
                .name_on_remote
                .as_ref()
                .and_then(|name| refs.tracking_tip(other.remote, name));
            let is_asked = |asked: &Subject| {
                asked.remote == other.remote && asked.name_on_remote == other.name_on_remote
            };
            there.is_some_and(|there| there != commit)
                && refs.default_branch(other.remote) != other.name_on_remote
                && !asked.is_some_and(is_asked)
        };
        let remotes = config.remotes().into_iter();
        remotes
            .filter_map(|remote| Self::on(tree, tip, remote))
            .find(lags)
    }

    fn on(tree: &WorkTree, tip: Tip<'a>, remote: &'a str) -> Option<Self> {
        let urls = tree.snapshot.config.push_urls(remote);
        Some(Self {
            tip,
            remote,
            forge_name: forge::name_for(&urls, &tree.context.env)?,
            name_on_remote: tip.branch.map(|branch| tree.name_on_remote(branch)),
            urls,
            is_branch_tip: true,
        })
    }

    /// The branch that the commit was last pushed to, as with `HEAD:main`, if its own lacks it.
    fn pushed_as(&self, tree: &WorkTree) -> Option<BranchName> {
        let (refs, commit) = (&tree.snapshot.refs, self.tip.commit);
        let own = self
            .name_on_remote
            .as_ref()
            .and_then(|name| refs.tracking_tip(self.remote, name));
        if own == Some(commit) {
            return None;
        }
        let pushes = refs
            .tracking_branches_at(self.remote, commit)
            .filter_map(|name| {
                let last = tree
                    .repo
                    .reflog(&name.to_tracking_ref(self.remote))
                    .ok()?
                    .pop()?;
                last.is_push().then_some((last.seconds, name))
            });
        let (_, name) = pushes.max()?;
        (!own.is_some_and(|own| tree.repo.is_ancestor(commit, own))).then_some(name)
    }

    /// The commit that was pushed from this branch, whatever has been committed on top of it.
    pub fn at_push(self, tree: &WorkTree, push: &'a OwnPush) -> Self {
        Self {
            name_on_remote: Some(tree.name_on_remote(&push.branch)),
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
