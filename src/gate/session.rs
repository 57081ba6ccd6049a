//! One session of an agent: its start, its stops and its end.

use std::path::Path;
use std::time::Instant;

use jiff::Timestamp;

use super::assessment::Assessment;
use super::baseline::{self, Baseline};
use super::log::{self, Entry, Event};
use super::memory::{LastStop, Memory, Origin};
use super::settings::{Files, Settings};
use super::store::{SESSIONS, Store};
use super::verdict::{self, Circumstances};
use super::{Error, Finding, Gate, Report, Stop, Verdict, examine, locate, sandbox};
use crate::repo::{Location, Programs};
use crate::untrusted;

/// A session, whose memory is on disk and shared by every process that opens the same id.
#[derive(Clone, Debug)]
pub struct Session {
    gate: Gate,
    host: String,
    /// Without one, nothing is remembered.
    id: Option<String>,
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
    pub(crate) fn open(gate: Gate, host: &str, id: Option<&str>) -> Result<Self, Error> {
        let is_file_name = |id: &str| {
            (1..=128).contains(&id.len())
                && !id.starts_with('.')
                && id
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_:.".contains(&byte))
        };
        match id {
            Some(id) if !is_file_name(id) => Err(Error::SessionId(untrusted::one_line(id, 60))),
            _ => Ok(Self {
                gate,
                host: host.to_owned(),
                id: id.map(str::to_owned),
            }),
        }
    }

    /// The session's id.
    #[must_use]
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_default()
    }

    /// Records the baseline: what the work tree that holds `dir` has in it now, and the settings.
    /// If git fails, the time alone is recorded.
    ///
    /// # Errors
    /// When `dir` cannot be read, the memory cannot be kept, or a setting is wrong.
    pub fn start(&self, dir: &Path, start: Start) -> Result<(), Error> {
        let known = self.recall()?.filter(|_| start == Start::Resume);
        if self.id.is_none() || known.as_ref().is_some_and(|memory| !memory.is_settled()) {
            return Ok(());
        }
        let location = locate(dir, &self.gate.env)?;
        let root = location.as_ref().map(|location| location.root.clone());
        let settings = Files::read(&self.gate.env, root.as_deref());
        let time = Timestamp::now();
        let origin = Origin {
            time: Some(time),
            root,
            settings: settings.as_ref().ok().cloned(),
            programs: location
                .as_ref()
                .map(|location| Programs::read(location, &self.gate.env).digests),
            baseline: location.and_then(|location| self.baseline(location, known.as_ref())),
        };
        self.update(|memory, _| {
            let kept = if start == Start::Resume {
                std::mem::take(memory)
            } else {
                Memory::default()
            };
            *memory = Memory {
                origin,
                last: None,
                ..kept
            };
        })?;
        baseline::outlast_file_clock(time);
        settings?.settings(&self.gate.env)?;
        Ok(())
    }

    fn baseline(&self, location: Location, earlier: Option<&Memory>) -> Option<Baseline> {
        let env = &self.gate.env;
        let is_tampered = |memory: &Memory| {
            memory.sandboxed
                && !sandbox::changed_programs(&location, env, &memory.origin).is_empty()
        };
        if earlier.is_some_and(is_tampered) {
            return None;
        }
        let context = self.gate.context();
        let repo = context.repo(location);
        Baseline::take(&repo, context.snapshot(&repo).ok()?).ok()
    }

    /// Judges a stop, counts it against the budget if it sends the agent back, and logs it.
    ///
    /// # Errors
    /// When the directory or the memory cannot be read, or a setting is wrong. Let the agent stop.
    pub fn stop(&self, stop: &Stop) -> Result<Verdict, Error> {
        let began = Instant::now();
        let mut verdict = self.judge(stop);
        let mut entry = self.entry(Event::Stop, &stop.dir, began);
        match &verdict {
            Ok(verdict) => entry.describe(verdict),
            Err(error) => entry.describe_failure(error),
        }
        let logged = log::append(&self.gate.env, &entry);
        if let Ok(verdict) = &mut verdict {
            verdict.unsaved = verdict
                .unsaved
                .take()
                .or(logged.err().map(|error| error.to_string()));
            verdict.report.notes.extend(verdict.unsaved.clone());
        }
        verdict
    }

    fn judge(&self, stop: &Stop) -> Result<Verdict, Error> {
        let mut seen = self.recall()?.unwrap_or_default();
        let (settings, assessment) = examine::run(&self.gate.context(), &mut seen, stop)?;
        let progress = assessment.progress();
        let mut last = last_stop(stop, &assessment, &progress);
        let report = assessment.into_report();
        let at = |known| Circumstances {
            max_continuations: settings.max_continuations,
            continued: stop.continued,
            known,
            interrupted: self.gate.cancel.is_cancelled(),
            progress: &progress,
        };
        let counted = self.update(|memory, known| {
            let verdict = verdict::decide(report.clone(), at(known), memory);
            last.gave_up.clone_from(&verdict.gave_up);
            (memory.origin, memory.sandboxed, memory.last) =
                (seen.origin, seen.sandboxed, Some(last));
            verdict
        });
        Ok(counted.unwrap_or_else(|error| Verdict {
            unsaved: Some(error.to_string()),
            ..verdict::decide(report, at(false), &mut Memory::default())
        }))
    }

    /// Judges the session's work as it stands, with its baseline and settings. Spends no budget.
    /// A session that the gate does not remember is `Unverified`.
    ///
    /// # Errors
    /// When the memory or the session's directory cannot be read, or a setting is wrong.
    pub fn check(&self) -> Result<Report, Error> {
        let Some(mut memory) = self.recall()? else {
            return Ok(Report::unverified(format!(
                "The gate has no record of the session {}. To see those that it has: maestro log",
                self.id()
            )));
        };
        let Some(root) = memory
            .roots()
            .find(|root| root.is_dir())
            .or(memory.roots().next())
        else {
            return Ok(Report::unverified(format!(
                "The session {} was not in a git repository.",
                self.id()
            )));
        };
        let stop =
            Stop::new(root).read_only(memory.last.as_ref().is_some_and(|last| last.read_only));
        Ok(examine::run(&self.gate.context(), &mut memory, &stop)?
            .1
            .into_report())
    }

    /// Logs the end of the session, with the outcome of its last stop. Runs no git.
    ///
    /// # Errors
    /// When the memory cannot be read or the log cannot be written.
    pub fn end(&self, dir: &Path) -> Result<(), Error> {
        let mut entry = self.entry(Event::SessionEnd, dir, Instant::now());
        if let Some(last) = self.recall()?.and_then(|memory| memory.last) {
            entry.describe_last(last);
        }
        log::append(&self.gate.env, &entry)
    }

    /// The settings that decide whether the gate acts at all. Looks at no repository.
    pub(crate) fn settings(&self) -> Result<Settings, Error> {
        let kept = self.recall()?.and_then(|memory| memory.origin.settings);
        let files = kept.map_or_else(|| Files::read(&self.gate.env, None), Ok)?;
        Ok(files.settings(&self.gate.env)?)
    }

    pub(crate) fn has_start(&self) -> bool {
        matches!(self.recall(), Ok(Some(memory)) if memory.origin.time.is_some())
    }

    pub(super) fn recorded_host(&self) -> Option<String> {
        Some(self.recall().ok()??.host)
    }

    pub(crate) fn has_judged(&self, turn: &str) -> bool {
        let last = self.recall().ok().flatten().and_then(|memory| memory.last);
        last.is_some_and(|last| last.turn.as_deref() == Some(turn))
    }

    pub(crate) fn was_sent_back(&self) -> bool {
        let last = self.recall().ok().flatten().and_then(|memory| memory.last);
        last.is_some_and(|last| !last.findings.is_empty() && last.gave_up.is_none())
    }

    /// A resume that is noticed only at its stop: too late for a baseline, but not to forget one.
    pub(crate) fn resume_unseen(&self) -> Result<(), Error> {
        if self.recall()?.is_some_and(|memory| memory.is_settled()) {
            self.update(|memory, _| (memory.origin, memory.last) = (Origin::default(), None))?;
        }
        Ok(())
    }

    fn recall(&self) -> Result<Option<Memory>, Error> {
        match (&self.id, Store::new(&self.gate.env)) {
            (Some(id), Ok(store)) => store.read(SESSIONS, id),
            _ => Ok(None),
        }
    }

    /// Changes the memory under its lock. `change` is also told whether there was any.
    fn update<T>(&self, change: impl FnOnce(&mut Memory, bool) -> T) -> Result<T, Error> {
        let Some(id) = &self.id else {
            return Ok(change(&mut Memory::default(), false));
        };
        let store = Store::new(&self.gate.env)?;
        let _lock = store.lock()?;
        let stored: Option<Memory> = store.read(SESSIONS, id)?;
        let mut memory = stored.clone().unwrap_or_default();
        let result = change(&mut memory, stored.is_some());
        memory.host.clone_from(&self.host);
        if stored.as_ref() != Some(&memory) {
            store.write(SESSIONS, id, &memory)?;
        }
        Ok(result)
    }

    fn entry(&self, event: Event, dir: &Path, began: Instant) -> Entry {
        Entry::new(event, &self.host, self.id.clone(), dir, began.elapsed())
    }
}

fn last_stop(stop: &Stop, assessment: &Assessment, progress: &str) -> LastStop {
    LastStop {
        root: assessment.root.clone(),
        turn: stop.turn.clone(),
        outcome: assessment.outcome(),
        findings: assessment.findings.iter().map(Finding::brief).collect(),
        gave_up: None,
        progress: progress.to_owned(),
        read_only: assessment.read_only,
        tampered: assessment.tampered,
    }
}
