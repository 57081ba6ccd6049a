//! What a work tree held when the session started, and so is the person's.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::files;
use crate::gate::attribution::cover::FILE_CLOCK_LAG;
use crate::gate::context::Context;
use crate::gate::store::UnknownKeys;
use crate::ids::{BranchName, CommitId};
use crate::repo::{self, Change, Repo, Snapshot, State};

pub const MOST_HASHED: usize = 1000;
const LARGEST_HASHED: u64 = 1024 * 1024;
/// Untracked files past this many are told apart by their dates alone.
const MOST_UNTRACKED: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub head: Option<CommitId>,
    pub branch: Option<BranchName>,
    /// Each local branch's commit.
    pub tips: BTreeMap<BranchName, CommitId>,
    pub stashes: Vec<CommitId>,
    /// The command of the merge, rebase or the like that was open.
    pub operation: Option<String>,
    /// How many entries HEAD's reflog had.
    pub head_moves: usize,
    /// The files in the work tree that the agent's output was going to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<String>,
    files: BTreeMap<String, Fingerprint>,
    /// By path: the same for each submodule that had edits of its own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    submodules: BTreeMap<String, Baseline>,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

/// Enough of a dirty path to tell later whether it has changed. All is `None` for a deleted one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fingerprint {
    /// A digest of the content, or for a submodule of its edits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    /// The size and mtime of a file that was not hashed.
    #[serde(skip_serializing_if = "Option::is_none")]
    stat: Option<(u64, Timestamp)>,
    /// A digest of the lines that differ from HEAD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<String>,
    /// The commit that a submodule has checked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    #[serde(flatten)]
    unknown: UnknownKeys,
}

impl Baseline {
    pub fn take(context: &Context, repo: &Repo, snapshot: Snapshot) -> Result<Self, repo::Error> {
        let (untracked, tracked): (Vec<_>, Vec<_>) = repo
            .changes(&snapshot.status)?
            .into_iter()
            .partition(|change| change.state == State::Untracked);
        let listed = tracked.iter().chain(untracked.iter().take(MOST_UNTRACKED));
        let has_head = snapshot.status.head.is_some();
        let files = fingerprints(repo, listed, has_head)?.into_iter();
        let of_submodule = |change: &Change| {
            let location = repo.location().nested(&change.path)?;
            let inner = context.repo(location);
            let baseline = Self::take(context, &inner, context.snapshot(&inner).ok()?);
            Some((file_key(&change.path), baseline.ok()?))
        };
        let is_edited =
            |change: &&Change| matches!(change.state, State::Submodule { edited: true, .. });
        Ok(Self {
            files: files
                .map(|(change, fingerprint)| (file_key(&change.path), fingerprint))
                .collect(),
            submodules: tracked
                .iter()
                .filter(is_edited)
                .filter_map(of_submodule)
                .collect(),
            outputs: crate::sys::output_files()
                .iter()
                .filter_map(|path| Some(path.strip_prefix(repo.root()).ok()?.to_str()?.to_owned()))
                .collect(),
            head: snapshot.status.head,
            branch: snapshot.status.branch,
            tips: snapshot.refs.branches,
            stashes: snapshot
                .stashes
                .into_iter()
                .map(|stash| stash.commit)
                .collect(),
            operation: snapshot.operation.map(|open| open.command.to_owned()),
            head_moves: snapshot.head_log.len(),
            unknown: UnknownKeys::default(),
        })
    }

    /// The fingerprint of `path`, if it was dirty.
    pub fn file(&self, path: &Path) -> Option<&Fingerprint> {
        // Older releases kept only the readable part of a name.
        let by_old_key = || self.files.get(&*path.to_string_lossy());
        self.files.get(&file_key(path)).or_else(by_old_key)
    }

    /// The dirty files whose names are UTF-8.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let keys = self.files.keys();
        keys.filter(|key| !key.contains('\0')).map(Path::new)
    }

    /// Whether there may have been more untracked files than it lists.
    pub fn is_cut_short(&self) -> bool {
        self.files.len() >= MOST_UNTRACKED
    }

    /// The baseline of the submodule at `path`, at any depth.
    pub fn of_submodule(&self, path: &Path) -> Option<&Self> {
        self.submodules.iter().find_map(|(own_path, baseline)| {
            match path.strip_prefix(own_path).ok()? {
                rest if rest.as_os_str().is_empty() => Some(baseline),
                rest => baseline.of_submodule(rest),
            }
        })
    }

    /// Every commit that a branch or HEAD was at.
    pub fn commits(&self) -> Vec<&CommitId> {
        self.tips.values().chain(&self.head).collect()
    }
}

/// A path as a key in JSON. One that is not UTF-8 is followed by its bytes, so no two are confused.
pub fn file_key(path: &Path) -> String {
    if let Some(text) = path.to_str() {
        return text.to_owned();
    }
    let bytes = hex::encode(path.as_os_str().as_encoded_bytes());
    format!("{}\0{bytes}", path.to_string_lossy())
}

/// The fingerprint of each change, with its changed lines if there is a HEAD to differ from.
pub fn fingerprints<'a>(
    repo: &Repo,
    changes: impl Iterator<Item = &'a Change>,
    has_head: bool,
) -> Result<Vec<(&'a Change, Fingerprint)>, repo::Error> {
    let mut fingerprints: Vec<_> = changes
        .enumerate()
        .map(|(index, change)| (change, Fingerprint::of(repo, change, index < MOST_HASHED)))
        .collect();
    let is_diffed = |(change, fingerprint): &&(&Change, Fingerprint)| {
        matches!(change.state, State::Tracked { .. }) && fingerprint.content.is_some() && has_head
    };
    let diffed: Vec<&Path> = fingerprints
        .iter()
        .filter(is_diffed)
        .map(|(change, _)| change.path.as_path())
        .collect();
    let mut lines = repo.changed_lines(&diffed)?;
    for (change, fingerprint) in &mut fingerprints {
        fingerprint.lines = lines.remove(&change.path);
    }
    Ok(fingerprints)
}

impl Fingerprint {
    pub fn of(repo: &Repo, change: &Change, hash: bool) -> Self {
        if let State::Submodule { edited, .. } = change.state {
            let content = if edited {
                repo.submodule_edits(&change.path)
            } else {
                None
            };
            return Self {
                content,
                commit: repo.submodule_commit(&change.path),
                ..Self::default()
            };
        }
        let path = repo.root().join(&change.path);
        let Ok(found) = path.symlink_metadata() else {
            return Self::default();
        };
        if hash && let Some(content) = digest(&path, &found) {
            return Self {
                content: Some(content),
                ..Self::default()
            };
        }
        Self {
            stat: stat(&found),
            ..Self::default()
        }
    }

    /// Whether the file is as it was when this was taken.
    pub fn still_holds(&self, repo: &Repo, change: &Change) -> bool {
        let now = Self::of(repo, change, self.content.is_some());
        (now.content, now.stat) == (self.content.clone(), self.stat)
    }
}

fn digest(path: &Path, found: &Metadata) -> Option<String> {
    let content = if found.is_symlink() {
        fs::read_link(path)
            .ok()?
            .into_os_string()
            .into_encoded_bytes()
    } else if found.len() <= LARGEST_HASHED {
        files::read(path, LARGEST_HASHED).ok()?
    } else {
        return None;
    };
    Some(hex::encode(&Sha256::digest(content)[..16]))
}

fn stat(found: &Metadata) -> Option<(u64, Timestamp)> {
    Some((found.len(), found.modified().ok()?.try_into().ok()?))
}

/// Returns once a file written from now on is stamped later than `start`.
pub fn outlast_file_clock(start: Timestamp) {
    let left = FILE_CLOCK_LAG - Timestamp::now().duration_since(start);
    std::thread::sleep(left.min(FILE_CLOCK_LAG).try_into().unwrap_or_default());
    // On a busy virtual machine the kernel's tick can come much later than that.
    for _ in 0..200 {
        if Timestamp::try_from(crate::sys::file_clock()).is_ok_and(|now| now > start) {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
