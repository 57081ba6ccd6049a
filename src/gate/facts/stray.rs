//! Whether a pushed commit has missed its branch's pull request.

use super::model::Stray;
use super::subject::Subject;
use super::work_tree::WorkTree;
use crate::forge::model::{ChangeStatus, ClosedPullRequest, PullRequest};
use crate::ids::{BranchName, CommitId};

/// Branches that live on after a pull request from them has merged.
const LONG_LIVED: [&str; 10] = [
    "main",
    "master",
    "trunk",
    "dev",
    "develop",
    "development",
    "next",
    "staging",
    "stable",
    "production",
];

/// For a commit that some remote has, and that no merged or closed pull request holds.
pub fn find(tree: &WorkTree, subject: &Subject, status: &ChangeStatus) -> Option<Stray> {
    let branch = status.branch.as_ref()?;
    if !subject.is_branch_tip || status.head != *subject.tip.commit {
        return None;
    }
    if let Some(pull) = &status.pull_request {
        // A pull request lags behind its branch for a moment.
        if *status.tip.as_ref()? == status.head {
            return None;
        }
        return missed(tree, subject, branch, pull);
    }
    let is_long_lived = is_long_lived(branch)
        || status.has_taken_pull_requests
        || status.default_branch.as_ref() == Some(branch);
    // A branch of the same name, long ago, is not this one.
    let ended = status
        .closed_pull_requests
        .iter()
        .filter(|_| !is_long_lived);
    let last = ended
        .filter(|pull| continues(tree, subject, pull))
        .max_by_key(|pull| pull.closed_at)?;
    let adds_nothing = |default: &CommitId| {
        let fork_point = tree.repo.merge_base(&status.head, default);
        let changes =
            fork_point.and_then(|start| tree.repo.file_changes(&start, &status.head, &[]).ok());
        changes.is_some_and(|changes| changes.is_empty())
    };
    (!tree.default_tips().any(adds_nothing)).then(|| Stray::After(last.clone()))
}

pub fn is_long_lived(branch: &BranchName) -> bool {
    let first = branch.as_str().split('/').next();
    LONG_LIVED.contains(&branch.as_str()) || matches!(first, Some("release" | "releases"))
}

fn missed(
    tree: &WorkTree,
    subject: &Subject,
    branch: &BranchName,
    pull: &PullRequest,
) -> Option<Stray> {
    let (repo, head) = (tree.repo, subject.tip.commit);
    let remote = subject.remote.to_owned();
    if repo.is_ancestor(head, &pull.head) {
        return None;
    }
    if repo.is_ancestor(&pull.head, head) {
        return Some(Stray::Ahead { remote });
    }
    // If the commit has been there, then somebody has since added to it or rebased it.
    let log = repo
        .reflog(&branch.to_tracking_ref(&remote))
        .unwrap_or_default();
    let tracking = tree.snapshot.refs.tracking_tip(&remote, branch);
    if log.iter().any(|entry| entry.commit == *head)
        || tracking.is_some_and(|tip| repo.is_ancestor(head, tip))
    {
        return None;
    }
    if !is_here(tree, &pull.head) {
        return Some(Stray::Unfetched { remote });
    }
    Some(Stray::Diverged { remote })
}

/// Whether the subject carries on the branch that `pull` was from, even if it has been rebased.
fn continues(tree: &WorkTree, subject: &Subject, pull: &ClosedPullRequest) -> bool {
    let local = subject.tip.branch.map(BranchName::to_ref);
    let log = local
        .and_then(|name| tree.repo.reflog(&name).ok())
        .unwrap_or_default();
    let was_here_then = log.iter().any(|entry| {
        entry.commit == pull.head
            || pull
                .closed_at
                .is_some_and(|end| entry.seconds < end.as_second())
    });
    let first = log
        .first()
        .map_or(subject.tip.commit, |entry| &entry.commit);
    // A shallow clone may end short of the pull request. Then only a start on the default branch
    // shows that this one is new.
    let may_hide_it = || {
        tree.repo.is_shallow()
            && !is_here(tree, &pull.head)
            && !tree
                .default_tips()
                .any(|tip| tree.repo.is_ancestor(first, tip))
    };
    was_here_then
        || is_built_on(tree, subject.tip.commit, &pull.head)
        || is_built_on(tree, first, &pull.head)
        || may_hide_it()
}

fn is_here(tree: &WorkTree, commit: &CommitId) -> bool {
    !tree.repo.describe(&[commit]).unwrap_or_default().is_empty()
}

/// A branch that was cut after the merge reaches `earlier` too, but only as a merge's second parent.
fn is_built_on(tree: &WorkTree, head: &CommitId, earlier: &CommitId) -> bool {
    if !tree.repo.is_ancestor(earlier, head) {
        return false;
    }
    let later = tree.repo.commits(&[head], &[earlier]).unwrap_or_default();
    later
        .iter()
        .any(|commit| commit.parents.first() == Some(earlier))
}
