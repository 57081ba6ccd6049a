//! Whether a branch's change is on another line of history, under other commit ids.
//!
//! Direction matters. A squash merge is a copy of the session's commit, and publishes it. A backport
//! is the session's copy of a published commit, and still has to be pushed.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::authorship::Authorship;
use super::baseline::Baseline;
use super::work_tree::{Tip, WorkTree};
use crate::ids::{BranchName, CommitId};
use crate::repo::{self, Commit, Repo, paths_of};

const MOST_CANDIDATES: usize = 30;
/// How far a forge's clock may be from ours.
const SKEW_SECONDS: i64 = 300;

/// A branch with commits that no remote-tracking branch reaches.
pub struct Work<'a, 'b> {
    pub tip: Tip<'a>,
    /// Those commits, newest first.
    pub commits: &'b [Commit],
    pub authorship: &'b Authorship,
    pub remote: &'a str,
    /// The full name of the ref that it is pushed to. It is empty if there is none.
    pub destination: String,
    /// Where that ref is, if it exists.
    pub destination_tip: Option<CommitId>,
    pub default_branch: Option<BranchName>,
}

/// A ref that may hold the work.
pub struct Candidate {
    /// `None` for a ref that is no branch.
    pub branch: Option<BranchName>,
    pub commit: CommitId,
    pub is_fetched_for_proof: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Landing {
    Absent,
    /// It was there, and all its files have since been put back as they were.
    Reverted,
    Present,
    /// The destination has it, in commits that have since been reworded or squashed here.
    Rewritten,
}

impl Candidate {
    pub fn new(branch: Option<BranchName>, commit: &CommitId) -> Self {
        Self {
            branch,
            commit: commit.clone(),
            is_fetched_for_proof: false,
        }
    }

    /// The remote-tracking branches, and HEAD, whose own commits are judged in their turn.
    pub fn known_here(tree: &WorkTree, work: &Work) -> Vec<Self> {
        let (refs, status) = (&tree.snapshot.refs, &tree.snapshot.status);
        let mut candidates = Vec::new();
        for (name, commit) in &refs.tracking {
            let branch = name.split_once('/').map(|(_, name)| BranchName::new(name));
            candidates.push(Self::new(branch, commit));
        }
        if let Some(head) = &status.head
            && status.branch.as_ref() != work.tip.branch
        {
            candidates.push(Self::new(status.branch.clone(), head));
        }
        candidates
    }
}

impl Work<'_, '_> {
    pub fn goes_to(&self, candidate: &Candidate) -> bool {
        let branch = candidate.branch.as_ref();
        branch.is_some_and(|branch| branch.to_ref() == self.destination)
    }

    /// The best that any of `candidates` shows. `missing` are the commits that no ref reaches. A ref
    /// that cannot be compared shows nothing.
    pub fn landing(
        &self,
        tree: &WorkTree,
        repo: &Repo,
        missing: &HashSet<CommitId>,
        candidates: &[Candidate],
    ) -> Landing {
        let Authorship {
            session, rebased, ..
        } = self.authorship;
        let is_own = |commit: &&Commit| {
            missing.contains(&commit.id)
                && (session.contains(&commit.id) || rebased.contains(&commit.id))
        };
        let Some(first) = self.commits.iter().rfind(is_own) else {
            return Landing::Absent;
        };
        let search = Search {
            work: self,
            tree,
            repo,
            first,
        };
        let mut best = Landing::Absent;
        for candidate in search.likeliest(candidates) {
            best = best.max(search.on(candidate).unwrap_or(Landing::Absent));
            if best >= Landing::Present {
                break;
            }
        }
        best
    }
}

struct Search<'a> {
    work: &'a Work<'a, 'a>,
    tree: &'a WorkTree<'a>,
    repo: &'a Repo,
    /// The oldest of the session's commits that no ref reaches.
    first: &'a Commit,
}

impl Search<'_> {
    /// The destination, and the candidates that have moved since the work began.
    fn likeliest<'l>(&self, candidates: &'l [Candidate]) -> Vec<&'l Candidate> {
        let ids: Vec<&CommitId> = candidates
            .iter()
            .map(|candidate| &candidate.commit)
            .collect();
        let tips = self.repo.describe(&ids).unwrap_or_default();
        let tips: HashMap<&CommitId, &Commit> = tips.iter().map(|tip| (&tip.id, tip)).collect();
        let mut ranked = Vec::new();
        for candidate in candidates {
            if let Some(tip) = tips.get(&candidate.commit)
                && (self.work.goes_to(candidate) || self.is_later(tip, candidate))
            {
                let is_default = candidate.branch == self.work.default_branch;
                let rank = (
                    self.work.goes_to(candidate),
                    is_default,
                    tip.committed_seconds,
                );
                ranked.push((rank, candidate));
            }
        }
        ranked.sort_by_key(|(rank, _)| Reverse(*rank));
        let candidates = ranked.into_iter().map(|(_, candidate)| candidate);
        candidates.take(MOST_CANDIDATES).collect()
    }

    fn on(&self, candidate: &Candidate) -> Result<Landing, repo::Error> {
        let (repo, tip) = (self.repo, self.work.tip.commit);
        let Some(fork) = repo.merge_base(tip, &candidate.commit) else {
            return Ok(Landing::Absent);
        };
        if fork == candidate.commit || self.is_parallel_to(candidate) {
            return Ok(Landing::Absent);
        }
        // The person's unpushed commits below the session's need not have been published.
        let below = self.first.parents.first();
        let private = below.filter(|below| self.work.authorship.private.contains(below));
        let base = private.unwrap_or(&fork);
        let files = repo.file_changes(base, tip, &[])?;
        let paths = paths_of(&files);
        if paths.is_empty() {
            return Ok(Landing::Absent);
        }
        let differing = repo.file_changes(tip, &candidate.commit, &paths)?;
        let differing: HashSet<&Path> = paths_of(&differing).into_iter().collect();
        let mut unsettled = paths.clone();
        unsettled.retain(|path| differing.contains(path));
        if unsettled.is_empty() && self.work.goes_to(candidate) {
            let was_here = self.tree.history.positions.contains(&candidate.commit);
            return Ok(if was_here {
                Landing::Rewritten
            } else {
                Landing::Present
            });
        }

        let baseline = self.tree.cutoff.baseline;
        let mut stops = baseline.map(Baseline::commits).unwrap_or_default();
        stops.push(tip);
        let since = self.first.committed_seconds - SKEW_SECONDS;
        let mut later = repo.commits_touching(&[&candidate.commit], &stops, &paths, since)?;
        later.retain(|commit| self.is_later(commit, candidate));
        let ids: Vec<&CommitId> = later.iter().map(|commit| &commit.id).collect();
        let is_copied = !later.is_empty()
            && (repo.has_same_files(tip, &paths, &ids)
                || (!unsettled.is_empty() && repo.has_same_patch((base, tip), &unsettled, &later)));
        Ok(if !is_copied {
            Landing::Absent
        } else if repo.has_same_files(base, &paths, &[&candidate.commit]) {
            Landing::Reverted
        } else {
            Landing::Present
        })
    }

    /// Whether the destination and this ref are both lasting branches, such as a release branch and
    /// the default one. Each of those needs a fix for itself.
    fn is_parallel_to(&self, candidate: &Candidate) -> bool {
        let (Some(branch), Some(there)) = (&candidate.branch, &self.work.destination_tip) else {
            return false;
        };
        let baseline = self.tree.cutoff.baseline;
        let is_lasting = candidate.branch == self.work.default_branch
            || baseline.is_some_and(|baseline| baseline.tips.contains_key(branch));
        // A destination with commits that the candidate lacks may be waiting to be merged into it.
        is_lasting
            && !self.work.goes_to(candidate)
            && self.repo.is_ancestor(there, &candidate.commit)
    }

    /// Whether `commit` came after the session's first. Dates are in whole seconds and from two
    /// clocks, so the order in which the two got here decides where it is known.
    fn is_later(&self, commit: &Commit, candidate: &Candidate) -> bool {
        let (repo, first) = (self.tree.repo, self.first);
        let lead = commit
            .committed_seconds
            .saturating_sub(first.committed_seconds);
        if lead.saturating_abs() > SKEW_SECONDS {
            return lead > 0;
        }
        let log = &self.tree.snapshot.head_log;
        let visit = |id: &CommitId| log.iter().position(|entry| entry.commit == *id);
        let made = &self.tree.history.made;
        if made.contains(&commit.id) && made.contains(&first.id) {
            return visit(&commit.id) > visit(&first.id);
        }
        let Some(began) = repo.commit_written(&first.id) else {
            return lead >= 0;
        };
        match repo.commit_written(&commit.id) {
            Some(arrived) => arrived > began,
            None if candidate.is_fetched_for_proof => true,
            None => repo.last_packed().is_none_or(|packed| packed > began),
        }
    }
}
