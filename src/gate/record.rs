//! What the gate remembers of a session.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::facts::baseline::Baseline;
use super::facts::model::LooseEnds;
use super::memory::TreeMemory;
use super::progress::Position;
use super::settings::layers::Files;
use super::store::{SESSIONS, Store, UnknownKeys};
use super::stored::{StoredFinding, StoredOutcome};
use super::terminal::state::TerminalState;
use crate::Env;
use crate::ids::CommitId;
use crate::repo::Location;
use crate::transcripts::timeline::Task;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "a stored format, of unrelated facts"
)]
pub struct SessionRecord {
    pub host: String,
    #[serde(rename = "origin")]
    pub start: SessionStart,
    pub sandboxed: bool,
    /// Whether a person was at its terminal, when it last started or stopped.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub attended: bool,
    /// When the host last said that it had ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// How often the agent has been sent back. In a terminal, each task counts for itself instead.
    pub continuations: u32,
    /// Whether it has been sent back to fix a push, and so has to push the fix at any level.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_fixing_push: bool,
    /// The ids of the findings that block only once, and have.
    pub delivered: BTreeSet<String>,
    /// Those of them that the agent has not stopped after yet.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub just_delivered: BTreeSet<String>,
    pub last: Option<LastStop>,
    /// Where the task stood, if the last stop sent the agent back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_back_at: Option<Position>,
    /// It is there from an end in the middle of the work until the next stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_short: Option<CutShort>,
    /// Whether a stop has begun to wait for CI, and has given no verdict yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_waiting: bool,
    /// The attempt of `maestro exec` in which a hook last started the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<String>,
    /// It is there once a prompt in a terminal has concerned the gate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal: Option<TerminalState>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

/// A session's end that no verdict covers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CutShort {
    /// A sentence.
    pub cause: String,
    /// How far the transcript had got.
    pub task: Option<Task>,
    /// The branch that it was on.
    pub branch: Option<String>,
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
    /// The folder that it was launched in, if that is in no work tree, or in the main one while the
    /// host gave it a worktree.
    #[serde(with = "lossy_path", skip_serializing_if = "Option::is_none")]
    pub launched_in: Option<PathBuf>,
    /// Where other sessions see what this one does before its first stop.
    #[serde(with = "lossy_path", skip_serializing_if = "Option::is_none")]
    pub transcript: Option<PathBuf>,
    pub settings: Option<Files>,
    /// Digests of the git settings that name programs, by key.
    pub programs: Option<BTreeMap<String, String>>,
    pub baseline: Option<Baseline>,
    /// A digest of the work tree's content, if a `verify` command was known to fail in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// What earlier sessions had left of the baseline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub leftovers: Vec<Leftovers>,
    /// Whether the baseline replaced a damaged record at a resume, and holds unfinished work. That
    /// may be the session's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_hide_work: bool,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

/// The work of another session that had not finished when this one started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Leftovers {
    pub host: String,
    pub session: String,
    /// Whether it had ended without a verdict, so that nobody has been told of this work.
    pub has_died: bool,
    /// By [`file_key`](super::facts::baseline::file_key).
    pub files: BTreeSet<String>,
    /// HEAD, if that session had made it and not pushed it.
    pub commit: Option<CommitId>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "a stored format, of unrelated facts"
)]
pub struct LastStop {
    /// The root of the work tree that was judged.
    #[serde(with = "lossy_path")]
    pub root: Option<PathBuf>,
    /// The branch that it was on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The attempt of `maestro exec` that this verdict is a hook's last word on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<String>,
    /// The host's name for the turn, if it has one.
    pub turn: Option<String>,
    pub outcome: StoredOutcome,
    pub findings: Vec<StoredFinding>,
    pub gave_up: Option<String>,
    /// Whether the level asked for none of the findings.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_excused: bool,
    /// Whether the work was not done, and the forge had a say or was yet to have one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_open_on_forge: bool,
    /// What the agent's own account left open, and how far the transcript had got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loose_ends: Option<LooseEnds>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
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
    /// By root: the work trees that the next stop must judge, and whose their changes were.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub trees: BTreeMap<String, TreeMemory>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

impl SessionStart {
    /// The work tree that the session started in, if it is still there.
    pub fn location(&self, env: &Env) -> Option<Location> {
        Location::find(self.root.as_deref()?, env).ok()?
    }

    /// Notes that the session starts in `dir`, which is in the work tree `here` if in any.
    pub fn place(&mut self, dir: &Path, here: Option<&Location>) {
        self.root = here.map(|here| here.root.clone());
        self.launched_in = match here {
            Some(here) => here.enclosing_main_tree().map(Path::to_owned),
            None => dir.canonicalize().ok(),
        };
    }

    /// The work tree that the session started in, or else the plain folder.
    pub fn folder(&self) -> Option<&Path> {
        self.root.as_deref().or(self.launched_in.as_deref())
    }

    /// The baseline of the work tree at `root`, which is the starting one or a submodule of it.
    pub fn baseline_of(&self, root: &Path) -> Option<&Baseline> {
        let baseline = self.baseline.as_ref()?;
        if self.was_in(root) {
            return Some(baseline);
        }
        baseline.of_submodule(root.strip_prefix(self.root.as_deref()?).ok()?)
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
        let found_nothing = |last: &LastStop| last.findings.is_empty() && !last.tampered;
        self.cut_short.is_none() && self.last.as_ref().is_some_and(found_nothing)
    }

    /// Of the budget in force, which in a terminal is the task's.
    pub fn continuations_used(&self) -> u32 {
        match &self.terminal {
            Some(terminal) if self.attended => terminal.task.continuations,
            _ => self.continuations,
        }
    }

    pub fn was_sent_back(&self) -> bool {
        self.last.as_ref().is_some_and(|last| {
            !last.findings.is_empty() && last.gave_up.is_none() && !last.is_excused
        })
    }

    /// Whether it has had no stop yet, or was sent back at its last.
    pub fn awaits_stop(&self) -> bool {
        self.last.is_none() || self.was_sent_back()
    }

    /// For a resume. If the last stop asked for nothing, what follows is a new task.
    pub fn renew_budget_if_earned(&mut self) {
        if self.is_settled() || self.last.as_ref().is_some_and(|last| last.is_excused) {
            self.continuations = 0;
            self.is_fixing_push = false;
        }
    }

    /// The work trees that the agent is known to have been in, the latest first.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        let last = self.last.as_ref().and_then(|last| last.root.as_deref());
        last.into_iter().chain(self.start.root.as_deref())
    }

    /// Where to judge it, unless all the folders that it was in are gone.
    pub fn dir(&self) -> Option<&Path> {
        let mut known = self.roots().chain(self.start.folder());
        known.find(|dir| dir.is_dir())
    }

    /// The work trees that the last stop remembered.
    pub fn remembered_roots(&self) -> impl Iterator<Item = &Path> {
        let trees = self.last.iter().flat_map(|last| last.trees.keys());
        trees.map(Path::new)
    }

    pub fn memory_of(&self, root: &Path) -> Option<&TreeMemory> {
        self.last.as_ref()?.trees.get(&*root.to_string_lossy())
    }

    pub fn transcript(&self) -> Option<&Path> {
        let last = self.last.as_ref();
        let at_last_stop = last.and_then(|last| last.transcript.as_deref());
        at_last_stop.or(self.start.transcript.as_deref())
    }

    /// Whether the session has been in the work tree at `root`, or started in a folder around it.
    pub fn works_in(&self, root: &Path) -> bool {
        let is_around = |folder| root.starts_with(folder);
        self.has_been_in(root) || self.start.folder().is_some_and(is_around)
    }

    fn has_been_in(&self, root: &Path) -> bool {
        let mut seen = self.roots().chain(self.remembered_roots());
        seen.any(|seen| is_same_path(seen, root))
    }
}

/// The host and the id of the session that was last active in `folder`, or was launched there.
/// That is the root of a work tree, or a plain folder.
pub fn newest_in(store: &Store, folder: &Path) -> Result<Option<(String, String)>, Error> {
    for (id, _) in store.newest_first(SESSIONS) {
        // A record that cannot be read may be the one, so an older session must not stand in for it.
        let Some(record) = store.read::<SessionRecord>(SESSIONS, &id)? else {
            continue;
        };
        let launched_in = record.start.launched_in.as_deref();
        if record.has_been_in(folder) || launched_in.is_some_and(|dir| is_same_path(dir, folder)) {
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
