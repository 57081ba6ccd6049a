//! What a submodule means for the repository around it, once it has been judged itself.

use std::path::{Path, PathBuf};

use super::baseline::Fingerprint;
use super::model::{
    DirtyFile, Divergence, LocalWork, Owner, Submodule, SubmoduleHold, Unpushed, UnpushedSubmodule,
};
use super::nested::{self, Nested};
use super::work_tree::WorkTree;
use crate::gate::attribution::Author;
use crate::ids::CommitId;
use crate::repo::{self, Change, Snapshot};

pub fn describe(
    outer: &WorkTree,
    path: PathBuf,
    tree: &WorkTree,
    local: &LocalWork,
) -> Result<Submodule, repo::Error> {
    let new_commits = tree.history.new_commits.iter();
    let theirs = new_commits.filter(|new| new.author != Author::Session);
    let theirs: Vec<&CommitId> = theirs.map(|new| &new.id).collect();
    let mut has_others_commits = local.unpushed.iter().any(needs_person);
    if !theirs.is_empty()
        && let (Some(head), Some(recorded)) = (&tree.snapshot.status.head, recorded(outer, &path))
    {
        let unrecorded = tree.repo.commits(&[head], &[&recorded])?;
        has_others_commits |= unrecorded.iter().any(|commit| theirs.contains(&&commit.id));
    }
    Ok(Submodule {
        path,
        has_own_files: local.files.iter().any(DirtyFile::is_the_sessions),
        has_moved: tree.history.has_moved
            || nested::maker(outer, tree.repo.location()) == Author::Session,
        own_commits: tree.history.made.clone(),
        has_others_commits,
    })
}

/// The commit that the HEAD of `outer` names for the submodule at `path`.
fn recorded(outer: &WorkTree, path: &Path) -> Option<CommitId> {
    let head = outer.snapshot.status.head.as_ref()?;
    outer.repo.submodule_commit_in(head, path)
}

fn needs_person(work: &Unpushed) -> bool {
    work.is_checked_out && (work.own_commits == 0 || work.earlier_commits > 0)
}

/// Why a push of `outer` would name a commit that a fresh clone cannot get, if it would.
pub fn unpushed(
    outer: &WorkTree,
    nested: &Nested,
    tree: &WorkTree,
    local: &LocalWork,
) -> Option<UnpushedSubmodule> {
    let has_diverged = |work: &Unpushed| {
        let destination = work.destination.as_ref();
        destination.is_some_and(|it| it.divergence != Divergence::None)
    };
    let is_unfinished = local.files.iter().any(DirtyFile::is_the_sessions)
        || local.operation.is_some_and(|open| open.is_the_sessions)
        || !local.stashes.is_empty()
        || local.unpushed.iter().any(has_diverged);
    let hold = if local.unpushed.iter().any(needs_person) {
        SubmoduleHold::NeedsPerson
    } else if is_unfinished {
        SubmoduleHold::FinishedFirst
    } else if local.unpushed.iter().any(|work| work.is_checked_out) {
        SubmoduleHold::PushedFirst
    } else if nested.was_committed && records_unpushed_commit(outer, &nested.path, tree, local) {
        if local.unpushed.is_empty() {
            SubmoduleHold::NotTheSessions
        } else {
            SubmoduleHold::PushedFirst
        }
    } else if nested.was_committed && is_only_on_a_fork(outer, &nested.path, tree) == Some(true) {
        SubmoduleHold::OnlyOnFork
    } else {
        return None;
    };
    Some(UnpushedSubmodule {
        path: nested.path.clone(),
        hold,
    })
}

/// Whether the outer HEAD names a commit of the submodule that no remote has, such as the person's.
fn records_unpushed_commit(
    outer: &WorkTree,
    path: &Path,
    tree: &WorkTree,
    local: &LocalWork,
) -> bool {
    let Some(recorded) = recorded(outer, path) else {
        return false;
    };
    let is_proved =
        !local.proved_pushed.is_empty() && tree.snapshot.status.head.as_ref() == Some(&recorded);
    let is_local = || {
        tree.repo
            .local_commits(&[&recorded], &[])
            .is_ok_and(|found| !found.is_empty())
    };
    !tree.snapshot.config.remotes().is_empty() && !is_proved && is_local()
}

/// Whether the outer HEAD names a commit that the remote in `.gitmodules` lacks, by local refs.
fn is_only_on_a_fork(outer: &WorkTree, path: &Path, tree: &WorkTree) -> Option<bool> {
    let Snapshot { config, refs, .. } = &tree.snapshot;
    if config.remotes().len() < 2 {
        return Some(false);
    }
    let prefix = format!("{}/", outer.repo.source_of_submodule(path, config)?);
    let tracking = refs.tracking.iter();
    let tips = tracking.filter_map(|(name, tip)| name.starts_with(&prefix).then_some(tip));
    let recorded = recorded(outer, path)?;
    let missing = tree.repo.commits(&[&recorded], &tips.collect::<Vec<_>>());
    Some(!missing.ok()?.is_empty())
}

/// Whose it is that a submodule has edits, or is at another commit than the one that is recorded.
pub fn owner(tree: &WorkTree, change: &Change, moved: bool, edited: bool) -> Option<Owner> {
    let inner = tree.submodule(&change.path);
    let own = if inner.is_some_and(|inner| inner.has_others_commits) {
        Owner::Inseparable
    } else {
        Owner::Session
    };
    let Some(baseline) = tree.cutoff.baseline else {
        let inner = inner?;
        let is_own = (edited && inner.has_own_files) || (moved && inner.has_moved);
        return Some(if is_own { own } else { Owner::Person });
    };
    let then = baseline.file(&change.path);
    let now = Fingerprint::of(tree.repo, change, true);
    let head_then = baseline.head.as_ref();
    let recorded_then =
        head_then.and_then(|head| tree.repo.submodule_commit_in(head, &change.path));
    let commit_then = then.map_or(&recorded_then, |then| &then.commit);
    let has_new_edits = edited && then.is_none_or(|then| then.content != now.content);
    let has_new_commit = moved && now.commit != *commit_then;
    if !has_new_edits && !has_new_commit {
        // One that was clean at the start has been left behind by a pull or a switch.
        return Some(then.map_or(Owner::Others, |_| Owner::Person));
    }
    let is_own = match inner {
        Some(inner) if tree.attribution.is_some() => {
            (has_new_edits && inner.has_own_files) || (has_new_commit && inner.has_moved)
        }
        // What is left of the person's edits differs from the baseline after a commit beside them.
        Some(inner) => has_new_commit || inner.has_own_files,
        None => true,
    };
    Some(if !is_own {
        Owner::Others
    } else if *commit_then == recorded_then || *commit_then == recorded(tree, &change.path) {
        own
    } else {
        Owner::Inseparable
    })
}
