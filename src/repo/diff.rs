//! Which version of each file a commit or the work tree holds.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::git::{c_quoted_line, path_from, records, with_paths};
use super::{Error, Repo};
use crate::ids::CommitId;

pub(super) const RAW: [&str; 5] = ["diff-tree", "-r", "-z", "--no-renames", "--no-commit-id"];

/// git holds a file in memory to filter it or to compare its lines.
const LARGEST_LOADED: u64 = 8 * 1024 * 1024;
const MOST_BYTES_HASHED: u64 = 256 * 1024 * 1024;

/// A file as git records it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    pub(super) mode: u32,
    pub(super) id: String,
}

impl Version {
    /// `None` for the zeros that stand for no file.
    pub(super) fn parse(mode: &str, id: &str) -> Option<Self> {
        Some(Self {
            mode: parse_mode(mode)?,
            id: id.to_owned(),
        })
    }

    pub(super) fn is_submodule(&self) -> bool {
        self.mode == 0o160_000
    }
}

pub(super) fn parse_mode(octal: &str) -> Option<u32> {
    u32::from_str_radix(octal, 8).ok().filter(|mode| *mode != 0)
}

/// A path that differs between two commits. `None` is no file.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: PathBuf,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

impl FileChange {
    /// Reads `:MODE MODE ID ID STATUS`, each followed by its path.
    pub(super) fn parse_all(listing: &[u8]) -> Vec<Self> {
        let mut changes = Vec::new();
        let mut records = records(listing);
        while let (Some(header), Some(path)) = (records.next(), records.next()) {
            let header = String::from_utf8_lossy(header);
            let fields: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
            if let [old_mode, new_mode, old_id, new_id, _] = fields[..] {
                changes.push(Self {
                    path: path_from(path),
                    old: Version::parse(old_mode, old_id),
                    new: Version::parse(new_mode, new_id),
                });
            }
        }
        changes
    }
}

/// A regular file in the work tree.
pub(super) struct OnDisk {
    pub mode: u32,
    /// The id of its bytes, and that of what git would commit for them.
    pub ids: Vec<String>,
}

impl Repo {
    /// What differs between two commits at `paths`, or anywhere if there are none. No file is read.
    pub fn file_changes(
        &self,
        from: &CommitId,
        to: &CommitId,
        paths: &[&Path],
    ) -> Result<Vec<FileChange>, Error> {
        let arguments = [&RAW[..], &[from.as_str(), to.as_str()]].concat();
        let git = self.git.frugal();
        let listing = git.bytes(&with_paths(&arguments, paths), &[])?;
        Ok(FileChange::parse_all(&listing))
    }

    /// The same for each line of `commits`: a commit, and what to compare it with if not its parent.
    pub(super) fn file_changes_in(
        &self,
        commits: &str,
        paths: &[&Path],
    ) -> Result<Vec<FileChange>, Error> {
        let arguments = [&RAW[..], &["--stdin", "--root"]].concat();
        let git = self.git.frugal();
        let listing = git.bytes(&with_paths(&arguments, paths), commits.as_bytes())?;
        Ok(FileChange::parse_all(&listing))
    }

    /// The same as patches, with `context` such as `-U1`. Each begins with its commit's id. `None`
    /// if a file is too large to compare, or a partial clone lacks it.
    pub(super) fn patches(&self, commits: &str, paths: &[&Path], context: &str) -> Option<Vec<u8>> {
        let changes = self.file_changes_in(commits, paths).ok()?;
        let versions = changes.iter().flat_map(|change| [&change.old, &change.new]);
        let blobs = versions.flatten().filter(|version| !version.is_submodule());
        let ids: String = blobs.flat_map(|blob| [blob.id.as_str(), "\n"]).collect();
        let git = self.git.frugal();
        let sizes = git.text(&["cat-file", "--batch-check=%(objectsize)"], &ids);
        for size in sizes.ok()?.lines() {
            if size.parse::<u64>().ok()? > LARGEST_LOADED {
                return None;
            }
        }
        let arguments = [
            "diff-tree",
            "--stdin",
            "-p",
            context,
            "--full-index",
            "--no-renames",
            "--no-ext-diff",
            "--no-textconv",
        ];
        git.bytes(&with_paths(&arguments, paths), commits.as_bytes())
            .ok()
    }

    /// Those of `paths` that are regular files, as many as can be hashed in about a second.
    pub(super) fn on_disk<'a>(&self, paths: &[&'a Path]) -> HashMap<&'a Path, OnDisk> {
        let mut files = HashMap::new();
        let (mut all, mut small) = (Vec::new(), Vec::new());
        let mut room = MOST_BYTES_HASHED;
        for &path in paths {
            let Ok(found) = self.root().join(path).symlink_metadata() else {
                continue;
            };
            if !found.is_file() || found.len() > room {
                continue;
            }
            room -= found.len();
            all.push(path);
            if found.len() <= LARGEST_LOADED {
                small.push(path);
            }
            let is_executable = found.permissions().mode() & 0o100 != 0;
            let mode = if is_executable { 0o100_755 } else { 0o100_644 };
            let ids = Vec::new();
            files.insert(path, OnDisk { mode, ids });
        }
        for (paths, filters) in [(all, "--no-filters"), (small, "--filters")] {
            if paths.is_empty() {
                continue;
            }
            let names: Vec<u8> = paths.iter().flat_map(|path| c_quoted_line(path)).collect();
            let arguments = ["hash-object", filters, "--stdin-paths"];
            // A file without an id matches nothing, so a filter that fails excuses no change.
            let ids = self.git.frugal().bytes(&arguments, &names);
            let ids = ids.unwrap_or_default();
            for (path, id) in paths.iter().zip(String::from_utf8_lossy(&ids).lines()) {
                if let Some(file) = files.get_mut(path) {
                    file.ids.push(id.to_owned());
                }
            }
        }
        files
    }
}

pub fn paths_of(changes: &[FileChange]) -> Vec<&Path> {
    changes.iter().map(|change| change.path.as_path()).collect()
}
