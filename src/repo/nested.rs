//! The work trees that hang together with this one: its submodules, the repositories nested in it,
//! and its other worktrees.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::git::{path_from, records, with_paths};
use super::{Config, Error, Location, Repo};
use crate::files;
use crate::ids::CommitId;

const POINTER_LIMIT: u64 = 8 * 1024;
/// The hooks that run when an agent obeys "commit" or "push".
const HOOKS: [&str; 6] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-push",
    "reference-transaction",
];

impl Location {
    /// The work tree whose root is `path` in this one.
    pub fn nested(&self, path: &Path) -> Option<Self> {
        let root = self.root.join(path);
        let found = Self::at(&root, &root.join(".git"))?;
        // A link may lead anywhere, this work tree included.
        (root.canonicalize().ok()? == root).then_some(found)
    }

    /// Whether `git worktree add` made it.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// The main work tree, if this is a worktree inside it, as the hosts make them.
    pub fn enclosing_main_tree(&self) -> Option<&Path> {
        let main = self.common_dir.parent()?;
        (self.is_linked() && self.common_dir.ends_with(".git") && self.root.starts_with(main))
            .then_some(main)
    }

    /// When the repository, or the worktree, was made.
    pub fn created(&self) -> Option<jiff::Timestamp> {
        // Where the file system keeps no birth time, a file that git writes only once stands in.
        let written_once = if self.is_linked() {
            "commondir"
        } else {
            "description"
        };
        let time = self.git_dir.metadata().and_then(|found| found.created());
        let time = time.or_else(|_| self.git_dir.join(written_once).metadata()?.modified());
        time.ok()?.try_into().ok()
    }

    /// Every work tree of the repository, this one included.
    pub fn all_work_trees(&self) -> impl Iterator<Item = Self> {
        self.worktrees().into_iter().chain(self.main_tree())
    }

    /// The repository's main work tree, if it has one in the usual place.
    fn main_tree(&self) -> Option<Self> {
        let root = self.common_dir.parent()?;
        Self::at(root, &root.join(".git")).filter(|main| main.git_dir == self.common_dir)
    }

    /// The repository's linked worktrees that are still on disk.
    pub fn worktrees(&self) -> Vec<Self> {
        let find = |entry: fs::DirEntry| {
            let pointer = files::read(&entry.path().join("gitdir"), POINTER_LIMIT).ok()?;
            let dot_git = entry.path().join(path_from(pointer.trim_ascii_end()));
            Self::at(&dot_git.parent()?.canonicalize().ok()?, &dot_git)
        };
        let entries = fs::read_dir(self.common_dir.join("worktrees"));
        let entries = entries.into_iter().flatten().flatten();
        let mut found: Vec<Self> = entries.filter_map(find).collect();
        found.sort_by(|a, b| a.root.cmp(&b.root));
        found
    }
}

impl Repo {
    fn gitmodules(&self) -> Config {
        let file = self.root().join(".gitmodules");
        if !file.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Config::default();
        }
        let listed = git2::Config::open(&file).and_then(|source| Config::read(&source));
        listed.unwrap_or_default()
    }

    /// The remote of the submodule at `path` that a fresh clone takes it from. `inner` is its config.
    pub fn source_of_submodule<'a>(&self, path: &Path, inner: &'a Config) -> Option<&'a str> {
        let listed = self.gitmodules();
        let mut entries = listed.subsections("submodule.", ".path");
        let (name, _) = entries.find(|(_, listed)| Path::new(listed) == path)?;
        let url = listed.get(&format!("submodule.{name}.url"))?;
        let mut remotes = inner.subsections("remote.", ".url");
        // A relative URL is stored there as an absolute one.
        let same = remotes
            .find(|(_, known)| *known == url)
            .map(|(name, _)| name);
        same.or_else(|| inner.remotes().into_iter().find(|name| *name == "origin"))
    }

    /// The paths that `.gitmodules` lists.
    pub fn submodule_paths(&self) -> Vec<PathBuf> {
        let entries = self.gitmodules().0.into_iter();
        entries
            .filter(|(key, _)| {
                key.starts_with("submodule.") && key.rsplit('.').next() == Some("path")
            })
            .map(|(_, path)| PathBuf::from(path))
            .filter(|path| path.is_relative())
            .collect()
    }

    /// The repositories that are among the untracked `folders`, or inside them.
    pub fn repositories_in(&self, folders: &[&Path]) -> Result<Vec<PathBuf>, Error> {
        let is_repository = |folder: &&Path| self.root().join(folder).join(".git").exists();
        let (repositories, plain): (Vec<&Path>, Vec<&Path>) =
            folders.iter().copied().partition(is_repository);
        let mut found: Vec<PathBuf> = repositories.into_iter().map(Path::to_owned).collect();
        if plain.is_empty() {
            return Ok(found);
        }
        let arguments = ["ls-files", "--others", "--exclude-standard", "-z"];
        let listing = self.git.bytes(&with_paths(&arguments, &plain), &[])?;
        let plain: HashSet<&Path> = plain.into_iter().collect();
        let inside = records(&listing).filter_map(|record| record.strip_suffix(b"/"));
        let is_wanted = |path: &PathBuf| path.ancestors().any(|folder| plain.contains(folder));
        found.extend(inside.map(path_from).filter(is_wanted));
        Ok(found)
    }

    /// The paths at which `commits` may record another commit of a submodule. Where libgit2 cannot
    /// tell, that is every path that they change.
    pub fn pointers_moved_by(&self, commits: &[&CommitId]) -> Result<Vec<PathBuf>, Error> {
        let mut paths = Vec::new();
        if let Some(repository) = self.libgit2()
            && commits
                .iter()
                .all(|id| add_moved_pointers(repository, id, &mut paths).is_ok())
        {
            return Ok(paths);
        }
        Ok(self.files_of(commits)?.concat())
    }

    pub fn has_remote(&self) -> Result<bool, Error> {
        Ok(!self.config()?.remotes().is_empty())
    }

    /// Whether a commit or a push may run a program of the project's.
    pub fn has_hooks(&self, config: &Config) -> bool {
        // The gate's own calls of git point the setting at nothing.
        let names_folder =
            |(key, value): &(String, String)| key == "core.hookspath" && value != "/dev/null";
        let folder = self.location.common_dir.join("hooks");
        config.0.iter().any(names_folder) || HOOKS.iter().any(|hook| folder.join(hook).exists())
    }
}

/// Compares a commit with its first parent, and opens only the folders that differ.
fn add_moved_pointers(
    repository: &git2::Repository,
    id: &CommitId,
    paths: &mut Vec<PathBuf>,
) -> Result<(), git2::Error> {
    let commit = repository.find_commit(git2::Oid::from_str(id.as_str())?)?;
    let before = commit.parents().next().map(|parent| parent.tree());
    let mut folders = vec![(PathBuf::new(), commit.tree()?, before.transpose()?)];
    while let Some((folder, tree, before)) = folders.pop() {
        for entry in &tree {
            if entry.kind() == Some(git2::ObjectType::Blob) {
                continue;
            }
            let old = before
                .as_ref()
                .and_then(|tree| tree.get_name_bytes(entry.name_bytes()));
            if old.as_ref().is_some_and(|old| old.id() == entry.id()) {
                continue;
            }
            let path = folder.join(path_from(entry.name_bytes()));
            if entry.kind() == Some(git2::ObjectType::Commit) {
                paths.push(path);
            } else {
                let old = old.and_then(|old| repository.find_tree(old.id()).ok());
                folders.push((path, repository.find_tree(entry.id())?, old));
            }
        }
    }
    Ok(())
}
