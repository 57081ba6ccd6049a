//! The log of decisions: one file a day, and one JSON line for each event.

use std::fmt;
use std::io;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::record::LastStop;
use super::store::{self, LOGS, Store, UnknownKeys, Version};
use super::stored::{StoredFinding, StoredOutcome};
use super::verdict::Verdict;
use crate::untrusted::safe::SafeText;
use crate::{Env, files, untrusted};

const DAY_LIMIT: u64 = 256 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    schema: u32,
    pub time: Timestamp,
    pub event: Event,
    pub host: String,
    pub session: Option<String>,
    pub directory: String,
    /// `None` for an event that is no verdict, and at the end of a session that was never judged.
    pub outcome: Option<StoredOutcome>,
    /// Which continuation this stop began, if it sent the agent back.
    pub continuation: Option<u32>,
    pub findings: Vec<StoredFinding>,
    pub notes: Vec<String>,
    pub duration_ms: u64,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Stop,
    SessionEnd,
    /// A stop that was not judged, since the agent only pauses.
    Deferred,
    /// A wait for CI began.
    Waiting,
    /// The agent was woken in its terminal.
    Wake,
    /// The person was told something between turns.
    Notice,
    /// `maestro exec` is about to resume the agent after a failed request.
    Resume,
    /// One that a newer release logs.
    #[serde(untagged)]
    Unknown(String),
}

impl Entry {
    pub(super) fn new(
        event: Event,
        host: &str,
        session: Option<String>,
        dir: &Path,
        duration: Duration,
    ) -> Self {
        Self {
            schema: LOGS.version,
            time: Timestamp::now(),
            event,
            host: host.to_owned(),
            session,
            directory: SafeText::unquoted_path(
                &std::path::absolute(dir).unwrap_or_else(|_| dir.to_owned()),
            )
            .into(),
            outcome: None,
            continuation: None,
            findings: Vec::new(),
            notes: Vec::new(),
            duration_ms: duration.as_millis().try_into().unwrap_or(u64::MAX),
            unknown: UnknownKeys::default(),
        }
    }

    pub(super) fn describe(&mut self, verdict: &Verdict) {
        self.conclude(verdict.report.outcome.into(), verdict.gave_up.as_deref());
        self.continuation = verdict.continuation;
        self.findings = verdict
            .report
            .findings
            .iter()
            .map(StoredFinding::from)
            .collect();
        self.notes.extend(verdict.excuse.clone());
        self.notes
            .extend(verdict.report.notes.iter().chain(&verdict.unsaved).cloned());
    }

    pub(super) fn describe_last(&mut self, last: &LastStop) {
        self.conclude(last.outcome.clone(), last.gave_up.as_deref());
        self.findings.clone_from(&last.findings);
    }

    pub(super) fn describe_failure(&mut self, error: &dyn fmt::Display) {
        self.outcome = Some(StoredOutcome::Unverified);
        self.notes.push(error.to_string());
    }

    fn conclude(&mut self, mut outcome: StoredOutcome, gave_up: Option<&str>) {
        if let Some(why) = gave_up {
            self.notes.push(format!("Gave up: {why}."));
            if outcome == StoredOutcome::WorkRemains {
                outcome = StoredOutcome::GaveUp;
            }
        }
        self.outcome = Some(outcome);
    }
}

/// Logs that a stop could not be seen through, for a route on which nobody reads stderr.
pub(crate) fn append_failure(
    env: &Env,
    host: &str,
    session: &str,
    dir: &Path,
    cause: &dyn fmt::Display,
) {
    let mut entry = Entry::new(
        Event::Stop,
        host,
        Some(untrusted::one_line(session, 128)),
        dir,
        Duration::ZERO,
    );
    entry.describe_failure(cause);
    let _ = append(env, &entry);
}

pub(super) fn append(env: &Env, entry: &Entry) -> Result<(), Error> {
    let store = Store::new(env)?;
    let path = store.prepare(LOGS, &day_of(entry.time))?;
    let is_first_today =
        write_line(&path, entry).map_err(|error| store::unwritable(&path, &error))?;
    if is_first_today {
        store.prune();
    }
    Ok(())
}

fn day_of(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d").to_string()
}

/// Returns whether the file was empty.
fn write_line(path: &Path, entry: &Entry) -> io::Result<bool> {
    let mut line = serde_json::to_vec(entry)?;
    line.push(b'\n');
    files::append_line(path, line)
}

/// Reads the log from its newest entry back, a day at a time.
pub struct Reader {
    store: Store,
    days: Vec<String>,
    entries: Vec<Entry>,
    /// What has been passed over so far, for the person to hear of.
    pub problems: Vec<String>,
}

impl Reader {
    /// # Errors
    /// When there is no data directory.
    pub fn open(env: &Env) -> Result<Self, Error> {
        let store = Store::new(env)?;
        let mut days = store.names(LOGS);
        days.sort_unstable();
        Ok(Self {
            store,
            days,
            entries: Vec::new(),
            problems: Vec::new(),
        })
    }

    /// Leaves the files unread that hold nothing as late as `time`.
    pub fn skip_days_before(&mut self, time: Timestamp) {
        let first = day_of(time);
        self.days.retain(|day| *day >= first);
    }

    fn load(&mut self, day: &str) {
        let path = self.store.path(LOGS, day);
        let bytes = match files::read(&path, DAY_LIMIT) {
            Ok(bytes) => bytes,
            Err(error) => return self.add_problem(&path, &format!("cannot be read: {error}")),
        };
        let is_newer = |line| {
            untrusted::from_json::<Version>(line).is_ok_and(|version| version.schema > LOGS.version)
        };
        for line in bytes.split(|&byte| byte == b'\n') {
            if line.trim_ascii().is_empty() {
                continue;
            }
            match untrusted::from_json::<Entry>(line) {
                Ok(entry) if entry.schema <= LOGS.version => self.entries.push(entry),
                _ if is_newer(line) => self.add_problem(
                    &path,
                    "has lines from a newer Maestro: upgrade Maestro to read them",
                ),
                _ => self.add_problem(&path, "has damaged lines, which were skipped"),
            }
        }
    }

    fn add_problem(&mut self, path: &Path, problem: &str) {
        let problem = format!("{} {problem}", SafeText::path(path));
        if self.problems.last() != Some(&problem) {
            self.problems.push(problem);
        }
    }
}

impl Iterator for Reader {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while self.entries.is_empty() {
            let day = self.days.pop()?;
            self.load(&day);
        }
        self.entries.pop()
    }
}
