//! The stashes that the session made.

use std::path::PathBuf;

use super::model::{Stash, StashContent};
use super::work_tree::WorkTree;
use crate::repo::{self, Commit, LogEntry};

const MOST_EXAMINED: usize = 10;

/// Adds them to `stashes`, oldest first.
pub fn gather(tree: &WorkTree, stashes: &mut Vec<Stash>) -> Result<(), repo::Error> {
    let newest_first = tree.snapshot.stashes.iter().rev().enumerate();
    let new: Vec<_> = newest_first
        .filter(|(_, entry)| is_new(tree, entry))
        .take(MOST_EXAMINED)
        .collect();
    for (index, entry) in new.into_iter().rev() {
        let described = tree.repo.describe(&[&entry.commit])?;
        if let Some(stash) = described.first()
            && was_made_here(tree, stash)
        {
            let files = tree.repo.stashed_files(stash)?;
            stashes.push(Stash {
                index,
                content: content(tree, &files),
                files,
            });
        }
    }
    Ok(())
}

fn is_new(tree: &WorkTree, stash: &LogEntry) -> bool {
    match tree.cutoff.baseline {
        Some(baseline) => !baseline.stashes.contains(&stash.commit),
        None => tree
            .cutoff
            .includes(stash.seconds, || tree.repo.commit_written(&stash.commit)),
    }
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

fn content(tree: &WorkTree, files: &[PathBuf]) -> StashContent {
    let Some(baseline) = tree.cutoff.baseline else {
        return StashContent::Unknown;
    };
    if files.iter().any(|path| baseline.file(path).is_some()) {
        StashContent::WithThePersons
    } else {
        StashContent::SessionOnly
    }
}
