//! Work that the session hid in a stash.

use super::Tree;
use crate::gate::assessment::Assessment;
use crate::gate::{Finding, Kind, shown};
use crate::repo::{self, Commit, LogEntry};

const MOST_EXAMINED: usize = 10;

pub fn check(tree: &Tree, assessment: &mut Assessment) -> Result<(), repo::Error> {
    let is_new = |(_, stash): &(usize, &LogEntry)| match tree.epoch.baseline {
        Some(baseline) => !baseline.stashes.contains(&stash.commit),
        None => tree
            .epoch
            .includes(stash.seconds, || tree.repo.commit_written(&stash.commit)),
    };
    let newest_first = tree.snapshot.stashes.iter().rev().enumerate();
    let new: Vec<_> = newest_first.filter(is_new).take(MOST_EXAMINED).collect();
    // Popping a stash renumbers the older ones, so those are advised first.
    for (index, entry) in new.into_iter().rev() {
        let described = tree.repo.describe(&[&entry.commit])?;
        if let Some(stash) = described.first().filter(|stash| was_made_here(tree, stash)) {
            assessment.find(finding(tree, stash, index)?);
        }
    }
    Ok(())
}

/// Worktrees share their stashes, but each stash names the branch that it was made on.
fn was_made_here(tree: &Tree, stash: &Commit) -> bool {
    let place = stash
        .subject
        .strip_prefix("WIP on ")
        .or_else(|| stash.subject.strip_prefix("On "));
    match place
        .and_then(|place| place.split(':').next())
        .filter(|branch| *branch != "(no branch)")
    {
        Some(branch) => tree.trail.branches.contains(branch),
        None => stash
            .parents
            .first()
            .is_some_and(|parent| tree.trail.positions.contains(parent)),
    }
}

fn finding(tree: &Tree, stash: &Commit, index: usize) -> Result<Finding, repo::Error> {
    let files = tree.repo.stashed_files(stash)?;
    let names: Vec<String> = files.iter().map(|path| shown(path)).collect();
    let advice = match tree.epoch.baseline {
        Some(baseline) if files.iter().any(|path| baseline.file(path).is_some()) => {
            "It holds the person's own changes. Put them back, and do not commit them:"
        }
        Some(_) => "Bring it back and commit what belongs to the task:",
        None => "It may hold the person's own changes. Put it back, and commit only your own:",
    };
    let summary = format!(
        "Work is left in stash@{{{index}}}: {}",
        super::list(&names, 200)
    );
    Ok(Finding::new(Kind::Stashed, summary)
        .with_detail(format!("{advice} git stash pop 'stash@{{{index}}}'")))
}
