//! The logs in a set of folders, known by their names and times alone.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

#[cfg(feature = "sqlite")]
use super::database;
use super::locate::{is_log, is_named_after, is_place_of_log, logs_under, stem};
use super::{Agent, Error, Header, Transcript};

/// A log that has not been opened.
#[derive(Clone)]
pub struct LogFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// Nothing in the log is later than this.
    pub modified: Timestamp,
    created: Timestamp,
    pub(super) identity: Identity,
}

/// What tells when two paths lead to one log.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// The device and the inode.
    File(u64, u64),
    /// The id of a session in a database.
    #[cfg(feature = "sqlite")]
    Stored(String),
}

impl LogFile {
    /// The logs in a folder and below it, or in a database.
    pub fn all_in(place: &Path) -> Vec<Self> {
        #[cfg(feature = "sqlite")]
        if database::is_database(place) {
            return match database::sessions(place, None) {
                Ok(sessions) => sessions.into_iter().map(Self::from).collect(),
                // Whoever opens it is told what is wrong with it.
                Err(_) => Vec::from_iter(Self::at(place.to_owned())),
            };
        }
        logs_under(place).filter_map(Self::at).collect()
    }

    pub fn at(path: PathBuf) -> Option<Self> {
        #[cfg(feature = "sqlite")]
        if let Some((file, id)) = database::split(&path) {
            return database::sessions(file, Some(id))
                .ok()?
                .pop()
                .map(Self::from);
        }
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        let modified = metadata.modified().ok()?;
        // A file restored from a backup is created later than it was last written.
        let created = metadata.created().map_or(modified, |at| at.min(modified));
        Some(Self {
            path,
            bytes: metadata.len(),
            modified: modified.try_into().ok()?,
            created: created.try_into().ok()?,
            identity: Identity::File(metadata.dev(), metadata.ino()),
        })
    }

    /// A key that sorts an original before its forks.
    pub fn creation_order(&self) -> (Timestamp, u64, &Path) {
        (self.created, self.bytes, &self.path)
    }

    pub(super) fn header(&self) -> Option<Header> {
        Some(open(&self.path).ok()?.header().clone())
    }
}

#[cfg(feature = "sqlite")]
impl From<database::Session> for LogFile {
    fn from(session: database::Session) -> Self {
        Self {
            path: session.path,
            bytes: 0,
            modified: session.updated,
            created: session.created,
            identity: Identity::Stored(session.id),
        }
    }
}

/// Opens the log that a [`LogFile`] names. Unlike [`Transcript::open`], which is all that the
/// hooks use, it reads databases too.
pub fn open(path: &Path) -> Result<Transcript, Error> {
    #[cfg(feature = "sqlite")]
    if let Some(rows) = database::open(path).transpose() {
        let lines =
            rows.map(|rows| super::lines::Lines::of(Box::new(std::io::BufReader::new(rows))));
        return Transcript::read(path, lines);
    }
    Transcript::open(path)
}

/// Why a name does not lead to one log.
pub enum FindError {
    Unknown,
    /// It is the start of each of these ids.
    Ambiguous(Vec<String>),
}

/// The folders in which each agent keeps its logs.
#[derive(Default)]
pub struct Catalog {
    folders: Vec<(Agent, PathBuf)>,
}

impl Catalog {
    pub fn add_folder(&mut self, agent: Agent, folder: PathBuf) {
        self.folders.push((agent, folder));
    }

    pub fn folders(&self, agent: Agent) -> impl Iterator<Item = &Path> {
        let own = self.folders.iter().filter(move |(of, _)| *of == agent);
        own.map(|(_, folder)| folder.as_path())
    }

    /// An agent's logs that were written to at or after `since`, each once.
    pub fn logs(&self, agent: Agent, since: Option<Timestamp>) -> Vec<LogFile> {
        let mut logs: Vec<LogFile> = self.folders(agent).flat_map(LogFile::all_in).collect();
        logs.retain(|log| is_place_of_log(agent, &log.path));
        if let Some(since) = since {
            logs.retain(|log| log.modified >= since);
        }
        let mut seen = HashSet::new();
        logs.retain(|log| seen.insert(log.identity.clone()));
        if agent == Agent::Codex {
            // While Codex compresses or archives a rollout, there are two of it.
            let mut threads = HashSet::new();
            logs.retain(|log| threads.insert(stem(&log.path).map(str::to_owned)));
        }
        logs
    }

    /// The log that a path, a session's id, or the start of an id names.
    pub fn find(&self, name: &str) -> Result<PathBuf, FindError> {
        let path = Path::new(name);
        if path.is_file() || name.contains('/') || is_log(path) {
            return Ok(path.to_owned());
        }
        let agents = Agent::ALL.iter();
        let logs: Vec<LogFile> = agents.flat_map(|agent| self.logs(*agent, None)).collect();
        // Agents name a log after its session, so the others are opened only as a last resort.
        let is_named = |log: &&LogFile| {
            stem(&log.path).is_some_and(|stem| stem.contains(name))
                || is_named_after(&log.path, name)
        };
        let mut found = with_id_prefix(name, logs.iter().filter(is_named));
        if found.is_empty() {
            found = with_id_prefix(name, logs.iter());
        }
        if found.iter().any(|(id, _)| id == name) {
            found.retain(|(id, _)| id == name);
        }
        // Of several logs with one id, the newest is kept.
        found.sort_by_key(|(id, log)| (id.clone(), Reverse(log.modified)));
        found.dedup_by(|a, b| a.0 == b.0);
        match found.as_slice() {
            [] => Err(FindError::Unknown),
            [(_, log)] => Ok(log.path.clone()),
            several => {
                let ids = several.iter().map(|(id, _)| id.clone());
                Err(FindError::Ambiguous(ids.collect()))
            }
        }
    }
}

/// The logs whose session's id starts with `prefix`, each with that id.
fn with_id_prefix<'a>(
    prefix: &str,
    logs: impl Iterator<Item = &'a LogFile>,
) -> Vec<(String, &'a LogFile)> {
    let ids = logs.filter_map(|log| Some((log.header()?.id, log)));
    ids.filter(|(id, _)| id.starts_with(prefix)).collect()
}
