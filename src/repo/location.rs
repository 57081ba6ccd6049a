//! Finding the work tree that holds a directory, without running git.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Repo;
use crate::ids::{BranchName, ref_text};
use crate::{Env, files, vars};

const POINTER_LIMIT: u64 = 8 * 1024;

/// Where a work tree and its git directories are. All three paths are canonical.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// What all the worktrees of a repository share.
    pub common_dir: PathBuf,
}

impl Location {
    /// The work tree that holds `dir`, by git's own rules of discovery.
    pub fn find(dir: &Path, env: &Env) -> io::Result<Option<Self>> {
        let dir = fs::canonicalize(dir)?;
        if let Some(git_dir) = env.path(vars::GIT_DIR) {
            let root = dir.join(env.path(vars::GIT_WORK_TREE).unwrap_or_default());
            return Ok(Self::at(&fs::canonicalize(root)?, &dir.join(git_dir)));
        }
        let ceilings = env.get(vars::GIT_CEILING_DIRECTORIES).unwrap_or_default();
        let device = fs::metadata(&dir)?.dev();
        let is_searched = |ancestor: &&Path| {
            *ancestor == dir
                || (!ceilings
                    .split(':')
                    .any(|ceiling| Path::new(ceiling) == *ancestor)
                    && fs::metadata(ancestor).is_ok_and(|found| found.dev() == device))
        };
        let mut searched = dir.ancestors().take_while(is_searched);
        Ok(searched.find_map(|root| Self::at(root, &root.join(".git"))))
    }

    /// The work tree at `root`, if `dot_git` is a git directory or a file that points to one.
    pub(super) fn at(root: &Path, dot_git: &Path) -> Option<Self> {
        let git_dir = if dot_git.is_dir() {
            dot_git.to_owned()
        } else {
            root.join(pointer(dot_git)?.strip_prefix("gitdir:")?.trim_start())
        };
        git_dir.join("HEAD").symlink_metadata().ok()?;
        let git_dir = fs::canonicalize(git_dir).ok()?;
        let common_dir = match pointer(&git_dir.join("commondir")) {
            Some(relative) => fs::canonicalize(git_dir.join(relative)).ok()?,
            None => git_dir.clone(),
        };
        Some(Self {
            root: root.to_owned(),
            git_dir,
            common_dir,
        })
    }

    /// The branch that is checked out, unless the refs are in a reftable.
    pub fn branch(&self) -> Option<BranchName> {
        branch_of(&self.git_dir)
    }
}

impl Repo {
    /// The branches that the repository's other worktrees have checked out.
    pub fn branches_in_use_elsewhere(&self) -> Vec<BranchName> {
        let Location {
            git_dir,
            common_dir,
            ..
        } = &self.location;
        let linked = self.location.worktrees().into_iter();
        let mut others: Vec<PathBuf> = linked.map(|worktree| worktree.git_dir).collect();
        others.push(common_dir.clone());
        others.retain(|other| other != git_dir);
        let branch_in = |other: &PathBuf| {
            if other.join("reftable").is_dir() {
                self.branch_in_reftable(other)
            } else {
                branch_of(other)
            }
        };
        others.iter().filter_map(branch_in).collect()
    }

    /// With a reftable, the file `HEAD` is only a placeholder.
    fn branch_in_reftable(&self, git_dir: &Path) -> Option<BranchName> {
        let mut head = OsString::from("main-worktree");
        if git_dir != self.location.common_dir {
            head = Path::new("worktrees").join(git_dir.file_name()?).into();
        }
        head.push("/HEAD");
        let target = self.git.bytes(&["symbolic-ref".into(), head], &[]).ok()?;
        BranchName::from_ref(ref_text(&target).trim_end_matches('\n'))
    }
}

fn branch_of(git_dir: &Path) -> Option<BranchName> {
    let head = ref_text(&files::read(&git_dir.join("HEAD"), POINTER_LIMIT).ok()?);
    BranchName::from_ref(head.trim_end_matches('\n').strip_prefix("ref: ")?)
}

fn pointer(path: &Path) -> Option<String> {
    Some(
        files::read_text(path, POINTER_LIMIT)
            .ok()?
            .trim_end()
            .to_owned(),
    )
}
