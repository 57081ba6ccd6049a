//! Who deleted a file. It has no date left, but its folder changed when it went.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::model::{DirtyFile, Owner};
use super::work_tree::WorkTree;
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::attribution::{Attribution, Author};
use crate::repo::{birth, ctime};

/// A folder and a file that one rename or creation has stamped are at most this far apart.
const SAME_MOMENT: SignedDuration = SignedDuration::from_millis(12);
/// A larger folder is not searched for what else may have changed it.
const MOST_ENTRIES_READ: usize = 2000;

pub struct Deletions<'a> {
    root: &'a Path,
    attribution: &'a Attribution<'a>,
    /// For each deleted file, the nearest folder that is still there.
    folders: HashMap<PathBuf, PathBuf>,
    /// For each such folder, when its files went.
    periods: HashMap<PathBuf, Dated>,
}

#[derive(Clone, Copy)]
enum Dated {
    Exactly(Period),
    Within(Period),
}

impl<'a> Deletions<'a> {
    pub fn new(tree: &'a WorkTree, attribution: &'a Attribution, files: &[DirtyFile]) -> Self {
        let root = tree.repo.root();
        let mut folders = HashMap::new();
        // For each folder, the one entry that it has lost, or `None` for several.
        let mut losses: HashMap<PathBuf, Option<PathBuf>> = HashMap::new();
        for file in files.iter().filter(|file| file.owner != Owner::Person) {
            let path = root.join(&file.change.path);
            let missing = path.ancestors();
            let missing = missing.take_while(|above| above.symlink_metadata().is_err());
            let Some((entry, folder)) = missing.last().and_then(|top| Some((top, top.parent()?)))
            else {
                continue;
            };
            folders.insert(file.change.path.clone(), folder.to_owned());
            if tree
                .memory
                .is_some_and(|seen| seen.was_deleted(&file.change.path))
            {
                continue;
            }
            let lost = losses.entry(folder.to_owned());
            let lost = lost.or_insert_with(|| Some(entry.to_owned()));
            lost.take_if(|other| other != entry);
        }
        let date = |(folder, lost): (PathBuf, Option<PathBuf>)| {
            let changed = ctime(&folder.symlink_metadata().ok()?);
            let dated = if lost.is_some() && !has_gained_at(&folder, changed) {
                Dated::Exactly(Period::at(changed))
            } else {
                Dated::Within(Period {
                    from: tree.unseen_since(),
                    to: changed,
                })
            };
            Some((folder, dated))
        };
        Self {
            root,
            attribution,
            folders,
            periods: losses.into_iter().filter_map(date).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    pub fn author(&self, path: &Path, last_committed: Timestamp) -> Author {
        let Some(folder) = self.folders.get(path) else {
            return Author::Doubt;
        };
        if self.went_with_named_folder(path, folder, last_committed) {
            return Author::Session;
        }
        match self.periods.get(folder) {
            Some(Dated::Exactly(period)) => self.attribution.author(Deed::File, *period),
            Some(Dated::Within(period)) if !self.attribution.ran_command(*period) => Author::Others,
            Some(Dated::Within(period)) => self.attribution.settle_doubt(*period),
            None => Author::Doubt,
        }
    }

    fn went_with_named_folder(&self, path: &Path, still_there: &Path, since: Timestamp) -> bool {
        let path = self.root.join(path);
        let gone = path.ancestors().skip(1);
        let gone = gone.take_while(|folder| *folder != still_there);
        let claims = gone.filter_map(|folder| self.attribution.claims().on(folder));
        let mut calls = claims.flat_map(|claim| claim.writes.iter().chain(&claim.mentions));
        calls.any(|call| call.from > since)
    }
}

/// Whether an entry that came at `time` may be why the folder changed then.
fn has_gained_at(folder: &Path, time: Timestamp) -> bool {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let is_then = |stamp: Timestamp| stamp.duration_since(time).abs() <= SAME_MOMENT;
    entries.enumerate().any(|(index, entry)| {
        index >= MOST_ENTRIES_READ
            || entry.metadata().is_ok_and(|found| {
                // A folder's own ctime also moves with what it holds.
                birth(&found).is_some_and(is_then) || (!found.is_dir() && is_then(ctime(&found)))
            })
    })
}
