//! A merge, rebase or the like that is still open.

use std::time::SystemTime;

use super::{Error, Repo};

/// Each operation's git command, and the entry in the git directory that shows it is open.
const MARKERS: [(&str, &str); 7] = [
    ("am", "rebase-apply/applying"),
    ("rebase", "rebase-apply"),
    ("rebase", "rebase-merge"),
    ("merge", "MERGE_HEAD"),
    ("cherry-pick", "CHERRY_PICK_HEAD"),
    ("revert", "REVERT_HEAD"),
    ("bisect", "BISECT_START"),
];

#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// The git command that opened it.
    pub command: &'static str,
    pub opened: Option<SystemTime>,
}

impl Operation {
    /// Whether it has HEAD away from its branch for the time being.
    pub fn detaches_head(self) -> bool {
        matches!(self.command, "rebase" | "bisect")
    }
}

impl Repo {
    pub(super) fn operation(&self) -> Result<Option<Operation>, Error> {
        let git_dir = &self.location.git_dir;
        let has_reftable = git_dir.join("reftable").is_dir();
        for (command, marker) in MARKERS {
            if let Ok(found) = git_dir.join(marker).metadata() {
                let opened = found.created().or_else(|_| found.modified()).ok();
                return Ok(Some(Operation { command, opened }));
            }
            if has_reftable && marker.ends_with("_HEAD") && self.resolve(marker)?.is_some() {
                return Ok(Some(Operation {
                    command,
                    opened: None,
                }));
            }
        }
        Ok(self.paused_sequence())
    }

    /// A cherry-pick or revert of several commits, after one conflict has been committed.
    fn paused_sequence(&self) -> Option<Operation> {
        let todo = self.location.git_dir.join("sequencer/todo");
        let is_revert = crate::files::read(&todo, 1 << 24)
            .ok()?
            .starts_with(b"revert");
        let command = if is_revert { "revert" } else { "cherry-pick" };
        Some(Operation {
            command,
            opened: todo.metadata().and_then(|found| found.modified()).ok(),
        })
    }
}
