//! The stashes that the session made, and that hold changes which are nowhere else.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::baseline::Baseline;
use super::destination;
use super::head_history::commit_period;
use super::model::{LocalWork, Recovery, Stash, StashContent};
use super::work_tree::WorkTree;
use crate::gate::attribution::Author;
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::memory::Holder;
use crate::ids::CommitId;
use crate::repo::{self, Commit, FileChange, LogEntry, Stashed, paths_of};

const MOST_EXAMINED: usize = 10;
const MOST_RESTORED_BY_NAME: usize = 20;

/// Adds them to `local`, oldest first.
pub fn gather(tree: &WorkTree, local: &mut LocalWork) -> Result<(), repo::Error> {
    let newest_first = tree.snapshot.stashes.iter().rev().enumerate();
    let new: Vec<_> = newest_first
        .filter(|(_, entry)| is_new(tree, entry) && is_own(tree, entry))
        .take(MOST_EXAMINED)
        .collect();
    // The files that are dirty, or will be once the older stashes are back.
    let changes = tree.snapshot.status.changes.iter();
    let mut dirty: HashSet<PathBuf> = changes.map(|change| change.path.clone()).collect();
    for (index, entry) in new.into_iter().rev() {
        let described = tree.repo.describe(&[&entry.commit])?;
        let Some(stash) = described.first().filter(|stash| was_made_here(tree, stash)) else {
            continue;
        };
        let stashed = tree.repo.stashed(stash)?;
        let missing = missing_changes(tree, &stashed);
        if missing.is_empty() {
            continue;
        }
        let files: Vec<PathBuf> = missing.iter().map(|file| file.path.clone()).collect();
        let content = content(tree, entry, &files);
        let moves_head = |older: &Stash| older.recovery == Recovery::Branch;
        let mut recovery = Recovery::Later;
        let operation = tree.snapshot.operation;
        if operation.is_none_or(|open| open.command == "bisect")
            && !local.stashes.iter().any(moves_head)
        {
            recovery = plan(tree, stash, &stashed, &missing, &dirty).unwrap_or(Recovery::ByHand);
        }
        // A branch of its own is no place for the person's changes.
        if recovery == Recovery::Branch && !matches!(content, StashContent::SessionOnly) {
            recovery = Recovery::ByHand;
        }
        dirty.extend(stashed.files.into_iter().map(|file| file.path));
        local.needs_branch = destination::needs_branch(tree);
        local.stashes.push(Stash {
            index,
            files,
            content,
            recovery,
        });
    }
    Ok(())
}

/// The stash's changes that are neither in the work tree nor in a commit made since the start.
fn missing_changes(tree: &WorkTree, stashed: &Stashed) -> Vec<FileChange> {
    let (refs, baseline) = (&tree.snapshot.refs, tree.cutoff.baseline);
    let older = baseline.map(Baseline::commits).unwrap_or_default();
    let mut tips: Vec<&CommitId> = tree.snapshot.status.head.iter().collect();
    for (branch, tip) in &refs.branches {
        if baseline.is_some() || tree.history.branches.contains(branch) {
            tips.push(tip);
        }
    }
    tree.repo.only_in_stash(stashed, &tips, &older)
}

/// `None` if nothing is sure to work.
fn plan(
    tree: &WorkTree,
    stash: &Commit,
    stashed: &Stashed,
    missing: &[FileChange],
    dirty: &HashSet<PathBuf>,
) -> Option<Recovery> {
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

fn is_new(tree: &WorkTree, stash: &LogEntry) -> bool {
    match tree.cutoff.baseline {
        Some(baseline) => !baseline.stashes.contains(&stash.commit),
        None => tree
            .cutoff
            .includes(stash.seconds, || tree.repo.commit_written(&stash.commit)),
    }
}

fn is_own(tree: &WorkTree, stash: &LogEntry) -> bool {
    let period = commit_period(tree.repo, &stash.commit, stash.seconds);
    tree.author(Deed::Git, period) == Author::Session
}

/// Worktrees share their stashes, but each stash names the branch that it was made on.
fn was_made_here(tree: &WorkTree, stash: &Commit) -> bool {
    let place = stash
        .subject
        .strip_prefix("WIP on ")
        .or_else(|| stash.subject.strip_prefix("On "));
    match place.and_then(|place| place.split(':').next()) {
        None | Some("(no branch)") => stash
            .parents
            .first()
            .is_some_and(|parent| tree.history.positions.contains(parent)),
        Some(branch) => tree.history.branches.contains(branch),
    }
}

fn content(tree: &WorkTree, stash: &LogEntry, files: &[PathBuf]) -> StashContent {
    let baseline = tree.cutoff.baseline;
    let holder = |path: &Path| Some(tree.memory?.file(path)?.holder);
    let is_anothers = |path: &PathBuf| {
        baseline.is_some_and(|baseline| baseline.file(path).is_some())
            || matches!(holder(path), Some(Holder::Others | Holder::Shared))
    };
    if files.iter().any(is_anothers) {
        return StashContent::WithThePersons;
    }
    if baseline.is_none() && !tree.was_clean_at_start {
        return StashContent::Unknown;
    }
    let Some(attribution) = &tree.attribution else {
        return StashContent::SessionOnly;
    };
    // The stash took the files' dates with it.
    let until_stashed = Period {
        from: tree.unseen_since(),
        to: commit_period(tree.repo, &stash.commit, stash.seconds).to,
    };
    let is_known = |path: &PathBuf| {
        holder(path) == Some(Holder::Session) || attribution.namer(path) == Author::Session
    };
    if files.iter().all(is_known)
        || attribution.author_of_undated(Deed::File, until_stashed) == Author::Session
    {
        StashContent::SessionOnly
    } else {
        StashContent::Unknown
    }
}
