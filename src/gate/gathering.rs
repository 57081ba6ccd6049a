//! The stages after the survey. They take longer, and run only where the session has worked.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::attribution::Author;
use super::facts::inquiry::{self, Wait};
use super::facts::model::{Facts, ForgeProblem, LooseEnds, Step, StepState, TreeFacts};
use super::facts::subject::Subject;
use super::facts::survey::{self, Surveyed};
use super::facts::trees::Tie;
use super::facts::work_tree::{Common, WorkTree};
use super::facts::{activity, destination, local, remembering, verify};
use super::memory::TreeMemory;
use super::progress;
use super::rules::{RULES, judgment, pending};
use super::settings::keys::Settings;
use super::settings::layers::Files;
use super::settings::level::Level;
use crate::forge;
use crate::repo::{self, Repo};

/// How far to go beyond what git shows.
pub enum Depth<'a> {
    /// Run the project's commands and ask the forge, wherever the session has worked.
    Full { may_wait: bool },
    /// As far as a terminal's level calls for.
    Partial {
        runs_verify: bool,
        asks_about_push: bool,
    },
    /// Ask the forge once, and go by what is remembered of the project's commands.
    Recheck,
    /// Ask about the session's newest push until there is news of it.
    Follow(Wait<'a>),
    /// No further, but find out what a first commit would need.
    Briefing,
}

impl Depth<'_> {
    pub const GIT_ONLY: Self = Self::Partial {
        runs_verify: false,
        asks_about_push: false,
    };
}

/// Chooses a depth, once all that git shows is in.
pub type ChooseDepth<'a> = &'a dyn Fn(&Facts, &Settings) -> Depth<'a>;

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
        choose_depth: ChooseDepth,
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
        let depth = choose_depth(facts, self.common.settings);
        let pushed_from = facts.newest_push().map(|(tree, _)| tree.root.clone());
        for (index, tree) in trees.iter().enumerate() {
            let Some(tree) = tree else {
                continue;
            };
            let has_newest_push = pushed_from.as_deref() == Some(tree.repo.root());
            if let Err(error) = self.run_checks(tree, facts, index, &depth, has_newest_push) {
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
        depth: &Depth,
        has_newest_push: bool,
    ) -> Result<(), repo::Error> {
        let Common {
            settings, record, ..
        } = self.common;
        let found = &mut facts.trees[index];
        if matches!(depth, Depth::Briefing) {
            found.local.needs_branch = destination::needs_branch(tree);
            found.local.may_hide_earlier_edits = tree.may_hide_earlier_edits();
            return Ok(());
        }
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
        let runs_verify = match depth {
            Depth::Full { .. } => true,
            Depth::Partial { runs_verify, .. } => *runs_verify,
            Depth::Recheck | Depth::Follow(_) | Depth::Briefing => false,
        };
        let has_commands = !settings.verify.is_empty()
            && self.is_starting_repository(tree.repo, facts.root.as_deref());
        if has_commands && runs_verify {
            let needs_trust = self.files.project_sets("verify");
            verify::gather(tree, needs_trust, record.start.content.as_deref(), found)?;
        } else if has_commands && matches!(depth, Depth::Recheck) {
            verify::recall(tree, found)?;
        } else if has_commands {
            found.record_step(
                Step::Verify(None),
                "verify",
                StepState::Omitted,
                Duration::ZERO,
            );
        }
        let subject = match subject {
            Ok(subject) => subject,
            Err(why_not) => {
                found.skip_step(Step::Forge, forge_name, &why_not);
                if matches!(depth, Depth::Full { .. } | Depth::Recheck) {
                    inquiry::gather_left_pull_request(tree, None, found)?;
                }
                return Ok(());
            }
        };
        let heard = &record.delivered - &record.just_delivered;
        let mut wait = Wait {
            limit: Duration::ZERO,
            pending: &|change, _| pending::pending(RULES, change, settings, &record.delivered),
        };
        if matches!(depth, Depth::Full { may_wait: true }) {
            wait.limit = self.wait_limit(facts);
        }
        let found = &mut facts.trees[index];
        if matches!(depth, Depth::Full { .. } | Depth::Recheck) {
            inquiry::gather(tree, &subject, &wait, &heard, found)?;
            return inquiry::gather_left_pull_request(tree, Some(&subject), found);
        }
        let Some(push) = found.push.clone() else {
            found.skip_step(Step::Forge, forge_name, "the session has not pushed");
            return Ok(());
        };
        match depth {
            Depth::Follow(wait) if has_newest_push => {
                inquiry::gather(tree, &subject.at_push(tree, &push), wait, &heard, found)
            }
            Depth::Partial {
                asks_about_push: true,
                ..
            } if has_newest_push => {
                inquiry::gather(tree, &subject.at_push(tree, &push), &wait, &heard, found)
            }
            _ => {
                found.forge.problem = Some(ForgeProblem::NotAsked);
                found.skip_step(Step::Forge, forge_name, "the push is an earlier task's");
                Ok(())
            }
        }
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
            context,
            settings,
            record,
            ..
        } = self.common;
        let ends = facts.evidence.loose_ends.as_ref();
        let will_go_on = settings.unfinished_block
            && settings.headless_level == Level::Ship
            && record.continuations < settings.max_continuations
            && ends.is_some_and(LooseEnds::is_unfinished)
            && !progress::is_stuck(facts, record.sent_back_at.as_ref());
        if !context.waits_for_ci
            || will_go_on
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
    found.branch.clone_from(&tree.snapshot.status.branch);
    found.has_edits = local::has_unreported_edits(tree)?;
    found.has_worked = found.local.holds_session_work()
        || found.has_edits
        || activity::has_committed_or_pushed(tree);
    let mut commits = tree.history.new_commits.iter();
    let newest = commits.rfind(|commit| commit.author == Author::Session);
    found.newest_commit = newest.map(|commit| commit.id.clone());
    if found.has_worked
        && let Ok(subject) = Subject::choose(tree)
    {
        // The next task may have moved on to a branch of its own.
        let tips = tree.left_branches().into_iter().chain([subject.tip]);
        let pushes = tips.filter_map(|tip| activity::own_push(tree, tip, &found.local));
        found.push = pushes.max_by_key(|push| push.seconds);
    }
    remembering::remember(tree, &found.local)
}
