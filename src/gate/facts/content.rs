//! What the content of the dirty files says: which hold nothing new, and how the rest are committed.

use std::path::Path;

use super::destination;
use super::model::{DirtyFile, LocalWork, Owner, Staging};
use super::work_tree::WorkTree;
use crate::ids::CommitId;
use crate::repo::{Change, Snapshot, State};

/// Drops the files whose content is HEAD's or the upstream's.
pub fn drop_unchanged(tree: &WorkTree, files: &mut Vec<DirtyFile>) {
    let changes: Vec<&Change> = in_question(files).collect();
    if !changes.is_empty() {
        let status = &tree.snapshot.status;
        let unchanged = tree.repo.unchanged(status, &changes, upstream(tree));
        files.retain(|file| !unchanged.contains(&file.change.path));
    }
}

/// Fills in what the advice to commit `local.files` depends on.
pub fn prepare_commit(tree: &WorkTree, local: &mut LocalWork) {
    if in_question(&local.files).next().is_none() {
        return;
    }
    let Snapshot { status, config, .. } = &tree.snapshot;
    let mut staging = Staging {
        staged: status.staged().map(Path::to_owned).collect(),
        is_sparse: config.is_sparse(),
        ..Staging::default()
    };
    let mut tracked = Vec::new();
    for Change { path, state } in in_question(&local.files) {
        let is_replaced_by_folder = (matches!(state, State::Tracked { .. })
            || status.is_removed_from_index(path))
            && (tree.repo.root().join(path).symlink_metadata()).is_ok_and(|found| found.is_dir());
        if tree.repo.is_changed_in_index_only(status, path) {
            staging.only_in_index.insert(path.clone());
        }
        staging.needs_whole_index |= is_replaced_by_folder;
        if status.is_removed_from_index(path) {
            staging.has_file_that_add_refuses = true;
        } else if *state != State::Untracked {
            tracked.push(path.as_path());
        }
    }
    staging
        .only_in_index
        .extend(tree.repo.renormalised(status, &tracked));
    staging.needs_whole_index |= !staging.only_in_index.is_empty();
    staging.has_file_that_add_refuses |= tree.repo.ignores_any(&tracked);
    local.staging = staging;
    local.may_hide_earlier_edits = tree.attribution.is_some() && tree.may_hide_earlier_edits();
    local.needs_branch = destination::needs_branch(tree);
}

/// The changes that may be the session's. To read the others would slow down a quiet stop.
fn in_question(files: &[DirtyFile]) -> impl Iterator<Item = &Change> {
    let is_settled = |owner| {
        matches!(
            owner,
            Owner::Person | Owner::Others | Owner::Neighbour | Owner::Nobody
        )
    };
    let files = files.iter().filter(move |file| !is_settled(file.owner));
    files.map(|file| &file.change)
}

/// Where HEAD's branch is on the remote, or else the branch that it tracks.
fn upstream<'a>(tree: &'a WorkTree) -> Option<&'a CommitId> {
    let Snapshot {
        status,
        config,
        refs,
        ..
    } = &tree.snapshot;
    let branch = status.branch.as_ref()?;
    let pushed = refs.tracking_tip(config.push_remote(Some(branch))?, branch);
    pushed.or_else(|| {
        let (remote, name) = config.upstream(branch)?;
        refs.tracking_tip(remote, &name)
    })
}
