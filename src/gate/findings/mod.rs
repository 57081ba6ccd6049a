//! The findings that git alone can prove, a file for each kind.

pub(super) mod in_progress;
mod ownership;
mod push_advice;
pub(super) mod stashed;
pub(super) mod uncommitted;
pub(super) mod unpushed;

use super::Context;
use super::settings::Settings;
use super::trail::{Epoch, Trail};
use crate::repo::{Repo, Snapshot};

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
                && self.last_push(remote, name).is_some()
        });
        pushed_as.map_or(branch, |(_, name)| name)
    }

    /// The time of the push that last moved a remote-tracking branch, if it was a push.
    pub fn last_push(&self, remote: &str, branch: &str) -> Option<i64> {
        let log = self
            .repo
            .reflog(&format!("refs/remotes/{remote}/{branch}"))
            .ok()?;
        log.last()
            .filter(|entry| entry.message == "update by push")
            .map(|entry| entry.seconds)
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
