//! The sessions that hooks have recorded inside a command that Maestro does not know.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::gate::Gate;
use crate::gate::error::Error;
use crate::gate::record::SessionRecord;
use crate::gate::report::Report;
use crate::gate::session::Session;
use crate::gate::store::{SESSIONS, Store};

/// A session that a hook has started.
pub struct Hooked {
    session: Session,
    dir: PathBuf,
    /// Whether a hook has judged its last stop too.
    pub was_judged: bool,
}

impl Hooked {
    /// Those of `attempt`, which began at `since`.
    ///
    /// # Errors
    /// When there is no data directory.
    pub fn under(gate: &Gate, attempt: &str, since: Timestamp) -> Result<Vec<Self>, Error> {
        let store = Store::new(&gate.options.env)?;
        let mut found = Vec::new();
        for (id, modified) in store.newest_first(SESSIONS) {
            // The file clock lags a little.
            if modified.as_second() < since.as_second() - 1 {
                break;
            }
            if let Ok(Some(record)) = store.read::<SessionRecord>(SESSIONS, &id)
                && record.attempt.as_deref() == Some(attempt)
                && let Some(dir) = record.dir()
            {
                found.push(Self {
                    session: gate.session(&record.host, &id)?,
                    dir: dir.to_owned(),
                    was_judged: !record.awaits_stop(),
                });
            }
        }
        Ok(found)
    }

    /// # Errors
    /// When its record or its directory cannot be read.
    pub fn check(&self) -> Result<Report, Error> {
        self.session.check_in(&self.dir)
    }
}
