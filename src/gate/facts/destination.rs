//! Where a branch is pushed, and what a push would meet there.

use std::collections::HashSet;
use std::path::Path;

use super::landing::Work;
use super::model::{Destination, Divergence, NeedsBranch};
use super::work_tree::WorkTree;
use crate::forge;
use crate::forge::model::TestMerge;
use crate::ids::{BranchName, CommitId};
use crate::repo::{Advertised, Repo, Snapshot, paths_of};

/// The full name of the ref that `branch` is pushed to. A detached HEAD has one only by a push
/// refspec, or in a CI job for a pull request.
pub fn reference(
    tree: &WorkTree,
    branch: Option<&BranchName>,
    remote: &str,
    test_merge: Option<&TestMerge>,
) -> Option<String> {
    let configured = tree.snapshot.config.push_destination(remote, branch);
    configured.or_else(|| match branch {
        Some(branch) => Some(tree.name_on_remote(branch).to_ref()),
        None => Some(test_merge?.branch.as_ref()?.to_ref()),
    })
}

/// Where that ref is. The remote's own word counts where it answered, and local refs otherwise.
pub fn tip(
    tree: &WorkTree,
    remote: &str,
    advertised: Option<&Advertised>,
    reference: Option<&str>,
) -> Option<CommitId> {
    let branch = BranchName::from_ref(reference?)?;
    match advertised {
        Some(advertised) => advertised.commit_of(reference?).cloned(),
        None => tree.snapshot.refs.tracking_tip(remote, &branch).cloned(),
    }
}

/// `repo` has the commits that were fetched from the destination.
pub fn describe(tree: &WorkTree, repo: &Repo, work: &Work) -> Option<Destination> {
    if work.destination.is_empty() {
        return None;
    }
    let divergence = match &work.destination_tip {
        // CI's shallow checkout of a test merge hides that the destination is one of its parents.
        Some(_) if work.tip.branch.is_none() && repo.is_shallow() => Divergence::None,
        Some(there) if !repo.is_ancestor(there, work.tip.commit) => {
            if pulls_cleanly(tree, repo, work, there) == Some(true) {
                Divergence::Pullable
            } else {
                Divergence::Tangled
            }
        }
        _ => Divergence::None,
    };
    let default_branch = work.default_branch.as_ref();
    Some(Destination {
        reference: work.destination.clone(),
        divergence,
        is_default: default_branch.is_some_and(|branch| branch.to_ref() == work.destination),
    })
}

/// Whether the commits that only the remote has are other people's, and touch no file that was
/// changed here.
fn pulls_cleanly(tree: &WorkTree, repo: &Repo, work: &Work, there: &CommitId) -> Option<bool> {
    let Snapshot { status, config, .. } = &tree.snapshot;
    let base = repo.merge_base(work.tip.commit, there)?;
    let incoming = repo.commits(&[there], &[work.tip.commit]).ok()?;
    let was_here = |id: &CommitId| tree.history.positions.contains(id);
    // git merges nothing while a change is staged.
    if incoming.iter().any(|commit| was_here(&commit.id))
        || status.staged().next().is_some()
        || tree.snapshot.operation.is_some()
        || config.push_address(work.remote) != work.remote
    {
        return Some(false);
    }
    let theirs = repo.file_changes(&base, there, &[]).ok()?;
    let committed = repo.file_changes(&base, work.tip.commit, &[]).ok()?;
    let dirty = tree.repo.changes(status).ok()?;
    let mut ours: HashSet<&Path> = paths_of(&committed).into_iter().collect();
    ours.extend(dirty.iter().map(|change| change.path.as_path()));
    let our_folders: HashSet<&Path> = ours.iter().flat_map(|path| path.ancestors()).collect();
    let collides = |path: &Path| {
        our_folders.contains(path) || path.ancestors().any(|above| ours.contains(above))
    };
    Some(!paths_of(&theirs).into_iter().any(collides))
}

/// Why a new commit needs a new branch, if a push will be asked for. No remote is asked.
pub fn needs_branch(tree: &WorkTree) -> Option<NeedsBranch> {
    let Snapshot {
        status,
        config,
        refs,
        operation,
        ..
    } = &tree.snapshot;
    // git does not switch branches while an operation is open.
    if !tree.settings.unpushed_commits_block || operation.is_some() || status.head.is_none() {
        return None;
    }
    let branch = status.branch.as_ref();
    let remote = config.push_remote(branch)?;
    let test_merge = forge::test_merge(&tree.context.env);
    let Some(reference) = reference(tree, branch, remote, test_merge.as_ref()) else {
        return Some(NeedsBranch::Detached);
    };
    // A fork that was never fetched has the default branch of its origin.
    let mut remotes = std::iter::once(remote).chain(config.remotes());
    let default_branch = remotes.find_map(|remote| refs.default_branch(remote))?;
    (branch == Some(&default_branch) && reference == default_branch.to_ref())
        .then_some(NeedsBranch::OnDefault(default_branch))
}
