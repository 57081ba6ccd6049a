//! The stages after the survey. They take longer, and run only where the session has worked.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::facts::inquiry::{self, Wait};
use super::facts::model::{Facts, Step, TreeFacts};
use super::facts::subject::Subject;
use super::facts::survey::{self, Surveyed};
use super::facts::trees::Tie;
use super::facts::work_tree::{Common, WorkTree};
use super::facts::{activity, local, remembering, verify};
use super::memory::TreeMemory;
use super::rules::{RULES, judgment, pending};
use super::settings::layers::Files;
use crate::forge;
use crate::repo::{self, Repo};

pub struct Gathering<'a> {
    pub common: Common<'a>,
    pub files: &'a Files,
}

impl Gathering<'_> {
    /// Moves the work trees that matter into `facts`, and returns what to remember of them.
    pub fn complete(
        &self,
        found: Vec<Surveyed>,
        facts: &mut Facts,
    ) -> BTreeMap<String, TreeMemory> {
        let mut memory = BTreeMap::new();
        let mut trees = Vec::new();
        for Surveyed {
            tie,
            tree,
            facts: mut found,
        } in found
        {
            let remembered = tree.as_ref().map(|tree| take_stock(tree, &mut found));
            let matters = found.has_worked || found.local.holds_open_question();
            match remembered {
                Some(Ok(remembered)) => {
                    let is_start = self.common.record.start.was_in(&found.root);
                    let is_empty = remembered == TreeMemory::default();
                    if (matters && !is_start) || (!is_empty && (matters || tie != Tie::Far)) {
                        memory.insert(found.root.to_string_lossy().into_owned(), remembered);
                    }
                }
                Some(Err(error)) => survey::note_error(&mut found, &error),
                None => {}
            }
            if tie == Tie::Home || matters || found.error.is_some() {
                facts.trees.push(found);
                trees.push(tree);
            }
        }
        // All that git shows is in by now, so that no wait for CI holds up a finding elsewhere.
        for (index, tree) in trees.iter().enumerate() {
            if let Some(tree) = tree
                && let Err(error) = self.run_checks(tree, facts, index)
            {
                survey::note_error(&mut facts.trees[index], &error);
            }
        }
        memory
    }

    /// Runs the project's commands and asks the forge, for the tree at `index`.
    fn run_checks(
        &self,
        tree: &WorkTree,
        facts: &mut Facts,
        index: usize,
    ) -> Result<(), repo::Error> {
        let Common {
            settings, record, ..
        } = self.common;
        let found = &mut facts.trees[index];
        let subject = Subject::choose(tree);
        let forge_name = match &subject {
            Ok(subject) => subject.forge_name,
            Err(_) => forge::default_name(),
        };
        if tree.cutoff.start.is_some() && !found.has_worked {
            let why = "the session made no commit and no push";
            found.skip_step(Step::Forge, forge_name, why);
            return Ok(());
        }
        if self.is_starting_repository(tree.repo, facts.root.as_deref()) {
            let needs_trust = self.files.project_sets("verify");
            verify::gather(tree, needs_trust, record.start.content.as_deref(), found)?;
        }
        match subject {
            Ok(subject) => {
                let wait = Wait {
                    limit: self.wait_limit(facts),
                    pending: &|change| pending::pending(RULES, change, settings, &record.delivered),
                };
                inquiry::gather(tree, &subject, &wait, &mut facts.trees[index])?;
            }
            Err(why_not) => found.skip_step(Step::Forge, forge_name, &why_not),
        }
        Ok(())
    }

    /// The settings are the starting repository's, so its commands run in its worktrees alone. With
    /// no such repository, they run where the agent is, which is at `root`.
    fn is_starting_repository(&self, repo: &Repo, root: Option<&Path>) -> bool {
        let Common {
            context, record, ..
        } = self.common;
        match record.start.location(&context.env) {
            Some(started) => started.common_dir == repo.location().common_dir,
            None => root == Some(repo.root()),
        }
    }

    /// How long to wait for CI. A wait is of no use to an agent that is not sent back after it, nor
    /// to one that has work to do already.
    fn wait_limit(&self, facts: &Facts) -> Duration {
        let Common {
            context, settings, ..
        } = self.common;
        if !context.waits_for_ci
            || settings.max_continuations == 0
            || judgment::has_finding_in_trees(RULES, facts, settings)
        {
            return Duration::ZERO;
        }
        Duration::from_secs(settings.ci_wait_seconds)
    }
}

/// Settles whether the session has worked in the tree, and returns what to remember of it.
fn take_stock(tree: &WorkTree, found: &mut TreeFacts) -> Result<TreeMemory, repo::Error> {
    found.has_worked = found.local.holds_session_work()
        || activity::has_committed_or_pushed(tree)
        || local::has_unreported_edits(tree)?;
    remembering::remember(tree, &found.local)
}
