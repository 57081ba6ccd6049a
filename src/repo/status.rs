//! The work tree's status.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::diff::{Version, parse_mode};
use super::git::{Call, path_from, records, with_paths};
use super::{Error, Repo};
use crate::ids::{BranchName, CommitId, ref_text};

/// Whether a status looks for untracked files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untracked {
    Listed,
    Skipped,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// `None` before the first commit.
    pub head: Option<CommitId>,
    /// `None` when HEAD is detached.
    pub branch: Option<BranchName>,
    pub changes: Vec<Change>,
    /// Folders that hold only untracked files. [`Repo::files_in`] lists those.
    pub untracked_folders: Vec<PathBuf>,
    /// The submodules in which nothing has changed but that they hold untracked files.
    pub submodules_with_new_files: Vec<PathBuf>,
    /// For each tracked file among the changes.
    pub(super) entries: HashMap<PathBuf, Entry>,
}

/// A tracked file in HEAD, the index and the work tree. `None` is no file.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub head: Option<Version>,
    pub index: Option<Version>,
    pub work_mode: Option<u32>,
}

impl Entry {
    /// Reads `1 XY SUB MODE MODE MODE ID ID PATH`.
    fn parse(record: &[u8]) -> Option<Self> {
        let mut fields = record.split(|&byte| byte == b' ').skip(3);
        let mut next = || str::from_utf8(fields.next()?).ok();
        let (head_mode, index_mode, work_mode) = (next()?, next()?, next()?);
        Some(Self {
            head: Version::parse(head_mode, next()?),
            index: Version::parse(index_mode, next()?),
            work_mode: parse_mode(work_mode),
        })
    }
}

/// A path that differs from HEAD.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Untracked,
    Unmerged,
    Tracked {
        staged: bool,
        unstaged: bool,
        added: bool,
    },
    /// `moved`: it is at another commit. `edited`: its own tracked files have changed.
    Submodule {
        moved: bool,
        edited: bool,
    },
}

impl State {
    /// Whether HEAD has no such file.
    pub fn is_new(self) -> bool {
        matches!(self, Self::Untracked | Self::Tracked { added: true, .. })
    }
}

impl Repo {
    pub(super) fn start_status(&self, untracked: Untracked) -> Result<Call<'_>, Error> {
        // `-uall` would bypass the untracked cache, and `--ignore-submodules` the person's setting.
        let untracked = match untracked {
            Untracked::Listed => "-unormal",
            Untracked::Skipped => "-uno",
        };
        let arguments = [
            "status",
            "--porcelain=v2",
            "--branch",
            "-z",
            "--no-ahead-behind",
            "--no-renames",
            untracked,
        ];
        self.git.start(&arguments, &[])
    }

    /// Every change, with each untracked folder spelled out as its files. Nested repositories and
    /// worktrees are left out.
    pub fn changes(&self, status: &Status) -> Result<Vec<Change>, Error> {
        let mut changes = status.changes.clone();
        let untracked = self.files_in(&status.untracked_folders)?.into_iter();
        changes.extend(untracked.map(|path| Change {
            path,
            state: State::Untracked,
        }));
        Ok(changes)
    }

    fn files_in(&self, folders: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        let is_plain = |folder: &&Path| !self.root().join(folder).join(".git/HEAD").exists();
        let folders: Vec<&Path> = folders
            .iter()
            .map(PathBuf::as_path)
            .filter(is_plain)
            .collect();
        if folders.is_empty() {
            return Ok(Vec::new());
        }
        let arguments = with_paths(
            &["ls-files", "--others", "--exclude-standard", "-z"],
            &folders,
        );
        let listing = self.git.bytes(&arguments, &[])?;
        let wanted: HashSet<&Path> = folders.into_iter().collect();
        Ok(records(&listing)
            .filter(|record| !record.ends_with(b"/"))
            .map(path_from)
            .filter(|path| path.ancestors().any(|folder| wanted.contains(folder)))
            .collect())
    }

    /// Whether an ignore rule matches one of these tracked files, or git cannot tell.
    pub fn ignores_any(&self, paths: &[&Path]) -> bool {
        if paths.is_empty() {
            return false;
        }
        let arguments = ["ls-files", "--cached", "--ignored", "--exclude-standard"];
        let listing = self.git.bytes(&with_paths(&arguments, paths), &[]);
        !listing.is_ok_and(|listing| listing.is_empty())
    }

    /// The paths whose staged content differs from `commit`.
    pub fn staged_against(&self, commit: &CommitId) -> Result<HashSet<PathBuf>, Error> {
        let listing = self.git.bytes(
            &[
                "diff-index",
                "--cached",
                "--name-only",
                "-z",
                commit.as_str(),
                "--",
            ],
            &[],
        )?;
        Ok(records(&listing).map(path_from).collect())
    }
}

impl Status {
    pub fn parse(output: &[u8]) -> Self {
        let mut status = Self::default();
        for record in records(output) {
            match record {
                [b'#', b' ', header @ ..] => status.read_header(&ref_text(header)),
                [b'?', b' ', folder @ .., b'/'] => status.untracked_folders.push(path_from(folder)),
                _ => status.read_change(record),
            }
        }
        status
    }

    /// The paths that a commit of the whole index would change.
    pub fn staged(&self) -> impl Iterator<Item = &Path> {
        let entries = self.entries.iter();
        let staged = entries.filter(|(_, entry)| entry.head != entry.index);
        staged.map(|(path, _)| path.as_path())
    }

    pub fn is_removed_from_index(&self, path: &Path) -> bool {
        let entry = self.entries.get(path);
        entry.is_some_and(|entry| entry.head.is_some() && entry.index.is_none())
    }

    fn read_change(&mut self, record: &[u8]) {
        let Some(change) = Change::parse(record) else {
            return;
        };
        if let State::Submodule {
            moved: false,
            edited: false,
        } = change.state
        {
            self.submodules_with_new_files.push(change.path);
            return;
        }
        if record.starts_with(b"1 ")
            && let Some(entry) = Entry::parse(record)
        {
            self.entries.insert(change.path.clone(), entry);
        }
        self.changes.push(change);
    }

    fn read_header(&mut self, header: &str) {
        match header.split_once(' ') {
            Some(("branch.oid", id)) if id != "(initial)" => self.head = Some(CommitId::new(id)),
            Some(("branch.head", name)) if name != "(detached)" => {
                self.branch = Some(BranchName::new(name));
            }
            _ => {}
        }
    }
}

impl Change {
    fn parse(record: &[u8]) -> Option<Self> {
        let (state, fields_before_path) = match *record {
            [b'?', ..] => (State::Untracked, 1),
            [b'u', ..] => (State::Unmerged, 10),
            [b'1', _, index, tree, _, b'S', commit, files, ..] => {
                let moved = index != b'.' || tree == b'D' || commit == b'C';
                (
                    State::Submodule {
                        moved,
                        edited: files == b'M',
                    },
                    8,
                )
            }
            [b'1', _, index, tree, ..] => {
                let added = index == b'A' || tree == b'A';
                (
                    State::Tracked {
                        staged: index != b'.',
                        unstaged: tree != b'.',
                        added,
                    },
                    8,
                )
            }
            _ => return None,
        };
        let path = record
            .splitn(fields_before_path + 1, |&byte| byte == b' ')
            .nth(fields_before_path)?;
        Some(Self {
            path: path_from(path),
            state,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_name_survives_among_junk(
            name in prop::collection::vec(1..=255_u8, 1..40),
            junk in "([#?u12] [ -~]{0,30}\\x00){0,5}",
        ) {
            let entry = b"1 .M N... 100644 100644 100644 aa bb ";
            let status = Status::parse(&[junk.as_bytes(), entry, &name, b"\0"].concat());
            prop_assert_eq!(status.changes.last().unwrap().path.as_os_str().as_bytes(), name);
        }
    }
}
