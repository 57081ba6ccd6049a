//! A prompt in a terminal: a task begins.

use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::glance::remember_owners;
use super::handle::Terminal;
use super::state::{Task, TerminalState};
use crate::gate::error::Error;
use crate::gate::evidence::{Log, calls_since};
use crate::gate::examine::{Examination, work_digest};
use crate::gate::facts::model::Facts;
use crate::gate::gathering::Depth;
use crate::gate::reason;
use crate::gate::record::SessionRecord;
use crate::gate::report::Finding;
use crate::gate::rules::{briefing, levels};
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::gate::starting::Start;
use crate::sys;

/// How long git may hold up a prompt.
const PATIENCE: Duration = Duration::from_secs(10);

/// What a person has typed.
#[derive(Debug, Default)]
pub struct Prompt {
    pub marker: Option<Level>,
    /// The host's name for the turn that is running, or else for the one that begins.
    pub turn: Option<String>,
    /// Whether the host says that a turn is running.
    pub is_mid_turn: bool,
}

impl Terminal {
    /// Begins a task. After a marker, returns what to tell the model.
    ///
    /// # Errors
    /// When the record cannot be kept, or a setting is wrong.
    pub fn begin_task(&self, dir: &Path, prompt: &Prompt) -> Result<Option<String>, Error> {
        let default = self.default_level()?;
        let level = prompt.marker.unwrap_or(default);
        let is_on = level > Level::Off || default > Level::Off;
        let record = match self.session.record() {
            Ok(None) if !is_on => {
                tracing::debug!("left alone: the level is off, and the prompt does not raise it");
                return Ok(None);
            }
            Ok(record) => record,
            // A damaged record is replaced, as at a resume.
            Err(_) => {
                self.session.start(dir, Start::Resume)?;
                self.session.record()?
            }
        };
        if is_on {
            sys::use_builtin_lookups();
        }
        let mut record = record.unwrap_or_default();
        if is_on && record.terminal.is_none() && self.has_done_nothing(&record) {
            // What the person has changed since the host started is theirs too.
            self.session.start(dir, Start::New)?;
            record = self.session.record()?.unwrap_or_default();
        }
        let state = record.terminal.as_ref();
        let is_mid_turn = state.is_some_and(|state| is_mid_turn(state, prompt));

        // The task begins even if the look fails, since its stops can still be judged.
        let mut seen = Ok(None);
        if level > Level::Off && (prompt.marker.is_some() || !is_mid_turn) {
            seen = self.look(&mut record, dir, prompt).map(Some);
        }
        let found = seen.as_ref().ok().and_then(Option::as_ref);
        self.session.update(|stored, _| {
            stored.attended = true;
            stored.ended_at = None;
            if let Some(found) = found {
                stored.start = record.start;
                if !is_mid_turn {
                    remember_owners(stored, found);
                }
            }
            let work = found.map(|found| work_digest(&found.facts));
            let state = stored.terminal.get_or_insert_default();
            begin(state, prompt, default, work, is_mid_turn);
        })?;
        let found = seen?;
        Ok(prompt.marker.map(|marker| brief(marker, found.as_ref())))
    }

    /// The host has begun a turn of its own, such as for a background task that has ended.
    ///
    /// # Errors
    /// When the record cannot be kept.
    pub fn resume_task(&self, turn: Option<&str>) -> Result<(), Error> {
        if self.state()?.is_none() {
            return Ok(());
        }
        self.update(|state| {
            // At rest, a marker is still there only for a queued prompt, and this is none.
            if state.idle_since.is_some() && state.shells.is_empty() {
                state.task.marker = None;
            }
            state.leave_idle();
            state.task.turn = turn.map(str::to_owned);
        })
    }

    /// Whether it is early enough for a baseline.
    fn has_done_nothing(&self, record: &SessionRecord) -> bool {
        if record.last.is_some() {
            return false;
        }
        let Some(path) = &self.session.transcript else {
            return true;
        };
        let mut log = Log::new(&self.session.options.env, None, path);
        log.read_on(None);
        let start = record.start.time.unwrap_or(Timestamp::MIN);
        calls_since(log.into_timeline().calls(), start).is_empty()
    }

    fn look(
        &self,
        record: &mut SessionRecord,
        dir: &Path,
        prompt: &Prompt,
    ) -> Result<Examination, Error> {
        let mut context = self.session.options.context();
        context.deadline = context.deadline.min(Instant::now() + PATIENCE);
        let depth = |_: &Facts, _: &Settings| match prompt.marker {
            Some(_) => Depth::Briefing,
            None => Depth::GIT_ONLY,
        };
        self.glance(&context, record, dir, &depth)
    }
}

fn is_mid_turn(state: &TerminalState, prompt: &Prompt) -> bool {
    let is_same_turn = prompt.turn.is_some() && prompt.turn == state.task.turn;
    prompt.is_mid_turn || (is_same_turn && state.idle_since.is_none())
}

fn begin(
    state: &mut TerminalState,
    prompt: &Prompt,
    level: Level,
    work: Option<String>,
    is_mid_turn: bool,
) {
    state.leave_idle();
    state.unanswered_offers = 0;
    state.tasks += 1;
    if prompt.marker.is_some() {
        state.declined = None;
    }
    let running = std::mem::take(&mut state.task);
    state.task = Task {
        number: state.tasks,
        turn: prompt.turn.clone(),
        level,
        marker: prompt.marker,
        since: Some(Timestamp::now()),
        work,
        ..Task::default()
    };
    if is_mid_turn {
        // Steering a task does not take back its marker, nor excuse what it has written so far.
        let task = &mut state.task;
        task.marker = prompt.marker.or(running.marker);
        task.queued_marker = prompt.marker.or(running.queued_marker);
        (task.since, task.work) = (running.since, running.work);
    }
}

fn brief(marker: Level, found: Option<&Examination>) -> String {
    let Some(found) = found else {
        return briefing::request(marker, &Settings::default()).into();
    };
    let request = briefing::request(marker, &found.settings);
    if marker < Level::Commit {
        return request.into();
    }
    let findings = found.report.findings.iter();
    let left: Vec<&Finding> = findings
        .filter(|finding| levels::is_local(finding.kind))
        .filter(|finding| levels::asks_for(marker, finding.kind, &found.facts))
        .collect();
    let lead = format!("{request}\n{}\n", briefing::cautions(&found.facts));
    if left.is_empty() {
        return lead;
    }
    reason::list(lead + "\nLeft so far:\n", &left, 0).0
}
