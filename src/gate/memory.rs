//! What a stop remembers of a work tree. A file keeps only its last change time, so whose it was
//! before that would otherwise be lost.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::facts::baseline::{Fingerprint, file_key};
use super::store::UnknownKeys;
use crate::ids::CommitId;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TreeMemory {
    /// By [`file_key`]: the files that had changed since the start.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, FileMemory>,
    /// The commits and stashes of others that took the session's edits along.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub swept: BTreeSet<CommitId>,
    /// The stashes that hold nothing but the session's changes.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub own_stashes: BTreeSet<CommitId>,
    /// The last commit up to which none has touched a submodule or a nested repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plain_until: Option<CommitId>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileMemory {
    pub holder: Holder,
    /// The first stop that saw it so.
    pub since: Timestamp,
    pub fingerprint: Fingerprint,
}

/// Whose a file was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    Session,
    /// The session and somebody else had both changed it.
    Shared,
    Others,
    /// The session was told to commit it and did, and has yet to push.
    Committed,
    /// A git hook writes it anew at each commit or push.
    Hook,
    #[serde(other)]
    Doubt,
}

impl TreeMemory {
    pub fn file(&self, path: &Path) -> Option<&FileMemory> {
        self.files.get(&file_key(path))
    }

    pub fn was_deleted(&self, path: &Path) -> bool {
        self.file(path).is_some_and(|seen| {
            seen.holder != Holder::Committed && seen.fingerprint == Fingerprint::default()
        })
    }
}
