//! The session's commits that are on no remote.

use std::collections::{HashMap, HashSet};

use super::authorship::Authorship;
use super::baseline::Baseline;
use super::model::{Destination, LocalWork, Unpushed};
use super::work_tree::{Tip, WorkTree};
use crate::forge;
use crate::forge::model::TestMerge;
use crate::ids::CommitId;
use crate::repo::{self, Advertised};
use crate::untrusted::safe::SafeText;

const MOST_REMOTES_ASKED: usize = 3;

/// Adds to `local` what is unpushed, what a remote proves to be pushed, and which remotes failed.
pub fn gather(tree: &WorkTree, local: &mut LocalWork) -> Result<(), repo::Error> {
    let tips = tips_in_doubt(tree);
    if tips.is_empty() {
        return Ok(());
    }
    let mut search = Search {
        tree,
        local,
        test_merge: forge::test_merge(&tree.context.env),
        remotes: HashMap::new(),
        reported: HashSet::new(),
    };
    for tip in tips {
        search.examine(tip)?;
    }
    Ok(())
}

/// HEAD first. Tips that have not moved, or that local refs show to be pushed, are left out.
fn tips_in_doubt<'a>(tree: &'a WorkTree) -> Vec<Tip<'a>> {
    let status = &tree.snapshot.status;
    let mut tips = Vec::new();
    // If another worktree has moved our branch, the new commits on it are not ours to push.
    if let Some(commit) = tree
        .history
        .displaced_from
        .as_ref()
        .or(status.head.as_ref())
    {
        tips.push(Tip {
            branch: status.branch.as_ref(),
            commit,
        });
    }
    tips.extend(tree.left_branches());
    let at_start = tree
        .cutoff
        .baseline
        .map(Baseline::commits)
        .unwrap_or_default();
    tips.retain(|tip| {
        !tree.snapshot.refs.is_tracking_tip(tip.commit) && !at_start.contains(&tip.commit)
    });
    tips
}

struct Search<'a> {
    tree: &'a WorkTree<'a>,
    local: &'a mut LocalWork,
    test_merge: Option<TestMerge>,
    /// Each remote's answer, or `None` if it could not be reached.
    remotes: HashMap<&'a str, Option<Advertised>>,
    /// Commits that an earlier tip has accounted for.
    reported: HashSet<CommitId>,
}

impl<'a> Search<'a> {
    fn examine(&mut self, tip: Tip<'a>) -> Result<(), repo::Error> {
        let tree = self.tree;
        let Some(remote) = tree.snapshot.config.push_remote(tip.branch) else {
            return Ok(());
        };
        let commits = tree.repo.local_commits(&[tip.commit], &self.test_merge())?;
        let mut authorship = Authorship::of(tree, tip, &commits)?;
        if authorship.session.is_subset(&self.reported) && authorship.rebased.is_empty() {
            return Ok(());
        }
        let unpublished = self.on_no_remote(tip, remote)?;
        if unpublished.is_empty() {
            self.local.proved_pushed.push(tip.branch.cloned());
        }
        authorship.retain(&unpublished);
        if (authorship.session.is_empty() && authorship.rebased.is_empty())
            || self.has_landed(tip, remote)?
        {
            return Ok(());
        }
        let unpushed = Unpushed {
            branch: tip.branch.cloned(),
            own_commits: authorship.session.len(),
            earlier_commits: authorship.private.len(),
            remote: without_credentials(remote),
            destination: self.destination(tip, remote),
        };
        self.local.unpushed.push(unpushed);
        self.reported.extend(authorship.session);
        Ok(())
    }

    /// The commit that CI checked out, if any. It counts as published.
    fn test_merge(&self) -> Vec<&CommitId> {
        self.test_merge.iter().map(|merge| &merge.commit).collect()
    }

    /// The tip's commits that no remote admits to having, starting with the one it is pushed to.
    fn on_no_remote(
        &mut self,
        tip: Tip,
        push_remote: &'a str,
    ) -> Result<HashSet<CommitId>, repo::Error> {
        let (repo, config) = (self.tree.repo, &self.tree.snapshot.config);
        let not_reached_from = |published: &[CommitId]| {
            let stops: Vec<&CommitId> = published.iter().collect();
            let commits = repo.local_commits(&[tip.commit], &stops)?.into_iter();
            Ok(commits.map(|commit| commit.id).collect::<HashSet<_>>())
        };
        let mut remotes = config.remotes();
        remotes.retain(|name| *name != push_remote);
        remotes.insert(0, push_remote);
        let mut published: Vec<CommitId> = self.test_merge().into_iter().cloned().collect();
        for remote in remotes.into_iter().take(MOST_REMOTES_ASKED) {
            let address = config.push_address(remote);
            let Some(advertised) = self.ask(remote, &address) else {
                continue;
            };
            published.extend(advertised.refs.values().cloned());
            if not_reached_from(&published)?.is_empty() {
                return Ok(HashSet::new());
            }
            // An older server cannot negotiate, and then its refs are all that there is to go by.
            let shared = repo.shared_with_remote(&address, tip.commit);
            published.extend(shared.unwrap_or_default());
        }
        not_reached_from(&published)
    }

    fn ask(&mut self, remote: &'a str, address: &str) -> Option<&Advertised> {
        let answer = self.remotes.entry(remote).or_insert_with(|| {
            match self.tree.repo.ask_remote(address) {
                Ok(advertised) => Some(advertised),
                Err(error) => {
                    let cause = SafeText::escaped(&error.to_string());
                    self.local.unreachable_remotes.push(cause);
                    None
                }
            }
        });
        answer.as_ref()
    }

    /// Whether the tip's changes were squashed or rebased onto a default branch, or onto HEAD.
    fn has_landed(&self, tip: Tip, push_remote: &str) -> Result<bool, repo::Error> {
        let tree = self.tree;
        let default_branch = tree.snapshot.refs.default_branch(push_remote);
        if tip.branch.is_some() && tip.branch == default_branch.as_ref() {
            return Ok(false);
        }
        let older = tree
            .cutoff
            .baseline
            .map(Baseline::commits)
            .unwrap_or_default();
        for target in tree.default_tips().chain(&tree.snapshot.status.head) {
            if target != tip.commit && tree.repo.is_merged_by_patch(tip.commit, target, &older)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The remote's own word counts where it answered, and local refs otherwise.
    fn destination(&self, tip: Tip, remote: &str) -> Option<Destination> {
        let Some(local_name) = tip.branch else {
            return Some(Destination {
                branch: self.test_merge.as_ref()?.branch.clone()?,
                has_diverged: false,
                is_default: false,
            });
        };
        let (tree, refs) = (self.tree, &self.tree.snapshot.refs);
        let branch = tree.name_on_remote(local_name);
        let advertised = self.remotes.get(remote).and_then(Option::as_ref);
        let remote_tip = match advertised {
            Some(advertised) => advertised.refs.get(&branch.to_ref()),
            None => refs.tracking_tip(remote, &branch),
        };
        let default_branch = advertised
            .and_then(|advertised| advertised.default_branch.clone())
            .or_else(|| refs.default_branch(remote));
        Some(Destination {
            has_diverged: remote_tip.is_some_and(|there| !tree.repo.is_ancestor(there, tip.commit)),
            is_default: default_branch.as_ref() == Some(&branch),
            branch,
        })
    }
}

/// A branch's remote may be a URL, and that may hold a token.
fn without_credentials(remote: &str) -> String {
    match url::Url::parse(remote) {
        Ok(mut url) if url.scheme().starts_with("http") => {
            // Both fail only for a URL without a host, which has no credentials either.
            let _ = url.set_password(None);
            let _ = url.set_username("");
            url.into()
        }
        _ => remote.to_owned(),
    }
}
