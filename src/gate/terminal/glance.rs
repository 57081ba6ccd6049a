//! A look at the session's work between turns.

use std::path::Path;

use super::handle::Terminal;
use crate::gate::context::Context;
use crate::gate::error::Error;
use crate::gate::examine::{self, Examination};
use crate::gate::gathering::ChooseDepth;
use crate::gate::record::SessionRecord;
use crate::gate::session::later_look;

impl Terminal {
    /// What is learnt about the session's start goes into `record`.
    pub(super) fn glance(
        &self,
        context: &Context,
        record: &mut SessionRecord,
        dir: &Path,
        depth: ChooseDepth,
    ) -> Result<Examination, Error> {
        record.attended = true;
        let mut stop = later_look(dir, record);
        if let Some(announced) = &self.session.transcript {
            stop.evidence.transcript = Some(announced.clone());
        }
        examine::run_to_depth(context, self.session.id.as_deref(), record, &stop, depth)
    }
}

/// Notes which files others have changed since the last stop. A file keeps only its last change
/// time, so once the agent has edited one too, their lines would pass for its own.
pub fn remember_owners(record: &mut SessionRecord, seen: &Examination) {
    // Without a transcript, every change since the start would be taken for the session's.
    if seen.facts.evidence.quiet_since.is_some()
        && let Some(last) = &mut record.last
    {
        last.trees.clone_from(&seen.memory);
    }
}
