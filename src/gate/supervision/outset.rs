//! The baseline of a run whose session may have no name yet.

use std::path::Path;

use jiff::Timestamp;

use crate::gate::error::Error;
use crate::gate::facts::baseline;
use crate::gate::record::{SessionRecord, SessionStart};
use crate::gate::report::Report;
use crate::gate::settings::keys::Settings;
use crate::gate::stop::Stop;
use crate::gate::{Gate, examine};

/// What was there before the agent started. It is not stored until the session has a name, since a
/// record would pass for a neighbour of the session that the hooks record.
#[derive(Clone)]
pub struct Outset {
    pub(super) start: SessionStart,
    pub settings: Settings,
}

impl Outset {
    /// # Errors
    /// When `dir` cannot be read, or a setting is wrong.
    pub fn take(gate: &Gate, dir: &Path, session_id: Option<&str>) -> Result<Self, Error> {
        let session = gate.clone().into_session("", session_id)?;
        let earlier = session.record().unwrap_or_default();
        let context = gate.options.context();
        let (start, files) = session.observe_start(&context, dir, earlier.as_ref(), false)?;
        let settings = files?.settings(&context.env)?;
        baseline::outlast_file_clock(start.time.unwrap_or_default());
        Ok(Self { start, settings })
    }

    pub fn time(&self) -> Timestamp {
        self.start.time.unwrap_or_default()
    }

    /// Judges what has changed in `dir` since, and remembers nothing.
    ///
    /// # Errors
    /// When `dir` cannot be read.
    pub fn check(&self, gate: &Gate, dir: &Path) -> Result<Report, Error> {
        let mut record = SessionRecord {
            start: self.start.clone(),
            ..SessionRecord::default()
        };
        let context = gate.options.context();
        Ok(examine::run(&context, None, &mut record, &Stop::new(dir))?.report)
    }
}
