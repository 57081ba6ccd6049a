//! Proof that a remote has a branch's work: one of its refs reaches the commit, or its content.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::landing::{Candidate, Landing, Work};
use super::work_tree::WorkTree;
use crate::ids::{BranchName, CommitId};
use crate::repo::{self, Advertised, Repo, Scratch};
use crate::untrusted::safe::SafeText;

const MOST_ASKED: usize = 3;
/// git searches its folders anew for each commit that it lacks.
const MOST_LOOKED_UP: usize = 200;
const MOST_FETCHED: usize = 16;
const MOST_FETCHED_ON_A_GUESS: usize = 3;

pub enum Proof {
    /// A ref reaches the commit itself.
    Reached,
    /// A ref reaches the same change in other commits, or HEAD does.
    Copied,
    /// The destination has the same change, in commits that the session has rewritten since.
    Rewritten,
    /// No ref reaches these commits.
    Missing(HashSet<CommitId>),
}

/// The remotes of a work tree. Each is asked once.
pub struct Remotes<'a> {
    tree: &'a WorkTree<'a>,
    /// `None` for one that could not be reached.
    answers: HashMap<&'a str, Option<Advertised>>,
    scratch: OnceCell<Option<Scratch>>,
    /// Why each remote that could not be reached gave no answer.
    pub failures: Vec<SafeText>,
}

/// The refs of one remote that are at commits which were never fetched, the likeliest first.
struct Unfetched {
    address: String,
    candidates: Vec<Candidate>,
}

impl<'a> Remotes<'a> {
    pub fn new(tree: &'a WorkTree<'a>) -> Self {
        Self {
            tree,
            answers: HashMap::new(),
            scratch: OnceCell::new(),
            failures: Vec::new(),
        }
    }

    /// The repository, with the commits that were fetched for a proof.
    pub fn repo(&self) -> &Repo {
        match self.scratch.get() {
            Some(Some(scratch)) => &scratch.repo,
            _ => self.tree.repo,
        }
    }

    pub fn ask(&mut self, remote: &'a str) -> Option<&Advertised> {
        let answer = self.answers.entry(remote).or_insert_with(|| {
            let address = self.tree.snapshot.config.push_address(remote);
            let answer = self.tree.repo.ask_remote(&address);
            if let Err(error) = &answer {
                self.failures.push(SafeText::escaped(&error.to_string()));
            }
            answer.ok()
        });
        answer.as_ref()
    }

    /// Tries the cheap proofs first: refs at commits that are here, copies among those commits, and
    /// then the same among commits that have to be fetched. `published` counts as pushed.
    pub fn prove(
        &mut self,
        work: &Work<'a, '_>,
        mut published: Vec<CommitId>,
    ) -> Result<Proof, repo::Error> {
        let tree = self.tree;
        let mut names = tree.snapshot.config.remotes();
        names.retain(|name| *name != work.remote);
        names.insert(0, work.remote);
        let mut missing = self.not_reached(work, &published)?;
        let mut candidates = Candidate::known_here(tree, work);
        let mut unfetched = Vec::new();
        for remote in names.into_iter().take(MOST_ASKED) {
            let Some(advertised) = self.ask(remote) else {
                continue;
            };
            let (here, absent) = look_up(tree, work, advertised, &missing)?;
            published.extend(here.iter().map(|candidate| candidate.commit.clone()));
            missing = self.not_reached(work, &published)?;
            if missing.is_empty() {
                return Ok(Proof::Reached);
            }
            candidates.extend(here);
            unfetched.push(Unfetched {
                address: tree.snapshot.config.push_address(remote),
                candidates: absent,
            });
        }
        if let Some(proof) = self.copy_in(&candidates, work, &missing) {
            return Ok(proof);
        }
        for Unfetched {
            address,
            candidates,
        } in unfetched
        {
            // The destination is fetched by itself, so that a large branch cannot spoil its proof.
            let (destination, others): (Vec<_>, Vec<_>) = candidates
                .into_iter()
                .partition(|candidate| work.goes_to(candidate));
            for mut candidates in [destination, others] {
                self.keep_promising(work, &address, &missing, &mut candidates);
                if !self.fetch(&address, &mut candidates) {
                    continue;
                }
                published.extend(candidates.iter().map(|candidate| candidate.commit.clone()));
                missing = self.not_reached(work, &published).unwrap_or(missing);
                if missing.is_empty() {
                    return Ok(Proof::Reached);
                }
                if let Some(proof) = self.copy_in(&candidates, work, &missing) {
                    return Ok(proof);
                }
            }
        }
        Ok(Proof::Missing(missing))
    }

    fn not_reached(
        &self,
        work: &Work,
        published: &[CommitId],
    ) -> Result<HashSet<CommitId>, repo::Error> {
        let stops: Vec<&CommitId> = published.iter().collect();
        let commits = self.repo().local_commits(&[work.tip.commit], &stops)?;
        Ok(commits.into_iter().map(|commit| commit.id).collect())
    }

    /// A copy that was reverted is of use to nobody, unless these very commits were sent as well.
    fn copy_in(
        &self,
        candidates: &[Candidate],
        work: &Work,
        missing: &HashSet<CommitId>,
    ) -> Option<Proof> {
        match work.landing(self.tree, self.repo(), missing, candidates) {
            Landing::Absent => None,
            Landing::Present => Some(Proof::Copied),
            Landing::Rewritten => Some(Proof::Rewritten),
            Landing::Reverted => {
                let address = self.tree.snapshot.config.push_address(work.remote);
                self.was_sent(work, &address, missing)
                    .then_some(Proof::Copied)
            }
        }
    }

    /// Most unpushed work was never sent, and then the team's branches are not worth a download. A
    /// few new ones are, since a forge's API may have made one from the same change.
    fn keep_promising(
        &self,
        work: &Work,
        address: &str,
        missing: &HashSet<CommitId>,
        candidates: &mut Vec<Candidate>,
    ) {
        if candidates.iter().all(|candidate| work.goes_to(candidate)) {
            return;
        }
        if self.was_sent(work, address, missing) {
            candidates.truncate(MOST_FETCHED);
            return;
        }
        candidates.retain(|candidate| {
            candidate.branch.is_some() && candidate.branch != work.default_branch
        });
        if candidates.len() > MOST_FETCHED_ON_A_GUESS || self.tree.repo.is_shallow() {
            candidates.clear();
        }
    }

    fn was_sent(&self, work: &Work, address: &str, missing: &HashSet<CommitId>) -> bool {
        let there = self.tree.repo.objects_on_remote(address, work.tip.commit);
        there.is_ok_and(|there| there.iter().any(|commit| missing.contains(commit)))
    }

    fn fetch(&self, address: &str, candidates: &mut [Candidate]) -> bool {
        if candidates.is_empty() {
            return false;
        }
        for candidate in candidates.iter_mut() {
            candidate.is_fetched_for_proof = true;
        }
        let commits: Vec<&CommitId> = candidates
            .iter()
            .map(|candidate| &candidate.commit)
            .collect();
        let scratch = self
            .scratch
            .get_or_init(|| Scratch::over(self.tree.repo).ok());
        scratch
            .as_ref()
            .is_some_and(|scratch| scratch.fetch(address, &commits).is_ok())
    }
}

/// The advertised refs that may hold the work and that no remote-tracking branch shows: those whose
/// commits are here, and those whose commits are not.
fn look_up(
    tree: &WorkTree,
    work: &Work,
    advertised: &Advertised,
    missing: &HashSet<CommitId>,
) -> Result<(Vec<Candidate>, Vec<Candidate>), repo::Error> {
    let refs = &tree.snapshot.refs;
    let tracked: HashSet<&CommitId> = refs.tracking.values().collect();
    let local_tips = refs.branches.values().chain(&tree.snapshot.status.head);
    let ours: HashSet<&CommitId> = local_tips.chain(missing).collect();
    let mut ranked = Vec::new();
    for (name, commit) in &advertised.refs {
        let branch = BranchName::from_ref(name);
        let rank = match &branch {
            _ if tracked.contains(commit) || name == "HEAD" => continue,
            _ if *name == work.destination => 0,
            _ if missing.contains(commit) => 1,
            Some(_) if branch == work.default_branch => 2,
            _ if ours.contains(commit) => 3,
            Some(branch) if refs.tracking_tip(work.remote, branch).is_some() => 4,
            Some(_) => 5,
            None => 6,
        };
        // Forges number their refs, so the longest and last name is the newest.
        ranked.push((rank, Reverse((name.len(), name)), commit));
    }
    if ranked.len() > MOST_LOOKED_UP {
        ranked.select_nth_unstable_by_key(MOST_LOOKED_UP, |&(rank, name, _)| (rank, name));
        ranked.truncate(MOST_LOOKED_UP);
    }
    ranked.sort_unstable_by_key(|&(rank, name, _)| (rank, name));
    let ids: Vec<&CommitId> = ranked.iter().map(|&(_, _, commit)| commit).collect();
    let found = tree.repo.describe(&ids)?;
    let found: HashSet<&CommitId> = found.iter().map(|commit| &commit.id).collect();
    let (mut here, mut absent) = (Vec::new(), Vec::new());
    for (_, Reverse((_, name)), commit) in ranked {
        let candidate = Candidate::new(BranchName::from_ref(name), commit);
        if found.contains(commit) {
            here.push(candidate);
        } else if !name.starts_with("refs/tags/") {
            absent.push(candidate);
        }
    }
    Ok((here, absent))
}
