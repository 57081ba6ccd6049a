//! Whose a file is that has been moved, which neither its dates nor its path show.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::baseline::{Fingerprint, MOST_HASHED};
use super::model::{DirtyFile, Owner};
use super::work_tree::WorkTree;
use crate::gate::memory::Holder;
use crate::repo::{Change, ctime};

/// Renaming a folder leaves the dates of its files as they were. They are known by their names,
/// which have gone missing from a folder that is no more, or by a call that moved their folder here.
pub fn claim_moved_files(tree: &WorkTree, files: &mut [DirtyFile]) {
    let (root, Some(baseline)) = (tree.repo.root(), tree.cutoff.baseline) else {
        return;
    };
    let has_lost_its_folder = |DirtyFile { change, owner }: &&DirtyFile| {
        *owner == Owner::Session
            && !change.state.is_new()
            && change
                .path
                .parent()
                .is_some_and(|folder| !root.join(folder).exists())
    };
    let missing: HashSet<OsString> = files
        .iter()
        .filter(has_lost_its_folder)
        .filter_map(|DirtyFile { change, .. }| Some(change.path.file_name()?.to_owned()))
        .collect();
    let was_renamed = |folder: &Path| {
        let found = root.join(folder).symlink_metadata();
        folder != Path::new("") && found.is_ok_and(|found| !tree.cutoff.is_after(ctime(&found)))
    };
    let was_moved_here = |folder: &Path| tree.was_written_by_name(folder) && was_renamed(folder);
    for DirtyFile { change, owner } in files {
        let Change { path, state } = change;
        if *owner != Owner::Person || !state.is_new() || baseline.file(path).is_some() {
            continue;
        }
        let folders = || path.ancestors().skip(1);
        let is_missed = path.file_name().is_some_and(|name| missing.contains(name));
        let seen = tree.memory.and_then(|memory| memory.file(path));
        if (is_missed && folders().any(was_renamed))
            || (!baseline.is_cut_short() && folders().any(was_moved_here))
            || seen.is_some_and(|seen| seen.holder == Holder::Session)
        {
            *owner = Owner::Session;
        }
    }
}

/// The person's uncommitted changes stay theirs under a new name. They are known by their content,
/// or by their file's name if the session has changed them too.
pub fn release_persons_files(tree: &WorkTree, files: &mut [DirtyFile]) {
    let (root, Some(baseline)) = (tree.repo.root(), tree.cutoff.baseline) else {
        return;
    };
    let is_candidate =
        |file: &DirtyFile| file.owner == Owner::Session && file.change.state.is_new();
    if !files.iter().any(is_candidate) {
        return;
    }
    let (mut by_content, mut names) = (HashMap::new(), HashSet::new());
    for path in baseline.paths() {
        if let Some(content) = baseline.file(path).and_then(|then| then.content.as_ref())
            && root.join(path).symlink_metadata().is_err()
        {
            by_content.insert(content, path);
            names.insert(path.file_name());
        }
    }
    if names.is_empty() {
        return;
    }
    let dirty: HashSet<PathBuf> = files.iter().map(|file| file.change.path.clone()).collect();
    let candidates = files.iter_mut().filter(|file| is_candidate(file));
    for DirtyFile { change, owner } in candidates.take(MOST_HASHED) {
        let found = root.join(&change.path).symlink_metadata();
        let has_content = found.is_ok_and(|found| found.len() > 0);
        let content = Fingerprint::of(tree.repo, change, has_content).content;
        *owner = match content.and_then(|content| by_content.get(&content)) {
            // git tracked it, so the move itself is still the session's to commit.
            Some(source) if dirty.contains(*source) => Owner::Both,
            Some(_) => Owner::Person,
            None if names.contains(&change.path.file_name()) => Owner::Both,
            None => Owner::Session,
        };
    }
}
