//! One run of the gate: gather the facts, stage by stage, and let the rules judge them.

use std::collections::BTreeMap;
use std::time::Instant;

use jiff::Timestamp;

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
use super::report::{Kind, Report};
use super::rules::{RULES, judgment};
use super::settings::keys::Settings;
use super::stop::Stop;
use super::{account, progress};
use crate::repo::Location;
use crate::repo::Repo;
use crate::transcripts::timeline::{Reading, Task};
use crate::untrusted::safe::SafeText;

/// What one run found, and what it went by.
pub struct Examination {
    pub settings: Settings,
    /// One sentence for each settings file that has keys which this release does not know.
    pub unknown_keys: Vec<SafeText>,
    pub facts: Facts,
    pub report: Report,
    /// Whether the agent has not moved on since it was last sent back.
    pub is_stuck: bool,
    /// How far the transcript's latest task had got.
    pub task: Option<Task>,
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

/// Puts into `record` what the stop itself shows.
fn note_stop(record: &mut SessionRecord, stop: &Stop, here: Option<&Location>) {
    if record.start.time.is_none() {
        record.start = inferred_start(stop, here);
    }
    record.sandboxed |= stop.sandboxed;
    if stop.evidence.is_live {
        record.just_delivered.clear();
    }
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
    note_stop(record, stop, here.as_ref());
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
    let is_worth_waiting = is_at_stake || account::needs_transcript(stop);
    let read = |start| {
        stop.evidence
            .activity(log.as_mut(), start, is_worth_waiting, &context.cancel)
    };
    let activity = record.start.time.and_then(read);
    let task = log.as_mut().and_then(Log::task);
    account::gather(
        &context.env,
        stop,
        record,
        log.as_mut(),
        task,
        &mut facts.evidence,
    );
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

    let is_stuck = stop.evidence.is_live && settle_loose_ends(&mut facts, task, record, &settings);
    facts.is_interrupted = context.cancel.is_cancelled();
    if !has_seen_all(&facts) {
        // The next stop must find again whatever this one could not judge.
        log = None;
        keep_earlier_memory(&mut memory, record);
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
        is_stuck,
        task,
        memory,
        settled_log: log,
    })
}

fn keep_earlier_memory(memory: &mut BTreeMap<String, TreeMemory>, record: &SessionRecord) {
    for (root, earlier) in record.last.iter().flat_map(|last| &last.trees) {
        memory
            .entry(root.clone())
            .or_insert_with(|| earlier.clone());
    }
}

/// Completes a stop's loose ends, once the work is known. Returns whether the agent is stuck.
fn settle_loose_ends(
    facts: &mut Facts,
    task: Option<Task>,
    record: &SessionRecord,
    settings: &Settings,
) -> bool {
    // Without a transcript, only its work can show that the agent has used a tool.
    if task.is_none() && !facts.trees.iter().any(|tree| tree.has_worked) {
        // That is too little to send it back on, and a question still stands in the way of `done`.
        facts
            .evidence
            .loose_ends
            .take_if(|ends| ends.is_unfinished());
    }
    if facts.evidence.loose_ends.is_none() {
        return false;
    }
    let is_stuck = progress::is_stuck(facts, record.sent_back_at.as_ref());
    let used = record.continuations_used();
    let is_out_of_budget = used > 0 && used >= settings.max_continuations;
    if let Some(ends) = &mut facts.evidence.loose_ends {
        ends.is_last_word = is_stuck || is_out_of_budget;
    }
    tracing::debug!(loose_ends = ?facts.evidence.loose_ends, is_stuck, "evidence");
    is_stuck
}

/// The transcript is read while `git status` runs, so that a quiet stop does not wait for both.
fn first_snapshot(context: &Context, repo: &Repo, stop: &Stop, log: Option<&mut Log>) -> Taken {
    let began = Instant::now();
    let snapshot = context.snapshot_while(repo, || {
        if let Some(log) = log {
            let reading = log.read_on(stop.evidence.last_message.as_deref());
            if stop.evidence.is_live && reading == Reading::Complete {
                log.prepare_to_save();
            }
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
        progress::digest(&self.facts, &self.report.findings)
    }

    /// Whether the agent leaves its task unfinished at a point that it has not been sent on from.
    pub fn has_new_loose_end(&self) -> bool {
        let mut findings = self.report.findings.iter();
        !self.is_stuck && findings.any(|finding| finding.kind == Kind::Unfinished)
    }
}
