//! What the gate remembers of a session.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::facts::baseline::Baseline;
use super::settings::layers::Files;
use super::store::{SESSIONS, Store, UnknownKeys};
use super::stored::{StoredFinding, StoredOutcome};
use crate::Env;
use crate::repo::Location;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionRecord {
    pub host: String,
    #[serde(rename = "origin")]
    pub start: SessionStart,
    pub sandboxed: bool,
    /// How often the agent has been sent back.
    pub continuations: u32,
    /// The ids of the findings that block only once, and have.
    pub delivered: BTreeSet<String>,
    pub last: Option<LastStop>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

/// What is known of the session's start. Each part may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionStart {
    pub time: Option<Timestamp>,
    /// The root of the work tree that it started in.
    #[serde(with = "lossy_path")]
    pub root: Option<PathBuf>,
    pub settings: Option<Files>,
    /// Digests of the git settings that name programs, by key.
    pub programs: Option<BTreeMap<String, String>>,
    pub baseline: Option<Baseline>,
    /// Whether the baseline replaced a damaged record at a resume, and holds unfinished work. That
    /// may be the session's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_hide_work: bool,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastStop {
    /// The root of the work tree that was judged.
    #[serde(with = "lossy_path")]
    pub root: Option<PathBuf>,
    /// The host's name for the turn, if it has one.
    pub turn: Option<String>,
    pub outcome: StoredOutcome,
    pub findings: Vec<StoredFinding>,
    pub gave_up: Option<String>,
    /// A digest that changes when the agent gets anywhere.
    pub progress: String,
    /// Where a later check finds the evidence.
    #[serde(default, with = "lossy_path", skip_serializing_if = "Option::is_none")]
    pub transcript: Option<PathBuf>,
    /// Whether the session was known to have made no call that could write.
    pub read_only: bool,
    /// If so, the time of this stop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_only_until: Option<Timestamp>,
    /// Whether that was asked, and could not be shown. With neither flag, nobody had to ask.
    #[serde(default)]
    pub may_have_written: bool,
    /// Whether git was not run, because the session had changed the programs that it runs.
    pub tampered: bool,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl SessionStart {
    /// The work tree that the session started in, if it is still there.
    pub fn location(&self, env: &Env) -> Option<Location> {
        Location::find(self.root.as_deref()?, env).ok()?
    }

    pub fn was_in(&self, root: &Path) -> bool {
        self.root
            .as_deref()
            .is_some_and(|started| is_same_path(started, root))
    }
}

impl SessionRecord {
    /// Whether the last stop found nothing, so that a resume may start afresh.
    pub fn is_settled(&self) -> bool {
        self.last
            .as_ref()
            .is_some_and(|last| last.findings.is_empty() && !last.tampered)
    }

    /// The work trees that the session is known to have been in, the latest first.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        let last = self.last.as_ref().and_then(|last| last.root.as_deref());
        last.into_iter().chain(self.start.root.as_deref())
    }
}

/// The host and the id of the session that was last active in the work tree at `root`.
pub fn newest_in(store: &Store, root: &Path) -> Result<Option<(String, String)>, Error> {
    let mut ids = store.names(SESSIONS);
    ids.sort_by_cached_key(|id| {
        let file = store.path(SESSIONS, id).metadata();
        Reverse(file.and_then(|file| file.modified()).ok())
    });
    for id in ids {
        // A record that cannot be read may be the one, so an older session must not stand in for it.
        if let Some(record) = store.read::<SessionRecord>(SESSIONS, &id)?
            && record.roots().any(|seen| is_same_path(seen, root))
        {
            return Ok(Some((record.host, id)));
        }
    }
    Ok(None)
}

/// Whether a path that was remembered is `actual`.
fn is_same_path(remembered: &Path, actual: &Path) -> bool {
    remembered.to_string_lossy() == actual.to_string_lossy()
}

/// Paths as text, so that a name which is not UTF-8 cannot cost a session its record.
mod lossy_path {
    use std::path::PathBuf;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[allow(clippy::ref_option)] // The signature is serde's.
    pub fn serialize<S: Serializer>(
        path: &Option<PathBuf>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        path.as_ref()
            .map(|path| path.to_string_lossy())
            .serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<PathBuf>, D::Error> {
        Option::deserialize(deserializer)
    }
}
