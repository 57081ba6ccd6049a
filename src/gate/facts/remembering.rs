//! What the next stop needs to know of a work tree, and one thing that only two stops can show: a
//! file that a git hook writes anew at each commit or push.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::baseline::{self, Fingerprint, MOST_HASHED, file_key};
use super::model::{DirtyFile, LocalWork, Owner, StashContent, SweptInto};
use super::work_tree::WorkTree;
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::memory::{FileMemory, Holder, TreeMemory};
use crate::repo::{self, Change, State, ctime};

/// Past this many files, the session's own first, the next stop goes by their dates again.
const MOST_FILES: usize = MOST_HASHED;

pub fn remember(tree: &WorkTree, local: &LocalWork) -> Result<TreeMemory, repo::Error> {
    if tree.cutoff.start.is_none() {
        return Ok(TreeMemory::default());
    }
    let held = local
        .files
        .iter()
        .filter_map(|file| Some((&file.change, holder(file)?)));
    let mut held: Vec<(&Change, Holder)> = held.collect();
    held.sort_by_key(|(_, holder)| *holder == Holder::Others);
    held.truncate(MOST_FILES);

    // Other people's lines are known again after a pull has carried them along.
    let (theirs, own): (Vec<_>, Vec<_>) = held
        .into_iter()
        .partition(|(_, holder)| *holder == Holder::Others);
    let theirs = theirs.into_iter().map(|(change, _)| change);
    let theirs = baseline::fingerprints(tree.repo, theirs, tree.snapshot.status.head.is_some())?;
    let theirs = theirs
        .into_iter()
        .map(|(change, found)| (change, Holder::Others, found));
    let own = own.into_iter();
    let own =
        own.map(|(change, holder)| (change, holder, Fingerprint::of(tree.repo, change, true)));

    let now = Timestamp::now();
    let mut files = awaiting_push(tree, local);
    files.extend(in_stashes(tree, local, now)?);
    for (change, holder, fingerprint) in own.chain(theirs) {
        let earlier = tree.memory.and_then(|memory| memory.file(&change.path));
        let same = earlier.filter(|seen| seen.holder == holder && seen.fingerprint == fingerprint);
        let memory = FileMemory {
            holder,
            since: same.map_or(now, |seen| seen.since),
            fingerprint,
        };
        files.insert(file_key(&change.path), memory);
    }
    let stashes = local.stashes.iter();
    let own_stashes = stashes.filter(|stash| matches!(stash.content, StashContent::SessionOnly));
    let last_commit = tree.history.new_commits.last();
    Ok(TreeMemory {
        files,
        swept: local.swept.iter().map(|swept| swept.id.clone()).collect(),
        own_stashes: own_stashes.map(|stash| stash.id.clone()).collect(),
        plain_until: last_commit
            .filter(|_| {
                tree.submodules.is_empty()
                    && local.embedded.is_empty()
                    && local.stray_pointers.is_empty()
            })
            .map(|commit| commit.id.clone()),
        ..tree.memory.cloned().unwrap_or_default()
    })
}

fn holder(file: &DirtyFile) -> Option<Holder> {
    if matches!(file.change.state, State::Submodule { .. }) {
        return None;
    }
    match file.owner {
        Owner::Session | Owner::Both => Some(Holder::Session),
        Owner::Shared => Some(Holder::Shared),
        Owner::Others => Some(Holder::Others),
        Owner::Doubt => Some(Holder::Doubt),
        Owner::Hook => Some(Holder::Hook),
        Owner::Person
        | Owner::Inseparable
        | Owner::Neighbour
        | Owner::Unknown
        | Owner::Misdated
        | Owner::Nobody => None,
    }
}

/// The files that were ordered committed, for as long as a push may still dirty them again.
fn awaiting_push(tree: &WorkTree, local: &LocalWork) -> BTreeMap<String, FileMemory> {
    let mut files = BTreeMap::new();
    if local.unpushed.is_empty() || !tree.repo.has_hooks(&tree.snapshot.config) {
        return files;
    }
    let earlier = tree.memory.iter().flat_map(|memory| &memory.files);
    let ordered =
        earlier.filter(|(_, seen)| matches!(seen.holder, Holder::Session | Holder::Committed));
    for (key, seen) in ordered.take(MOST_FILES) {
        let committed = FileMemory {
            holder: Holder::Committed,
            since: seen.since,
            fingerprint: Fingerprint::default(),
        };
        files.insert(key.clone(), committed);
    }
    files
}

/// The files that a stash holds. They come back with new dates.
fn in_stashes(
    tree: &WorkTree,
    local: &LocalWork,
    now: Timestamp,
) -> Result<Vec<(String, FileMemory)>, repo::Error> {
    let own = local.stashes.iter().map(|stash| match stash.content {
        StashContent::SessionOnly => (&stash.files, Holder::Session),
        StashContent::WithThePersons | StashContent::Unknown => (&stash.files, Holder::Doubt),
    });
    let swept = local.swept.iter();
    let swept = swept.filter(|swept| swept.into != SweptInto::Commit && !swept.is_in_doubt);
    let mut files = Vec::new();
    for (paths, holder) in own.chain(swept.map(|swept| (&swept.files, Holder::Session))) {
        for path in paths.iter().take(MOST_FILES) {
            let committed = tree.committed()?.last(path);
            let earlier = tree.memory.and_then(|memory| memory.file(path));
            let earlier = earlier.filter(|seen| committed < seen.since).cloned();
            let is_named = tree.was_written_by_name(path);
            let memory = earlier.unwrap_or(FileMemory {
                holder: if is_named { Holder::Session } else { holder },
                since: now,
                fingerprint: Fingerprint::default(),
            });
            files.push((file_key(path), memory));
        }
    }
    Ok(files)
}

/// Lets go of each file that is dirty again after the commit that the gate ordered for it, if a hook
/// may have done that and the agent did not name it. Asking again would never end.
pub fn release_hooks_files(tree: &WorkTree, files: &mut [DirtyFile]) -> Result<(), repo::Error> {
    let Some(memory) = tree.memory else {
        return Ok(());
    };
    if !tree.repo.has_hooks(&tree.snapshot.config) {
        return Ok(());
    }
    for file in files.iter_mut().filter(|file| file.owner == Owner::Session) {
        let path = &file.change.path;
        let was_ordered = match memory.file(path) {
            Some(seen) if seen.holder == Holder::Hook => true,
            Some(seen) if matches!(seen.holder, Holder::Session | Holder::Committed) => {
                tree.committed()?.last(path) >= seen.since
            }
            _ => false,
        };
        if was_ordered && may_be_a_hooks(tree, &file.change) {
            file.owner = Owner::Hook;
        }
    }
    Ok(())
}

fn may_be_a_hooks(tree: &WorkTree, change: &Change) -> bool {
    let on_disk = tree.repo.root().join(&change.path);
    let Ok(found) = on_disk.symlink_metadata() else {
        return false;
    };
    let Some(attribution) = &tree.attribution else {
        return true;
    };
    let changed = Period::at(ctime(&found));
    let is_by_command = attribution.may_be_own(Deed::Git, changed);
    !tree.was_written_by_name(&change.path) && is_by_command
}
