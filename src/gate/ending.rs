//! The end of a session, and why it was cut short or never judged.

use std::path::Path;
use std::time::Instant;

use jiff::Timestamp;

use super::account::{self, MID_TURN};
use super::context::locate;
use super::error::Error;
use super::evidence::Log;
use super::log::{self, Event};
use super::record::{CutShort, SessionRecord};
use super::session::Session;
use super::settings::layers::Files;
use super::settings::level::Level;
use crate::ids::BranchName;
use crate::transcripts::timeline::Reading;
use crate::untrusted::Redactor;

impl Session {
    /// Logs the end of the session, with the outcome of its last stop. Runs no git.
    ///
    /// # Errors
    /// When the record cannot be read or the log cannot be written.
    pub fn end(&self, dir: &Path) -> Result<(), Error> {
        self.end_because(dir, None)
    }

    /// The same, with a sentence that says why the work was cut short, if the caller knows of that.
    pub(crate) fn end_because(&self, dir: &Path, cause: Option<&str>) -> Result<(), Error> {
        let mut entry = self.entry(Event::SessionEnd, dir, Instant::now());
        let record = self.record();
        let cut_short = match &record {
            Ok(Some(record)) => self.cut_short(record, cause),
            _ => None,
        };
        match (&record, &cut_short) {
            (_, Some(cut)) => entry.describe_failure(&cut.cause),
            (
                Ok(Some(SessionRecord {
                    last: Some(last), ..
                })),
                _,
            ) => entry.describe_last(last),
            (Ok(record), _) => entry.notes.push(self.why_not_judged(dir, record.as_ref())),
            (Err(error), _) => entry.describe_failure(error),
        }
        let logged = log::append(&self.options.env, &entry);
        if record?.is_some() {
            self.update(|record, _| {
                record.cut_short = cut_short;
                record.is_waiting = false;
                // Its neighbours need not reckon with it any more.
                record.ended_at = Some(Timestamp::now());
                if let Some(terminal) = &mut record.terminal {
                    terminal.leave_idle();
                    if let Some(watch) = &mut terminal.watch {
                        watch.is_over = true;
                    }
                }
            })?;
        }
        logged
    }

    pub(super) fn open_transcript(&self, record: Option<&SessionRecord>) -> Option<Log> {
        let path = self
            .transcript
            .as_deref()
            .or_else(|| record?.transcript())?;
        Some(Log::new(&self.options.env, self.id.as_deref(), path))
    }

    pub(super) fn cut_short(
        &self,
        record: &SessionRecord,
        given: Option<&str>,
    ) -> Option<CutShort> {
        let env = &self.options.env;
        let mut log = self.open_transcript(Some(record));
        let reading = log.as_mut().map(|log| log.read_on(None));
        let end = log.as_mut().and_then(Log::turn_end);
        // A person who quits in the middle of a turn knows that they did.
        let is_mid_turn =
            self.is_headless && reading == Some(Reading::Lagging) && record.awaits_stop();
        let cause = match (given, end) {
            (Some(cause), _) => Redactor::new(env).line(cause, 400),
            (None, Some(end)) => account::why_cut_short(env, &end)?.into(),
            (None, None) if is_mid_turn => MID_TURN.to_owned(),
            (None, None) => return None,
        };
        let location = record.dir().and_then(|dir| locate(dir, env).ok()?);
        let branch = location.and_then(|here| here.branch());
        Some(CutShort {
            branch: branch.as_ref().map(BranchName::to_lossy_string),
            cause,
            task: log.as_mut().and_then(Log::task),
            ..CutShort::default()
        })
    }

    fn why_not_judged(&self, dir: &Path, record: Option<&SessionRecord>) -> String {
        let env = &self.options.env;
        let settings_in = |root: Option<&Path>| Files::read(env, root)?.settings(env);
        if !self.is_headless
            && record.is_none()
            && settings_in(None).is_ok_and(|settings| settings.interactive_level == Level::Off)
        {
            return "It ran in a terminal, where the level is off. To change that: maestro level"
                .to_owned();
        }
        let root = locate(dir, env).ok().flatten().map(|here| here.root);
        if let Err(error) = settings_in(root.as_deref()) {
            return format!("A setting is wrong: {error}");
        }
        let mut log = self.open_transcript(record);
        let reading = log.as_mut().map(|log| log.read_on(None));
        let why = match reading {
            _ if log.is_some_and(|log| log.into_timeline().ends_in_error()) => {
                "Its last request to the model failed."
            }
            Some(Reading::Lagging) => MID_TURN,
            Some(Reading::Complete) => {
                "Its stops were deferred, were at the level off, or never reached the gate."
            }
            _ => "It ended before its first stop.",
        };
        why.to_owned()
    }
}
