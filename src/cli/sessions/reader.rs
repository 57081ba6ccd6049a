//! Reading logs in the order that gives copied history to its original, and a sub-agent's tokens
//! to its parent.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, mpsc};
use std::thread;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::filter::Filter;
use super::recorder::Recorder;
use super::replay::Replay;
use super::report::SessionReport;
use super::trend::Calendar;
use super::{format, warn};
use crate::Env;
use crate::transcripts::catalog::{self, Catalog, LogFile};
use crate::transcripts::history::History;
use crate::transcripts::relatives::{Relatives, Subagents};
use crate::transcripts::{Agent, Error, Transcript};
use crate::untrusted::Redactor;

/// Few, since each may hold a line of 32 MiB.
const MAX_THREADS: usize = 4;

pub struct SessionReader<'a> {
    catalog: &'a Catalog,
    filter: &'a Filter,
    redactor: Redactor,
    calendar: Calendar,
    /// Whether the reports are to have a tally for the advice.
    advises: bool,
}

impl<'a> SessionReader<'a> {
    pub fn new(catalog: &'a Catalog, filter: &'a Filter, advises: bool, env: &Env) -> Self {
        Self {
            catalog,
            filter,
            redactor: Redactor::new(env),
            calendar: Calendar::new(filter.since),
            advises,
        }
    }

    /// The session in one log, with its events.
    pub fn one(&self, path: &Path) -> Result<SessionReport, Error> {
        let transcript = catalog::open(path)?;
        let log = LogFile::at(path.to_owned());
        let relatives = log.map(|log| Relatives::find(&log, transcript.header(), self.catalog));
        let Relatives {
            originals,
            subagents,
        } = relatives.unwrap_or_default();
        let mut history = History::default();
        for original in originals {
            self.read(catalog::open(&original)?, &original, &mut history, false);
        }
        let mut session = self.read(transcript, path, &mut history, true);
        for path in subagents {
            let subagent = self.read(catalog::open(&path)?, &path, &mut history, false);
            session.subagent_tokens += subagent.tokens;
        }
        Ok(session)
    }

    /// The session of `agent` that was active last.
    pub fn newest(&self, agent: Agent) -> Result<Option<SessionReport>, Error> {
        let mut logs = self.catalog.logs(agent, self.filter.since);
        logs.sort_by_key(|log| Reverse(log.modified));
        let mut newest: Option<(SessionReport, LogFile)> = None;
        for log in logs {
            let to_beat = newest.as_ref().and_then(|(session, _)| session.ended_at);
            if to_beat >= Some(log.modified) {
                break;
            }
            let session = self.read_if_wanted(&log, &mut History::default(), false);
            let session = session.inspect_err(|error| warn(&format!("left out a file: {error}")));
            if let Ok(Some(session)) = session
                && !session.subagent
                && (newest.is_none() || session.ended_at > to_beat)
            {
                newest = Some((session, log));
            }
        }
        newest.map(|(_, log)| self.one(&log.path)).transpose()
    }

    /// Every session that the filter admits. Those of the `detailed` newest logs keep their events.
    pub fn all(&self, detailed: usize) -> Vec<SessionReport> {
        let of_agent = |agent| self.catalog.logs(agent, self.filter.since);
        let mut logs: Vec<LogFile> = self.filter.agents().flat_map(of_agent).collect();
        logs.sort_by_key(|log| Reverse(log.modified));
        let mut logs: Vec<(usize, LogFile)> = logs.into_iter().enumerate().collect();
        logs.sort_by(|(_, a), (_, b)| a.creation_order().cmp(&b.creation_order()));

        let progress = progress(logs.iter().map(|(_, log)| log.bytes).sum());
        let alone = in_parallel(&logs, |(rank, log)| {
            let mut own = History::default();
            let session = self.read_if_wanted(log, &mut own, *rank < detailed);
            progress.inc(log.bytes);
            (session, own)
        });
        // Forks are few, so each log was read as if it were none, and a fork is read again.
        let mut history = History::default();
        let (mut sessions, mut errors) = (Vec::new(), Vec::new());
        for ((rank, log), (mut session, own)) in logs.iter().zip(alone) {
            if !history.merge_if_disjoint(own) {
                session = self.read_if_wanted(log, &mut history, *rank < detailed);
            }
            match session {
                Ok(session) => sessions.extend(session),
                Err(error) => errors.push(error),
            }
        }
        drop(progress);
        if let Some(first) = errors.first() {
            let files = format::count(errors.len() as u64, "file");
            let which = if errors.len() > 1 { ", such as" } else { "" };
            warn(&format!("left out {files}{which}: {first}"));
        }
        fold_subagents(sessions)
    }

    fn read_if_wanted(
        &self,
        log: &LogFile,
        history: &mut History,
        detailed: bool,
    ) -> Result<Option<SessionReport>, Error> {
        let transcript = catalog::open(&log.path)?;
        if !self.filter.admits(transcript.header()) {
            return Ok(None);
        }
        let session = self.read(transcript, &log.path, history, detailed);
        let active_at = session.ended_at.unwrap_or(log.modified);
        if self.filter.since.is_some_and(|since| active_at < since) {
            return Ok(None);
        }
        Ok(Some(session))
    }

    fn read(
        &self,
        mut transcript: Transcript,
        path: &Path,
        history: &mut History,
        detailed: bool,
    ) -> SessionReport {
        let header = transcript.header();
        let mut recorder = Recorder::new(
            header,
            path,
            detailed,
            &self.redactor,
            self.calendar.clone(),
            self.advises.then(|| Replay::new(header)),
        );
        while let Some(event) = history.next_of(&mut transcript) {
            recorder.record(event);
        }
        recorder.finish(&transcript)
    }
}

/// The result of `work` for each item, in the order of the items.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().ok()?.next();
    let (sender, results) = mpsc::channel();
    let threads = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for _ in 0..threads.min(MAX_THREADS) {
            scope.spawn(|| {
                while let Some((index, item)) = next() {
                    let _ = sender.send((index, work(item)));
                }
            });
        }
    });
    let in_order: BTreeMap<usize, R> = results.try_iter().collect();
    in_order.into_values().collect()
}

fn progress(bytes: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("Reading logs: {bytes} of {total_bytes}");
    ProgressBar::new(bytes)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

fn fold_subagents(mut sessions: Vec<SessionReport>) -> Vec<SessionReport> {
    let mut subagents = Subagents::default();
    for subagent in sessions.extract_if(.., |session| session.subagent) {
        subagents.add(subagent.parent, subagent.id, subagent.tokens);
    }
    for session in &mut sessions {
        for tokens in subagents.take(&session.id) {
            session.subagent_tokens += tokens;
        }
    }
    sessions
}
