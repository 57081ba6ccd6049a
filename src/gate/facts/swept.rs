//! Commits and stashes that the session did not make, or may not have, and that still concern it.

use std::path::{Path, PathBuf};

use super::model::{LocalWork, Swept, SweptInto};
use super::work_tree::WorkTree;
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::attribution::{Attribution, Author};
use crate::gate::memory::Holder;
use crate::ids::CommitId;
use crate::repo::{self, ctime};

/// Adds the unpushed commits that are in doubt, or that took the session's edits along.
pub fn gather_commits(tree: &WorkTree, local: &mut LocalWork) -> Result<(), repo::Error> {
    let Some(attribution) = &tree.attribution else {
        return Ok(());
    };
    let new_commits = tree.history.new_commits.iter();
    let not_own: Vec<_> = new_commits
        .filter(|new| new.author != Author::Session)
        .collect();
    if not_own.is_empty() || attribution.has_only_read() {
        return Ok(());
    }
    let left = tree.left_branches();
    let tips = left.iter().map(|tip| tip.commit);
    let tips: Vec<&CommitId> = tips.chain(&tree.snapshot.status.head).collect();
    let unpushed = tree.repo.local_commits(&tips, &[])?;
    // A rebase or an amend may have replaced a commit since, and then its copy is what is left.
    let ids: Vec<&CommitId> = not_own.iter().map(|new| &new.id).collect();
    let mut originals = tree.repo.describe(&ids)?;
    originals.retain(|original| {
        unpushed
            .iter()
            .any(|now| now.identity() == original.identity())
    });
    for new in not_own {
        if originals.iter().any(|original| original.id == new.id) {
            let files = tree.committed()?.files_of(&new.id);
            let deed = (&new.id, new.period, new.author);
            local
                .swept
                .extend(judge(tree, attribution, deed, files, SweptInto::Commit)?);
        }
    }
    Ok(())
}

/// The same for stashes.
pub fn gather_stashes(tree: &WorkTree, local: &mut LocalWork) -> Result<(), repo::Error> {
    let Some(attribution) = &tree.attribution else {
        return Ok(());
    };
    if attribution.has_only_read() {
        return Ok(());
    }
    let stashes = tree.new_stashes()?.iter();
    for stash in stashes.filter(|stash| stash.author != Author::Session) {
        let deed = (&stash.id, stash.period, stash.author);
        let (files, into) = (stash.missing_paths(), SweptInto::Stash(stash.index));
        local
            .swept
            .extend(judge(tree, attribution, deed, &files, into)?);
    }
    Ok(())
}

fn judge(
    tree: &WorkTree,
    attribution: &Attribution,
    (id, period, author): (&CommitId, Period, Author),
    files: &[PathBuf],
    into: SweptInto,
) -> Result<Option<Swept>, repo::Error> {
    let mut own_files = Vec::new();
    for path in files {
        if had_own_edits(tree, attribution, path, period)? || points_to_own_commit(tree, id, path) {
            own_files.push(path.clone());
        }
    }
    let is_in_doubt = author == Author::Doubt;
    if own_files.is_empty() {
        if !is_in_doubt && !tree.memory.is_some_and(|memory| memory.swept.contains(id)) {
            return Ok(None);
        }
        own_files = files.to_vec();
    }
    Ok(Some(Swept {
        id: id.clone(),
        into,
        files: own_files,
        is_in_doubt,
    }))
}

/// Whether `commit` records one of the session's commits for the submodule at `path`.
fn points_to_own_commit(tree: &WorkTree, commit: &CommitId, path: &Path) -> bool {
    tree.submodule(path).is_some_and(|inner| {
        let recorded = tree.repo.submodule_commit_in(commit, path);
        recorded.is_some_and(|recorded| inner.own_commits.contains(&recorded))
    })
}

/// Whether the session had changed the file, and nobody had committed that, when `period` came.
fn had_own_edits(
    tree: &WorkTree,
    attribution: &Attribution,
    path: &Path,
    period: Period,
) -> Result<bool, repo::Error> {
    let committed = tree.committed()?.last_before(path, period.from);
    let is_open = |time| committed < time && time <= period.to;
    let on_disk = tree.repo.root().join(path);
    let claim = attribution.claim_on(path);
    let was_named = claim.is_some_and(|claim| claim.writes.iter().any(|call| is_open(call.from)));
    let seen = tree.memory.and_then(|memory| memory.file(path));
    let was_own = seen.is_some_and(|seen| {
        matches!(seen.holder, Holder::Session | Holder::Shared) && is_open(seen.since)
    });
    // A commit leaves the file's date as it was.
    let is_dated_own = on_disk.symlink_metadata().is_ok_and(|found| {
        let changed = ctime(&found);
        is_open(changed)
            && changed < period.from
            && attribution.author(Deed::File, Period::at(changed)) == Author::Session
    });
    Ok(was_named || was_own || is_dated_own)
}
