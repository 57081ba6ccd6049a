//! The end of a session, and why it was never judged if it was not.

use std::path::Path;
use std::time::Instant;

use jiff::Timestamp;

use super::context::locate;
use super::error::Error;
use super::evidence::Log;
use super::log::{self, Event};
use super::record::SessionRecord;
use super::session::Session;
use super::settings::layers::Files;
use super::settings::level::Level;
use crate::transcripts::timeline::Reading;

impl Session {
    /// Logs the end of the session, with the outcome of its last stop. Runs no git.
    ///
    /// # Errors
    /// When the record cannot be read or the log cannot be written.
    pub fn end(&self, dir: &Path) -> Result<(), Error> {
        let mut entry = self.entry(Event::SessionEnd, dir, Instant::now());
        let record = self.record();
        match &record {
            Ok(Some(SessionRecord {
                last: Some(last), ..
            })) => entry.describe_last(last),
            Ok(record) => entry.notes.push(self.why_not_judged(dir, record.as_ref())),
            Err(error) => entry.describe_failure(error),
        }
        let logged = log::append(&self.options.env, &entry);
        if record?.is_some() {
            self.update(|record, _| {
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
        let transcript = self.transcript.as_deref();
        let transcript = transcript.or_else(|| record?.transcript());
        let mut log = transcript.map(|path| Log::new(env, self.id.as_deref(), path));
        let reading = log.as_mut().map(|log| log.read_on(None));
        let why = match reading {
            _ if log.is_some_and(|log| log.into_timeline().ends_in_error()) => {
                "Its last request to the model failed."
            }
            Some(Reading::Lagging) => {
                "It ended in the middle of a turn: it ran out of turns, or was interrupted."
            }
            Some(Reading::Complete) => {
                "Its stops were deferred, were at the level off, or never reached the gate."
            }
            _ => "It ended before its first stop.",
        };
        why.to_owned()
    }
}
