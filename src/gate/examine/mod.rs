//! One run of the checks: which work trees, with which settings, in which order.

mod activity;
mod pinned;
mod subject;
mod trees;

use std::collections::BTreeSet;

use super::assessment::Assessment;
use super::findings::unpushed::{self, Standings};
use super::findings::{Tree, in_progress, stashed, uncommitted};
use super::memory::{Memory, Origin};
use super::settings::{Files, Scope, Settings};
use super::trail::{Epoch, Trail};
use super::{Context, Error, Finding, Kind, Stop, locate, shown, verify};
use crate::repo::{self, Repo, Snapshot};
use activity::Activity;
use subject::Candidate;

const UNPUSHED: &str = "unpushed commits";
const GITHUB: &str = "GitHub";

/// Runs every check that applies. What is learnt about the session's start goes into `memory`.
pub(super) fn run(
    context: &Context,
    memory: &mut Memory,
    stop: &Stop,
) -> Result<(Settings, Assessment), Error> {
    let here = locate(&stop.dir, &context.env)?;
    if memory.origin.time.is_none() {
        let root = here.as_ref().map(|here| here.root.clone());
        memory.origin = Origin {
            time: stop.started_at,
            root,
            ..Origin::default()
        };
    }
    memory.sandboxed |= stop.sandboxed;
    let mut assessment = Assessment::default();
    assessment.root = here.as_ref().map(|here| here.root.clone());
    let repos = trees::admit(context, memory, &stop.dir, here, &mut assessment);
    let files = pinned::settings_files(context, &mut memory.origin, repos.first())?;
    let settings = files.settings(&context.env)?;
    if files.project_sets("headless_only") {
        assessment
            .note("headless_only has no effect in .maestro.toml: set it in your own maestro.toml.");
    }
    let run = Run {
        context,
        settings: &settings,
        files: &files,
        origin: &memory.origin,
        delivered: &memory.delivered,
        stop,
    };
    for (index, repo) in repos.iter().enumerate() {
        let before = assessment.mark();
        match run.judge(repo, &mut assessment) {
            Ok(()) | Err(repo::Error::Bare) => {}
            Err(error) => assessment.unverified(error.to_string()),
        }
        if index > 0 {
            for finding in assessment.findings_since(before) {
                finding.summary = format!("In {}: {}", shown(repo.root()), finding.summary);
            }
        }
    }
    if settings.no_change_block && memory.origin.time.is_some() && assessment.is_idle() {
        let summary = "This session has changed nothing: it made no edit, commit or push.";
        assessment.find(
            Finding::new(Kind::NoChange, summary)
                .with_detail("Do the task, or say why it needs no change."),
        );
    }
    if context.cancel.is_cancelled() {
        assessment.unverified("The check was interrupted.");
    }
    Ok((settings, assessment))
}

struct Run<'a> {
    context: &'a Context,
    settings: &'a Settings,
    files: &'a Files,
    origin: &'a Origin,
    delivered: &'a BTreeSet<String>,
    stop: &'a Stop,
}

impl Run<'_> {
    fn judge(&self, repo: &Repo, assessment: &mut Assessment) -> Result<(), repo::Error> {
        let snapshot = assessment.try_check("git status", |_| self.context.snapshot(repo))?;
        let baseline = self
            .origin
            .baseline
            .as_ref()
            .filter(|_| self.origin.began_in(repo.root()));
        let session = Epoch {
            start: self.origin.time,
            baseline,
        };
        let epoch = if self.settings.scope == Scope::Session {
            session
        } else {
            Epoch::default()
        };
        let trail = Trail::follow(repo, &snapshot, session);
        let tree = Tree {
            context: self.context,
            settings: self.settings,
            repo,
            snapshot: &snapshot,
            epoch,
            trail,
        };
        observe_refs(&tree, assessment);

        let before = assessment.mark();
        let standings = local_checks(&tree, assessment)?;
        let activity = Activity::new(&tree, session);
        let is_busy = assessment.has_results_since(before)
            || activity.has_committed_or_pushed()
            || activity.has_unchecked_edits()?;
        let candidate = Candidate::choose(&tree, activity);
        let has_more = !self.settings.verify.is_empty() || candidate.is_ok();
        let has_stakes = has_more || assessment.has_results_since(before);
        if let Some(start) = epoch.start {
            if !is_busy {
                assessment.skip(GITHUB, "the session made no commit and no push");
                return Ok(());
            }
            if has_stakes && self.stop.is_read_only_since(start) {
                assessment.disown_since(before);
                return Ok(());
            }
        }
        assessment.worked |= is_busy;
        if self.is_started_repository(repo) {
            verify::check(&tree, self.files.project_sets("verify"), assessment)?;
        }
        match candidate {
            Ok(candidate) => candidate.judge(&standings, self.delivered, assessment)?,
            Err(why_not) => assessment.skip(GITHUB, why_not),
        }
        Ok(())
    }

    /// The settings are the starting repository's, so its commands run in its worktrees alone.
    fn is_started_repository(&self, repo: &Repo) -> bool {
        let started = self.origin.location(&self.context.env);
        started.is_none_or(|started| started.common_dir == repo.location().common_dir)
    }
}

fn local_checks(tree: &Tree, assessment: &mut Assessment) -> Result<Standings, repo::Error> {
    if tree.settings.uncommitted_changes_block {
        assessment.check("open merge or rebase", |assessment| {
            in_progress::check(tree, assessment);
        });
        assessment.try_check("uncommitted files", |assessment| {
            uncommitted::check(tree, assessment)
        })?;
        assessment.try_check("stashes", |assessment| stashed::check(tree, assessment))?;
    } else {
        assessment.skip("uncommitted files", "uncommitted_changes_block is off");
    }
    let why_not = if !tree.settings.unpushed_commits_block {
        "unpushed_commits_block is off"
    } else if tree.snapshot.config.remotes().is_empty() {
        "there is no remote"
    } else if tree
        .snapshot
        .operation
        .is_some_and(repo::Operation::detaches_head)
    {
        "a rebase or bisect is open"
    } else {
        return assessment.try_check(UNPUSHED, |assessment| unpushed::check(tree, assessment));
    };
    assessment.skip(UNPUSHED, why_not);
    Ok(Standings::default())
}

fn observe_refs(tree: &Tree, assessment: &mut Assessment) {
    let Snapshot { status, refs, .. } = tree.snapshot;
    let tips = tree
        .trail
        .branches
        .iter()
        .filter_map(|branch| refs.branches.get(branch));
    for commit in status.head.iter().chain(tips) {
        assessment.observe(commit);
    }
}
