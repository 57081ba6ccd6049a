//! A session while a query holds it.

use std::io;
use std::path::Path;

use super::format::Contents;
use super::{
    Handling, Item, Paths, Record, SessionMeta, Sessions, Step, failed, lock_session, write_whole,
};
use crate::agent::options::Logger;
use crate::agent::tools::SeenFiles;
use crate::agent::{Error, ErrorKind, Level, ToolReport};
use crate::files::{self, Lock};

/// The conversation from which a session resumes.
pub struct Resumed {
    pub records: Vec<Record>,
    pub summary: Option<Summary>,
}

pub struct Summary {
    /// How many records come before it.
    pub at: usize,
    pub text: String,
}

pub struct SessionLog {
    paths: Paths,
    meta: SessionMeta,
    next_seq: u64,
    next_step: u64,
    seen: SeenFiles,
    logger: Logger,
    _lock: Lock,
}

impl Sessions {
    /// Takes a session for one query. `seen` learns which files the session has read.
    pub(in crate::agent) fn open(
        &self,
        id: &str,
        meta: SessionMeta,
        seen: SeenFiles,
        logger: Logger,
    ) -> Result<(SessionLog, Resumed), Error> {
        let paths = self.paths(id)?;
        files::create_private_dir(&self.dir).map_err(failed("create", &self.dir))?;
        let lock = lock_session(id, &paths.log)?;
        let active = Contents::read(&paths.active, 0)?;
        let mut active = active
            .filter(|active| active.summary.is_some())
            .unwrap_or_default();
        let history = Contents::read(&paths.log, active.next_seq)?.unwrap_or_default();
        if history.skipped_lines > 0 {
            report_damage(&paths.log, &history, &logger)?;
        }
        active.records.extend(history.records);
        seen.restore(history.seen);
        let log = SessionLog {
            meta: match history.meta.clone() {
                Some(stored) => meta.merged_over(stored),
                None => meta,
            },
            next_seq: history.next_seq.max(active.next_seq),
            next_step: 0,
            paths,
            seen,
            logger,
            _lock: lock,
        };
        if history.meta.as_ref() != Some(&log.meta) {
            log.write(log.meta.line())?;
        }
        Ok((
            log,
            Resumed {
                records: active.records,
                summary: active.summary,
            },
        ))
    }
}

/// A crash leaves one torn line, which is only worth a warning. A file that has nothing but bad
/// lines was written by another program, and must not be appended to.
fn report_damage(path: &Path, contents: &Contents, logger: &Logger) -> Result<(), Error> {
    let (path, count) = (path.display(), contents.skipped_lines);
    if count > 1 && contents.meta.is_none() && contents.next_seq == 0 {
        let message = format!("{path} is not a session in UTF-8: move it away, or use another id");
        return Err(ErrorKind::Storage.because(message));
    }
    logger.log(
        Level::Warn,
        &format!("skipped {count} unreadable line(s) in {path}"),
    );
    Ok(())
}

impl SessionLog {
    /// Numbers a message and writes it.
    pub fn append(&mut self, record: &mut Record) -> Result<(), Error> {
        record.meta.seq = self.next_seq;
        record.meta.seen = self.seen.take_unsaved();
        self.next_seq = self.next_seq.saturating_add(1);
        self.write(record.line())
    }

    /// Stores the conversation as compaction has left it.
    pub fn replace_active<'a>(&self, items: impl Iterator<Item = Item<'a>>) -> Result<(), Error> {
        write_whole(&self.paths.active, &self.meta, items)
    }

    pub fn active_tools(&self) -> &[String] {
        &self.meta.active_deferred_tools
    }

    pub fn save_active_tools(&mut self, names: Vec<String>) -> Result<(), Error> {
        if self.meta.active_deferred_tools == names {
            return Ok(());
        }
        self.meta.active_deferred_tools = names;
        self.write(self.meta.line())
    }

    /// Adds to the trajectory. A failure is only logged, since a resume does not need that file.
    pub fn append_step(&mut self, name: &str, report: &ToolReport, handling: Handling) {
        let step = Step {
            seq: self.next_step,
            call_id: report.tool_use_id.clone(),
            name: name.to_owned(),
            started_at: report.started_at,
            duration_ms: report.duration_ms,
            is_error: report.is_error,
            result_preview: report.content.clone(),
        };
        self.next_step += 1;
        if let Err(error) = append(&self.paths.trajectory, step.line(handling)) {
            self.logger.log(Level::Warn, &error.message);
        }
    }

    fn write(&self, line: io::Result<Vec<u8>>) -> Result<(), Error> {
        append(&self.paths.log, line)
    }
}

fn append(path: &Path, line: io::Result<Vec<u8>>) -> Result<(), Error> {
    let written = line.and_then(|line| files::append_line(path, line));
    written.map(drop).map_err(failed("write", path))
}
