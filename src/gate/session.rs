//! One session of an agent: its start, its stops and its end.

use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::Timestamp;

use super::context::{Context, Options, locate};
use super::error::Error;
use super::evidence::Source;
use super::examine::{self, Examination};
use super::facts::baseline::{self, Baseline};
use super::facts::model::{Obstacle, Writes};
use super::facts::{known_failures, leftovers, sandbox};
use super::log::{self, Entry, Event};
use super::record::{LastStop, SessionRecord, SessionStart};
use super::report::Report;
use super::settings::keys::Settings;
use super::settings::layers::Files;
use super::stop::Stop;
use super::store::{SESSIONS, Store, UnknownKeys};
use super::stored::StoredFinding;
use super::verdict::{self, Circumstances, Verdict};
use crate::repo::{Location, Programs, Repo, Snapshot};
use crate::untrusted;

/// A session, whose record is on disk and shared by every process that opens the same id.
#[derive(Clone, Debug)]
pub struct Session {
    options: Options,
    host: String,
    /// Without one, nothing is remembered.
    id: Option<String>,
    /// Whether a person is at its terminal.
    is_attended: bool,
    /// The transcript that the host has announced at the start.
    transcript: Option<PathBuf>,
}

/// How a session starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// For the first time. What is there now is the person's.
    New,
    /// Again. The baseline is renewed if the last stop found nothing.
    Resume,
}

impl Session {
    pub(super) fn open(options: Options, host: &str, id: Option<&str>) -> Result<Self, Error> {
        if let Some(id) = id
            && !is_file_name(id)
        {
            return Err(Error::SessionId(untrusted::one_line(id, 60)));
        }
        Ok(Self {
            options,
            host: host.to_owned(),
            id: id.map(str::to_owned),
            is_attended: false,
            transcript: None,
        })
    }

    /// Whether a person is at the session's terminal. If so, a change in doubt may be theirs.
    pub(crate) fn attended(self, is_attended: bool) -> Self {
        Self {
            is_attended,
            ..self
        }
    }

    /// Where the session is logged, so that its neighbours can tell its work from their own.
    pub(crate) fn logged_in(self, transcript: Option<&Path>) -> Self {
        Self {
            transcript: transcript.and_then(|path| std::path::absolute(path).ok()),
            ..self
        }
    }

    /// The session's id.
    #[must_use]
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }

    /// Records the baseline: what the work tree that holds `dir` has in it now, and the settings.
    /// If git fails, the time alone is recorded. A damaged record of the session is replaced.
    ///
    /// # Errors
    /// When `dir` cannot be read, the record cannot be kept, or a setting is wrong.
    pub fn start(&self, dir: &Path, start: Start) -> Result<(), Error> {
        let Some(id) = &self.id else {
            return Ok(());
        };
        let env = &self.options.env;
        let store = Store::new(env)?;
        let stored: Option<SessionRecord> = store.read_unless_damaged(SESSIONS, id)?;
        let replaces_damaged = stored.is_none() && store.path(SESSIONS, id).exists();
        let resumed = match start {
            Start::New => None,
            Start::Resume => stored,
        };
        if resumed.as_ref().is_some_and(|record| !record.is_settled()) {
            tracing::debug!("the baseline stays, since the session left work unfinished");
            return Ok(());
        }
        let location = locate(dir, env)?;
        let settings = Files::read(env, location.as_ref().map(|here| here.root.as_path()));
        let time = Timestamp::now();
        let mut session_start = SessionStart {
            time: Some(time),
            transcript: self.transcript.clone(),
            settings: settings.as_ref().ok().cloned(),
            ..SessionStart::default()
        };
        session_start.place(dir, location.as_ref());
        if let Some(location) = location {
            session_start.programs = Some(Programs::read(&location, env).digests);
            let context = self.options.context();
            if let Some((repo, snapshot)) = snapshot(&context, location, resumed.as_ref()) {
                let is_unfinished = snapshot.may_hold_unfinished_work();
                let unpushed = leftovers::unpushed_head(&snapshot);
                session_start.may_hide_work =
                    replaces_damaged && start == Start::Resume && is_unfinished;
                session_start.content =
                    known_failures::starting_content(env, &repo, &snapshot.status);
                session_start.baseline = Baseline::take(&context, &repo, snapshot).ok();
                if is_unfinished && let Some(baseline) = &session_start.baseline {
                    session_start.leftovers = leftovers::find(env, id, &repo, baseline, unpushed);
                }
            }
        }
        tracing::debug!(
            ?start,
            root = ?session_start.root,
            has_baseline = session_start.baseline.is_some(),
            "recording the start",
        );
        self.save_start(&store, start, session_start)?;
        baseline::outlast_file_clock(time);
        settings?.settings(env)?;
        Ok(())
    }

    fn save_start(&self, store: &Store, how: Start, start: SessionStart) -> Result<(), Error> {
        let _lock = store.lock()?;
        // A resume keeps the budget, which another process may have drawn on since it was read.
        let mut record = match (how, store.read_unless_damaged(SESSIONS, self.id())?) {
            (Start::Resume, Some(record)) => record,
            _ => SessionRecord::default(),
        };
        record.host.clone_from(&self.host);
        record.start = start;
        record.attended = self.is_attended;
        record.ended_at = None;
        record.last = None;
        store.write(SESSIONS, self.id(), &record)
    }

    /// Judges a stop, counts it against the budget if it sends the agent back, and logs it.
    ///
    /// # Errors
    /// When the directory or the record cannot be read, or a setting is wrong. Let the agent stop.
    pub fn stop(&self, stop: &Stop) -> Result<Verdict, Error> {
        let began = Instant::now();
        let judged = self.judge(stop);
        let mut entry = self.entry(Event::Stop, &stop.dir, began);
        match &judged {
            Ok(verdict) => entry.describe(verdict),
            Err(error) => entry.describe_failure(error),
        }
        let logged = log::append(&self.options.env, &entry);
        let mut verdict = judged?;
        if verdict.unsaved.is_none()
            && let Err(error) = logged
        {
            verdict.unsaved = Some(error.to_string());
        }
        verdict.report.notes.extend(verdict.unsaved.clone());
        Ok(verdict)
    }

    fn judge(&self, stop: &Stop) -> Result<Verdict, Error> {
        let mut seen = self.record()?.unwrap_or_default();
        seen.attended = self.is_attended;
        let found = examine::run(&self.options.context(), self.id.as_deref(), &mut seen, stop)?;
        let progress = found.progress();
        let decide = |record: &mut SessionRecord, is_known| {
            let circumstances = Circumstances {
                max_continuations: found.settings.max_continuations,
                continued: stop.continued,
                is_known,
                interrupted: self.options.cancel.is_cancelled(),
                progress: &progress,
            };
            verdict::decide(found.report.clone(), circumstances, record)
        };
        let saved = self.update(|record, is_known| {
            let verdict = decide(record, is_known);
            record.start = seen.start;
            record.sandboxed = seen.sandboxed;
            record.attended = seen.attended;
            record.ended_at = None;
            record.last = Some(last_stop(stop, &found, &verdict, &progress));
            verdict
        });
        let mut verdict = saved.unwrap_or_else(|error| Verdict {
            unsaved: Some(error.to_string()),
            ..decide(&mut SessionRecord::default(), false)
        });
        verdict.warnings = found.unknown_keys.iter().map(ToString::to_string).collect();
        // Only now that the record holds what the calls proved may their paths be forgotten.
        if verdict.unsaved.is_none()
            && let Some(log) = found.settled_log
            && let Err(error) = log.save()
        {
            tracing::debug!(%error, "the next stop reads this part of the transcript again");
        }
        Ok(verdict)
    }

    /// Judges the session's work as it stands, with its baseline and settings. Spends no budget.
    /// A session that the gate does not remember is `Unverified`.
    ///
    /// # Errors
    /// When the record or the session's directory cannot be read, or a setting is wrong.
    pub fn check(&self) -> Result<Report, Error> {
        let Some(mut record) = self.record()? else {
            return Ok(Report::unverified(format!(
                "The gate has no record of the session {}. To see those that it has: maestro log",
                self.id()
            )));
        };
        let existing = record.roots().find(|root| root.is_dir());
        let dir = existing.or(record.roots().next());
        let has_trees = record.remembered_roots().next().is_some();
        let Some(dir) = dir.or(record.start.folder().filter(|_| has_trees)) else {
            return Ok(Report::unverified(format!(
                "The session {} was not in a git repository.",
                self.id()
            )));
        };
        let mut stop = Stop::new(dir);
        stop.evidence = evidence_of(&record);
        let context = self.options.context();
        Ok(examine::run(&context, self.id.as_deref(), &mut record, &stop)?.report)
    }

    /// Logs the end of the session, with the outcome of its last stop. Runs no git.
    ///
    /// # Errors
    /// When the record cannot be read or the log cannot be written.
    pub fn end(&self, dir: &Path) -> Result<(), Error> {
        let mut entry = self.entry(Event::SessionEnd, dir, Instant::now());
        let last = self.last_stop();
        match &last {
            Ok(Some(last)) => entry.describe_last(last),
            Ok(None) => {}
            Err(error) => entry.describe_failure(error),
        }
        log::append(&self.options.env, &entry)?;
        last?;
        if self.record()?.is_some() {
            // Its neighbours need not reckon with it any more.
            self.update(|record, _| record.ended_at = Some(Timestamp::now()))?;
        }
        Ok(())
    }

    /// The settings that decide whether the gate acts at all. Looks at no repository.
    pub(crate) fn settings(&self) -> Result<Settings, Error> {
        let env = &self.options.env;
        // A record that cannot be read must not end the call here: a start replaces it, and a stop
        // logs it.
        let record = self.record().unwrap_or_default();
        let files = match record.and_then(|record| record.start.settings) {
            Some(pinned) => pinned,
            None => Files::read(env, None)?,
        };
        Ok(files.settings(env)?)
    }

    pub(super) fn recorded_host(&self) -> Option<String> {
        Some(self.record().ok()??.host)
    }

    pub(crate) fn has_judged(&self, turn: &str) -> bool {
        matches!(self.last_stop(), Ok(Some(last)) if last.turn.as_deref() == Some(turn))
    }

    pub(crate) fn was_sent_back(&self) -> bool {
        matches!(self.record(), Ok(Some(record)) if record.was_sent_back())
    }

    /// A resume that is noticed only at its stop: too late for a baseline, but not to forget one.
    /// A damaged record fails this turn, and is replaced for the next.
    pub(crate) fn resume_unseen(&self) -> Result<(), Error> {
        let record = self.record();
        if record.is_err() {
            let store = Store::new(&self.options.env)?;
            self.save_start(&store, Start::Resume, SessionStart::default())?;
        }
        if record?.is_some_and(|record| record.is_settled()) {
            self.update(|record, _| {
                record.start = SessionStart::default();
                record.last = None;
            })?;
        }
        Ok(())
    }

    fn record(&self) -> Result<Option<SessionRecord>, Error> {
        match (&self.id, Store::new(&self.options.env)) {
            (Some(id), Ok(store)) => store.read(SESSIONS, id),
            _ => Ok(None),
        }
    }

    fn last_stop(&self) -> Result<Option<LastStop>, Error> {
        Ok(self.record()?.and_then(|record| record.last))
    }

    /// Changes the record under its lock. `change` is also told whether there was one.
    fn update<T>(&self, change: impl FnOnce(&mut SessionRecord, bool) -> T) -> Result<T, Error> {
        let Some(id) = &self.id else {
            return Ok(change(&mut SessionRecord::default(), false));
        };
        let store = Store::new(&self.options.env)?;
        let _lock = store.lock()?;
        let stored: Option<SessionRecord> = store.read(SESSIONS, id)?;
        let mut record = stored.clone().unwrap_or_default();
        let result = change(&mut record, stored.is_some());
        record.host.clone_from(&self.host);
        if stored.as_ref() != Some(&record) {
            store.write(SESSIONS, id, &record)?;
        }
        Ok(result)
    }

    fn entry(&self, event: Event, dir: &Path, began: Instant) -> Entry {
        Entry::new(event, &self.host, self.id.clone(), dir, began.elapsed())
    }
}

/// `None` if git fails, or if it is not safe to run.
fn snapshot(
    context: &Context,
    location: Location,
    resumed: Option<&SessionRecord>,
) -> Option<(Repo, Snapshot)> {
    if let Some(record) = resumed
        && record.sandboxed
        && !sandbox::changed_programs(&location, &context.env, &record.start).is_empty()
    {
        return None;
    }
    let repo = context.repo(location);
    let snapshot = context.snapshot(&repo).ok()?;
    Some((repo, snapshot))
}

/// What a stop found out stands, and the transcript says only what has happened since. That stop
/// knew more than a later check can: the last message, or which calls really ran.
fn evidence_of(record: &SessionRecord) -> Source {
    let mut source = Source {
        transcript: record.transcript().map(Path::to_owned),
        ..Source::default()
    };
    let Some(last) = &record.last else {
        return source;
    };
    source.read_only_until = last.read_only_until;
    if last.may_have_written {
        source.witnessed = Some(Writes::Possible);
    } else if last.read_only && last.read_only_until.is_none() {
        // An older release kept neither the time nor the transcript.
        source.witnessed = Some(Writes::None);
    }
    source
}

fn is_file_name(id: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_:.".contains(&byte);
    (1..=128).contains(&id.len()) && !id.starts_with('.') && id.bytes().all(is_allowed)
}

fn last_stop(stop: &Stop, found: &Examination, verdict: &Verdict, progress: &str) -> LastStop {
    let (facts, report) = (&found.facts, &found.report);
    let writes = facts.evidence.writes.or(stop.evidence.witnessed);
    let read_only = writes == Some(Writes::None);
    let is_tampering = |obstacle| matches!(obstacle, &Obstacle::ProgramsChanged { .. });
    LastStop {
        root: facts.root.clone(),
        turn: stop.turn.clone(),
        outcome: report.outcome.into(),
        findings: report.findings.iter().map(StoredFinding::from).collect(),
        gave_up: verdict.gave_up.clone(),
        progress: progress.to_owned(),
        transcript: stop.evidence.transcript.clone(),
        read_only,
        read_only_until: read_only.then(Timestamp::now),
        may_have_written: writes.is_some() && !read_only,
        tampered: facts.obstacles.iter().any(is_tampering),
        trees: found.memory.clone(),
        unknown: UnknownKeys::default(),
    }
}
