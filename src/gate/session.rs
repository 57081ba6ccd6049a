//! One session of an agent, and its record. `starting`, `stopping` and `ending` have its events.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::context::{Context, Options};
use super::error::Error;
use super::evidence::Source;
use super::examine;
use super::facts::model::Writes;
use super::log::{self, Entry, Event};
use super::record::{LastStop, SessionRecord};
use super::report::Report;
use super::settings::keys::Settings;
use super::settings::layers::Files;
use super::settings::level::Level;
use super::stop::Stop;
use super::store::{SESSIONS, Store};
use crate::{untrusted, vars};

/// A session, whose record is on disk and shared by every process that opens the same id.
#[derive(Clone, Debug)]
pub struct Session {
    pub(super) options: Options,
    pub(super) host: String,
    /// Without one, nothing is remembered.
    pub(super) id: Option<String>,
    /// Whether a person is at its terminal.
    pub(super) is_attended: bool,
    /// Which of the two levels applies.
    pub(super) is_headless: bool,
    /// The transcript that the host has announced.
    pub(super) transcript: Option<PathBuf>,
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
            is_headless: true,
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

    pub(crate) fn headless(self, is_headless: bool) -> Self {
        Self {
            is_headless,
            ..self
        }
    }

    pub(super) fn level(&self, settings: &Settings) -> Level {
        if self.is_headless {
            settings.headless_level
        } else {
            settings.interactive_level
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
        let stop = later_look(dir, &record);
        let context = self.options.context();
        Ok(examine::run(&context, self.id.as_deref(), &mut record, &stop)?.report)
    }

    /// The same for a session that works in `dir`, in a repository or not. It waits for nothing.
    pub(super) fn check_in(&self, dir: &Path) -> Result<Report, Error> {
        let mut record = self.record()?.unwrap_or_default();
        let stop = later_look(dir, &record);
        let mut context = self.options.context();
        context.waits_for_ci = false;
        Ok(examine::run(&context, self.id.as_deref(), &mut record, &stop)?.report)
    }

    /// The attempt of `maestro exec` that this process runs under.
    pub(super) fn attempt(&self) -> Option<String> {
        let attempt = self.options.env.get(vars::ATTEMPT)?;
        Some(untrusted::one_line(attempt, 64))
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

    pub(crate) fn has_record(&self) -> bool {
        let store = Store::new(&self.options.env);
        store.is_ok_and(|store| store.path(SESSIONS, self.id()).exists())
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

    pub(super) fn record(&self) -> Result<Option<SessionRecord>, Error> {
        match (&self.id, Store::new(&self.options.env)) {
            (Some(id), Ok(store)) => store.read(SESSIONS, id),
            _ => Ok(None),
        }
    }

    pub(super) fn last_stop(&self) -> Result<Option<LastStop>, Error> {
        Ok(self.record()?.and_then(|record| record.last))
    }

    /// Changes the record under its lock. `change` is also told whether there was one.
    pub(super) fn update<T>(
        &self,
        change: impl FnOnce(&mut SessionRecord, bool) -> T,
    ) -> Result<T, Error> {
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

    pub(super) fn entry(&self, event: Event, dir: &Path, began: Instant) -> Entry {
        Entry::new(event, &self.host, self.id.clone(), dir, began.elapsed())
    }

    /// For a check that may wait for the forge. The log then has a line from the start of the wait.
    pub(super) fn waiting_context(&self, dir: &Path) -> Context {
        let (session, dir) = (self.clone(), dir.to_owned());
        Context {
            on_wait: Box::new(move |note| {
                session.log_event(Event::Waiting, &dir, note);
                // Only `maestro status` goes by it.
                let _ = session.update(|record, _| record.is_waiting = true);
            }),
            ..self.options.context()
        }
    }

    /// Logs an event that is no verdict. Nothing depends on the line, so a failure is passed over.
    pub(crate) fn log_event(&self, event: Event, dir: &Path, note: &str) {
        let mut entry = self.entry(event, dir, Instant::now());
        entry.notes.push(note.to_owned());
        if let Err(error) = log::append(&self.options.env, &entry) {
            tracing::debug!(%error, note, "could not be logged");
        }
    }
}

/// For a check between stops, of a session that works in `dir`.
pub(super) fn later_look(dir: &Path, record: &SessionRecord) -> Stop {
    Stop {
        evidence: evidence_of(record),
        ..Stop::new(dir)
    }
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

pub(super) fn is_file_name(id: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_:.".contains(&byte);
    (1..=128).contains(&id.len()) && !id.starts_with('.') && id.bytes().all(is_allowed)
}
