//! Digests of what is in the work tree.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::git::{c_quoted_line, path_from, records, with_paths};
use super::{Change, Error, Repo, State};
use crate::ids::CommitId;

const GITLINK: &str = "160000";

impl Repo {
    /// For each of `paths` that differs from HEAD as text, a digest of the lines that were added
    /// and removed. It stays the same when the rest of the file changes around them.
    pub fn changed_lines(&self, paths: &[&Path]) -> Result<HashMap<PathBuf, String>, Error> {
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let arguments = [
            "diff-index",
            "-p",
            "-U0",
            "--no-renames",
            "--no-prefix",
            "HEAD",
        ];
        let diff = self.git.bytes(&with_paths(&arguments, paths), &[])?;
        Ok(digests_of_lines(&diff, paths))
    }

    /// The commit that the submodule at `path` has checked out.
    pub fn submodule_commit(&self, path: &Path) -> Option<CommitId> {
        let id = self.git.within(path).text(&["rev-parse", "HEAD"], "");
        id.ok().map(CommitId::new)
    }

    /// The commit that `commit` records for the submodule at `path`.
    pub fn submodule_commit_in(&self, commit: &CommitId, path: &Path) -> Option<CommitId> {
        let id = self.resolve(format!("{commit}:{}", path.to_str()?)).ok()?;
        id.map(CommitId::new)
    }

    /// A digest of the edits to the tracked files of the submodule at `path`.
    pub fn submodule_edits(&self, path: &Path) -> Option<String> {
        let diff = self
            .git
            .within(path)
            .bytes(&["diff-index", "-p", "HEAD", "--"], &[])
            .ok()?;
        Some(hex::encode(Sha256::digest(diff)))
    }

    /// A digest of every file that git does not ignore. Staging and committing leave it the same.
    pub fn content_digest(&self, changes: &[Change]) -> Result<String, Error> {
        let index = self.git.bytes(&["ls-files", "--stage", "-z"], &[])?;
        let mut entries: BTreeMap<PathBuf, String> =
            records(&index).filter_map(index_entry).collect();
        let mut regular = Vec::new();
        for change in changes {
            entries.remove(&change.path);
            match self.entry_on_disk(change) {
                Some(OnDisk::Regular(mode)) => regular.push((change.path.as_path(), mode)),
                Some(OnDisk::Other(entry)) => {
                    entries.insert(change.path.clone(), entry);
                }
                None => {}
            }
        }
        let names: Vec<u8> = regular
            .iter()
            .flat_map(|(path, _)| c_quoted_line(path))
            .collect();
        let ids = self.git.bytes(&["hash-object", "--stdin-paths"], &names)?;
        for ((path, mode), id) in regular.iter().zip(String::from_utf8_lossy(&ids).lines()) {
            entries.insert(path.to_path_buf(), format!("{mode} {id}"));
        }
        let digest = entries.iter().fold(Sha256::new(), |digest, (path, entry)| {
            digest.chain_update(
                [entry.as_bytes(), b"\0", path.as_os_str().as_bytes(), b"\0"].concat(),
            )
        });
        Ok(hex::encode(digest.finalize()))
    }

    fn entry_on_disk(&self, change: &Change) -> Option<OnDisk> {
        if let State::Submodule { edited, .. } = change.state {
            let edits = if edited {
                self.submodule_edits(&change.path)?
            } else {
                String::new()
            };
            return Some(OnDisk::Other(format!(
                "{GITLINK} {}{edits}",
                self.submodule_commit(&change.path)?
            )));
        }
        let path = self.root().join(&change.path);
        let found = path.symlink_metadata().ok()?;
        if found.is_file() {
            let is_executable = found.permissions().mode() & 0o100 != 0;
            return Some(OnDisk::Regular(if is_executable {
                "100755"
            } else {
                "100644"
            }));
        }
        Some(OnDisk::Other(format!(
            "link {}",
            fs::read_link(path).ok()?.display()
        )))
    }
}

pub fn digests_of_lines(diff: &[u8], paths: &[&Path]) -> HashMap<PathBuf, String> {
    let header = |path: &Path| {
        let name = path.as_os_str().as_bytes();
        [b"diff --git ", name, b" ", name].concat()
    };
    let by_header: HashMap<Vec<u8>, &Path> =
        paths.iter().map(|path| (header(path), *path)).collect();
    let mut digests: HashMap<&Path, Sha256> = HashMap::new();
    let (mut file, mut in_hunk) = (None, false);
    for line in diff.split(|&byte| byte == b'\n') {
        match (line.first(), file) {
            _ if line.starts_with(b"diff --git ") => {
                (file, in_hunk) = (by_header.get(line), false);
            }
            (Some(b'@'), _) => in_hunk = true,
            (Some(b'+' | b'-'), Some(path)) if in_hunk => {
                digests
                    .entry(path)
                    .or_default()
                    .update([line, b"\n"].concat());
            }
            _ => {}
        }
    }
    digests
        .into_iter()
        .map(|(path, digest)| (path.to_owned(), hex::encode(digest.finalize())))
        .collect()
}

enum OnDisk {
    /// With its mode in git.
    Regular(&'static str),
    Other(String),
}

/// `MODE ID STAGE\tPATH`, as the path and `MODE ID`.
pub fn index_entry(record: &[u8]) -> Option<(PathBuf, String)> {
    let tab = memchr::memchr(b'\t', record)?;
    let (entry, _stage) = std::str::from_utf8(&record[..tab]).ok()?.rsplit_once(' ')?;
    Some((path_from(&record[tab + 1..]), entry.to_owned()))
}
