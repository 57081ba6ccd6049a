//! What git tells a forge about the commit in question.

use jiff::Timestamp;

use super::subject::Subject;
use super::work_tree::WorkTree;
use crate::forge::model::{Checkout, File, Query};
use crate::ids::{BranchName, CommitId};
use crate::repo::{Commit, LogEntry, Scratch, paths_of};

/// Past these, the files are not read. A workflow has a few kilobytes.
const MAX_FILES: usize = 300;
const MAX_BYTES: u64 = 4 << 20;

pub struct GitCheckout<'a> {
    tree: &'a WorkTree<'a>,
    subject: &'a Subject<'a>,
    commit: Option<Commit>,
}

impl<'a> GitCheckout<'a> {
    pub fn new(tree: &'a WorkTree, subject: &'a Subject) -> Self {
        let described = tree.repo.describe(&[subject.tip.commit]);
        Self {
            tree,
            subject,
            commit: described.unwrap_or_default().pop(),
        }
    }

    pub fn query(&self) -> Query<'_> {
        let (tip, settings) = (self.subject.tip, self.tree.settings);
        let config = &self.tree.snapshot.config;
        let seconds = self
            .commit
            .as_ref()
            .map_or(0, |commit| commit.committed_seconds);
        Query {
            checkout: self,
            head: tip.commit,
            committed_at: Timestamp::from_second(seconds).unwrap_or_default(),
            branch: self.subject.name_on_remote.as_ref(),
            tracked_ref: tip.branch.and_then(|branch| config.tracked_ref(branch)),
            wants_issues: settings.open_issues_block,
            wants_comments: settings.review_feedback_block,
            wants_all_reviews: !settings.trusted_reviewers.is_empty(),
        }
    }

    /// How the branch has moved on the remote, up to its arrival at the commit.
    fn moves_to_commit(&self) -> Option<Vec<LogEntry>> {
        let tracking = self
            .subject
            .name_on_remote
            .as_ref()?
            .to_tracking_ref(self.subject.remote);
        let mut log = self.tree.repo.reflog(&tracking).ok()?;
        let arrival = log
            .iter()
            .rposition(|entry| entry.commit == *self.subject.tip.commit)?;
        log.truncate(arrival + 1);
        Some(log)
    }

    /// Where the branch was on the remote before it got to the commit.
    fn replaced(&self) -> Option<CommitId> {
        let before = self.moves_to_commit()?.into_iter().nth_back(1)?;
        Some(before.commit)
    }

    /// Where the commit's history leaves that of the branch at `tip`.
    fn fork_point(&self, tip: &CommitId) -> Option<CommitId> {
        self.tree.repo.merge_base(self.subject.tip.commit, tip)
    }

    fn paths_changed_from(&self, start: &CommitId) -> Option<Vec<String>> {
        let changes = self
            .tree
            .repo
            .file_changes(start, self.subject.tip.commit, &[])
            .ok()?;
        let paths = paths_of(&changes).into_iter();
        Some(
            paths
                .map(|path| path.to_string_lossy().into_owned())
                .collect(),
        )
    }
}

impl Checkout for GitCheckout<'_> {
    fn files_in(&self, folder: &str, endings: &[&str]) -> Option<Vec<File>> {
        let repo = self.tree.repo;
        let mut blobs = repo.blobs_in(self.subject.tip.commit, folder).ok()?;
        blobs.retain(|blob| endings.iter().any(|ending| blob.path.ends_with(ending)));
        if blobs.len() > MAX_FILES || blobs.iter().map(|blob| blob.bytes).sum::<u64>() > MAX_BYTES {
            return None;
        }
        let mut files = Vec::new();
        for blob in blobs {
            let text = repo.blob_text(&blob.id).ok()?;
            files.push(File {
                path: blob.path,
                text,
            });
        }
        Some(files)
    }

    fn text_of(&self, path: &str) -> Option<String> {
        let repo = self.tree.repo;
        match repo.blob_at(self.subject.tip.commit, path).ok()? {
            Some(blob) if blob.bytes > MAX_BYTES => None,
            Some(blob) => repo.blob_text(&blob.id).ok(),
            None => Some(String::new()),
        }
    }

    fn first_of(&self, paths: &[&'static str]) -> Option<&'static str> {
        self.tree.repo.first_of(self.subject.tip.commit, paths)
    }

    fn pushed_at(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.moves_to_commit()?.pop()?.seconds).ok()
    }

    fn has_same_files_as(&self, other: &CommitId) -> Option<bool> {
        if !other.is_well_formed() {
            return None;
        }
        Some(self.paths_changed_from(other)?.is_empty())
    }

    fn conflicts_with(&self, other: &CommitId) -> Option<bool> {
        if !other.is_well_formed() {
            return None;
        }
        let scratch = Scratch::over(self.tree.repo).ok()?;
        if self.tree.repo.describe(&[other]).ok()?.is_empty() {
            let address = self.tree.snapshot.config.push_address(self.subject.remote);
            scratch.fetch(&address, &[other]).ok()?;
        }
        scratch.would_conflict(self.subject.tip.commit, other).ok()
    }

    fn pushed_paths(&self) -> Option<Vec<String>> {
        let of_new_branch = || {
            let start = self.fork_point(self.tree.default_tips().next()?)?;
            if start == *self.subject.tip.commit {
                return self.commit.as_ref()?.parents.first().cloned();
            }
            Some(start)
        };
        self.paths_changed_from(&self.replaced().or_else(of_new_branch)?)
    }

    fn paths_since(&self, base: &BranchName) -> Option<Vec<String>> {
        let refs = &self.tree.snapshot.refs;
        let tip = refs.tracking_tip(self.subject.remote, base)?;
        self.paths_changed_from(&self.fork_point(tip)?)
    }
}
