//! Facts from git. Nothing here writes to a repository or takes its locks.
//!
//! A [`Location`] is found without running anything. A [`Repo`] at that location gives a
//! [`Snapshot`] for the price of one `git status`, and answers deeper questions with more calls.
//!
//! The work tree's status comes from `git` itself, since libgit2 misjudges sparse checkouts, clean
//! filters and some ignore rules. Refs and config are read in process, where libgit2 can.

mod config;
mod content;
mod copies;
mod diff;
mod foreign;
mod git;
mod history;
mod location;
mod nested;
mod operation;
mod programs;
mod published;
mod refs;
mod stash;
mod status;
mod unchanged;

use std::cell::OnceCell;
use std::path::Path;

pub use config::Config;
pub use diff::{FileChange, paths_of};
pub use foreign::foreign_tool;
pub use git::{Error, Git};
pub use history::Commit;
pub use location::Location;
pub use operation::Operation;
pub use programs::{Programs, birth, ctime};
pub use published::{Advertised, Scratch};
pub use refs::{LogEntry, Refs};
pub use stash::Stashed;
pub use status::{Change, State, Status, Untracked};

/// One work tree.
pub struct Repo {
    location: Location,
    git: Git,
    libgit2: OnceCell<Option<git2::Repository>>,
}

/// The state of a work tree at one moment. Every check starts from it.
pub struct Snapshot {
    pub status: Status,
    pub refs: Refs,
    /// Oldest first.
    pub head_log: Vec<LogEntry>,
    /// Oldest first.
    pub stashes: Vec<LogEntry>,
    pub config: Config,
    pub operation: Option<Operation>,
}

impl Snapshot {
    /// Whether anything is dirty, stashed or open, or HEAD is ahead of the remotes for all we know.
    pub fn may_hold_unfinished_work(&self) -> bool {
        let is_ahead = |head| !self.config.remotes().is_empty() && !self.refs.is_tracking_tip(head);
        !self.status.changes.is_empty()
            || !self.status.untracked_folders.is_empty()
            || !self.stashes.is_empty()
            || self.operation.is_some()
            || self.status.head.as_ref().is_some_and(is_ahead)
    }
}

impl Repo {
    pub fn new(location: Location, git: Git) -> Self {
        Self {
            location,
            git,
            libgit2: OnceCell::new(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.location.root
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    /// Everything else is read, and `meanwhile` is called, while `git status` runs.
    pub fn snapshot_while(
        &self,
        untracked: Untracked,
        meanwhile: impl FnOnce(),
    ) -> Result<Snapshot, Error> {
        let status = self.start_status(untracked)?;
        let refs = self.refs()?;
        let head_log = self.reflog("HEAD")?;
        let stashes = self.reflog("refs/stash")?;
        let config = self.config()?;
        let operation = self.operation()?;
        meanwhile();
        let status = Status::parse(&status.finish()?);
        Ok(Snapshot {
            status,
            refs,
            head_log,
            stashes,
            config,
            operation,
        })
    }

    /// The repository as libgit2 sees it, unless that would differ from what `git` sees.
    fn libgit2(&self) -> Option<&git2::Repository> {
        let open = || {
            if !self.git.shares_view_with_libgit2() {
                return None;
            }
            let flags = git2::RepositoryOpenFlags::FROM_ENV | git2::RepositoryOpenFlags::NO_SEARCH;
            git2::Repository::open_ext(self.root(), flags, [""; 0]).ok()
        };
        self.libgit2.get_or_init(open).as_ref()
    }
}

#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::content::{digests_of_lines, index_entry};
    pub use super::refs::parse_log_line;
    pub use super::{Commit, Status};
}
