//! One run of the gate: gather the facts, stage by stage, and let the rules judge them.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::context::{Context, locate};
use super::error::Error;
use super::evidence::Source;
use super::facts::inquiry::{self, Wait};
use super::facts::model::{AgentDir, Facts, LocalWork, Step, TreeFacts, Writes};
use super::facts::subject::Subject;
use super::facts::work_tree::WorkTree;
use super::facts::{activity, local, pinned, trees, verify};
use super::record::{SessionRecord, SessionStart};
use super::report::Report;
use super::rules::rule::Judge;
use super::rules::{RULES, judgment, pending};
use super::settings::keys::Settings;
use super::settings::layers::Files;
use super::stop::Stop;
use crate::forge;
use crate::repo::{self, Repo};
use crate::untrusted::safe::{SafeText, text};

/// What one run found, and what it went by.
pub struct Examination {
    pub settings: Settings,
    /// One sentence for each settings file that has keys which this release does not know.
    pub unknown_keys: Vec<SafeText>,
    pub facts: Facts,
    pub report: Report,
}

/// Runs every check that applies. What is learnt about the session's start goes into `record`.
pub fn run(
    context: &Context,
    record: &mut SessionRecord,
    stop: &Stop,
) -> Result<Examination, Error> {
    let here = locate(&stop.dir, &context.env)?;
    let root = here.as_ref().map(|here| here.root.clone());
    if record.start.time.is_none() {
        record.start = SessionStart {
            time: stop.started_at.or_else(|| stop.evidence.started_at()),
            root: root.clone(),
            ..SessionStart::default()
        };
    }
    record.sandboxed |= stop.sandboxed;
    let (repos, obstacles) = trees::find(context, record, &stop.dir, here);
    let files = pinned::settings_files(context, &mut record.start, repos.first())?;
    let settings = files.settings(&context.env)?;
    tracing::debug!(
        ?root,
        started_at = ?record.start.time,
        has_baseline = record.start.baseline.is_some(),
        sandboxed = record.sandboxed,
        settings = serde_json::to_vec(&settings).unwrap_or_default().as_slice(),
        "examining",
    );

    let unknown_keys = files.unknown_keys();
    let mut facts = Facts {
        root,
        has_start: record.start.time.is_some(),
        baseline_may_hide_work: record.start.may_hide_work,
        obstacles,
        ignored_settings: unknown_keys.clone(),
        ..Facts::default()
    };
    if files.project_sets("headless_only") {
        facts.ignored_settings.push(text!(
            "headless_only has no effect in .maestro.toml: set it in your own maestro.toml."
        ));
    }
    let gathering = Gathering {
        context,
        dir: &stop.dir.canonicalize().unwrap_or_default(),
        settings: &settings,
        files: &files,
        start: &record.start,
        delivered: &record.delivered,
        evidence: &stop.evidence,
    };
    for repo in &repos {
        gathering.add_tree(repo, &mut facts);
    }
    if needs_last_message(&settings) {
        facts.evidence.last_message = stop.evidence.last_message();
        tracing::debug!(last_message = facts.evidence.last_message, "evidence");
    }
    facts.is_interrupted = context.cancel.is_cancelled();
    let report = judgment::judge(RULES, &facts, &settings);
    for check in &report.checks {
        tracing::debug!(check.name, outcome = ?check.outcome, check.skipped, ?check.duration, "checked");
    }
    Ok(Examination {
        settings,
        unknown_keys,
        facts,
        report,
    })
}

impl Examination {
    /// A digest of the files, commits and findings. It changes when the agent gets anywhere.
    pub fn progress(&self) -> String {
        let mut digest = Sha256::new();
        for part in self.facts.trees.iter().flat_map(|tree| &tree.progress) {
            digest.update(part);
            digest.update([0]);
        }
        for finding in &self.report.findings {
            digest.update(&finding.summary);
            digest.update(finding.once.as_deref().unwrap_or_default());
        }
        hex::encode(digest.finalize())
    }
}

/// If the host did not pass it on, it takes a pass over the transcript.
fn needs_last_message(settings: &Settings) -> bool {
    let mut rules = RULES.iter();
    rules.any(|rule| {
        matches!(
            rule.judge,
            Judge::Session {
                reads_last_message: true,
                ..
            }
        ) && (rule.is_on)(settings)
    })
}

struct Gathering<'a> {
    context: &'a Context,
    /// Where the agent is.
    dir: &'a Path,
    settings: &'a Settings,
    files: &'a Files,
    start: &'a SessionStart,
    delivered: &'a BTreeSet<String>,
    evidence: &'a Source,
}

impl Gathering<'_> {
    fn add_tree(&self, repo: &Repo, facts: &mut Facts) {
        let index = facts.trees.len();
        facts.trees.push(TreeFacts {
            root: repo.root().to_owned(),
            is_elsewhere: facts.root.as_deref() != Some(repo.root()),
            local: LocalWork {
                agent_dir: AgentDir::new(repo.root(), self.dir, facts.root.as_deref()),
                ..LocalWork::default()
            },
            ..TreeFacts::default()
        });
        match self.run_stages(repo, facts, index) {
            // A bare repository has no work tree, so there is nothing to leave unfinished in it.
            Ok(()) | Err(repo::Error::Bare) => {}
            Err(error) => facts.trees[index].error = Some(SafeText::escaped(&error.to_string())),
        }
    }

    /// Fills in the tree at `index`, and stops as soon as nothing more is at stake.
    fn run_stages(&self, repo: &Repo, facts: &mut Facts, index: usize) -> Result<(), repo::Error> {
        let found = &mut facts.trees[index];
        let snapshot = local::run_step(found, Step::Status, "git status", |_| {
            self.context.snapshot(repo)
        })?;
        let tree = WorkTree::new(self.context, self.settings, repo, snapshot, self.start);
        local::gather(&tree, found)?;

        let has_local_work = found.local.holds_session_work();
        let has_changed = has_local_work
            || activity::has_committed_or_pushed(&tree)
            || local::has_unreported_edits(&tree)?;
        let subject = Subject::choose(&tree);
        let forge_name = match &subject {
            Ok(subject) => subject.forge_name,
            Err(_) => forge::default_name(),
        };
        if let Some(start) = tree.cutoff.start {
            if !has_changed {
                found.skip_step(
                    Step::Forge,
                    forge_name,
                    "the session made no commit and no push",
                );
                return Ok(());
            }
            let is_at_stake = has_local_work || !self.settings.verify.is_empty() || subject.is_ok();
            if is_at_stake {
                let read = || self.evidence.writes(start, &self.context.cancel);
                if *facts.evidence.writes.get_or_insert_with(read) == Writes::None {
                    found.was_changed_by_others = true;
                    found.local = LocalWork::default();
                    return Ok(());
                }
            }
        }
        found.has_worked = has_changed;

        if self.is_starting_repository(repo) {
            verify::gather(&tree, self.files.project_sets("verify"), found)?;
        }
        match subject {
            Ok(subject) => {
                let wait = Wait {
                    limit: self.wait_limit(facts),
                    pending: &|change| {
                        pending::pending(RULES, change, self.settings, self.delivered)
                    },
                };
                inquiry::gather(&tree, &subject, &wait, &mut facts.trees[index])?;
            }
            Err(why_not) => found.skip_step(Step::Forge, forge_name, &why_not),
        }
        Ok(())
    }

    /// The settings are the starting repository's, so its commands run in its worktrees alone.
    fn is_starting_repository(&self, repo: &Repo) -> bool {
        let started = self.start.location(&self.context.env);
        started.is_none_or(|started| started.common_dir == repo.location().common_dir)
    }

    /// How long to wait for CI. A wait is of no use to an agent that is not sent back after it, nor
    /// to one that has work to do already.
    fn wait_limit(&self, facts: &Facts) -> Duration {
        if !self.context.waits_for_ci
            || self.settings.max_continuations == 0
            || judgment::has_finding_in_trees(RULES, facts, self.settings)
        {
            return Duration::ZERO;
        }
        Duration::from_secs(self.settings.ci_wait_seconds)
    }
}
