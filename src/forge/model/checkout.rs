//! What a forge may ask of git about the commit in question.

use jiff::Timestamp;

use crate::ids::{BranchName, CommitId};

/// A file in the commit.
pub struct File {
    /// From the root of the repository.
    pub path: String,
    pub text: String,
}

/// Each answer may run git, so ask only when the verdict depends on it. `None` means that git
/// cannot tell.
pub trait Checkout {
    /// The commit's files that lie directly in `folder` and end in one of `endings`.
    fn files_in(&self, folder: &str, endings: &[&str]) -> Option<Vec<File>>;

    /// The text of one of the commit's files. It is empty if there is no such file.
    fn text_of(&self, path: &str) -> Option<String>;

    /// The first of these files and folders that the commit has.
    fn first_of(&self, paths: &[&'static str]) -> Option<&'static str>;

    /// When the commit got to its branch on the remote.
    fn pushed_at(&self) -> Option<Timestamp>;

    /// Whether `other` has just the same files.
    fn has_same_files_as(&self, other: &CommitId) -> Option<bool>;

    /// Whether a merge with `other` would conflict. That may have to be fetched.
    fn conflicts_with(&self, other: &CommitId) -> Option<bool>;

    /// The paths that the push of the commit changed.
    fn pushed_paths(&self) -> Option<Vec<String>>;

    /// The paths that the commit's history has changed since it left `base`.
    fn paths_since(&self, base: &BranchName) -> Option<Vec<String>>;
}
