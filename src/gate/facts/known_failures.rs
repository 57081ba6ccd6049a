//! Remembering on which content the project's own commands have failed, so that a later session is
//! not blamed for a failure that it found there.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::model::{Precedent, VerifyFailure};
use super::work_tree::WorkTree;
use crate::Env;
use crate::gate::store::{FAILURES, Store, UnknownKeys, key_for};
use crate::repo::{Change, Repo, Status};

/// For each command. A session's own stops add to them, and must not push out its start.
const MOST_KEPT: usize = 32;

/// The failures in one work tree, of each command since it last passed there.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// By the command's text, the oldest first.
    commands: BTreeMap<String, Vec<Failure>>,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

#[derive(Serialize, Deserialize)]
struct Failure {
    content: String,
    /// `None` if it was killed or timed out.
    exit_code: Option<i32>,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

pub struct KnownFailures {
    /// `None` if the record cannot be kept, or a newer release wrote it.
    store: Option<Store>,
    key: String,
    record: Record,
    has_changed: bool,
}

/// The digest of what `repo` holds now. It takes a pass over the index, so it is `None` unless some
/// command is known to fail there.
pub fn starting_content(env: &Env, repo: &Repo, status: &Status) -> Option<String> {
    if KnownFailures::load(env, repo).record.commands.is_empty() {
        return None;
    }
    repo.content_digest(&repo.changes(status).ok()?).ok()
}

impl KnownFailures {
    pub fn load(env: &Env, repo: &Repo) -> Self {
        let key = key_for(repo.root());
        let stored = Store::new(env).and_then(|store| {
            let record = store.read_unless_damaged(FAILURES, &key)?;
            Ok((Some(store), record.unwrap_or_default()))
        });
        let (store, record) = stored.unwrap_or_default();
        Self {
            store,
            key,
            record,
            has_changed: false,
        }
    }

    /// A failure after this pass is a new one, even in a session that started on a known one.
    pub fn forget(&mut self, command: &str) {
        self.has_changed |= self.record.commands.remove(command).is_some();
    }

    pub fn add(&mut self, command: &str, content: &str, how: VerifyFailure) {
        let failures = self.record.commands.entry(command.to_owned()).or_default();
        failures.retain(|failure| failure.content != content);
        failures.push(Failure {
            content: content.to_owned(),
            exit_code: exit_code(how),
            unknown: UnknownKeys::default(),
        });
        failures.drain(..failures.len().saturating_sub(MOST_KEPT));
        self.has_changed = true;
    }

    /// How `command` had failed on `content`, if it had.
    pub fn on(&self, command: &str, content: &str) -> Option<Earlier> {
        let mut failures = self.record.commands.get(command)?.iter();
        let failure = failures.find(|failure| failure.content == content)?;
        Some(Earlier(failure.exit_code))
    }

    pub fn save(&self) {
        if let Some(store) = &self.store
            && self.has_changed
        {
            // A failure that is forgotten blocks, as any other does.
            let _ = store.write(FAILURES, &self.key, &self.record);
        }
    }
}

/// The exit code of a failure on the content that the session started with.
#[derive(Clone, Copy)]
pub struct Earlier(Option<i32>);

impl Earlier {
    pub fn failure(self) -> VerifyFailure {
        self.0
            .map_or(VerifyFailure::Killed, VerifyFailure::ExitCode)
    }

    /// Whether the failure at hand is just this one again. `text` is the command and its output.
    pub fn compare(
        self,
        how: VerifyFailure,
        text: &str,
        tree: &WorkTree,
        dirty: &[Change],
    ) -> Precedent {
        let named = paths_in(text, tree.repo.root());
        let changed = changed_since_start(tree, dirty);
        if self.0 != exit_code(how) || changed.iter().any(|path| named.contains(path.as_path())) {
            Precedent::Touched
        } else {
            Precedent::Untouched
        }
    }
}

fn exit_code(how: VerifyFailure) -> Option<i32> {
    match how {
        VerifyFailure::ExitCode(code) => Some(code),
        VerifyFailure::Killed | VerifyFailure::TimedOut { .. } => None,
    }
}

/// The files that were clean at the start, and have since been edited or committed.
fn changed_since_start(tree: &WorkTree, dirty: &[Change]) -> Vec<PathBuf> {
    let Some(baseline) = tree.session.baseline else {
        return Vec::new();
    };
    let head = baseline.head.as_ref();
    let staged = head.and_then(|head| tree.repo.staged_against(head).ok());
    let paths = dirty.iter().map(|change| change.path.clone());
    let paths = paths.chain(staged.unwrap_or_default());
    paths.filter(|path| baseline.file(path).is_none()).collect()
}

/// The words of `text`, as paths below `root`.
fn paths_in<'a>(text: &'a str, root: &Path) -> HashSet<&'a Path> {
    let is_separator = |c: char| c.is_whitespace() || "\"'`:;,()[]<>=".contains(c);
    let below_root = |word: &'a str| {
        let path = Path::new(word.trim_start_matches("./").trim_end_matches('.'));
        path.strip_prefix(root).unwrap_or(path)
    };
    text.split(is_separator).map(below_root).collect()
}
