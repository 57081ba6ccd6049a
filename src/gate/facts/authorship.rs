//! Whose each unpushed commit is.

use std::collections::{HashMap, HashSet};

use super::baseline::Baseline;
use super::head_history::{NewCommit, commit_period};
use super::work_tree::{Tip, WorkTree};
use crate::gate::attribution::Author;
use crate::gate::attribution::cover::Deed;
use crate::ids::CommitId;
use crate::repo::{self, Commit};

/// A branch's local commits, by id. One of the person's that the session amended is in both sets.
#[derive(Default)]
pub struct Authorship {
    pub session: HashSet<CommitId>,
    /// Those that others have made and not pushed, and copies of them.
    pub private: HashSet<CommitId>,
    /// The copies that a rebase by the session made of commits that were pushed already.
    pub rebased: HashSet<CommitId>,
    /// Whether one of the private ones was made during the session.
    pub has_recent_of_others: bool,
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
        let mut authorship = Self::by_age(tree, tip, local)?;
        if tree.attribution.is_some() {
            authorship.set_apart_others(tree, local)?;
        }
        Ok(authorship)
    }

    /// Of the commits since the start, some are the person's or a neighbour's.
    fn set_apart_others(&mut self, tree: &WorkTree, local: &[Commit]) -> Result<(), repo::Error> {
        let lineage = Lineage::read(tree, local)?;
        for commit in local {
            if !self.session.contains(&commit.id) {
                continue;
            }
            let authors = lineage.authors(tree, commit);
            if authors.iter().any(|author| *author != Author::Session) {
                self.has_recent_of_others |= self.private.insert(commit.id.clone());
            }
            if !authors.contains(&Author::Session) {
                self.session.remove(&commit.id);
            }
        }
        Ok(())
    }

    /// What was made after the start is the session's.
    fn by_age(tree: &WorkTree, tip: Tip, local: &[Commit]) -> Result<Self, repo::Error> {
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
        let amended_identities = identities(&amended);
        // Somebody may have amended it again, with another subject.
        let was_amended_again = |commit: &Commit| {
            let mut alike = amended.iter();
            alike.any(|own| {
                own.parents == commit.parents && own.authored_seconds == commit.authored_seconds
            })
        };
        let is_amended = |commit: &Commit| {
            amended_identities.contains(&commit.identity()) || was_amended_again(commit)
        };
        let Some(baseline) = cutoff.baseline else {
            // A rebase keeps the author's date, so by that a copy is as old as its original.
            // Within the start's own second, only the baseline of another worktree can tell.
            let at_start = tree.home_baseline.filter(|_| cutoff.start.is_some());
            let at_start = at_start.map(Baseline::commits).unwrap_or_default();
            let private = repo.local_commits(&at_start, &[])?;
            let private = identities(&private);
            let is_new = |commit: &Commit| {
                is_recent(commit, commit.authored_seconds) && !private.contains(&commit.identity())
            };
            return Ok(Self {
                session: ids(&|commit| is_new(commit) || is_amended(commit)),
                private: ids(&|commit| !is_new(commit)),
                ..Self::default()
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
            has_recent_of_others: false,
        })
    }
}

/// The commits made since the start, by which a copy or an amend is traced to
/// whoever did the work in it.
struct Lineage<'a> {
    by_id: HashMap<&'a CommitId, &'a NewCommit>,
    /// Those that an amend or a rebase has made or replaced, by the author's date, which both keep.
    rewritten: HashMap<i64, Vec<(Commit, &'a NewCommit)>>,
}

impl<'a> Lineage<'a> {
    fn read(tree: &'a WorkTree, local: &[Commit]) -> Result<Self, repo::Error> {
        let new_commits = tree.history.new_commits.iter();
        let mut by_id: HashMap<_, _> = new_commits.map(|new| (&new.id, new)).collect();
        // A commit that was not made here may be a copy of one from another worktree.
        if local.iter().any(|commit| !by_id.contains_key(&commit.id)) {
            by_id.extend(tree.commits_elsewhere().iter().map(|new| (&new.id, new)));
        }
        let kept: HashSet<&CommitId> = local.iter().map(|commit| &commit.id).collect();
        let is_original = |id: &CommitId| by_id.get(id).is_some_and(|new| !new.is_amend);
        let mut rewritten: HashMap<_, Vec<_>> = HashMap::new();
        if !kept.iter().all(|id| is_original(id)) {
            let ids = by_id.keys().copied();
            let ids: Vec<_> = ids
                .filter(|id| !(kept.contains(id) && is_original(id)))
                .collect();
            for commit in tree.repo.describe(&ids)? {
                if let Some(&new) = by_id.get(&commit.id) {
                    let alike = rewritten.entry(commit.authored_seconds).or_default();
                    alike.push((commit, new));
                }
            }
        }
        Ok(Self { by_id, rewritten })
    }

    /// Everybody whose work is in `commit`.
    fn authors(&self, tree: &WorkTree, commit: &Commit) -> Vec<Author> {
        if let Some(new) = self.by_id.get(&commit.id).filter(|new| !new.is_amend) {
            return vec![new.author];
        }
        let alike = || {
            self.rewritten
                .get(&commit.authored_seconds)
                .into_iter()
                .flatten()
        };
        let same = alike().filter(|(source, _)| source.identity() == commit.identity());
        let mut sources: Vec<_> = same.collect();
        if sources.is_empty() {
            // It was made in a worktree that is gone, or by a tool that leaves no trace in HEAD's reflog.
            let period = commit_period(tree.repo, &commit.id, commit.committed_seconds);
            return vec![tree.author(Deed::Git, period)];
        }
        if sources.iter().all(|(_, new)| new.is_amend) {
            // An amend has changed the subject, and kept the parents.
            let amend = &sources[0].0;
            sources.extend(alike().filter(|(source, _)| source.parents == amend.parents));
        }
        sources.iter().map(|(_, new)| new.author).collect()
    }
}

fn identities(commits: &[Commit]) -> HashSet<(i64, &str, &str)> {
    commits.iter().map(Commit::identity).collect()
}
