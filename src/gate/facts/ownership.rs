//! Whose each dirty file is.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::baseline::Baseline;
use super::model::{DirtyFile, Owner};
use super::trees::Tie;
use super::work_tree::WorkTree;
use super::{file_evidence, moves, remembering, submodules};
use crate::ids::CommitId;
use crate::repo::{self, Change, State, birth, ctime};

pub fn attribute(tree: &WorkTree, changes: Vec<Change>) -> Result<Vec<DirtyFile>, repo::Error> {
    let ignored = tree.settings.ignored().unwrap_or_default();
    let bystanders = bystanders(tree);
    let staged_here = match &tree.history.displaced_from {
        Some(own_head) => Some(tree.repo.staged_against(own_head)?),
        None => None,
    };
    let mut files = Vec::with_capacity(changes.len());
    for change in changes {
        let path = tree.repo.root().join(&change.path);
        let found = path.symlink_metadata().ok();
        let is_bystander = change.state == State::Untracked
            && bystanders
                .iter()
                .any(|bystander| path.starts_with(bystander));
        let is_placeholder = found
            .as_ref()
            .is_some_and(|found| is_placeholder(&change, found));
        let is_ignored =
            ignored.is_match(&change.path) || is_finders(&change) || is_litter(tree, &change);
        let owner = if is_bystander || is_placeholder || is_ignored {
            Owner::Nobody
        } else if staged_here
            .as_ref()
            .is_some_and(|staged| is_neighbours(&change, staged))
        {
            Owner::Neighbour
        } else {
            by_age(tree, &change, found.as_ref())
        };
        files.push(DirtyFile { change, owner });
    }
    if let Some(attribution) = &tree.attribution {
        file_evidence::weigh(tree, attribution, &mut files)?;
    }
    release_carried_edits(tree, &mut files)?;
    moves::claim_moved_files(tree, &mut files);
    moves::release_persons_files(tree, &mut files);
    share_popped_files(tree, &mut files)?;
    remembering::release_hooks_files(tree, &mut files)?;
    Ok(files)
}

/// Building a project leaves files in its submodules and in the repositories that it depends on,
/// whose own ignore rules know nothing of that build. Only a transcript tells work from those.
fn is_litter(tree: &WorkTree, change: &Change) -> bool {
    if change.state != State::Untracked {
        return false;
    }
    if tree.attribution.is_none() {
        return tree.tie == Tie::Submodule;
    }
    let is_project = tree.tie == Tie::Home || tree.repo.location().is_linked();
    !is_project && is_build_output(&change.path) && !tree.was_written_by_name(&change.path)
}

fn is_build_output(path: &Path) -> bool {
    const FOLDERS: [&str; 7] = [
        "build",
        "dist",
        "out",
        "target",
        "node_modules",
        "__pycache__",
        "CMakeFiles",
    ];
    const EXTENSIONS: [&str; 13] = [
        "a", "class", "d", "dll", "dylib", "la", "lo", "log", "o", "obj", "out", "pyc", "so",
    ];
    let mut folders = path.parent().into_iter().flat_map(Path::iter);
    let extension = path.extension().unwrap_or_default();
    let is_for_output = |folder: &OsStr| {
        FOLDERS.iter().any(|name| folder == *name)
            || folder.as_encoded_bytes().ends_with(b".egg-info")
    };
    folders.any(is_for_output) || EXTENSIONS.iter().any(|name| extension == *name)
}

/// Our own data directory, and the files that the agent's output is redirected to.
fn bystanders(tree: &WorkTree) -> Vec<PathBuf> {
    let data_dir = tree
        .context
        .env
        .data_dir()
        .ok()
        .and_then(|dir| dir.canonicalize().ok());
    let data_dir = data_dir.filter(|dir| !tree.repo.root().starts_with(dir));
    let at_start = tree.cutoff.baseline.into_iter();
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

/// macOS writes this file into any folder that the person looks at.
fn is_finders(change: &Change) -> bool {
    change.state == State::Untracked && change.path.ends_with(".DS_Store")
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

fn by_age(tree: &WorkTree, change: &Change, found: Option<&Metadata>) -> Owner {
    if tree.cutoff.start.is_none() {
        return Owner::Session;
    }
    if let State::Submodule { moved, edited } = change.state {
        let owner = submodules::owner(tree, change, moved, edited);
        return owner.unwrap_or_else(|| undated(tree, &change.path));
    }
    if tree.cutoff.is_ahead_of_clock() {
        let fingerprint = tree
            .cutoff
            .baseline
            .and_then(|baseline| baseline.file(&change.path));
        return match fingerprint {
            Some(fingerprint) if fingerprint.still_holds(tree.repo, change) => Owner::Person,
            Some(_) => Owner::Both,
            None => Owner::Misdated,
        };
    }
    let is_untouched = found.is_some_and(|found| tree.cutoff.is_after(ctime(found)));
    let Some(baseline) = tree.cutoff.baseline else {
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
        None if found.is_some_and(|found| is_old_and_unlisted(tree, baseline, change, found)) => {
            Owner::Person
        }
        None => Owner::Session,
        Some(fingerprint) if is_untouched || fingerprint.still_holds(tree.repo, change) => {
            Owner::Person
        }
        Some(_) => Owner::Both,
    }
}

/// Whether it is one of the untracked files that the baseline had no room for. A `chmod` has moved
/// its ctime, and left its other dates.
fn is_old_and_unlisted(
    tree: &WorkTree,
    baseline: &Baseline,
    change: &Change,
    found: &Metadata,
) -> bool {
    change.state == State::Untracked
        && baseline.is_cut_short()
        && found
            .modified()
            .is_ok_and(|time| tree.cutoff.is_after(time))
        && birth(found).is_none_or(|time| tree.cutoff.is_after(time))
        && !tree.was_written_by_name(&change.path)
}

/// A change without a date of its own, in a work tree without a baseline.
fn undated(tree: &WorkTree, path: &Path) -> Owner {
    if tree.was_clean_at_start {
        return Owner::Session;
    }
    let path = tree.repo.root().join(path);
    let is_gone = path.symlink_metadata().is_err();
    let folder = path
        .ancestors()
        .find_map(|folder| folder.symlink_metadata().ok());
    if is_gone && folder.is_some_and(|folder| tree.cutoff.is_after(ctime(&folder))) {
        Owner::Person
    } else {
        Owner::Unknown
    }
}

/// A file that differs from how it was last seen is still not the session's if its changed lines are
/// the same: a pull carried them along, or the agent committed its own lines and left the rest.
fn release_carried_edits(tree: &WorkTree, files: &mut [DirtyFile]) -> Result<(), repo::Error> {
    let at_start = |path: &Path| tree.cutoff.baseline?.file(path)?.lines.as_ref();
    let at_last_stop = |path: &Path| tree.memory?.file(path)?.fingerprint.lines.as_ref();
    let is_candidate = |DirtyFile { change, owner }: &&DirtyFile| {
        matches!(owner, Owner::Both | Owner::Shared | Owner::Doubt)
            && (at_start(&change.path).is_some() || at_last_stop(&change.path).is_some())
            && tree.snapshot.status.head.is_some()
    };
    let paths: Vec<&Path> = files
        .iter()
        .filter(is_candidate)
        .map(|DirtyFile { change, .. }| change.path.as_path())
        .collect();
    let lines_now = tree.repo.changed_lines(&paths)?;
    for DirtyFile { change, owner } in files {
        let Some(now) = lines_now.get(&change.path) else {
            continue;
        };
        if at_start(&change.path) == Some(now) {
            *owner = Owner::Person;
        } else if at_last_stop(&change.path) == Some(now) {
            *owner = Owner::Others;
        }
    }
    Ok(())
}

/// `git stash` with nothing to stash, and then `git stash pop`, brings out the person's own stash.
fn share_popped_files(tree: &WorkTree, files: &mut [DirtyFile]) -> Result<(), repo::Error> {
    const MOST_EXAMINED: usize = 10;
    let then = tree.cutoff.baseline.into_iter();
    let then = then.flat_map(|baseline| baseline.stashes.iter().rev().take(MOST_EXAMINED));
    let is_gone = |id: &&CommitId| tree.snapshot.stashes.iter().all(|now| now.commit != **id);
    let gone: Vec<&CommitId> = then.filter(is_gone).collect();
    let mut popped = HashSet::new();
    for stash in tree.repo.describe(&gone)? {
        popped.extend(tree.repo.stashed_files(&stash)?);
    }
    for DirtyFile { change, owner } in files {
        if *owner == Owner::Session && popped.contains(&change.path) {
            *owner = Owner::Both;
        }
    }
    Ok(())
}
