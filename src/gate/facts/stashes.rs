//! The stashes that the session made, and that hold changes which are nowhere else.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::destination;
use super::model::{LocalWork, Owner, Recovery, Stash, StashContent};
use super::new_stashes::NewStash;
use super::work_tree::WorkTree;
use crate::gate::attribution::Author;
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::memory::Holder;
use crate::repo::{self, FileChange, paths_of};

const MOST_RESTORED_BY_NAME: usize = 20;

/// Adds them to `local`, oldest first.
pub fn gather(tree: &WorkTree, local: &mut LocalWork) -> Result<(), repo::Error> {
    // The files that are dirty, or will be once the older stashes are back.
    let changes = tree.snapshot.status.changes.iter();
    let mut dirty: HashSet<PathBuf> = changes.map(|change| change.path.clone()).collect();
    let files = local.files.iter();
    let owners: HashMap<&Path, Owner> = files
        .map(|file| (file.change.path.as_path(), file.owner))
        .collect();
    let stashes = tree.new_stashes()?.iter();
    for stash in stashes.filter(|stash| stash.author == Author::Session) {
        let files = stash.missing_paths();
        let owner = |path: &PathBuf| owners.get(path.as_path()).copied();
        // A hook has written these anew, and will again.
        if files.iter().all(|path| owner(path) == Some(Owner::Hook)) {
            continue;
        }
        let content = content(tree, stash, &files);
        let moves_head = |older: &Stash| older.recovery == Recovery::Branch;
        let collides = |path: &PathBuf| {
            stash.stashed.untracked.contains(path) && tree.repo.root().join(path).exists()
        };
        let by_hand = || Recovery::ByHand {
            has_collision: files.iter().any(collides),
        };
        let mut recovery = Recovery::Later;
        let operation = tree.snapshot.operation;
        if operation.is_none_or(|open| open.command == "bisect")
            && !local.stashes.iter().any(moves_head)
        {
            recovery = plan(tree, stash, &dirty).unwrap_or_else(by_hand);
        }
        // A branch of its own is no place for the person's changes.
        if recovery == Recovery::Branch && !matches!(content, StashContent::SessionOnly) {
            recovery = by_hand();
        }
        let is_anothers = |path| {
            matches!(
                owner(path),
                Some(Owner::Person | Owner::Others | Owner::Doubt)
            )
        };
        if files.iter().any(is_anothers) {
            recovery = Recovery::ByThePerson;
        }
        dirty.extend(stash.stashed.files.iter().map(|file| file.path.clone()));
        local.needs_branch = destination::needs_branch(tree);
        local.stashes.push(Stash {
            id: stash.id.clone(),
            index: stash.index,
            files,
            content,
            recovery,
        });
    }
    Ok(())
}

/// `None` if nothing is sure to work.
fn plan(tree: &WorkTree, stash: &NewStash, dirty: &HashSet<PathBuf>) -> Option<Recovery> {
    let (stashed, missing) = (&stash.stashed, &stash.missing);
    let (repo, status) = (tree.repo, &tree.snapshot.status);
    let back_to_base = repo.file_changes(status.head.as_ref()?, &stashed.base, &[]);
    let back_to_base = back_to_base.ok()?;
    let moved: HashSet<&Path> = paths_of(&back_to_base).into_iter().collect();
    let has_moved = |file: &FileChange| moved.contains(file.path.as_path());
    let is_dirty = |file: &FileChange| dirty.contains(&file.path);
    let is_taken = |file: &FileChange| {
        file.old.is_none() && repo.root().join(&file.path).symlink_metadata().is_ok()
    };
    let is_in_the_way = |file: &FileChange| is_dirty(file) || is_taken(file);
    let is_obstructed = |file: &FileChange| is_dirty(file) || (is_taken(file) && !has_moved(file));
    if missing.iter().any(is_obstructed) {
        return Some(Recovery::Later);
    }
    if !stashed.files.iter().any(is_in_the_way)
        && (!stashed.files.iter().any(has_moved) || repo.stash_applies(&stash.id, stashed))
    {
        return Some(Recovery::Pop);
    }
    if !missing.iter().any(has_moved) && missing.len() <= MOST_RESTORED_BY_NAME {
        let paths = missing.iter().map(|file| file.path.clone());
        let (untracked, tracked) = paths.partition(|path| stashed.untracked.contains(path));
        return Some(Recovery::Restore { tracked, untracked });
    }
    let can_switch = status.branch.is_some()
        && tree.snapshot.operation.is_none()
        && status.staged().next().is_none()
        && !back_to_base.iter().any(is_in_the_way)
        && !stashed.files.iter().any(is_obstructed);
    can_switch.then_some(Recovery::Branch)
}

fn content(tree: &WorkTree, stash: &NewStash, files: &[PathBuf]) -> StashContent {
    if tree
        .memory
        .is_some_and(|memory| memory.own_stashes.contains(&stash.id))
    {
        return StashContent::SessionOnly;
    }
    let baseline = tree.cutoff.baseline;
    let holder = |path: &Path| Some(tree.memory?.file(path)?.holder);
    let is_anothers = |path: &PathBuf| {
        baseline.is_some_and(|baseline| baseline.file(path).is_some())
            || matches!(holder(path), Some(Holder::Others | Holder::Shared))
    };
    if files.iter().any(is_anothers) {
        return StashContent::WithThePersons;
    }
    let is_named = |path: &PathBuf| was_own_before(tree, path, stash.period);
    let is_unexplained = |path: &PathBuf| stash.stashed.untracked.contains(path) && !is_named(path);
    if tree.may_hide_earlier_edits()
        || (tree.may_hide_earlier_files() && files.iter().any(is_unexplained))
    {
        return StashContent::Unknown;
    }
    let Some(attribution) = &tree.attribution else {
        return StashContent::SessionOnly;
    };
    // The stash took the files' dates with it.
    let until_stashed = Period {
        from: tree.unseen_since(),
        to: stash.period.to,
    };
    if files.iter().all(is_named)
        || attribution.author_of_undated(Deed::File, until_stashed) == Author::Session
    {
        StashContent::SessionOnly
    } else {
        StashContent::Unknown
    }
}

/// Whether a stop or a call showed the file to be the session's before it was `stashed`. What
/// happened to it later says nothing of what the stash holds.
fn was_own_before(tree: &WorkTree, path: &Path, stashed: Period) -> bool {
    let seen = tree.memory.and_then(|memory| memory.file(path));
    if seen.is_some_and(|seen| seen.holder == Holder::Session && seen.since <= stashed.to) {
        return true;
    }
    let Some(attribution) = &tree.attribution else {
        return false;
    };
    let claim = attribution.claim_on(path);
    let mut calls = claim
        .iter()
        .flat_map(|claim| claim.writes.iter().chain(&claim.mentions));
    calls.any(|call| call.from <= stashed.to) && attribution.namer(path) == Author::Session
}
