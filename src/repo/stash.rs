//! What a stash holds, and whether that is anywhere else.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::copies::one_per_line;
use super::diff::{FileChange, Version, paths_of};
use super::{Commit, Error, Repo};
use crate::files;
use crate::ids::CommitId;

const MOST_COMPARED_BY_LINE: usize = 50;
const LARGEST_COMPARED_BY_LINE: u64 = 1024 * 1024;

/// The changes in a stash.
pub struct Stashed {
    /// The commit that it was made on.
    pub base: CommitId,
    pub files: Vec<FileChange>,
    /// Those of the files that git did not track. The stash's third parent holds them.
    pub untracked: HashSet<PathBuf>,
}

impl Repo {
    pub fn stashed(&self, stash: &Commit) -> Result<Stashed, Error> {
        let base = stash.parents.first().unwrap_or(&stash.id).clone();
        let mut files = self.file_changes(&base, &stash.id, &[])?;
        let mut untracked = HashSet::new();
        if let Some(commit) = stash.parents.get(2) {
            for file in self.file_changes_in(&format!("{commit}\n"), &[])? {
                untracked.insert(file.path.clone());
                files.push(file);
            }
        }
        Ok(Stashed {
            base,
            files,
            untracked,
        })
    }

    /// The files that a stash holds.
    pub fn stashed_files(&self, stash: &Commit) -> Result<Vec<PathBuf>, Error> {
        let files = self.stashed(stash)?.files.into_iter();
        Ok(files.map(|file| file.path).collect())
    }

    /// The stash's changes that are neither in the work tree, nor in a commit that `tips` reach and
    /// `stops` do not. One that cannot be compared is among them.
    pub fn only_in_stash(
        &self,
        stashed: &Stashed,
        tips: &[&CommitId],
        stops: &[&CommitId],
    ) -> Vec<FileChange> {
        let paths = paths_of(&stashed.files);
        let stops = [stops, &[&stashed.base]].concat();
        let commits = self.commits_touching(tips, &stops, &paths, 0);
        let commits = one_per_line(&commits.unwrap_or_default());
        let mut committed: HashMap<PathBuf, Vec<Option<Version>>> = HashMap::new();
        for file in self.file_changes_in(&commits, &paths).unwrap_or_default() {
            committed.entry(file.path).or_default().push(file.new);
        }
        let on_disk = self.on_disk(&paths);
        let mut missing = Vec::new();
        for file in &stashed.files {
            let versions = committed.get(&file.path).map_or(&[][..], Vec::as_slice);
            let is_on_disk = match (&file.new, on_disk.get(file.path.as_path())) {
                (Some(new), Some(found)) => new.mode == found.mode && found.ids.contains(&new.id),
                (Some(_), None) => false,
                (None, _) => self.root().join(&file.path).symlink_metadata().is_err(),
            };
            if !is_on_disk && !versions.contains(&file.new) {
                missing.push((file, versions.first().and_then(Option::as_ref)));
            }
        }
        if missing.len() <= MOST_COMPARED_BY_LINE {
            missing.retain(|(file, latest)| self.has_lines_of(file, *latest) != Some(true));
        }
        missing.into_iter().map(|(file, _)| file.clone()).collect()
    }

    /// Whether the stash's changes to tracked files fit the work tree as they are.
    pub fn stash_applies(&self, stash: &CommitId, stashed: &Stashed) -> bool {
        let patch = self.patches(&format!("{stash} {}\n", stashed.base), &[], "-U3");
        let check = ["apply", "--check", "--whitespace=nowarn"];
        patch.is_some_and(|patch| self.git.bytes(&check, &patch).is_ok())
    }

    /// Whether the file on disk, or its `latest` committed version, has the change among others.
    fn has_lines_of(&self, change: &FileChange, latest: Option<&Version>) -> Option<bool> {
        let new = self.small_blob(change.new.as_ref()?)?;
        let old = match &change.old {
            Some(old) => self.small_blob(old)?,
            None => Vec::new(),
        };
        let holds_it = |now: Vec<u8>| holds_edit(&old, &new, &now);
        let path = self.root().join(&change.path);
        if files::read(&path, LARGEST_COMPARED_BY_LINE).is_ok_and(holds_it) {
            return Some(true);
        }
        Some(holds_it(self.small_blob(latest?)?))
    }

    fn small_blob(&self, version: &Version) -> Option<Vec<u8>> {
        let git = self.git.frugal();
        let blob = git.bytes(&["cat-file", "blob", &version.id], &[]).ok()?;
        (blob.len() as u64 <= LARGEST_COMPARED_BY_LINE).then_some(blob)
    }
}

/// Whether `now` has gained each line that `new` added to `old`, and lost each that it removed. A
/// formatter may have changed their white space since. An edit that only moves lines, or changes
/// only white space, cannot be recognised in this way.
fn holds_edit(old: &[u8], new: &[u8], now: &[u8]) -> bool {
    let mut counts: HashMap<Vec<u8>, [usize; 3]> = HashMap::new();
    for (place, text) in [old, new, now].into_iter().enumerate() {
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let mut line = line.to_vec();
            line.retain(|byte| !byte.is_ascii_whitespace());
            counts.entry(line).or_default()[place] += 1;
        }
    }
    counts.retain(|_, [old, new, _]| old != new);
    let is_held = |&[old, new, now]: &[usize; 3]| if new > old { now >= new } else { now <= new };
    !counts.is_empty() && counts.values().all(is_held)
}
