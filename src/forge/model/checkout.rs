//! What a forge may ask of git about the commit in question.

use crate::ids::BranchName;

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

    /// The paths that the push of the commit changed.
    fn pushed_paths(&self) -> Option<Vec<String>>;

    /// The paths that the commit's history has changed since it left `base`.
    fn paths_since(&self, base: &BranchName) -> Option<Vec<String>>;
}
