//! The work trees and remotes in a sandbox, and the files of each work tree.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use git2::Repository;

use super::marks::{self, Files, Marks};

#[derive(Default)]
pub struct Disk {
    /// The files of each work tree, without those of the repositories inside it.
    pub trees: BTreeMap<PathBuf, Files>,
    /// The bare repositories.
    pub remotes: Vec<PathBuf>,
    change_times: BTreeMap<PathBuf, (i64, i64)>,
}

/// A path that was written between two readings.
pub struct Change {
    pub path: PathBuf,
    pub before: Marks,
    pub after: Marks,
}

impl Disk {
    pub fn read(root: &Path) -> Self {
        let mut disk = Self::default();
        for path in entries(root) {
            if path.join(".git").exists() {
                disk.read_tree(&path);
            } else if path.extension().is_some_and(|extension| extension == "git") {
                disk.remotes.push(path);
            }
        }
        disk
    }

    /// The marks of each path, which is absolute.
    pub fn marks(&self) -> BTreeMap<PathBuf, Marks> {
        let mut found = BTreeMap::new();
        for (root, files) in &self.trees {
            let marks = marks::by_path(files).into_iter();
            found.extend(marks.map(|(path, marks)| (root.join(path), marks)));
        }
        found
    }

    /// The innermost work tree that holds `path`.
    pub fn tree_of<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|dir| self.trees.contains_key(*dir))
    }

    pub fn changes_since(&self, earlier: &Self) -> Vec<Change> {
        let (old, new) = (earlier.marks(), self.marks());
        let gone = old.keys().filter(|path| !new.contains_key(*path));
        let mut changes = Vec::new();
        for path in new.keys().chain(gone) {
            let (before, after) = (old.get(path), new.get(path));
            if before != after || earlier.change_times.get(path) != self.change_times.get(path) {
                changes.push(Change {
                    path: path.clone(),
                    before: before.cloned().unwrap_or_default(),
                    after: after.cloned().unwrap_or_default(),
                });
            }
        }
        changes
    }

    fn read_tree(&mut self, root: &Path) {
        let mut files = Files::new();
        self.read_folder(root, root, &mut files);
        self.trees.insert(root.to_owned(), files);
    }

    fn read_folder(&mut self, root: &Path, folder: &Path, files: &mut Files) {
        for path in entries(folder).filter(|path| !path.ends_with(".git")) {
            let name = path.strip_prefix(root).unwrap().to_owned();
            if path.join(".git").exists() {
                self.read_tree(&path);
                files.extend(pointer_to(&path).map(|pointer| (name, pointer)));
                continue;
            }
            let metadata = path.metadata().unwrap();
            if metadata.is_dir() {
                self.read_folder(root, &path, files);
            } else {
                files.insert(name, fs::read(&path).unwrap());
            }
            let time = (metadata.ctime(), metadata.ctime_nsec());
            self.change_times.insert(path, time);
        }
    }
}

/// `None` for a repository that is not a submodule.
fn pointer_to(root: &Path) -> Option<Vec<u8>> {
    let link = fs::read_to_string(root.join(".git")).ok()?;
    if !link.contains("/modules/") {
        return None;
    }
    let repository = Repository::open(root).unwrap();
    let commit = repository.head().unwrap().peel_to_commit().unwrap();
    Some(marks::pointer(&super::world::message(&commit)))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path())
}
