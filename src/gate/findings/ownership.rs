//! Whose each dirty file is.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Tree;
use crate::gate::baseline::Fingerprint;
use crate::repo::{self, Change, State, ctime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Session,
    /// The session changed a file that the person had changed already.
    Both,
    Person,
    /// Another worktree moved the branch, which makes its changes look staged here.
    Neighbour,
    /// There is no baseline, and the change leaves no date.
    Unknown,
    /// Only its date could tell, and the clock has been set back.
    Misdated,
    /// It matches `ignore`, or is nobody's work.
    Nobody,
}

pub(super) fn attribute(
    tree: &Tree,
    changes: Vec<Change>,
) -> Result<Vec<(Change, Owner)>, repo::Error> {
    let ignored = tree.settings.ignored().unwrap_or_default();
    let bystanders = bystanders(tree);
    let staged_here = tree
        .trail
        .displaced_from
        .as_deref()
        .map(|own| tree.repo.staged_against(own))
        .transpose()?;
    let owner = |change: &Change| {
        let path = tree.repo.root().join(&change.path);
        let found = path.symlink_metadata().ok();
        let is_bystander = ignored.is_match(&change.path)
            || (change.state == State::Untracked
                && bystanders
                    .iter()
                    .any(|bystander| path.starts_with(bystander)))
            || found
                .as_ref()
                .is_some_and(|found| is_placeholder(change, found));
        if is_bystander {
            Owner::Nobody
        } else if staged_here
            .as_ref()
            .is_some_and(|staged| is_neighbours(change, staged))
        {
            Owner::Neighbour
        } else {
            by_age(tree, change, found.as_ref())
        }
    };
    let owners: Vec<Owner> = changes.iter().map(owner).collect();
    let mut attributed: Vec<_> = changes.into_iter().zip(owners).collect();
    release_carried_edits(tree, &mut attributed)?;
    claim_moved_files(tree, &mut attributed);
    share_popped_files(tree, &mut attributed)?;
    Ok(attributed)
}

/// Our own data directory, and the files that the agent's output is redirected to.
fn bystanders(tree: &Tree) -> Vec<PathBuf> {
    let data_dir = tree
        .context
        .env
        .data_dir()
        .ok()
        .and_then(|dir| dir.canonicalize().ok());
    let data_dir = data_dir.filter(|dir| !tree.repo.root().starts_with(dir));
    let at_start = tree.epoch.baseline.into_iter();
    let at_start = at_start.flat_map(|baseline| &baseline.outputs);
    at_start
        .map(|path| tree.repo.root().join(path))
        .chain(crate::sys::output_files())
        .chain(data_dir)
        .collect()
}

/// A device, a socket, or the empty read-only file that a sandbox mounts over a path.
fn is_placeholder(change: &Change, found: &Metadata) -> bool {
    let is_stub = change.state == State::Untracked
        && found.len() == 0
        && found.permissions().mode() & 0o222 == 0;
    is_stub || !(found.is_file() || found.is_symlink() || found.is_dir())
}

fn is_neighbours(change: &Change, staged_here: &HashSet<PathBuf>) -> bool {
    matches!(
        change.state,
        State::Tracked {
            unstaged: false,
            ..
        } | State::Submodule { edited: false, .. }
    ) && !staged_here.contains(&change.path)
}

fn by_age(tree: &Tree, change: &Change, found: Option<&Metadata>) -> Owner {
    if tree.epoch.start.is_none() {
        return Owner::Session;
    }
    if let State::Submodule { moved, edited } = change.state {
        return submodule(tree, change, moved, edited);
    }
    if tree.epoch.is_ahead_of_clock() {
        let print = tree
            .epoch
            .baseline
            .and_then(|baseline| baseline.file(&change.path));
        return match print {
            Some(print) if print.still_holds(tree.repo, change) => Owner::Person,
            Some(_) => Owner::Both,
            None => Owner::Misdated,
        };
    }
    let is_untouched = found.is_some_and(|found| tree.epoch.precedes(ctime(found)));
    let Some(baseline) = tree.epoch.baseline else {
        return match found {
            None => undated(tree, &change.path),
            Some(_) if is_untouched => Owner::Person,
            Some(_) => Owner::Session,
        };
    };
    // `git rm --cached` and `git reset --soft` change a file's state without touching it.
    let is_restaged = matches!(
        change.state,
        State::Unmerged
            | State::Tracked {
                staged: true,
                added: false,
                ..
            }
    );
    match baseline.file(&change.path) {
        None if is_untouched && !is_restaged => Owner::Person,
        None => Owner::Session,
        Some(print) if is_untouched || print.still_holds(tree.repo, change) => Owner::Person,
        Some(_) => Owner::Both,
    }
}

/// A change without a date of its own, in a work tree without a baseline.
fn undated(tree: &Tree, path: &Path) -> Owner {
    let created = tree
        .repo
        .location()
        .git_dir
        .metadata()
        .and_then(|found| found.created());
    if created.is_ok_and(|time| !tree.epoch.precedes(time)) {
        return Owner::Session;
    }
    let path = tree.repo.root().join(path);
    let is_gone = path.symlink_metadata().is_err();
    let folder = path
        .ancestors()
        .find_map(|folder| folder.symlink_metadata().ok());
    if is_gone && folder.is_some_and(|folder| tree.epoch.precedes(ctime(&folder))) {
        Owner::Person
    } else {
        Owner::Unknown
    }
}

fn submodule(tree: &Tree, change: &Change, moved: bool, edited: bool) -> Owner {
    let Some(baseline) = tree.epoch.baseline else {
        return undated(tree, &change.path);
    };
    let (then, now) = (
        baseline.file(&change.path),
        Fingerprint::of(tree.repo, change, true),
    );
    let commit_then = match then {
        Some(print) => print.commit.clone(),
        None => baseline
            .head
            .as_deref()
            .and_then(|head| tree.repo.submodule_commit_in(head, &change.path)),
    };
    let has_new_edits = edited && then.is_none_or(|then| then.content != now.content);
    match then {
        _ if !has_new_edits && (!moved || now.commit == commit_then) => Owner::Person,
        Some(_) => Owner::Both,
        None => Owner::Session,
    }
}

/// A file that differs from its baseline is still the person's if its changed lines are the same:
/// a pull carried them along, or the agent committed its own lines and left theirs.
fn release_carried_edits(
    tree: &Tree,
    attributed: &mut [(Change, Owner)],
) -> Result<(), repo::Error> {
    let lines_then = |path: &Path| tree.epoch.baseline?.file(path)?.lines.as_ref();
    let is_candidate = |(change, owner): &&(Change, Owner)| {
        *owner == Owner::Both
            && lines_then(&change.path).is_some()
            && tree.snapshot.status.head.is_some()
    };
    let paths: Vec<&Path> = attributed
        .iter()
        .filter(is_candidate)
        .map(|(change, _)| change.path.as_path())
        .collect();
    let lines_now = tree.repo.changed_lines(&paths)?;
    for (change, owner) in attributed {
        if lines_now
            .get(&change.path)
            .is_some_and(|now| lines_then(&change.path) == Some(now))
        {
            *owner = Owner::Person;
        }
    }
    Ok(())
}

/// Renaming a folder leaves the dates of its files as they were. They are known by their names,
/// which have gone missing from a folder that is no more.
fn claim_moved_files(tree: &Tree, attributed: &mut [(Change, Owner)]) {
    let (root, Some(baseline)) = (tree.repo.root(), tree.epoch.baseline) else {
        return;
    };
    let has_lost_its_folder = |(change, owner): &&(Change, Owner)| {
        *owner == Owner::Session
            && !change.state.is_new()
            && change
                .path
                .parent()
                .is_some_and(|folder| !root.join(folder).exists())
    };
    let missing: HashSet<OsString> = attributed
        .iter()
        .filter(has_lost_its_folder)
        .filter_map(|(change, _)| Some(change.path.file_name()?.to_owned()))
        .collect();
    let was_renamed = |folder: &Path| {
        let found = root.join(folder).symlink_metadata();
        folder != Path::new("") && found.is_ok_and(|found| !tree.epoch.precedes(ctime(&found)))
    };
    for (Change { path, state }, owner) in attributed {
        if *owner == Owner::Person
            && state.is_new()
            && path.file_name().is_some_and(|name| missing.contains(name))
            && baseline.file(path).is_none()
            && path.ancestors().skip(1).any(was_renamed)
        {
            *owner = Owner::Session;
        }
    }
}

/// `git stash` with nothing to stash, and then `git stash pop`, brings out the person's own stash.
fn share_popped_files(tree: &Tree, attributed: &mut [(Change, Owner)]) -> Result<(), repo::Error> {
    const MOST_EXAMINED: usize = 10;
    let then = tree.epoch.baseline.into_iter();
    let then = then.flat_map(|baseline| baseline.stashes.iter().rev().take(MOST_EXAMINED));
    let is_gone = |id: &&str| tree.snapshot.stashes.iter().all(|now| now.commit != *id);
    let gone: Vec<&str> = then.map(String::as_str).filter(is_gone).collect();
    let mut popped = HashSet::new();
    for stash in tree.repo.describe(&gone)? {
        popped.extend(tree.repo.stashed_files(&stash)?);
    }
    for (change, owner) in attributed {
        if *owner == Owner::Session && popped.contains(&change.path) {
            *owner = Owner::Both;
        }
    }
    Ok(())
}
