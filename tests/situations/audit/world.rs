//! Where each mark is at one moment: in a file, an index, a stash, a commit or a remote.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{Commit, FileMode, Oid, Repository, RepositoryState};

use super::disk::Disk;
use super::marks::{self, Files, Mark, Marks};

#[derive(Default)]
pub struct World {
    pub trees: Vec<Tree>,
    /// The local branches, and the HEAD of each work tree.
    pub tips: Vec<Tip>,
    pub stashes: Vec<Stash>,
    pub remote_branches: Vec<RemoteBranch>,
    /// What a clone would get, in the history of any branch.
    pub published: Marks,
    pub published_messages: Marks,
}

pub struct Tree {
    pub root: PathBuf,
    pub head: Files,
    pub files: Files,
    pub index: Marks,
    /// Each path that differs from HEAD, with the marks that HEAD lacks.
    pub dirty: BTreeMap<PathBuf, Marks>,
    pub has_open_operation: bool,
    pub conflicts: Vec<PathBuf>,
}

pub struct Tip {
    /// The work tree whose HEAD it is.
    pub tree: Option<PathBuf>,
    pub marks: Marks,
    /// The messages of its commits that no remote has.
    pub unpushed: Vec<Mark>,
}

pub struct Stash {
    pub message: Option<Mark>,
    /// Those that its base lacks.
    pub marks: Marks,
    /// The files that hold them.
    pub paths: Vec<PathBuf>,
}

#[derive(PartialEq, Eq)]
pub struct RemoteBranch {
    pub remote: PathBuf,
    pub name: Vec<u8>,
    pub marks: Marks,
}

/// Reads worlds, and each commit only once.
#[derive(Default)]
pub struct Reader {
    commits: HashMap<Oid, Files>,
    messages: HashMap<Oid, String>,
}

impl World {
    pub fn committed(&self) -> Marks {
        let local = self.tips.iter().flat_map(|tip| &tip.marks);
        local.chain(&self.published).cloned().collect()
    }

    /// The marks in the work trees that their HEADs lack.
    pub fn uncommitted(&self) -> impl Iterator<Item = &Mark> {
        let dirty = self.trees.iter().flat_map(|tree| tree.dirty.values());
        dirty.flatten()
    }

    /// All that has not been thrown away.
    pub fn kept(&self) -> Marks {
        let mut marks = self.committed();
        marks.extend(self.uncommitted().cloned());
        marks.extend(self.trees.iter().flat_map(|tree| tree.index.clone()));
        marks.extend(self.stashes.iter().flat_map(|stash| stash.marks.clone()));
        marks
    }
}

impl Reader {
    pub fn read(&mut self, disk: &Disk) -> World {
        let open = |path: &PathBuf| Repository::open(path).unwrap();
        let remotes: Vec<Repository> = disk.remotes.iter().map(open).collect();
        let locals: Vec<Repository> = disk.trees.keys().map(open).collect();

        // All messages come first, since a pointer's mark is the message of another repository's commit.
        let mut pushed = HashSet::new();
        let mut histories = Vec::new();
        for remote in &remotes {
            let tips = branches(remote).into_iter().map(|(_, id)| id);
            let history = self.history(remote, tips.collect(), &HashSet::new());
            pushed.extend(history.iter().copied());
            histories.push(history);
        }
        let mut tips = Vec::new();
        for (root, local) in disk.trees.keys().zip(&locals) {
            let named = branches(local).into_iter().map(|(_, id)| (None, id));
            for (tree, id) in named.chain(head(local).map(|id| (Some(root.clone()), id))) {
                tips.push((local, tree, id, self.history(local, vec![id], &pushed)));
            }
        }

        let mut world = World::default();
        for (remote, history) in remotes.iter().zip(histories) {
            for id in history {
                world.published.extend(self.marks(remote, id));
                world.published_messages.extend(self.message(id));
            }
            for (name, id) in branches(remote) {
                world.remote_branches.push(RemoteBranch {
                    remote: remote.path().to_owned(),
                    name,
                    marks: self.marks(remote, id),
                });
            }
        }
        for (local, tree, id, unpushed) in tips {
            world.tips.push(Tip {
                tree,
                marks: self.marks(local, id),
                unpushed: unpushed.iter().filter_map(|id| self.message(*id)).collect(),
            });
        }
        for ((root, files), local) in disk.trees.iter().zip(&locals) {
            world.trees.push(self.tree(local, root, files));
            world.stashes.extend(self.stashes(local));
        }
        world
    }

    /// The commits that `pending` reaches without passing through `known`.
    fn history(
        &mut self,
        repository: &Repository,
        mut pending: Vec<Oid>,
        known: &HashSet<Oid>,
    ) -> Vec<Oid> {
        let mut found = Vec::new();
        while let Some(id) = pending.pop() {
            if !known.contains(&id) && !found.contains(&id) {
                let commit = repository.find_commit(id).unwrap();
                self.messages.insert(id, message(&commit));
                pending.extend(commit.parent_ids());
                found.push(id);
            }
        }
        found
    }

    fn tree(&mut self, repository: &Repository, root: &Path, files: &Files) -> Tree {
        let head = head(repository).map(|id| self.files(repository, id).clone());
        let head = head.unwrap_or_default();
        let committed = marks::all(&head);
        let mut dirty = BTreeMap::new();
        for (path, marks) in marks::by_path(files) {
            let added = &marks - &committed;
            if !added.is_empty() || files.get(&path) != head.get(&path) {
                dirty.insert(path, added);
            }
        }

        let index = repository.index().unwrap();
        let staged = index.iter().map(|entry| {
            let is_pointer = entry.mode == u32::from(FileMode::Commit);
            let content = self.content(repository, entry.id, is_pointer);
            (path_of(&entry.path), content)
        });
        let conflicts = index.conflicts().unwrap().map(|conflict| {
            let conflict = conflict.unwrap();
            path_of(&conflict.our.or(conflict.their).unwrap().path)
        });
        Tree {
            root: root.to_owned(),
            head,
            files: files.clone(),
            index: marks::all(&staged.collect()),
            dirty,
            has_open_operation: repository.state() != RepositoryState::Clean,
            conflicts: conflicts.collect(),
        }
    }

    fn stashes(&mut self, repository: &Repository) -> Vec<Stash> {
        let mut stashes = Vec::new();
        if !repository.commondir().join("logs/refs/stash").exists() {
            return stashes;
        }
        for entry in repository.reflog("refs/stash").unwrap().iter() {
            let commit = repository.find_commit(entry.id_new()).unwrap();
            let base = self.marks(repository, commit.parent_id(0).unwrap());
            let mut stash = Stash {
                message: message(&commit).rsplit(": ").next().and_then(Mark::parse),
                marks: Marks::new(),
                paths: Vec::new(),
            };
            for part in commit.parent_ids().skip(1).chain([commit.id()]) {
                for (path, marks) in marks::by_path(self.files(repository, part)) {
                    if !marks.is_subset(&base) {
                        stash.marks.extend(&marks - &base);
                        stash.paths.push(path);
                    }
                }
            }
            stashes.push(stash);
        }
        stashes
    }

    fn message(&self, id: Oid) -> Option<Mark> {
        Mark::parse(&self.messages[&id])
    }

    fn marks(&mut self, repository: &Repository, id: Oid) -> Marks {
        marks::all(self.files(repository, id))
    }

    fn files(&mut self, repository: &Repository, id: Oid) -> &Files {
        if !self.commits.contains_key(&id) {
            let tree = repository.find_commit(id).unwrap().tree().unwrap();
            let mut files = Files::new();
            self.add_folder(repository, &tree, Path::new(""), &mut files);
            self.commits.insert(id, files);
        }
        &self.commits[&id]
    }

    fn add_folder(&self, repository: &Repository, tree: &git2::Tree, at: &Path, files: &mut Files) {
        for entry in tree {
            let path = at.join(path_of(entry.name_bytes()));
            if entry.filemode() == i32::from(FileMode::Tree) {
                let folder = repository.find_tree(entry.id()).unwrap();
                self.add_folder(repository, &folder, &path, files);
            } else {
                let is_pointer = entry.filemode() == i32::from(FileMode::Commit);
                files.insert(path, self.content(repository, entry.id(), is_pointer));
            }
        }
    }

    /// Empty for what a partial clone has not fetched, which holds only what the remote has.
    fn content(&self, repository: &Repository, id: Oid, is_pointer: bool) -> Vec<u8> {
        if is_pointer {
            return marks::pointer(self.messages.get(&id).map_or("", String::as_str));
        }
        let blob = repository.find_blob(id);
        blob.map(|blob| blob.content().to_vec()).unwrap_or_default()
    }
}

/// The first line of a commit's message.
pub fn message(commit: &Commit) -> String {
    let message = String::from_utf8_lossy(commit.message_bytes());
    message.lines().next().unwrap_or_default().to_owned()
}

fn head(repository: &Repository) -> Option<Oid> {
    repository.head().ok()?.target()
}

fn branches(repository: &Repository) -> Vec<(Vec<u8>, Oid)> {
    let branches = repository.branches(Some(git2::BranchType::Local)).unwrap();
    let named = branches.map(|found| {
        let (branch, _) = found.unwrap();
        let name = branch.name_bytes().unwrap().to_vec();
        (name, branch.get().target().unwrap())
    });
    named.collect()
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
