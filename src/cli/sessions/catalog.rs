//! The logs on this machine, known by their names and times alone.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::Error;
use crate::Env;
use crate::transcripts::history::History;
use crate::transcripts::locate::{folders, is_log, logs_under, stem};
use crate::transcripts::{Agent, Header, Transcript};

#[derive(Clone)]
pub struct Log {
    pub path: PathBuf,
    pub bytes: u64,
    /// Nothing in the log is later than this.
    pub modified: Timestamp,
    created: Timestamp,
    inode: (u64, u64),
}

impl Log {
    pub fn at(path: PathBuf) -> Option<Self> {
        let metadata = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?;
        let modified = metadata.modified().ok()?;
        // A file restored from a backup is born later than it was last written.
        let created = metadata.created().map_or(modified, |at| at.min(modified));
        Some(Self {
            path,
            bytes: metadata.len(),
            modified: modified.try_into().ok()?,
            created: created.try_into().ok()?,
            inode: (metadata.dev(), metadata.ino()),
        })
    }

    /// Sorts an original before its forks.
    pub fn age(&self) -> (Timestamp, u64, &Path) {
        (self.created, self.bytes, &self.path)
    }
}

/// An agent's logs that were written to at or after `since`, each once.
pub fn of_agent(agent: Agent, env: &Env, since: Option<Timestamp>) -> Vec<Log> {
    let paths = folders(agent, env).into_iter().flat_map(|f| logs_under(&f));
    let mut logs: Vec<Log> = paths.filter_map(Log::at).collect();
    let (mut inodes, mut threads) = (HashSet::new(), HashSet::new());
    logs.retain(|log| Some(log.modified) >= since && inodes.insert(log.inode));
    if agent == Agent::Codex {
        // While Codex compresses or archives a rollout, there are two of it.
        logs.retain(|log| threads.insert(stem(&log.path).map(str::to_owned)));
    }
    logs
}

/// The log that a path, a session's id, or the start of an id names.
pub fn find(name: &str, env: &Env) -> Result<PathBuf, Error> {
    let path = Path::new(name);
    if path.is_file() || name.contains('/') || is_log(path) {
        return Ok(path.to_owned());
    }
    let logs: Vec<Log> = (Agent::ALL.iter())
        .flat_map(|agent| of_agent(*agent, env, None))
        .collect();
    // Agents name a log after its session, so the others are opened only as a last resort.
    let is_named = |log: &&Log| stem(&log.path).is_some_and(|stem| stem.contains(name));
    let mut found = with_id(name, logs.iter().filter(is_named));
    if found.is_empty() {
        found = with_id(name, logs.iter());
    }
    if found.iter().any(|(id, _)| id == name) {
        found.retain(|(id, _)| id == name);
    }
    found.sort_by_key(|(id, log)| (id.clone(), std::cmp::Reverse(log.modified)));
    found.dedup_by(|a, b| a.0 == b.0);
    match &found[..] {
        [] => Err(Error::Unknown(name.to_owned())),
        [(_, log)] => Ok(log.path.clone()),
        several => {
            let mut ids: Vec<&str> = several.iter().take(5).map(|(id, _)| &**id).collect();
            ids.extend(several.get(5).map(|_| "…"));
            Err(Error::Ambiguous(name.to_owned(), ids.join(", ")))
        }
    }
}

fn with_id<'a>(start: &str, logs: impl Iterator<Item = &'a Log>) -> Vec<(String, &'a Log)> {
    let ids = logs.filter_map(|log| Some((header(log)?.id, log)));
    ids.filter(|(id, _)| id.starts_with(start)).collect()
}

/// The other logs that bear on a session's figures.
#[derive(Default)]
pub struct Relatives {
    /// Those that it may have been forked from.
    pub originals: Vec<PathBuf>,
    pub subagents: Vec<PathBuf>,
}

pub fn relatives(log: &Log, own: &Header, env: &Env) -> Relatives {
    let started_at = own.started_at.and_then(|at| at.try_into().ok());
    let mut logs = of_agent(own.agent, env, None);
    if !logs.iter().any(|other| other.inode == log.inode) {
        logs = beside(&log.path);
    }
    logs.retain(|other| Some(other.modified) >= started_at);
    let mut relatives = Relatives::default();
    let mut subagents = Subagents::default();
    for other in logs {
        let Some(theirs) = header(&other).filter(|theirs| theirs.id != own.id) else {
            continue;
        };
        if theirs.subagent {
            subagents.add(theirs.parent, theirs.id, other.path);
        } else if History::may_copy(own)
            && theirs.started_at <= own.started_at
            && other.age() < log.age()
        {
            relatives.originals.push(other.path);
        }
    }
    relatives.subagents = subagents.take(&own.id);
    relatives
}

/// Something of each sub-agent, with its id, by the id of the session that it works for.
#[derive(Default)]
pub struct Subagents<T>(HashMap<Option<String>, Vec<(String, T)>>);

impl<T> Subagents<T> {
    pub fn add(&mut self, parent: Option<String>, id: String, item: T) {
        self.0.entry(parent).or_default().push((id, item));
    }

    /// Those that work for `session`, and for those in turn.
    pub fn take(&mut self, session: &str) -> Vec<T> {
        let (mut found, mut parents) = (Vec::new(), vec![session.to_owned()]);
        while let Some(parent) = parents.pop() {
            for (id, item) in self.0.remove(&Some(parent)).unwrap_or_default() {
                parents.push(id);
                found.push(item);
            }
        }
        found
    }
}

/// The neighbours of a log that lies outside its agent's folders.
fn beside(path: &Path) -> Vec<Log> {
    let path = Path::new(".").join(path);
    let siblings = path.parent().and_then(|folder| fs::read_dir(folder).ok());
    let siblings = siblings.into_iter().flatten().flatten();
    let paths = siblings.map(|entry| entry.path()).filter(|p| is_log(p));
    let subagents = logs_under(&path.with_extension("").join("subagents"));
    paths.chain(subagents).filter_map(Log::at).collect()
}

fn header(log: &Log) -> Option<Header> {
    Some(Transcript::open(&log.path).ok()?.header().clone())
}
