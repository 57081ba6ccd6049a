//! One run of the checks: which work trees, with which settings, in which order.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use super::assessment::Assessment;
use super::findings::{Tree, in_progress, list, stashed, uncommitted, unpushed};
use super::memory::{Memory, Origin};
use super::settings::{Files, PROJECT_FILE, Scope, Settings};
use super::trail::{Epoch, Trail};
use super::{Context, Error, Finding, Kind, Stop, forge, locate, sandbox, shown, verify};
use crate::repo::{self, Location, Repo, Snapshot, Untracked, ctime};
use crate::{Env, untrusted, vars};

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
    let repos = admit(context, memory, &stop.dir, here, &mut assessment);
    let files = settings_files(context, &mut memory.origin, repos.first())?;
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
        let known = assessment.findings.len();
        match run.judge(repo, &mut assessment) {
            Ok(()) | Err(repo::Error::Bare) => {}
            Err(error) => assessment.unverified(error.to_string()),
        }
        for finding in assessment
            .findings
            .iter_mut()
            .skip(known)
            .filter(|_| index > 0)
        {
            finding.summary = format!("In {}: {}", shown(repo.root()), finding.summary);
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

/// The work trees in which git may run: the one that holds `dir`, and the starting one if the
/// session has moved into a repository nested in it.
fn admit(
    context: &Context,
    memory: &Memory,
    dir: &Path,
    here: Option<Location>,
    assessment: &mut Assessment,
) -> Vec<Repo> {
    let dir = dir.canonicalize().unwrap_or_default();
    if Location::is_jujutsu(&dir, here.as_ref().map(|here| here.root.as_path())) {
        assessment.unverified("This is a Jujutsu repository, which the gate cannot judge.");
        return Vec::new();
    }
    let Some(here) = here else {
        assessment.skip("git", "this is not a git repository");
        return Vec::new();
    };
    let outer = memory
        .origin
        .root
        .as_ref()
        .filter(|root| here.root != **root && here.root.starts_with(root));
    let outer = outer.and_then(|root| Location::find(root, &context.env).ok().flatten());
    let mut is_safe = |location: &Location| {
        let at_start = memory
            .origin
            .programs
            .as_ref()
            .filter(|_| memory.origin.began_in(&location.root));
        let changed =
            sandbox::changed_programs(location, &context.env, at_start, memory.origin.time);
        if !changed.is_empty() {
            let keys: Vec<String> = changed
                .iter()
                .map(|key| untrusted::one_line(key, 80))
                .collect();
            assessment.tampered = true;
            assessment.unverified(format!(
                "git was not run in {}: the sandboxed session may have changed a program that git runs ({}). \
                 Inspect that setting before you run git there.",
                shown(&location.root),
                list(&keys, 300),
            ));
        }
        changed.is_empty()
    };
    let locations = [here]
        .into_iter()
        .chain(outer)
        .filter(|location| !memory.sandboxed || is_safe(location));
    locations.map(|location| context.repo(location)).collect()
}

/// The settings files as they were at the start, so that an agent cannot switch the gate off.
fn settings_files(
    context: &Context,
    origin: &mut Origin,
    repo: Option<&Repo>,
) -> Result<Files, Error> {
    if let Some(files) = &origin.settings {
        return Ok(files.clone());
    }
    let (Some(start), Some(repo)) = (origin.time, repo) else {
        return Ok(Files::read(&context.env, repo.map(Repo::root))?);
    };
    let path = repo.root().join(PROJECT_FILE);
    let last_change = path
        .symlink_metadata()
        .or_else(|_| repo.root().metadata())
        .map(|found| ctime(&found));
    let files = if last_change.is_ok_and(|time| time < start) {
        Files::read(&context.env, Some(repo.root()))?
    } else {
        Files::read(&context.env, None)?
            .with_project(&committed_settings(repo, start).unwrap_or_default())?
    };
    Ok(origin.settings.insert(files).clone())
}

/// The repository's settings file in the commit that HEAD was at when the session started.
fn committed_settings(repo: &Repo, start: Timestamp) -> Option<String> {
    let epoch = Epoch {
        start: Some(start),
        baseline: None,
    };
    let log = repo.reflog("HEAD").ok()?;
    let earlier = log
        .iter()
        .rfind(|entry| !epoch.includes(entry.seconds, || repo.commit_written(&entry.commit)));
    repo.file_in(
        earlier
            .or(log.first())
            .map_or("HEAD", |entry| &entry.commit),
        PROJECT_FILE,
    )
    .ok()?
}

/// Untracked files are nobody's work in a repository that holds the home directory.
pub(super) fn untracked_in(root: &Path, env: &Env) -> Untracked {
    let home = env
        .path(vars::HOME)
        .and_then(|home| home.canonicalize().ok());
    if home.is_some_and(|home| home.starts_with(root)) {
        Untracked::Skipped
    } else {
        Untracked::Listed
    }
}

struct Run<'a> {
    context: &'a Context,
    settings: &'a Settings,
    files: &'a Files,
    origin: &'a Origin,
    delivered: &'a BTreeSet<String>,
    stop: &'a Stop<'a>,
}

impl Run<'_> {
    fn judge(&self, repo: &Repo, assessment: &mut Assessment) -> Result<(), repo::Error> {
        let snapshot = assessment.try_check("git status", |_| {
            repo.snapshot(untracked_in(repo.root(), &self.context.env))
        })?;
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
        let head = local_checks(&tree, assessment)?;
        let is_busy = assessment.has_results_since(before)
            || has_committed_or_pushed(&tree, session)
            || has_unchecked_edits(&tree)?;
        let urls = push_urls(&snapshot);
        let has_more = !self.settings.verify.is_empty() || forge::applies(&urls);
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
        self.ask_forge(&tree, urls, &head, assessment)
    }

    /// The settings are the starting repository's, so its commands run in its worktrees alone.
    fn is_started_repository(&self, repo: &Repo) -> bool {
        let started = self
            .origin
            .root
            .as_ref()
            .and_then(|root| Location::find(root, &self.context.env).ok().flatten());
        started.is_none_or(|started| started.common_dir == repo.location().common_dir)
    }

    fn ask_forge(
        &self,
        tree: &Tree,
        urls: Vec<String>,
        local: &unpushed::Head,
        assessment: &mut Assessment,
    ) -> Result<(), repo::Error> {
        let Snapshot {
            status,
            refs,
            config,
            ..
        } = tree.snapshot;
        let Some(head) = status.head.as_deref().filter(|_| forge::applies(&urls)) else {
            assessment.skip(
                GITHUB,
                if status.head.is_some() {
                    "there is no GitHub remote"
                } else {
                    "there is no commit"
                },
            );
            return Ok(());
        };
        let waits = self.context.waits_for_ci
            && self.settings.max_continuations > 0
            && assessment.findings.is_empty();
        let subject = forge::Subject {
            repo: tree.repo,
            urls,
            branch: status.branch.as_deref().map(|branch| {
                config
                    .pull_ref(branch)
                    .unwrap_or_else(|| tree.name_on_remote(branch))
                    .to_owned()
            }),
            head,
            pushed: local.proved_pushed
                || refs.tracking.values().any(|tip| tip == head)
                || tree.repo.local_commits(&[head], &[])?.is_empty(),
            baseline_head: tree
                .epoch
                .baseline
                .and_then(|baseline| baseline.head.as_deref()),
            delivered: self.delivered,
            wait: Duration::from_secs(if waits {
                self.settings.ci_wait_seconds
            } else {
                0
            }),
        };
        let is_published = assessment.check(GITHUB, |assessment| {
            forge::examine(self.context, self.settings, &subject, assessment)
        });
        if let Some(finding) = local.finding.as_ref().filter(|_| is_published) {
            assessment.retract(UNPUSHED, finding);
        }
        Ok(())
    }
}

fn local_checks(tree: &Tree, assessment: &mut Assessment) -> Result<unpushed::Head, repo::Error> {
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
    Ok(unpushed::Head::default())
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

fn has_committed_or_pushed(tree: &Tree, session: Epoch) -> bool {
    let Snapshot {
        status,
        config,
        head_log,
        ..
    } = tree.snapshot;
    let has_pushed = |branch: &String| {
        let Some(remote) = config.push_remote(Some(branch)) else {
            return false;
        };
        let there = tree.name_on_remote(branch);
        let written = || {
            tree.repo
                .reflog_written(&format!("refs/remotes/{remote}/{there}"))
        };
        tree.last_push(remote, there)
            .is_some_and(|seconds| session.includes(seconds, written))
    };
    let has_moved_unlogged = head_log.is_empty()
        && session
            .baseline
            .is_none_or(|baseline| baseline.head != status.head);
    let mut branches = tree
        .trail
        .branches
        .iter()
        .filter(|name| tree.snapshot.refs.branches.contains_key(*name));
    !tree.trail.made.is_empty()
        || has_moved_unlogged
        || (session.start.is_some() && branches.any(has_pushed))
}

/// With `uncommitted_changes_block` off, edits are no finding, but they are still work.
fn has_unchecked_edits(tree: &Tree) -> Result<bool, repo::Error> {
    let mut unreported = Assessment::default();
    if !tree.settings.uncommitted_changes_block {
        uncommitted::check(tree, &mut unreported)?;
    }
    Ok(!unreported.findings.is_empty())
}

fn push_urls(snapshot: &Snapshot) -> Vec<String> {
    let remote = snapshot
        .config
        .push_remote(snapshot.status.branch.as_deref());
    remote
        .into_iter()
        .flat_map(|remote| snapshot.config.push_urls(remote))
        .collect()
}
