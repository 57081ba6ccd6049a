//! The files that `git status` lists, though their content is nothing new.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::diff::{FileChange, Version};
use super::{Change, Repo, State, Status};
use crate::ids::CommitId;

impl Repo {
    /// Those of `changes` whose content is HEAD's, or what `upstream` has made of HEAD's. Content is
    /// a file's bytes, or what git would commit for them. A file that cannot be compared is left out.
    pub fn unchanged(
        &self,
        status: &Status,
        changes: &[&Change],
        upstream: Option<&CommitId>,
    ) -> HashSet<PathBuf> {
        let incoming = self.incoming(status, changes, upstream).unwrap_or_default();
        let mut unchanged = HashSet::new();
        let mut to_hash: Vec<(&Path, Vec<&Version>)> = Vec::new();
        for Change { path, state } in changes {
            let entry = status.entries.get(path);
            let is_comparable = matches!(state, State::Tracked { .. } | State::Untracked);
            if !is_comparable || self.is_changed_in_index_only(status, path) {
                continue;
            }
            let in_head = entry.and_then(|entry| entry.head.as_ref());
            let mut known = vec![in_head];
            // Over a commit of ours, the upstream's version would undo that commit.
            if let Some(FileChange { old, new, .. }) = incoming.get(path)
                && old.as_ref() == in_head
            {
                known.push(new.as_ref());
            }
            let is_all_staged = matches!(
                state,
                State::Tracked {
                    unstaged: false,
                    ..
                }
            );
            let is_known = match entry {
                Some(entry) if entry.work_mode.is_none() => known.contains(&None),
                Some(entry) if is_all_staged => known.contains(&entry.index.as_ref()),
                _ => false,
            };
            let versions: Vec<&Version> = known.into_iter().flatten().collect();
            if is_known {
                unchanged.insert(path.clone());
            } else if !versions.is_empty() && !is_all_staged {
                // What is staged counts whatever the bytes are, as after `git add --renormalize`.
                to_hash.push((path, versions));
            }
        }
        let paths: Vec<&Path> = to_hash.iter().map(|(path, _)| *path).collect();
        let on_disk = self.on_disk(&paths);
        for (path, versions) in to_hash {
            let Some(file) = on_disk.get(path) else {
                continue;
            };
            // git's view of the mode comes first, since it may be told to ignore the file system's.
            let entry = status.entries.get(path);
            let mode = entry.and_then(|entry| entry.work_mode).unwrap_or(file.mode);
            let is_it = |version: &&Version| version.mode == mode && file.ids.contains(&version.id);
            if versions.iter().any(is_it) {
                unchanged.insert(path.to_owned());
            }
        }
        unchanged
    }

    /// Whether the index holds a change that the file does not show, as after `git rm --cached` or
    /// `git update-index --chmod`. To add the file, or to commit it by name, would undo that change.
    pub fn is_changed_in_index_only(&self, status: &Status, path: &Path) -> bool {
        let Some(entry) = status.entries.get(path) else {
            return false;
        };
        match (&entry.head, &entry.index) {
            (Some(_), None) => {
                let found = self.root().join(path).symlink_metadata();
                found.is_ok_and(|found| !found.is_dir() || self.location.nested(path).is_some())
            }
            (Some(head), Some(index)) => head.mode != index.mode && head.id == index.id,
            (None, _) => false,
        }
    }

    /// Those of `paths` that have a staged change and HEAD's bytes, as after `git add --renormalize`.
    /// A commit by name would leave them as HEAD has them.
    pub fn renormalised(&self, status: &Status, paths: &[&Path]) -> Vec<PathBuf> {
        let staged: HashSet<&Path> = status.staged().collect();
        let mut paths = paths.to_vec();
        paths.retain(|path| staged.contains(path));
        let on_disk = self.on_disk(&paths);
        let has_heads_bytes = |path: &&Path| {
            let head = status
                .entries
                .get(*path)
                .and_then(|entry| entry.head.as_ref());
            let both = head.zip(on_disk.get(path));
            both.is_some_and(|(head, file)| head.mode == file.mode && file.ids.contains(&head.id))
        };
        let found = paths.iter().copied().filter(has_heads_bytes);
        found.map(Path::to_owned).collect()
    }

    /// What the upstream's new commits do to these files.
    fn incoming(
        &self,
        status: &Status,
        changes: &[&Change],
        upstream: Option<&CommitId>,
    ) -> Option<HashMap<PathBuf, FileChange>> {
        let (head, upstream) = (status.head.as_ref()?, upstream?);
        if head == upstream {
            return None;
        }
        let paths: Vec<&Path> = changes.iter().map(|change| change.path.as_path()).collect();
        let base = self.merge_base(head, upstream)?;
        let incoming = self.file_changes(&base, upstream, &paths).ok()?.into_iter();
        Some(incoming.map(|file| (file.path.clone(), file)).collect())
    }
}
