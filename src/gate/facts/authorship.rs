//! Whose each unpushed commit is.

use std::collections::HashSet;

use super::work_tree::{Tip, WorkTree};
use crate::ids::CommitId;
use crate::repo::{self, Commit};

/// A branch's local commits, by id. One of the person's that the session amended is in both sets.
#[derive(Default)]
pub struct Authorship {
    pub session: HashSet<CommitId>,
    /// Those that the person had not pushed, and copies of them.
    pub private: HashSet<CommitId>,
    /// The copies that a rebase by the session made of commits that were pushed already.
    pub rebased: HashSet<CommitId>,
}

impl Authorship {
    pub fn retain(&mut self, kept: &HashSet<CommitId>) {
        for ids in [&mut self.session, &mut self.private, &mut self.rebased] {
            ids.retain(|id| kept.contains(id));
        }
    }

    pub fn of(tree: &WorkTree, tip: Tip, local: &[Commit]) -> Result<Self, repo::Error> {
        if local.is_empty() {
            return Ok(Self::default());
        }
        let (repo, cutoff, history) = (tree.repo, tree.cutoff, &tree.history);
        let is_recent =
            |commit: &Commit, seconds| cutoff.includes(seconds, || repo.commit_written(&commit.id));
        let is_pulls_merge =
            |commit: &Commit| commit.parents.len() > 1 && history.pulled.contains(&commit.id);
        let ids = |is_picked: &dyn Fn(&Commit) -> bool| {
            local
                .iter()
                .filter(|commit| is_picked(commit) && !is_pulls_merge(commit))
                .map(|commit| commit.id.clone())
                .collect()
        };
        // Unlike a rebased copy, an amended commit holds the session's own work.
        let amended: Vec<&CommitId> = history.amended.iter().collect();
        let amended = repo.describe(&amended)?;
        let amended = identities(&amended);
        let is_amended = |commit: &Commit| amended.contains(&commit.identity());
        let Some(baseline) = cutoff.baseline else {
            // A rebase keeps the author's date, so by that a copy is as old as its original.
            let is_new = |commit: &Commit| is_recent(commit, commit.authored_seconds);
            return Ok(Self {
                session: ids(&|commit| is_new(commit) || is_amended(commit)),
                private: ids(&|commit| !is_new(commit)),
                rebased: HashSet::new(),
            });
        };
        let private = repo.local_commits(&baseline.commits(), &[])?;
        let former_tip = tip.branch.and_then(|branch| baseline.tips.get(branch));
        let rewritten = repo.commits(former_tip.as_slice(), &[tip.commit])?;
        let (private, rewritten) = (identities(&private), identities(&rewritten));
        // An amend may change the subject too.
        let replaced: HashSet<_> = private
            .intersection(&rewritten)
            .map(|&(seconds, author, _)| (seconds, author))
            .collect();
        let is_private = |commit: &Commit| {
            private.contains(&commit.identity())
                || (is_amended(commit)
                    && replaced.contains(&(commit.authored_seconds, &*commit.author)))
        };
        let is_original = |commit: &Commit| {
            (history.made.contains(&commit.id) || is_recent(commit, commit.committed_seconds))
                && !is_private(commit)
                && !rewritten.contains(&commit.identity())
        };
        Ok(Self {
            session: ids(&|commit| is_original(commit) || is_amended(commit)),
            private: ids(&is_private),
            rebased: ids(&|commit| {
                history.made.contains(&commit.id)
                    && rewritten.contains(&commit.identity())
                    && !is_private(commit)
            }),
        })
    }
}

fn identities(commits: &[Commit]) -> HashSet<(i64, &str, &str)> {
    commits.iter().map(Commit::identity).collect()
}
