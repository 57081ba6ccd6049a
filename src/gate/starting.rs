//! The start of a session: its baseline, and what a resume keeps.

use std::path::Path;

use jiff::Timestamp;

use super::context::{Context, locate};
use super::error::Error;
use super::facts::baseline::{self, Baseline};
use super::facts::{known_failures, leftovers, sandbox};
use super::record::{SessionRecord, SessionStart};
use super::session::Session;
use super::settings::error::Error as SettingsError;
use super::settings::layers::Files;
use super::store::{SESSIONS, Store};
use crate::repo::{Location, Programs, Repo, Snapshot};

/// How a session starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// For the first time. What is there now is the person's.
    New,
    /// Again. The baseline and the budget are renewed if the last stop found nothing.
    Resume,
}

impl Session {
    /// Records the baseline: what the work tree that holds `dir` has in it now, and the settings.
    /// If git fails, the time alone is recorded. A damaged record of the session is replaced.
    ///
    /// # Errors
    /// When `dir` cannot be read, the record cannot be kept, or a setting is wrong.
    pub fn start(&self, dir: &Path, start: Start) -> Result<(), Error> {
        self.start_within(&self.options.context(), dir, start)
    }

    pub(super) fn start_within(
        &self,
        context: &Context,
        dir: &Path,
        start: Start,
    ) -> Result<(), Error> {
        let Some(id) = &self.id else {
            return Ok(());
        };
        let store = Store::new(&self.options.env)?;
        let stored: Option<SessionRecord> = store.read_unless_damaged(SESSIONS, id)?;
        let replaces_damaged = stored.is_none() && store.path(SESSIONS, id).exists();
        let resumed = match start {
            Start::New => None,
            Start::Resume => stored,
        };
        if resumed.as_ref().is_some_and(|record| !record.is_settled()) {
            tracing::debug!("the baseline stays, since the session left work unfinished");
            return self.update(|record, _| self.go_on(record));
        }
        let may_have_worked = replaces_damaged && start == Start::Resume;
        self.take_baseline(context, dir, start, resumed.as_ref(), may_have_worked)
    }

    /// If the session `may_have_worked` unseen, unfinished work in the baseline may be its own.
    pub(super) fn take_baseline(
        &self,
        context: &Context,
        dir: &Path,
        start: Start,
        resumed: Option<&SessionRecord>,
        may_have_worked: bool,
    ) -> Result<(), Error> {
        let env = &self.options.env;
        let (session_start, settings) =
            self.observe_start(context, dir, resumed, may_have_worked)?;
        tracing::debug!(
            ?start,
            root = ?session_start.root,
            has_baseline = session_start.baseline.is_some(),
            "recording the start",
        );
        let time = session_start.time.unwrap_or_default();
        self.save_start(&Store::new(env)?, start, session_start)?;
        baseline::outlast_file_clock(time);
        settings?.settings(env)?;
        Ok(())
    }

    /// What is there now. Settings that cannot be read do not keep a baseline from being taken.
    pub(super) fn observe_start(
        &self,
        context: &Context,
        dir: &Path,
        resumed: Option<&SessionRecord>,
        may_have_worked: bool,
    ) -> Result<(SessionStart, Result<Files, SettingsError>), Error> {
        let (env, id) = (&self.options.env, self.id());
        let location = locate(dir, env)?;
        let settings = Files::read(env, location.as_ref().map(|here| here.root.as_path()));
        let mut session_start = SessionStart {
            time: Some(Timestamp::now()),
            transcript: self.transcript.clone(),
            settings: settings.as_ref().ok().cloned(),
            ..SessionStart::default()
        };
        session_start.place(dir, location.as_ref());
        if let Some(location) = location {
            session_start.programs = Some(Programs::read(&location, env).digests);
            if let Some((repo, snapshot)) = snapshot(context, location, resumed) {
                let is_unfinished = snapshot.may_hold_unfinished_work();
                let unpushed = leftovers::unpushed_head(&snapshot);
                session_start.may_hide_work = may_have_worked && is_unfinished;
                session_start.content =
                    known_failures::starting_content(env, &repo, &snapshot.status);
                session_start.baseline = Baseline::take(context, &repo, snapshot).ok();
                if is_unfinished && let Some(baseline) = &session_start.baseline {
                    session_start.leftovers = leftovers::find(env, id, &repo, baseline, unpushed);
                }
            }
        }
        Ok((session_start, settings))
    }

    /// For a resume that keeps the baseline.
    pub(super) fn go_on(&self, record: &mut SessionRecord) {
        record.renew_budget_if_earned();
        record.ended_at = None;
        record.is_waiting = false;
        record.attempt = self.attempt();
    }

    pub(super) fn start_afresh(&self, record: &mut SessionRecord, start: SessionStart) {
        self.go_on(record);
        record.host.clone_from(&self.host);
        record.start = start;
        record.attended = self.is_attended;
        record.last = None;
        record.sent_back_at = None;
        record.cut_short = None;
    }

    pub(super) fn save_start(
        &self,
        store: &Store,
        how: Start,
        start: SessionStart,
    ) -> Result<(), Error> {
        let _lock = store.lock()?;
        // It is read again, since another process may have drawn on the budget meanwhile.
        let mut record = match (how, store.read_unless_damaged(SESSIONS, self.id())?) {
            (Start::Resume, Some(record)) => record,
            _ => SessionRecord::default(),
        };
        self.start_afresh(&mut record, start);
        store.write(SESSIONS, self.id(), &record)
    }

    /// A resume that is noticed only at its stop: too late for a baseline, but not to forget one.
    /// A damaged record fails this turn, and is replaced for the next.
    pub(crate) fn resume_unseen(&self) -> Result<(), Error> {
        let record = self.record();
        if record.is_err() {
            let store = Store::new(&self.options.env)?;
            self.save_start(&store, Start::Resume, SessionStart::default())?;
        }
        if record?.is_none() {
            return Ok(());
        }
        self.update(|record, _| {
            record.renew_budget_if_earned();
            if record.is_settled() {
                record.start = SessionStart::default();
                record.last = None;
            }
        })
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
