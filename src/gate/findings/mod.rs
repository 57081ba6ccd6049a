//! The findings that git alone can prove, a file for each kind.

mod authorship;
pub(super) mod in_progress;
mod ownership;
mod push_advice;
pub(super) mod stashed;
pub(super) mod uncommitted;
pub(super) mod unpushed;

use super::Context;
use super::settings::Settings;
use super::trail::{Epoch, Trail};
use crate::repo::{LogEntry, Repo, Snapshot};
use unpushed::Line;

/// One work tree, and all that its checks go by.
pub(super) struct Tree<'a> {
    pub context: &'a Context,
    pub settings: &'a Settings,
    pub repo: &'a Repo,
    pub snapshot: &'a Snapshot,
    /// What counts as the session's.
    pub epoch: Epoch<'a>,
    pub trail: Trail,
}

impl Tree<'_> {
    /// The name that `branch` has, or will have, on the remote that it is pushed to. That is its
    /// own, unless it has been pushed under another. It is never the branch that it was cut from.
    pub fn name_on_remote<'b>(&'b self, branch: &'b str) -> &'b str {
        let Snapshot { config, refs, .. } = self.snapshot;
        let pushed_as = config.upstream(branch).filter(|&(remote, name)| {
            name != branch
                && refs.tracking_tip(remote, branch).is_none()
                && refs.default_branch(remote) != Some(name)
                && !refs.branches.contains_key(name)
                && self.was_last_moved_by_push(remote, name)
        });
        pushed_as.map_or(branch, |(_, name)| name)
    }

    fn was_last_moved_by_push(&self, remote: &str, branch: &str) -> bool {
        let log = self.repo.reflog(&format!("refs/remotes/{remote}/{branch}"));
        log.is_ok_and(|log| log.last().is_some_and(LogEntry::is_push))
    }

    /// The branches that the session visited and left, unless another worktree has them now.
    pub fn other_lines(&self) -> Vec<Line<'_>> {
        let Snapshot { status, refs, .. } = self.snapshot;
        let visited = self.trail.branches.iter();
        let mut others: Vec<_> = visited
            .filter(|name| Some(*name) != status.branch.as_ref())
            .filter_map(|name| refs.branches.get_key_value(name))
            .collect();
        if !others.is_empty() {
            let taken = self.repo.location().branches_in_use_elsewhere();
            others.retain(|(name, _)| !taken.contains(name));
        }
        others
            .into_iter()
            .map(|(name, tip)| Line {
                branch: Some(name),
                tip,
            })
            .collect()
    }

    /// Where each remote's default branch is, by local refs.
    pub fn default_tips(&self) -> impl Iterator<Item = &str> {
        let Snapshot { config, refs, .. } = self.snapshot;
        let remotes = config.remotes().into_iter();
        remotes.filter_map(|remote| refs.tracking_tip(remote, refs.default_branch(remote)?))
    }
}

/// `1 commit`, `2 commits`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// As many of `names` as fit in about `max_bytes`, and how many more there are.
pub(super) fn list(names: &[String], max_bytes: usize) -> String {
    let mut used = 0;
    let fits = |name: &&String| {
        used += name.len() + 2;
        used <= max_bytes
    };
    let shown = names
        .iter()
        .take_while(fits)
        .count()
        .max(1)
        .min(names.len());
    match names.len() - shown {
        0 => names.join(", "),
        rest => format!("{}, and {rest} more", names[..shown].join(", ")),
    }
}
