//! The submodules of a work tree and the repositories nested in it, as far as they have changed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::committed::MOST_COMMITS;
use super::head_history::makes_commit;
use super::work_tree::WorkTree;
use crate::gate::attribution::Author;
use crate::gate::attribution::cover::{Deed, Period};
use crate::ids::CommitId;
use crate::repo::{self, Location, Repo, State, ctime};

pub struct Nested {
    pub path: PathBuf,
    pub location: Location,
    /// Whether the outer repository records it, as it does a submodule.
    pub is_recorded: bool,
    /// Whether one of the session's commits moved that record.
    pub was_committed: bool,
    /// Whether `.gitmodules` has an entry for it.
    pub is_listed: bool,
}

/// Those that the session may have worked in. Nothing is run unless something has changed.
pub fn find(tree: &WorkTree) -> Result<Vec<Nested>, repo::Error> {
    let status = &tree.snapshot.status;
    let listed = tree.repo.submodule_paths();
    let mut found = BTreeMap::new();
    let mut add = |path: &Path, is_recorded, was_committed| {
        if let Some(location) = tree.repo.location().nested(path) {
            let nested = Nested {
                path: path.to_owned(),
                location,
                is_recorded,
                was_committed,
                is_listed: listed.iter().any(|listed| listed == path),
            };
            found.entry(path.to_owned()).or_insert(nested);
        }
    };
    for path in tree.repo.pointers_moved_by(&commits_to_search(tree))? {
        add(&path, true, true);
    }
    for change in &status.changes {
        if matches!(change.state, State::Submodule { .. }) {
            add(&change.path, true, false);
        }
    }
    if tree
        .attribution
        .as_ref()
        .is_some_and(|known| !known.has_only_read())
    {
        for path in &status.submodules_with_new_files {
            add(path, true, false);
        }
    }
    for path in &listed {
        if has_new_commit(tree, path) {
            add(path, true, false);
        }
    }
    for path in new_repositories(tree)? {
        add(&path, false, false);
    }
    Ok(found.into_values().collect())
}

/// The session's commits, without those in which an earlier stop has found no pointer.
fn commits_to_search<'a>(tree: &'a WorkTree) -> Vec<&'a CommitId> {
    let searched = tree.memory.and_then(|memory| memory.plain_until.as_ref());
    let newest_first = tree.history.new_commits.iter().rev();
    newest_first
        .take_while(|commit| Some(&commit.id) != searched)
        .filter(|commit| commit.author == Author::Session)
        .map(|commit| &commit.id)
        .take(MOST_COMMITS)
        .collect()
}

/// Whether a commit or a stash was made in the submodule at `path` since the start.
fn has_new_commit(tree: &WorkTree, path: &Path) -> bool {
    let Some(location) = tree.repo.location().nested(path) else {
        return false;
    };
    let is_new = |name| {
        let found = location.git_dir.join(name).metadata();
        found.is_ok_and(|found| !tree.cutoff.is_after(ctime(&found)))
    };
    if is_new("logs/refs/stash") || is_new("reftable") {
        return true;
    }
    is_new("logs/HEAD") && {
        let log = tree
            .context
            .repo(location)
            .reflog("HEAD")
            .unwrap_or_default();
        let start = tree
            .cutoff
            .start
            .map_or(i64::MIN, jiff::Timestamp::as_second);
        log.iter()
            .any(|entry| entry.seconds >= start && makes_commit(&entry.message))
    }
}

/// The untracked repositories that the session made, or may have.
fn new_repositories(tree: &WorkTree) -> Result<Vec<PathBuf>, repo::Error> {
    if tree.cutoff.start.is_none() {
        return Ok(Vec::new());
    }
    let has_changed = |folder: &&Path| {
        let found = tree.repo.root().join(folder).symlink_metadata();
        found.is_ok_and(|found| !tree.cutoff.is_after(ctime(&found)))
    };
    let folders = tree.snapshot.status.untracked_folders.iter();
    let folders: Vec<&Path> = folders.map(PathBuf::as_path).filter(has_changed).collect();
    let ignored = tree.settings.ignored().unwrap_or_default();
    let mut paths = tree.repo.repositories_in(&folders)?;
    paths.retain(|path| {
        let location = tree.repo.location().nested(path);
        !ignored.is_match(path.join(".git"))
            && location
                .is_some_and(|inner| !inner.is_linked() && maker(tree, &inner) != Author::Others)
    });
    Ok(paths)
}

/// Who made the repository. A scaffolder runs for long, but its command names the folder.
pub fn maker(tree: &WorkTree, inner: &Location) -> Author {
    let created = inner.created();
    let created = created.filter(|time| tree.cutoff.start.is_some_and(|start| *time >= start));
    let Some(period) = created.map(Period::at) else {
        return Author::Others;
    };
    match (tree.author(Deed::Git, period), &tree.attribution) {
        (Author::Doubt, Some(attribution)) => attribution.namer(&inner.root),
        (author, _) => author,
    }
}

/// Whether the session may have made a repository with files in it and no remote, as a scaffolder does.
/// Commits there would be pushed nowhere, and git leaves its files out of the outer repository.
pub fn is_embedded(tree: &WorkTree, inner: &Repo) -> Result<bool, repo::Error> {
    let mut entries = fs::read_dir(inner.root()).into_iter().flatten().flatten();
    Ok(!tree.snapshot.config.remotes().is_empty()
        && maker(tree, inner.location()) != Author::Others
        && entries.any(|entry| entry.file_name() != ".git")
        && !inner.has_remote()?)
}

/// Whether the session has added a repository as `git add -A` does: as a pointer that `.gitmodules`
/// does not explain. A clone gets an empty folder for it.
pub fn is_stray_pointer(tree: &WorkTree, nested: &Nested) -> bool {
    let (repo, status, path) = (tree.repo, &tree.snapshot.status, &nested.path);
    if !nested.is_recorded || nested.is_listed {
        return false;
    }
    let is_in = |commit: &Option<CommitId>| {
        let found = commit
            .as_ref()
            .and_then(|id| repo.submodule_commit_in(id, path));
        found.is_some()
    };
    let is_in_index = !status.is_removed_from_index(path)
        && (is_in(&status.head) || status.staged().any(|staged| staged == path));
    let is_new = tree.cutoff.baseline.is_some_and(|then| !is_in(&then.head));
    is_in_index
        && ((is_new && nested.was_committed) || maker(tree, &nested.location) == Author::Session)
}
