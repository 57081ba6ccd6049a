//! Sessions on disk.
//!
//! [`Sessions`] is the folder. A running query holds a [`SessionLog`], and hosts read a [`Session`] and
//! its [`Step`]s.

mod format;
mod log;
mod trajectory;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use format::SessionMeta;
pub(super) use format::{Item, Origin, Record, RecordMeta};
pub(super) use log::{Resumed, SessionLog, Summary};
pub(super) use trajectory::Handling;
pub use trajectory::Step;

use super::run::{repair_and_close, starts_round};
use super::{Error, ErrorKind, Message};
use crate::files::{self, Durability, Lock};
use format::Contents;

/// Long enough for a query that was just dropped to release its lock.
const LOCK_TIMEOUT: Duration = Duration::from_millis(200);

/// A folder of sessions. Its methods block.
#[derive(Clone, Debug)]
pub struct Sessions {
    dir: PathBuf,
}

/// A stored session.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Session {
    /// What is known about it.
    pub meta: SessionMeta,
    /// Its whole history, compacted or not. A call that has no result yet is shown as interrupted.
    pub messages: Vec<Message>,
}

/// The files of one session.
struct Paths {
    log: PathBuf,
    active: PathBuf,
    trajectory: PathBuf,
}

impl Sessions {
    /// The age at which [`sweep`](Self::sweep) is usually asked to delete: 30 days.
    pub const DEFAULT_MAX_AGE: Duration = Duration::from_hours(30 * 24);

    /// The sessions in `dir`. [`Agent::sessions`](super::Agent::sessions) gives an agent's own.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    /// The file that holds, or would hold, a session's history.
    ///
    /// # Errors
    /// When `id` is not a session id.
    pub fn path(&self, id: &str) -> Result<PathBuf, Error> {
        Ok(self.paths(id)?.log)
    }

    /// A session, if there is one of this id.
    ///
    /// # Errors
    /// When its file cannot be read, or is from a newer version.
    pub fn load(&self, id: &str) -> Result<Option<Session>, Error> {
        Ok(Contents::read(&self.path(id)?, 0)?.map(|contents| {
            let records = repair_and_close(contents.records).into_iter();
            Session {
                meta: contents.meta.unwrap_or_default(),
                messages: records
                    .map(|record| Arc::unwrap_or_clone(record.message))
                    .collect(),
            }
        }))
    }

    /// Every tool call of a session, or none if there is no such session.
    ///
    /// # Errors
    /// When its file cannot be read, or is from a newer version.
    pub fn trajectory(&self, id: &str) -> Result<Vec<Step>, Error> {
        trajectory::read(&self.paths(id)?.trajectory)
    }

    /// Deletes a session's files. Returns whether there was such a session.
    ///
    /// # Errors
    /// When a query holds it, or a file cannot be deleted.
    pub fn delete(&self, id: &str) -> Result<bool, Error> {
        let paths = self.paths(id)?;
        // Taking the lock would create the log of a session that does not exist.
        let lock = if paths.log.exists() {
            Some(lock_session(id, &paths.log)?)
        } else {
            None
        };
        for path in [&paths.active, &paths.trajectory, &paths.log] {
            files::if_present(fs::remove_file(path)).map_err(failed("delete", path))?;
        }
        Ok(lock.is_some())
    }

    /// Copies the messages before `index` into a new session, and returns its id. An index that
    /// would part a call from its result is moved back to the start of that round.
    ///
    /// # Errors
    /// When there is no such session, `index` is past its end, or a file fails.
    pub fn fork(&self, id: &str, index: usize) -> Result<String, Error> {
        let contents = Contents::read(&self.path(id)?, 0)?;
        let Some(Contents { meta, records, .. }) = contents else {
            return Err(ErrorKind::Config.because(format!("there is no session {id}")));
        };
        let mut records = repair_and_close(records);
        if index > records.len() {
            let message = format!("session {id} has only {} messages", records.len());
            return Err(ErrorKind::Config.because(message));
        }
        let is_whole = |&at: &usize| {
            records
                .get(at)
                .is_none_or(|next| starts_round(&next.message))
        };
        records.truncate((0..=index).rfind(is_whole).unwrap_or(0));
        for (record, seq) in records.iter_mut().zip(0..) {
            record.meta.seq = seq;
        }
        let meta = meta.unwrap_or_default().forked(id, records.len());
        let fork = uuid::Uuid::new_v4().to_string();
        write_whole(&self.path(&fork)?, &meta, records.iter().map(Item::Record))?;
        Ok(fork)
    }

    /// Deletes the sessions that were last written more than `max_age` ago, and returns their ids.
    /// It leaves sessions that are in use, and files that this version would not have written.
    ///
    /// # Errors
    /// When the folder cannot be listed.
    pub fn sweep(&self, max_age: Duration) -> Result<Vec<String>, Error> {
        files::prune_temp_files(&self.dir);
        let listing =
            files::if_present(fs::read_dir(&self.dir)).map_err(failed("list", &self.dir))?;
        let mut deleted = Vec::new();
        for entry in listing.into_iter().flatten().flatten() {
            let (name, path) = (entry.file_name(), entry.path());
            let Some(id) = name.to_str().and_then(|name| name.strip_suffix(".jsonl")) else {
                continue;
            };
            // A name such as `ID.active` is no id, so a session's other files are passed over.
            let is_expired = self.paths(id).is_ok()
                && files::is_older_than(&path, max_age)
                && format::is_ours(&path);
            if is_expired && self.delete(id) == Ok(true) {
                deleted.push(id.to_owned());
            }
        }
        Ok(deleted)
    }

    fn paths(&self, id: &str) -> Result<Paths, Error> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if !(1..=128).contains(&id.len()) || !id.bytes().all(is_allowed) {
            return Err(ErrorKind::Config.because(format!(
                "{id:?} is not a session id: use 1 to 128 letters, digits, _ and -"
            )));
        }
        let path = |suffix: &str| self.dir.join(format!("{id}{suffix}.jsonl"));
        Ok(Paths {
            log: path(""),
            active: path(".active"),
            trajectory: path(".trajectory"),
        })
    }
}

/// Locks a session by its log, which is only ever appended to, and so stays the same file.
fn lock_session(id: &str, log: &Path) -> Result<Lock, Error> {
    Lock::acquire(log, LOCK_TIMEOUT).map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => ErrorKind::SessionBusy.because(format!(
            "session {id} is in use by another query: wait for that to end"
        )),
        _ => failed("open", log)(error),
    })
}

/// Atomically writes a session file.
fn write_whole<'a>(
    path: &Path,
    meta: &SessionMeta,
    items: impl Iterator<Item = Item<'a>>,
) -> Result<(), Error> {
    // Pruning here, and not whenever a session opens, keeps a listing out of each query's start.
    if let Some(dir) = path.parent() {
        files::prune_temp_files(dir);
    }
    let write = || {
        let mut bytes = meta.line()?;
        for item in items {
            bytes.extend(item.lines()?);
        }
        files::write_private(path, &bytes, Durability::Cached)
    };
    write().map_err(failed("write", path))
}

fn failed<'a>(verb: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Error + 'a {
    move |error| ErrorKind::Storage.because(format!("cannot {verb} {}: {error}", path.display()))
}
