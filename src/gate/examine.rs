//! One run of the gate: gather the facts, stage by stage, and let the rules judge them.

use std::collections::BTreeMap;
use std::time::Instant;

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::attribution::Testimony;
use super::attribution::claims::Claims;
use super::context::{Context, locate};
use super::error::Error;
use super::evidence::{Activity, Log};
use super::facts::model::{Facts, Obstacle, Writes};
use super::facts::survey::{Repos, Survey, Taken};
use super::facts::work_tree::Common;
use super::facts::{activity, pinned, trees};
use super::gathering::{ChooseDepth, Depth, Gathering};
use super::memory::TreeMemory;
use super::record::{SessionRecord, SessionStart};
use super::report::{Finding, Report};
use super::rules::rule::Judge;
use super::rules::{RULES, judgment};
use super::settings::keys::Settings;
use super::stop::Stop;
use crate::repo::Location;
use crate::repo::Repo;
use crate::untrusted::safe::SafeText;

/// What one run found, and what it went by.
pub struct Examination {
    pub settings: Settings,
    /// One sentence for each settings file that has keys which this release does not know.
    pub unknown_keys: Vec<SafeText>,
    pub facts: Facts,
    pub report: Report,
    /// By root: what the next stop needs to know of each work tree.
    pub memory: BTreeMap<String, TreeMemory>,
    /// The transcript, if all that it names has been dealt with.
    pub settled_log: Option<Log>,
}

/// For a session whose start the gate did not see.
fn inferred_start(stop: &Stop, here: Option<&Location>) -> SessionStart {
    let mut start = SessionStart {
        time: stop.started_at.or_else(|| stop.evidence.started_at()),
        ..SessionStart::default()
    };
    start.place(&stop.dir, here);
    start
}

/// Runs every check that applies. What is learnt about the session's start goes into `record`.
pub fn run(
    context: &Context,
    session_id: Option<&str>,
    record: &mut SessionRecord,
    stop: &Stop,
) -> Result<Examination, Error> {
    let full = |_: &Facts, _: &Settings| Depth::Full { may_wait: true };
    run_to_depth(context, session_id, record, stop, &full)
}

/// The same, with only as many of the slow checks as `choose_depth` asks for.
pub fn run_to_depth(
    context: &Context,
    session_id: Option<&str>,
    record: &mut SessionRecord,
    stop: &Stop,
    choose_depth: ChooseDepth,
) -> Result<Examination, Error> {
    let here = locate(&stop.dir, &context.env)?;
    let root = here.as_ref().map(|here| here.root.clone());
    if record.start.time.is_none() {
        record.start = inferred_start(stop, here.as_ref());
    }
    record.sandboxed |= stop.sandboxed;
    let dir = stop.dir.canonicalize().unwrap_or_default();
    let (repo, obstacles) = trees::here(context, record, &dir, here);
    let files = pinned::settings_files(context, &mut record.start, repo.as_ref())?;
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
        root: root.clone(),
        has_start: record.start.time.is_some(),
        baseline_may_hide_work: record.start.may_hide_work,
        obstacles,
        ignored_settings: [unknown_keys.clone(), files.misplaced_keys()].concat(),
        ..Facts::default()
    };

    let transcript = stop.evidence.transcript.as_deref();
    let mut log = transcript.map(|path| Log::new(&context.env, session_id, path));
    let first = repo
        .as_ref()
        .map(|repo| (repo, first_snapshot(context, repo, stop, log.as_mut())));
    let is_at_stake = first.as_ref().is_some_and(|(repo, (snapshot, _))| {
        snapshot
            .as_ref()
            .is_ok_and(|snapshot| activity::may_need_owner(repo, snapshot, &record.start))
    });
    let read = |start| {
        stop.evidence
            .activity(log.as_mut(), start, is_at_stake, &context.cancel)
    };
    let activity = record.start.time.and_then(read);
    if is_at_stake && record.start.time.is_some() {
        facts.evidence.writes = Some(writes_in(activity.as_ref()));
    }
    facts.evidence.quiet_since = activity.as_ref().map(quiet_since);
    let testimony = activity.as_ref().map(|activity| Testimony {
        env: &context.env,
        session_id,
        home: record.start.folder(),
        is_attended: record.attended,
        activity,
        claims: Claims::new(&activity.calls),
    });
    let common = Common {
        context,
        settings: &settings,
        record,
        testimony: testimony.as_ref(),
    };
    let repos = Repos::default();
    let mut survey = Survey::new(common, &repos, &dir, root.as_deref());
    survey.run(first);
    facts.obstacles.extend(survey.obstacles);
    let gathering = Gathering {
        common,
        files: &files,
    };
    let mut memory = gathering.complete(survey.found, &mut facts, choose_depth);

    if needs_last_message(&settings) {
        facts.evidence.last_message = stop.evidence.last_message();
        tracing::debug!(last_message = facts.evidence.last_message, "evidence");
    }
    facts.is_interrupted = context.cancel.is_cancelled();
    if !has_seen_all(&facts) {
        // The next stop must find again whatever this one could not judge.
        log = None;
        for (root, earlier) in record.last.iter().flat_map(|last| &last.trees) {
            memory
                .entry(root.clone())
                .or_insert_with(|| earlier.clone());
        }
    }
    let report = judgment::judge(RULES, &facts, &settings);
    for check in &report.checks {
        tracing::debug!(check.name, outcome = ?check.outcome, check.skipped, ?check.duration, "checked");
    }
    Ok(Examination {
        settings,
        unknown_keys,
        facts,
        report,
        memory,
        settled_log: log,
    })
}

/// The transcript is read while `git status` runs, so that a quiet stop does not wait for both.
fn first_snapshot(context: &Context, repo: &Repo, stop: &Stop, log: Option<&mut Log>) -> Taken {
    let began = Instant::now();
    let snapshot = context.snapshot_while(repo, || {
        if let Some(log) = log {
            log.read_on(stop.evidence.last_message.as_deref());
        }
    });
    (snapshot, began.elapsed())
}

fn writes_in(activity: Option<&Activity>) -> Writes {
    match activity {
        Some(activity) if activity.calls.is_empty() => Writes::None,
        Some(_) => Writes::Possible,
        None => Writes::Unknown,
    }
}

fn quiet_since(activity: &Activity) -> Timestamp {
    let beginnings = activity.calls.iter().map(|call| call.began);
    beginnings.max().unwrap_or(Timestamp::MIN)
}

fn has_seen_all(facts: &Facts) -> bool {
    let may_pass = |obstacle: &Obstacle| {
        matches!(
            obstacle,
            Obstacle::ProgramsChanged { .. } | Obstacle::TooManyTrees(_)
        )
    };
    !facts.is_interrupted
        && !facts.obstacles.iter().any(may_pass)
        && facts.trees.iter().all(|tree| tree.error.is_none())
}

impl Examination {
    /// A digest of the files, commits and findings. It changes when the agent gets anywhere.
    pub fn progress(&self) -> String {
        progress(&self.facts, &self.report.findings)
    }
}

pub fn progress(facts: &Facts, findings: &[Finding]) -> String {
    let mut digest = digest_of_trees(facts);
    for finding in findings {
        digest.update(&finding.summary);
        digest.update(finding.once.as_deref().unwrap_or_default());
    }
    hex::encode(digest.finalize())
}

/// A digest of the session's files, commits and pushes, which needs only git.
pub fn work_digest(facts: &Facts) -> String {
    let mut digest = digest_of_trees(facts);
    for tree in &facts.trees {
        digest.update(tree.local.stashes.len().to_le_bytes());
        digest.update(tree.local.unpushed.len().to_le_bytes());
        digest.update(tree.push.as_ref().map_or("", |push| push.commit.as_str()));
    }
    hex::encode(digest.finalize())
}

fn digest_of_trees(facts: &Facts) -> Sha256 {
    let mut digest = Sha256::new();
    for part in facts.trees.iter().flat_map(|tree| &tree.progress) {
        digest.update(part);
        digest.update([0]);
    }
    digest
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
