//! A prompt in a terminal: a task begins.

use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::glance::remember_owners;
use super::handle::Terminal;
use super::state::{QueuedMarker, Task, TerminalState};
use crate::gate::context::Context;
use crate::gate::error::Error;
use crate::gate::evidence::{Log, calls_since};
use crate::gate::examine::Examination;
use crate::gate::facts::model::Facts;
use crate::gate::gathering::Depth;
use crate::gate::progress::work_digest;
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
    /// Whether the host announces prompts that the person can still take back.
    pub may_be_queued: bool,
    /// Whether it may be the host's own text. It is then taken for that, unless it begins a turn.
    pub is_doubtful: bool,
}

impl Terminal {
    /// Begins a task. After a marker, returns what to tell the model.
    ///
    /// # Errors
    /// When the record cannot be kept, or a setting is wrong.
    pub fn begin_task(&self, dir: &Path, prompt: &Prompt) -> Result<Option<String>, Error> {
        if prompt.is_doubtful
            && let Ok(Some(state)) = self.state()
            && state.task.turn == prompt.turn
        {
            return Ok(None);
        }
        let default = match self.default_level() {
            Ok(level) => level,
            Err(error) => return self.begin_unchecked_task(prompt, error),
        };
        let deadline = Instant::now() + PATIENCE;
        let context = || Context {
            deadline,
            ..self.session.options.context()
        };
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
                self.session.start_within(&context(), dir, Start::Resume)?;
                self.session.record()?
            }
        };
        if is_on {
            sys::use_builtin_lookups();
        }
        let mut record = record.unwrap_or_default();
        if is_on
            && record.terminal.is_none()
            && self.take_late_baseline(&context(), dir, &record)?
        {
            record = self.session.record()?.unwrap_or_default();
        }
        let state = record.terminal.as_ref();
        let is_mid_turn = state.is_some_and(|state| is_mid_turn(state, prompt));

        // The running task's own marker must not be lost to a second one that is then taken back.
        let earlier = state
            .filter(|_| is_mid_turn)
            .and_then(|state| self.delivered_marker(state));

        // The task begins even if the look fails, since its stops can still be judged.
        let mut seen = Ok(None);
        if level > Level::Off && (prompt.marker.is_some() || !is_mid_turn) {
            let depth = |_: &Facts, _: &Settings| match prompt.marker {
                Some(_) => Depth::Briefing,
                None => Depth::GIT_ONLY,
            };
            seen = self.glance(&context(), &mut record, dir, &depth).map(Some);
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
            if let Some(earlier) = earlier {
                state.task.queued_marker = None;
                state.set_marker(earlier.level);
            }
            begin(state, prompt, default, work, is_mid_turn);
        })?;
        match prompt.marker {
            Some(marker) => Ok(Some(brief(marker, seen?.as_ref()))),
            // The stop meets the same fault, and once a turn is enough.
            None => Ok(None),
        }
    }

    /// With a wrong setting the level is not known, and the task before must not lend its own.
    fn begin_unchecked_task(&self, prompt: &Prompt, error: Error) -> Result<Option<String>, Error> {
        if self.state()?.is_some() {
            let unmarked = Prompt::default();
            self.update(|state| begin(state, &unmarked, Level::Off, None, false))?;
        } else if prompt.marker.is_none() {
            // The stop reads the same file, and says so.
            return Ok(None);
        }
        Err(error)
    }

    /// The host has begun a turn of its own, such as for a background task that has ended.
    ///
    /// # Errors
    /// When the record cannot be kept.
    pub fn resume_task(&self, turn: Option<&str>) -> Result<(), Error> {
        let Some(state) = self.state()? else {
            return Ok(());
        };
        let delivered = self.delivered_marker(&state);
        self.update(|state| {
            state.enter_turn(turn, delivered);
            state.leave_idle();
        })
    }

    /// At the first prompt that concerns the gate, takes the baseline unless the session is known to
    /// have worked. What the person has changed since the host started is then theirs too.
    fn take_late_baseline(
        &self,
        context: &Context,
        dir: &Path,
        record: &SessionRecord,
    ) -> Result<bool, Error> {
        if record.last.is_some() {
            return Ok(false);
        }
        if let Some(path) = &self.session.transcript {
            let mut log = Log::new(&self.session.options.env, None, path);
            log.read_on(None);
            let start = record.start.time.unwrap_or(Timestamp::MIN);
            if !calls_since(log.into_timeline().calls(), start).is_empty() {
                return Ok(false);
            }
        }
        // Without either, nothing shows whether tasks at the level off have left what is there.
        let may_have_worked = self.session.transcript.is_none() && record.start.time.is_none();
        self.session
            .take_baseline(context, dir, Start::New, None, may_have_worked)?;
        Ok(true)
    }
}

fn is_mid_turn(state: &TerminalState, prompt: &Prompt) -> bool {
    let is_same_turn = prompt.turn.is_some() && prompt.turn == state.task.turn;
    prompt.is_mid_turn || state.task.awaits_agents || (is_same_turn && state.idle_since.is_none())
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
    let (running, now) = (std::mem::take(&mut state.task), Timestamp::now());
    state.task = Task {
        number: state.tasks,
        turn: prompt.turn.clone(),
        level,
        since: Some(now),
        work,
        ..Task::default()
    };
    if is_mid_turn {
        // Steering a task does not take back its marker, nor excuse what it has written so far.
        let task = &mut state.task;
        (task.marker, task.queued_marker) = (running.marker, running.queued_marker);
        (task.since, task.work) = (running.since, running.work);
    }
    match prompt.marker {
        Some(level) if prompt.may_be_queued => {
            state.task.queued_marker = Some(QueuedMarker { level, at: now });
        }
        Some(level) => state.set_marker(level),
        None => {}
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
