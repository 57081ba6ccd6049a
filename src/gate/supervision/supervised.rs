//! One session, while a process outside its host is in charge of it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use super::outset::Outset;
use crate::Env;
use crate::files::Lock;
use crate::gate::context::locate;
use crate::gate::error::Error;
use crate::gate::log::Event;
use crate::gate::record::{SessionRecord, SessionStart};
use crate::gate::report::Report;
use crate::gate::session::Session;
use crate::gate::stop::Stop;
use crate::gate::store::{self, CONTINUATIONS, SESSIONS, Store};
use crate::gate::verdict::Verdict;
use crate::gate::{Gate, reason};
use crate::transcripts::timeline::TurnEnd;

/// Time for a look at the claim, by another process, to be over.
const CLAIM_PATIENCE: Duration = Duration::from_millis(500);

/// How far the transcript shows that an attempt got.
#[derive(Default)]
pub struct Trace {
    /// `None` if this attempt logged no end of a turn.
    pub end: Option<TurnEnd>,
    /// Whether the transcript shows a turn that has no end.
    pub is_mid_turn: bool,
    /// How many tools the task has called.
    pub calls: u64,
    /// Where the agent was last.
    pub dir: Option<PathBuf>,
}

pub struct Supervised {
    session: Session,
    /// The progress at which the agent was last resumed for what it had left.
    sent_back_at: Option<String>,
    _claim: Lock,
}

impl Supervised {
    /// Takes charge of the session `id`. Unless a hook has started it in this `attempt`, or it has
    /// work left from an earlier run, `outset` becomes its baseline.
    ///
    /// # Errors
    /// When the record cannot be kept, or another process is in charge.
    pub fn adopt(
        gate: &Gate,
        (host, id): (&str, &str),
        outset: &Outset,
        attempt: &str,
    ) -> Result<Self, Error> {
        let session = gate.session(host, id)?;
        let store = Store::new(&gate.options.env)?;
        let path = store.prepare(CONTINUATIONS, &claim_name(id))?;
        let claim = Lock::acquire(&path, CLAIM_PATIENCE).map_err(|error| match error.kind() {
            std::io::ErrorKind::TimedOut => Error::Store(format!(
                "another maestro exec is running the session {id}: wait for it to end"
            )),
            _ => store::unwritable(&path, &error),
        })?;
        let lock = store.lock()?;
        let stored: Option<SessionRecord> = store.read_unless_damaged(SESSIONS, id)?;
        let is_new = stored.is_none();
        let mut record = stored.unwrap_or_default();
        if record.attempt.as_deref() != Some(attempt) {
            if is_new || record.is_settled() {
                session.start_afresh(&mut record, outset.start.clone());
            } else {
                session.go_on(&mut record);
            }
            store.write(SESSIONS, id, &record)?;
        }
        drop(lock);
        Ok(Self {
            session,
            sent_back_at: None,
            _claim: claim,
        })
    }

    /// For an agent that could not be started. A session that never ran is not kept.
    pub fn abandon(&self, outset: &Outset) {
        let record = self.session.record().unwrap_or_default();
        if record.is_some_and(|record| record.start.time == outset.start.time)
            && let Ok(store) = Store::new(&self.session.options.env)
        {
            // If it stays, it is pruned in time.
            let _ = std::fs::remove_file(store.path(SESSIONS, self.id()));
        }
    }

    pub fn id(&self) -> &str {
        self.session.id()
    }

    /// The transcript, if a hook has announced it.
    pub fn announced_transcript(&self) -> Option<PathBuf> {
        let record = self.session.record().ok()??;
        record.transcript().map(Path::to_owned)
    }

    /// Notes the session's transcript, and the directory that it `began_in`. That may be a worktree
    /// which the host has made, and of which the baseline then says nothing.
    ///
    /// # Errors
    /// When the record cannot be kept.
    pub fn found_in(&mut self, transcript: &Path, began_in: Option<&Path>) -> Result<(), Error> {
        self.session = self.session.clone().logged_in(Some(transcript));
        let env = &self.session.options.env;
        let place = began_in.and_then(|dir| Some((dir, locate(dir, env).ok()??)));
        self.session.update(|record, _| {
            let start = &mut record.start;
            let is_first_sight = start.transcript.is_none() && record.last.is_none();
            if let Some((dir, here)) = place
                && is_first_sight
                && !start.was_in(&here.root)
            {
                *start = SessionStart {
                    time: start.time,
                    settings: start.settings.take(),
                    ..SessionStart::default()
                };
                start.place(dir, Some(&here));
            }
            start.transcript.clone_from(&self.session.transcript);
        })
    }

    /// What the transcript shows of the attempt that began at `since`.
    pub fn trace(&self, since: Timestamp) -> Trace {
        let Some(mut log) = self.session.open_transcript(None) else {
            return Trace::default();
        };
        // An attempt that failed at its launch leaves the end of the one before.
        let is_new = log.timeline().closed_at().is_none_or(|at| at >= since);
        let end = log.turn_end();
        Trace {
            is_mid_turn: end.is_none() && log.task().is_some(),
            end: end.filter(|_| is_new),
            calls: log.task().map_or(0, |task| task.calls),
            dir: log.timeline().cwd().map(Path::to_owned),
        }
    }

    /// The report, if a hook has judged the end of this `attempt` and let the agent stop. With it
    /// comes why the hook gave up, if it did.
    ///
    /// # Errors
    /// When the record or `dir` cannot be read.
    pub fn hooks_verdict(
        &self,
        attempt: &str,
        dir: &Path,
    ) -> Result<Option<(Report, Option<String>)>, Error> {
        let record = self.session.record()?.unwrap_or_default();
        let is_last_word = !record.was_sent_back() && record.cut_short.is_none();
        match record.last {
            Some(last) if is_last_word && last.attempt.as_deref() == Some(attempt) => {
                Ok(Some((self.check(dir)?, last.gave_up)))
            }
            _ => Ok(None),
        }
    }

    /// Judges the stop as a hook would have, within the same budget.
    ///
    /// # Errors
    /// As [`Session::stop`].
    pub fn judge(&mut self, stop: Stop) -> Result<Verdict, Error> {
        let progress = || Ok::<_, Error>(self.session.last_stop()?.map(|last| last.progress));
        let is_unmoved = self.sent_back_at.is_some() && self.sent_back_at == progress()?;
        let continued = is_unmoved || self.session.was_sent_back();
        let transcript = self.session.transcript.as_deref();
        let stop = stop.continued(continued).evidence(transcript, None);
        let verdict = self.session.stop(&stop)?;
        self.sent_back_at = progress()?.filter(|_| verdict.reason.is_some());
        Ok(verdict)
    }

    /// Judges the work as it stands, with no wait and no budget.
    ///
    /// # Errors
    /// When the record or `dir` cannot be read.
    pub fn check(&self, dir: &Path) -> Result<Report, Error> {
        self.session.check_in(dir)
    }

    /// Logs that the agent is resumed, for the `number`th time of `max`, after a failed request.
    /// Returns what to tell it.
    ///
    /// # Errors
    /// When the record cannot be kept.
    pub fn resume_after_failure(
        &self,
        dir: &Path,
        note: &str,
        (number, max): (u32, u32),
    ) -> Result<String, Error> {
        // With this on record, the hook that sees the resume keeps the baseline and the budget.
        let record = self.session.record()?.unwrap_or_default();
        let cut_short = self.session.cut_short(&record, None);
        self.session
            .update(|record, _| record.cut_short = cut_short)?;
        self.session.log_event(Event::Resume, dir, note);
        Ok(reason::resume(number, max))
    }

    /// Logs the end, unless a hook has and there is no `cause` to add.
    ///
    /// # Errors
    /// As [`Session::end`].
    pub fn end(&self, dir: &Path, cause: Option<&str>) -> Result<(), Error> {
        let record = self.session.record()?.unwrap_or_default();
        let known = record.cut_short.map(|cut| cut.cause);
        if record.ended_at.is_some() && known.as_deref() == cause {
            return Ok(());
        }
        self.session.end_because(dir, cause)
    }
}

/// Whether a process is in charge of the session `id`, and will resume it if need be.
pub fn is_supervised(env: &Env, id: &str) -> bool {
    Store::new(env).is_ok_and(|store| store.is_held(CONTINUATIONS, &claim_name(id)))
}

fn claim_name(id: &str) -> String {
    format!("exec-{id}")
}
