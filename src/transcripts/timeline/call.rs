//! One tool call that could write, as the gate needs to know it.

use std::cmp::Reverse;
use std::ops::Not;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How many stretches the oldest calls are merged into.
const MERGED_STRETCHES: usize = 50;
/// How many paths of each kind a merged stretch keeps.
const MERGED_PATHS: usize = 1000;

/// A stretch of time in which the session could change files, and the paths that it named then.
/// Every path is absolute, and has not been looked up: it may hold `..` or links, or not exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub began: Timestamp,
    /// `None` while it may still be running.
    #[serde(default)]
    pub ended: Option<Timestamp>,
    pub kind: CallKind,
    /// Whether its command runs git in a way that can make a commit, a stash, a branch or a worktree.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub runs_git: bool,
    /// Whether its command can make a stash or bring one back, as `git stash` or `--autostash` do.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub stashes: bool,
    /// What it certainly wrote, moved or deleted, such as an edit's file or a redirection's target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub written: Vec<PathBuf>,
    /// The other arguments of programs that could write to them, such as a formatter's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentioned: Vec<PathBuf>,
    /// The files whose unstaged changes it threw away, as `git restore` does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub discarded: Vec<PathBuf>,
    /// Where it ran, and where its command went with `cd`, `git -C` and the like.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dirs: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    /// A tool that edits the files that it names.
    Edit,
    /// A shell command or any other tool, which may write anywhere.
    Command,
    /// A command that went on while the agent did other things.
    Background,
    /// No single call, but a stretch that the log does not show, or shows no longer.
    #[serde(other)]
    Unknown,
}

impl Call {
    /// A stretch that names nothing.
    pub fn unknown(began: Timestamp, ended: Option<Timestamp>) -> Self {
        Self {
            began,
            ended,
            kind: CallKind::Unknown,
            runs_git: false,
            stashes: false,
            written: Vec::new(),
            mentioned: Vec::new(),
            discarded: Vec::new(),
            dirs: Vec::new(),
        }
    }

    fn absorb(&mut self, later: Self) {
        self.kind = CallKind::Unknown;
        self.ended = self
            .ended
            .zip(later.ended)
            .map(|(own, other)| own.max(other));
        self.runs_git |= later.runs_git;
        self.stashes |= later.stashes;
        self.written.extend(later.written);
        self.mentioned.extend(later.mentioned);
        // Within a stretch, it is no longer known whether a write came before or after.
        self.discarded.clear();
        self.dirs.extend(later.dirs);
    }
}

/// Leaves at most `limit` calls, in order. The oldest are merged, but not across the longest pauses
/// between them, since that is when a person is most likely to have worked.
pub(super) fn merge_oldest(calls: &mut Vec<Call>, limit: usize) {
    if calls.len() <= limit {
        return;
    }
    calls.sort_by_key(|call| call.began);
    let kept = calls.split_off(calls.len() - limit.saturating_sub(MERGED_STRETCHES));
    let pause_before = |at: usize| {
        let ended = calls[at - 1].ended.unwrap_or(Timestamp::MAX);
        calls[at].began.duration_since(ended)
    };
    let mut cuts: Vec<usize> = (1..calls.len()).collect();
    cuts.sort_by_cached_key(|&at| Reverse(pause_before(at)));
    cuts.truncate(MERGED_STRETCHES - 1);
    for (at, call) in std::mem::take(calls).into_iter().enumerate() {
        match calls.last_mut() {
            Some(stretch) if !cuts.contains(&at) => stretch.absorb(call),
            _ => calls.push(call),
        }
    }
    for stretch in calls.iter_mut() {
        for paths in [
            &mut stretch.written,
            &mut stretch.mentioned,
            &mut stretch.dirs,
        ] {
            paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            paths.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
            paths.truncate(MERGED_PATHS);
            paths.shrink_to_fit();
        }
    }
    calls.extend(kept);
}
