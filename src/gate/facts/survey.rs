//! Going through every work tree of a session with git alone. A submodule comes before the
//! repository around it, which is also the order in which they must be committed and pushed.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::model::{AgentDir, Embedded, Obstacle, Step, StepState, TreeFacts};
use super::nested;
use super::trees::{self, Tie};
use super::work_tree::{Common, WorkTree};
use super::{leftovers, local, submodules};
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::attribution::{Author, Testimony};
use crate::repo::{self, Location, Repo, Snapshot};
use crate::untrusted::safe::SafeText;
use crate::vars;

pub const MOST_TREES: usize = 32;

/// Room for the repositories that a survey opens, which its work trees borrow.
#[derive(Default)]
pub struct Repos([OnceCell<Repo>; MOST_TREES]);

/// A snapshot, and how long it took.
pub type Taken = (Result<Snapshot, repo::Error>, Duration);

pub struct Surveyed<'a> {
    pub tie: Tie,
    /// `None` if git failed before its facts were complete.
    pub tree: Option<WorkTree<'a>>,
    pub facts: TreeFacts,
}

pub struct Survey<'a> {
    common: Common<'a>,
    repos: &'a Repos,
    /// Where the agent is, and the root of the work tree there.
    agent: (&'a Path, Option<&'a Path>),
    /// The roots that have been dealt with in any way.
    seen: HashSet<PathBuf>,
    pub found: Vec<Surveyed<'a>>,
    pub obstacles: Vec<Obstacle>,
}

impl<'a> Survey<'a> {
    pub fn new(
        common: Common<'a>,
        repos: &'a Repos,
        dir: &'a Path,
        root: Option<&'a Path>,
    ) -> Self {
        Self {
            common,
            repos,
            agent: (dir, root),
            seen: root.into_iter().map(Path::to_owned).collect(),
            found: Vec::new(),
            obstacles: Vec::new(),
        }
    }

    /// `here` is the work tree in which the agent stops, if git may run there.
    pub fn run(&mut self, here: Option<(&'a Repo, Taken)>) {
        let Common {
            context, record, ..
        } = self.common;
        let testimony = self.common.testimony;
        let is_elsewhere = !self.agent.1.is_some_and(|root| record.start.was_in(root));
        let started = is_elsewhere.then(|| record.start.location(&context.env));
        let started = started.flatten();
        if let Some((repo, snapshot)) = here {
            if testimony.is_some()
                && started
                    .as_ref()
                    .is_some_and(|from| self.is_scratch(repo, from))
            {
                self.obstacles
                    .push(Obstacle::Scratch(repo.root().to_owned()));
            } else {
                self.examine(repo, snapshot, Tie::Home);
            }
        }
        // Without a transcript, the session is known to have worked only where it still is.
        let holds_agent = |from: &Location| {
            self.agent
                .1
                .is_some_and(|root| root.starts_with(&from.root))
        };
        if let Some(started) = started.filter(|from| testimony.is_some() || holds_agent(from)) {
            self.visit(started, Tie::Home);
        }
        if let Some(testimony) = testimony
            && !testimony.activity.calls.is_empty()
            && context.env.get(vars::GIT_DIR).is_none()
        {
            self.visit_new_worktrees();
            self.visit_named(testimony);
        }
    }

    fn is_scratch(&self, repo: &Repo, started: &Location) -> bool {
        let start = &self.common.record.start;
        !repo.root().starts_with(&started.root)
            && trees::is_new(start, repo.location())
            && trees::tie(self.common.context, start, repo.location(), &[started]).is_none()
    }

    fn known(&self) -> Vec<&'a Location> {
        let trees = self.found.iter().filter_map(|found| found.tree.as_ref());
        trees.map(|tree| tree.repo.location()).collect()
    }

    fn visit_new_worktrees(&mut self) {
        let mut made = Vec::new();
        for tree in self.found.iter().filter_map(|found| found.tree.as_ref()) {
            let may_be_own = |worktree: &Location| {
                let created = worktree
                    .created()
                    .filter(|time| !tree.session.is_after(*time));
                created
                    .is_some_and(|time| tree.author(Deed::Git, Period::at(time)) != Author::Others)
            };
            made.extend(
                tree.repo
                    .location()
                    .worktrees()
                    .into_iter()
                    .filter(may_be_own),
            );
        }
        for location in made {
            self.visit(location, Tie::Near);
        }
    }

    fn visit_named(&mut self, testimony: &Testimony) {
        let Common {
            context, record, ..
        } = self.common;
        let roots: Vec<&Path> = self.seen.iter().map(PathBuf::as_path).collect();
        let candidates = trees::named(context, record, testimony, &roots);
        if candidates.is_empty() {
            return;
        }
        for candidate in candidates {
            let Some(tie) = trees::tie(context, &record.start, &candidate.location, &self.known())
            else {
                continue;
            };
            let (trees, obstacles) = (self.found.len(), self.obstacles.len());
            self.visit(candidate.location, tie);
            let has_failed = self.found[trees..]
                .last()
                .is_none_or(|last| last.tree.is_none());
            if has_failed && !candidate.is_certain && tie == Tie::Far {
                self.found.truncate(trees);
                self.obstacles.truncate(obstacles);
            }
        }
        self.visit_new_worktrees();
    }

    fn visit(&mut self, location: Location, tie: Tie) {
        if let Some(repo) = self.open(location) {
            let began = Instant::now();
            let snapshot = self.common.context.snapshot(repo);
            self.examine(repo, (snapshot, began.elapsed()), tie);
        }
    }

    /// `None` if it has been dealt with, or something stands in the way.
    fn open(&mut self, location: Location) -> Option<&'a Repo> {
        if !self.seen.insert(location.root.clone()) {
            return None;
        }
        let Some(room) = self.repos.0.iter().find(|room| room.get().is_none()) else {
            let is_said = |obstacle: &Obstacle| matches!(obstacle, Obstacle::TooManyTrees(_));
            if !self.obstacles.iter().any(is_said) {
                self.obstacles.push(Obstacle::TooManyTrees(MOST_TREES));
            }
            return None;
        };
        match trees::admit(self.common.context, self.common.record, location) {
            Ok(repo) => Some(room.get_or_init(|| repo)),
            Err(obstacle) => {
                self.obstacles.push(obstacle);
                None
            }
        }
    }

    fn examine(&mut self, repo: &'a Repo, (snapshot, took): Taken, tie: Tie) {
        let (dir, agent_root) = self.agent;
        let mut facts = TreeFacts {
            root: repo.root().to_owned(),
            is_elsewhere: agent_root != Some(repo.root()),
            ..TreeFacts::default()
        };
        facts.local.agent_dir = AgentDir::new(repo.root(), dir, agent_root);
        let state = match snapshot {
            Ok(_) => StepState::Complete,
            Err(_) => StepState::Failed,
        };
        facts.record_step(Step::Status, "git status", state, took);
        let tree = snapshot.and_then(|snapshot| {
            let mut tree = WorkTree::new(self.common, repo, snapshot, tie);
            self.visit_nested(&mut tree, &mut facts)?;
            local::gather(&tree, &mut facts)?;
            let start = &self.common.record.start;
            facts.predecessors = leftovers::remaining(&tree, start, &facts.local.files);
            Ok(tree)
        });
        if let Err(error) = &tree {
            note_error(&mut facts, error);
        }
        self.drop_repeated_branches(repo, &mut facts);
        self.found.push(Surveyed {
            tie,
            tree: tree.ok(),
            facts,
        });
    }

    fn visit_nested(
        &mut self,
        tree: &mut WorkTree<'a>,
        facts: &mut TreeFacts,
    ) -> Result<(), repo::Error> {
        for nested in nested::find(tree)? {
            let location = &nested.location;
            if nested::is_embedded(tree, &self.common.context.repo(location.clone()))? {
                self.seen.insert(location.root.clone());
                let mut changes = tree.snapshot.status.changes.iter();
                facts.local.embedded.push(Embedded {
                    is_changed: changes.any(|change| change.path == nested.path),
                    is_in_doubt: nested::maker(tree, location) == Author::Doubt,
                    path: nested.path,
                    is_recorded: nested.is_recorded,
                });
                continue;
            }
            let is_stray = nested::is_stray_pointer(tree, &nested);
            if is_stray {
                facts.local.stray_pointers.push(nested.path.clone());
            }
            if is_stray || !nested.is_recorded {
                self.visit(nested.location, Tie::Near);
                continue;
            }
            self.visit(location.clone(), Tie::Submodule);
            let surveyed = self
                .found
                .iter()
                .find(|found| found.facts.root == location.root);
            if let Some(Surveyed {
                tree: Some(submodule),
                facts: found,
                ..
            }) = surveyed
            {
                let local = &found.local;
                let unpushed = submodules::unpushed(tree, &nested, submodule, local);
                facts.local.unpushed_submodules.extend(unpushed);
                let described = submodules::describe(tree, nested.path, submodule, local)?;
                tree.submodules.push(described);
            }
        }
        Ok(())
    }

    /// Worktrees share their branches and stashes, and each is to be named once.
    fn drop_repeated_branches(&self, repo: &Repo, facts: &mut TreeFacts) {
        let is_sibling = |found: &&Surveyed| {
            let tree = found.tree.as_ref();
            tree.is_some_and(|tree| tree.repo.location().common_dir == repo.location().common_dir)
        };
        for Surveyed { facts: told, .. } in self.found.iter().filter(is_sibling) {
            let (told, local) = (&told.local, &mut facts.local);
            local.unpushed.retain(|work| {
                work.branch.is_none() || told.unpushed.iter().all(|same| same.branch != work.branch)
            });
            local
                .stashes
                .retain(|stash| told.stashes.iter().all(|same| same.index != stash.index));
        }
    }
}

pub fn note_error(facts: &mut TreeFacts, error: &repo::Error) {
    // A bare repository has no work tree, so there is nothing to leave unfinished in it.
    if !matches!(error, repo::Error::Bare) {
        facts.error = Some(SafeText::escaped(&error.to_string()));
    }
}
