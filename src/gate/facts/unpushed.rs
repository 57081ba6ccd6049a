//! The session's commits that are on no remote.

use std::collections::HashSet;
use std::path::PathBuf;

use super::authorship::Authorship;
use super::baseline::Baseline;
use super::destination;
use super::landing::Work;
use super::model::{LocalWork, Unpushed};
use super::remotes::{Proof, Remotes};
use super::work_tree::{Tip, WorkTree};
use crate::forge;
use crate::forge::model::TestMerge;
use crate::ids::CommitId;
use crate::repo;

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
        remotes: Remotes::new(tree),
        reported: HashSet::new(),
    };
    let result = tips.into_iter().try_for_each(|tip| search.examine(tip));
    search.local.unreachable_remotes = search.remotes.failures;
    result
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
    /// The commit that CI checked out, if any. It counts as published.
    test_merge: Option<TestMerge>,
    remotes: Remotes<'a>,
    /// Commits that an earlier tip has accounted for.
    reported: HashSet<CommitId>,
}

impl<'a> Search<'a> {
    fn examine(&mut self, tip: Tip<'a>) -> Result<(), repo::Error> {
        let tree = self.tree;
        let Some(remote) = tree.snapshot.config.push_remote(tip.branch) else {
            return Ok(());
        };
        let test_merge = self.test_merge.as_ref();
        let checked_out = test_merge.map(|merge| &merge.commit);
        let commits = tree
            .repo
            .local_commits(&[tip.commit], checked_out.as_slice())?;
        let mut authorship = Authorship::of(tree, tip, &commits)?;
        if authorship.session.is_subset(&self.reported) && authorship.rebased.is_empty() {
            return Ok(());
        }
        let reference = destination::reference(tree, tip.branch, remote, test_merge);
        let advertised = self.remotes.ask(remote);
        let work = Work {
            tip,
            commits: &commits,
            authorship: &authorship,
            remote,
            destination_tip: destination::tip(tree, remote, advertised, reference.as_deref()),
            default_branch: advertised
                .and_then(|advertised| advertised.default_branch.clone())
                .or_else(|| tree.snapshot.refs.default_branch(remote)),
            destination: reference.unwrap_or_default(),
        };
        let published = checked_out.into_iter().cloned().collect();
        let (missing, is_rewritten) = match self.remotes.prove(&work, published)? {
            Proof::Reached => {
                self.local.proved_pushed.push(tip.branch.cloned());
                return Ok(());
            }
            Proof::Copied => return Ok(()),
            Proof::Rewritten => (&authorship.session | &authorship.rebased, true),
            Proof::Missing(commits) => (commits, false),
        };
        let destination = destination::describe(tree, self.remotes.repo(), &work);
        authorship.retain(&missing);
        if is_rewritten {
            authorship.rebased.extend(authorship.session.drain());
        }
        if authorship.session.is_empty() && authorship.rebased.is_empty() {
            return Ok(());
        }
        self.local.unpushed.push(Unpushed {
            branch: tip.branch.cloned(),
            is_checked_out: tip.branch == tree.snapshot.status.branch.as_ref(),
            has_plain_name: tip
                .branch
                .is_some_and(|branch| tree.repo.is_plain_name(branch)),
            own_commits: authorship.session.len(),
            earlier_commits: authorship.private.len(),
            has_recent_of_others: authorship.has_recent_of_others,
            remote: without_credentials(remote),
            keeps_names: tree.snapshot.config.push_keeps_names(remote),
            destination,
            persons_files: persons_files(tree, &authorship.session),
        });
        self.reported.extend(authorship.session);
        Ok(())
    }
}

/// The files in `commits` that were dirty before the session, and are no longer.
fn persons_files(tree: &WorkTree, commits: &HashSet<CommitId>) -> Vec<PathBuf> {
    let Some(baseline) = tree.cutoff.baseline else {
        return Vec::new();
    };
    if baseline.paths().next().is_none() {
        return Vec::new();
    }
    let changes = tree.snapshot.status.changes.iter();
    let dirty: HashSet<&PathBuf> = changes.map(|change| &change.path).collect();
    let files = tree.repo.files_of(&Vec::from_iter(commits));
    let mut files = files.unwrap_or_default().concat();
    files.retain(|path| baseline.file(path).is_some() && !dirty.contains(path));
    files.sort();
    files.dedup();
    files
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
