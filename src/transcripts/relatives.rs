//! The other logs that bear on a session: those that it was forked from, and its sub-agents'.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Header;
use super::catalog::{Catalog, LogFile};
use super::history::History;
use super::locate::{is_log, logs_under};

#[derive(Default)]
pub struct Relatives {
    /// The logs that it may have been forked from.
    pub originals: Vec<PathBuf>,
    pub subagents: Vec<PathBuf>,
}

impl Relatives {
    /// The relatives of `log`, whose header is `own`.
    pub fn find(log: &LogFile, own: &Header, catalog: &Catalog) -> Self {
        let mut candidates = catalog.logs(own.agent, None);
        if !candidates
            .iter()
            .any(|other| other.identity == log.identity)
        {
            candidates = neighbours(&log.path);
        }
        if let Some(started_at) = own.started_at.and_then(|at| at.try_into().ok()) {
            candidates.retain(|other| other.modified >= started_at);
        }
        let mut originals = Vec::new();
        let mut subagents = Subagents::default();
        for other in candidates {
            let Some(theirs) = other.header() else {
                continue;
            };
            if theirs.id == own.id {
                continue;
            }
            if theirs.subagent {
                subagents.add(theirs.parent, theirs.id, other.path);
            } else if History::may_copy(own)
                && theirs.started_at <= own.started_at
                && other.creation_order() < log.creation_order()
            {
                originals.push(other.path);
            }
        }
        Self {
            originals,
            subagents: subagents.take(&own.id),
        }
    }
}

/// A value for each sub-agent, with its id, by the id of the session that it works for.
#[derive(Default)]
pub struct Subagents<T>(HashMap<Option<String>, Vec<(String, T)>>);

impl<T> Subagents<T> {
    pub fn add(&mut self, parent: Option<String>, id: String, value: T) {
        self.0.entry(parent).or_default().push((id, value));
    }

    /// Removes the values of the sub-agents of `session`, and of their sub-agents in turn.
    pub fn take(&mut self, session: &str) -> Vec<T> {
        let mut values = Vec::new();
        let mut parents = vec![session.to_owned()];
        while let Some(parent) = parents.pop() {
            for (id, value) in self.0.remove(&Some(parent)).unwrap_or_default() {
                parents.push(id);
                values.push(value);
            }
        }
        values
    }
}

/// The logs around one that lies outside its agent's folders.
fn neighbours(path: &Path) -> Vec<LogFile> {
    // A bare file name has no parent to list.
    let path = Path::new(".").join(path);
    let mut paths = Vec::new();
    if let Some(folder) = path.parent()
        && let Ok(entries) = fs::read_dir(folder)
    {
        paths.extend(entries.flatten().map(|entry| entry.path()));
        paths.retain(|path| is_log(path));
    }
    paths.extend(logs_under(&path.with_extension("").join("subagents")));
    paths.into_iter().filter_map(LogFile::at).collect()
}
