//! One work tree, with all that the gathering of its facts goes by.

use std::cell::OnceCell;
use std::path::Path;

use jiff::Timestamp;

use super::baseline::Baseline;
use super::committed::Committed;
use super::cutoff::Cutoff;
use super::head_history::{HeadHistory, NewCommit, makes_commit};
use super::model::Submodule;
use super::new_stashes::{self, NewStash};
use super::trees::{self, Tie};
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::attribution::{Attribution, Author, Testimony};
use crate::gate::context::Context;
use crate::gate::memory::TreeMemory;
use crate::gate::record::SessionRecord;
use crate::gate::settings::keys::{Scope, Settings};
use crate::ids::{BranchName, CommitId};
use crate::repo::{self, LogEntry, Repo, Snapshot};

/// What all the work trees of one stop have in common.
#[derive(Clone, Copy)]
pub struct Common<'a> {
    pub context: &'a Context,
    pub settings: &'a Settings,
    pub record: &'a SessionRecord,
    /// `None` without a usable transcript.
    pub testimony: Option<&'a Testimony<'a>>,
}

pub struct WorkTree<'a> {
    pub context: &'a Context,
    pub settings: &'a Settings,
    pub repo: &'a Repo,
    pub snapshot: Snapshot,
    /// The session's own start, whatever the scope.
    pub session: Cutoff<'a>,
    /// What counts as the session's. With `scope = "repository"`, that is everything.
    pub cutoff: Cutoff<'a>,
    /// That of the work tree in which the session started, whose commits this one may share.
    pub home_baseline: Option<&'a Baseline>,
    /// With `None`, whatever changed after the cutoff is the session's.
    pub attribution: Option<Attribution<'a>>,
    /// What the last stop saw here.
    pub memory: Option<&'a TreeMemory>,
    /// A submodule has a baseline only if it had edits at the start.
    pub tie: Tie,
    /// Whether it is known that no tracked file had changed at the start, with no baseline to say so.
    pub was_clean_at_start: bool,
    pub history: HeadHistory,
    /// Those of its submodules that have been judged.
    pub submodules: Vec<Submodule>,
    committed: OnceCell<Committed>,
    commits_elsewhere: OnceCell<Vec<NewCommit>>,
    new_stashes: OnceCell<Vec<NewStash>>,
}

/// The last commit of a branch, or of a detached HEAD.
#[derive(Clone, Copy)]
pub struct Tip<'a> {
    pub branch: Option<&'a BranchName>,
    pub commit: &'a CommitId,
}

impl<'a> WorkTree<'a> {
    pub fn new(common: Common<'a>, repo: &'a Repo, snapshot: Snapshot, tie: Tie) -> Self {
        let (root, start) = (repo.root(), &common.record.start);
        let session = Cutoff {
            start: start.time,
            baseline: start.baseline_of(root),
        };
        // The setting speaks of the project, and not of whatever else the session came across.
        let counts_everything =
            common.settings.scope == Scope::Repository && matches!(tie, Tie::Home | Tie::Submodule);
        let (cutoff, testimony) = if counts_everything {
            (Cutoff::default(), None)
        } else {
            (session, common.testimony)
        };
        let attribution = testimony.map(|testimony| match tie {
            Tie::Far => Attribution::from_afar(testimony, root),
            _ => Attribution::new(testimony, root),
        });
        let is_submodule = tie == Tie::Submodule;
        let is_in_baseline =
            start.baseline.is_some() && start.folder().is_some_and(|top| root.starts_with(top));
        Self {
            context: common.context,
            settings: common.settings,
            repo,
            session,
            cutoff,
            home_baseline: start.baseline.as_ref(),
            history: HeadHistory::read(repo, &snapshot, session, attribution.as_ref()),
            attribution,
            memory: common.record.memory_of(root),
            tie,
            was_clean_at_start: session.baseline.is_none()
                && ((is_submodule && is_in_baseline) || trees::is_new(start, repo.location())),
            submodules: Vec::new(),
            committed: OnceCell::new(),
            commits_elsewhere: OnceCell::new(),
            new_stashes: OnceCell::new(),
            snapshot,
        }
    }

    /// Who did something that is known to have happened after the cutoff.
    pub fn author(&self, deed: Deed, period: Period) -> Author {
        match &self.attribution {
            Some(attribution) => attribution.author(deed, period),
            None => Author::Session,
        }
    }

    /// The time after which a change that the last stop did not see here must have happened.
    pub fn unseen_since(&self) -> Timestamp {
        let was_seen = self.memory.is_some() || self.session.baseline.is_some();
        let attribution = self.attribution.as_ref().filter(|_| was_seen);
        let last_stop = attribution.and_then(Attribution::seen_until);
        last_stop.max(self.session.start).unwrap_or(Timestamp::MIN)
    }

    pub fn committed(&self) -> Result<&Committed, repo::Error> {
        if let Some(committed) = self.committed.get() {
            return Ok(committed);
        }
        let committed = Committed::read(self.repo, &self.history.new_commits)?;
        Ok(self.committed.get_or_init(|| committed))
    }

    /// Everybody's commits since the start in the repository's other work trees.
    pub fn commits_elsewhere(&self) -> &[NewCommit] {
        let Some(attribution) = &self.attribution else {
            return &[];
        };
        self.commits_elsewhere.get_or_init(|| {
            let mut commits = Vec::new();
            for location in self.repo.location().all_work_trees() {
                if location.root != self.repo.root() {
                    let repo = self.context.repo(location);
                    commits.extend(HeadHistory::commits_in(&repo, self.cutoff, attribution));
                }
            }
            commits
        })
    }

    pub fn new_stashes(&self) -> Result<&[NewStash], repo::Error> {
        if let Some(stashes) = self.new_stashes.get() {
            return Ok(stashes);
        }
        let search = new_stashes::Search {
            context: self.context,
            repo: self.repo,
            snapshot: &self.snapshot,
            cutoff: self.cutoff,
            history: &self.history,
            attribution: self.attribution.as_ref(),
        };
        let stashes = search.run()?;
        Ok(self.new_stashes.get_or_init(|| stashes))
    }

    /// Whether a file that has been written since the start may hold changes from before it, with
    /// nothing to show that.
    pub fn may_hide_earlier_edits(&self) -> bool {
        self.cutoff.baseline.is_none() && !self.was_clean_at_start
    }

    /// The same for an untracked file. A status of the outer repository does not show a submodule's.
    pub fn may_hide_earlier_files(&self) -> bool {
        self.may_hide_earlier_edits()
            || (self.tie == Tie::Submodule && self.cutoff.baseline.is_none())
    }

    /// Whether one of the session's calls has named `path` for writing.
    pub fn was_written_by_name(&self, path: &Path) -> bool {
        let attribution = self.attribution.as_ref();
        let claim = attribution.and_then(|attribution| attribution.claim_on(path));
        claim.is_some_and(|claim| !claim.writes.is_empty())
    }

    pub fn submodule(&self, path: &Path) -> Option<&Submodule> {
        self.submodules.iter().find(|inner| inner.path == path)
    }

    /// The name that `branch` has, or will have, on the remote that it is pushed to. That is its
    /// own, unless it has been pushed under another. It is never the branch that it was cut from.
    pub fn name_on_remote(&self, branch: &BranchName) -> BranchName {
        let Snapshot { config, refs, .. } = &self.snapshot;
        let Some((remote, name)) = config.upstream(branch).filter(|(_, name)| name != branch)
        else {
            return branch.clone();
        };
        // That is how `gh pr checkout` ties a branch to a pull request from a fork.
        let is_pushed_by_url =
            !config.remotes().contains(&remote) && config.push_remote(Some(branch)) == Some(remote);
        let is_renamed = || {
            refs.tracking_tip(remote, branch).is_none()
                && refs.default_branch(remote).as_ref() != Some(&name)
                && !refs.branches.contains_key(&name)
                && self.was_pushed_as(branch, remote, &name)
        };
        if is_pushed_by_url || is_renamed() {
            name
        } else {
            branch.clone()
        }
    }

    /// Whether `name` on `remote` was last moved by a push of `branch`.
    fn was_pushed_as(&self, branch: &BranchName, remote: &str, name: &BranchName) -> bool {
        let pushes = self.repo.reflog(&name.to_tracking_ref(remote));
        let Some(push) = pushes.unwrap_or_default().pop().filter(LogEntry::is_push) else {
            return false;
        };
        let source = format!("{remote}/{}", name.as_str());
        let log = self.repo.reflog(&branch.to_ref()).unwrap_or_default();
        let arrival = log.iter().find(|entry| entry.commit == push.commit);
        // A branch that was cut from the remote's, or has pulled it, got the commit from there.
        arrival.is_some_and(|entry| {
            makes_commit(&entry.message)
                || (entry.seconds <= push.seconds
                    && !entry.message.contains(&source)
                    && !entry.message.starts_with("pull"))
        })
    }

    /// The branches that the session visited and left, unless another worktree has them now.
    pub fn left_branches(&self) -> Vec<Tip<'_>> {
        let Snapshot { status, refs, .. } = &self.snapshot;
        let visited = self.history.branches.iter();
        let mut left: Vec<_> = visited
            .filter(|name| Some(*name) != status.branch.as_ref())
            .filter_map(|name| refs.branches.get_key_value(name))
            .collect();
        if !left.is_empty() {
            let taken = self.repo.branches_in_use_elsewhere();
            left.retain(|(name, _)| !taken.contains(name));
        }
        left.into_iter()
            .map(|(name, commit)| Tip {
                branch: Some(name),
                commit,
            })
            .collect()
    }

    /// Where each remote's default branch is, by local refs.
    pub fn default_tips(&self) -> impl Iterator<Item = &CommitId> {
        let Snapshot { config, refs, .. } = &self.snapshot;
        let remotes = config.remotes().into_iter();
        remotes.filter_map(|remote| refs.tracking_tip(remote, &refs.default_branch(remote)?))
    }
}
