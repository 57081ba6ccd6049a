//! Whether, and where, the session committed or pushed.

use super::model::{LocalWork, OwnPush};
use super::work_tree::{Tip, WorkTree};
use crate::gate::attribution::cover::{Deed, Period};
use crate::gate::attribution::{Attribution, Author};
use crate::gate::record::SessionStart;
use crate::ids::{BranchName, CommitId};
use crate::repo::{LogEntry, Repo, Snapshot};

/// The session's first push to a branch.
pub struct Push {
    /// Where the branch was on the remote before it, if git noted that.
    pub replaced: Option<CommitId>,
}

/// Whether the first look at a work tree shows anything that the session may have done.
pub fn may_need_owner(repo: &Repo, snapshot: &Snapshot, start: &SessionStart) -> bool {
    let baseline = start.baseline_of(repo.root());
    snapshot.may_hold_unfinished_work()
        || baseline.is_some_and(|baseline| baseline.tips != snapshot.refs.branches)
}

pub fn has_committed_or_pushed(tree: &WorkTree) -> bool {
    if tree
        .attribution
        .as_ref()
        .is_some_and(Attribution::has_only_read)
    {
        return false;
    }
    let visited = tree.history.branches.iter();
    let mut branches = visited.filter(|name| tree.snapshot.refs.branches.contains_key(*name));
    !tree.history.made.is_empty()
        || has_moved_without_reflog(tree)
        || branches.any(|branch| first_push(tree, branch).is_some())
}

/// Whether the session made the tip's commit, or pushed its branch.
pub fn has_worked_on(tree: &WorkTree, tip: Tip) -> bool {
    let has_pushed = |branch| first_push(tree, branch).is_some();
    has_made(tree, tip.commit)
        || has_moved_without_reflog(tree)
        || tip.branch.is_some_and(has_pushed)
}

pub fn first_push(tree: &WorkTree, branch: &BranchName) -> Option<Push> {
    let pushes = Pushes::read(tree, branch)?;
    let first = (0..pushes.log.len()).find(|&index| pushes.is_own(tree, index))?;
    Some(Push {
        replaced: pushes.log[..first].last().map(|entry| entry.commit.clone()),
    })
}

/// The commits that the session has pushed to `branch`, oldest first.
pub fn pushed_commits(tree: &WorkTree, branch: &BranchName) -> Vec<CommitId> {
    let Some(pushes) = Pushes::read(tree, branch) else {
        return Vec::new();
    };
    let own = (0..pushes.log.len()).filter(|&index| pushes.is_own(tree, index));
    own.map(|index| pushes.log[index].commit.clone()).collect()
}

/// The push that last moved the tip's branch on its remote, if it was the session's.
pub fn own_push(tree: &WorkTree, tip: Tip, local: &LocalWork) -> Option<OwnPush> {
    let branch = tip.branch?;
    let Snapshot {
        status,
        config,
        refs,
        head_log,
        ..
    } = &tree.snapshot;
    let pushes = Pushes::read(tree, branch)?;
    let last = pushes.log.len().checked_sub(1);
    // A push by URL, or from a clone of one branch, leaves no trace in the refs.
    let is_proved = local.proved_pushed.contains(&Some(branch.clone()));
    let entry = match last {
        _ if is_proved && has_made(tree, tip.commit) => {
            head_log.iter().rfind(|entry| entry.commit == *tip.commit)?
        }
        Some(last) if pushes.is_own(tree, last) => &pushes.log[last],
        _ => return None,
    };
    let name = tree.name_on_remote(branch);
    let mut remotes = config.remotes().into_iter();
    Some(OwnPush {
        is_head: status.branch.as_ref() == Some(branch)
            && status.head.as_ref() == Some(&entry.commit),
        is_to_default: remotes.any(|remote| refs.default_branch(remote).as_ref() == Some(&name)),
        branch: branch.clone(),
        commit: entry.commit.clone(),
        seconds: entry.seconds,
    })
}

/// The reflog of the remote-tracking branch that a branch is pushed to.
struct Pushes {
    tracking: String,
    log: Vec<LogEntry>,
}

impl Pushes {
    fn read(tree: &WorkTree, branch: &BranchName) -> Option<Self> {
        tree.session.start?;
        let remote = tree.snapshot.config.push_remote(Some(branch))?;
        let tracking = tree.name_on_remote(branch).to_tracking_ref(remote);
        let log = tree.repo.reflog(&tracking).unwrap_or_default();
        Some(Self { tracking, log })
    }

    /// Whether the entry at `index` is a push by the session, or of its commit.
    fn is_own(&self, tree: &WorkTree, index: usize) -> bool {
        let entry = &self.log[index];
        let written = || {
            // The file's own time is that of its last entry, and says nothing of the others.
            if index + 1 == self.log.len() {
                tree.repo.reflog_written(&self.tracking)
            } else {
                None
            }
        };
        let lies_in_own_call = || {
            let exact = written().and_then(|time| time.try_into().ok());
            let period = exact.map_or(Period::second(entry.seconds), Period::at);
            tree.session.includes(entry.seconds, written)
                && tree.author(Deed::Git, period) == Author::Session
        };
        entry.is_push() && (has_made(tree, &entry.commit) || lies_in_own_call())
    }
}

fn has_made(tree: &WorkTree, commit: &CommitId) -> bool {
    tree.history.made.contains(commit) || tree.history.pulled.contains(commit)
}

/// With reflogs off, a HEAD that is not the baseline's is the only sign of a commit.
fn has_moved_without_reflog(tree: &WorkTree) -> bool {
    let (snapshot, baseline) = (&tree.snapshot, tree.session.baseline);
    snapshot.head_log.is_empty()
        && baseline.is_none_or(|baseline| baseline.head != snapshot.status.head)
}
