//! Commits and stashes.

use std::path::PathBuf;
use std::time::SystemTime;

use super::git::{path_from, records};
use super::{Error, Repo};
use crate::ids::CommitId;

/// The most commits that one question returns, newest first.
const MOST_COMMITS: &str = "--max-count=10000";

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    pub committed_seconds: i64,
    pub authored_seconds: i64,
    pub author: String,
    pub subject: String,
}

impl Commit {
    /// The parts of a commit that a rebase keeps, by which a copy can be matched with its original.
    pub fn identity(&self) -> (i64, &str, &str) {
        (self.authored_seconds, &self.author, &self.subject)
    }

    pub fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split('\0');
        Some(Self {
            id: CommitId::new(fields.next()?),
            parents: fields
                .next()?
                .split_whitespace()
                .map(CommitId::new)
                .collect(),
            committed_seconds: fields.next()?.parse().unwrap_or_default(),
            authored_seconds: fields.next()?.parse().unwrap_or_default(),
            author: fields.next()?.to_owned(),
            subject: fields.next()?.to_owned(),
        })
    }
}

impl Repo {
    /// The commits that `tips` reach and `stops` do not. Ids that are not here are passed over.
    pub fn commits(&self, tips: &[&CommitId], stops: &[&CommitId]) -> Result<Vec<Commit>, Error> {
        self.list(&[MOST_COMMITS], tips, stops)
    }

    /// The same, without those that a remote-tracking branch reaches.
    pub fn local_commits(
        &self,
        tips: &[&CommitId],
        stops: &[&CommitId],
    ) -> Result<Vec<Commit>, Error> {
        self.list(&[MOST_COMMITS, "--not", "--remotes"], tips, stops)
    }

    /// The commits with these ids.
    pub fn describe(&self, ids: &[&CommitId]) -> Result<Vec<Commit>, Error> {
        self.list(&["--no-walk"], ids, &[])
    }

    fn list(
        &self,
        options: &[&str],
        tips: &[&CommitId],
        stops: &[&CommitId],
    ) -> Result<Vec<Commit>, Error> {
        if tips.is_empty() {
            return Ok(Vec::new());
        }
        let format = "--format=%H%x00%P%x00%ct%x00%at%x00%ae%x00%s";
        let arguments = [
            &["rev-list", "--ignore-missing", "--stdin", format],
            options,
        ]
        .concat();
        let listing = self.git.text(&arguments, &revisions(tips, stops))?;
        Ok(listing.lines().filter_map(Commit::parse).collect())
    }

    /// Whether `descendant` is `ancestor` or reaches it. An id that is not here gives `false`.
    pub fn is_ancestor(&self, ancestor: &CommitId, descendant: &CommitId) -> bool {
        let arguments = [
            "merge-base",
            "--is-ancestor",
            "--end-of-options",
            ancestor.as_str(),
            descendant.as_str(),
        ];
        ancestor == descendant || matches!(self.git.optional(&arguments), Ok(Some(_)))
    }

    /// When a commit that is not packed yet was written. Unlike its date, this is finer than a
    /// second.
    pub fn commit_written(&self, id: &CommitId) -> Option<SystemTime> {
        let (folder, name) = id.as_str().split_at_checked(2)?;
        let object = self
            .location
            .common_dir
            .join("objects")
            .join(folder)
            .join(name);
        object.metadata().ok()?.modified().ok()
    }

    /// The files that a stash holds.
    pub fn stashed_files(&self, stash: &Commit) -> Result<Vec<PathBuf>, Error> {
        let base = format!("{}^1", stash.id);
        let mut listing = self.git.bytes(
            &[
                "diff-tree",
                "-r",
                "--name-only",
                "-z",
                &base,
                stash.id.as_str(),
            ],
            &[],
        )?;
        if let Some(untracked) = stash.parents.get(2) {
            listing.extend(self.git.bytes(
                &["ls-tree", "-r", "--name-only", "-z", untracked.as_str()],
                &[],
            )?);
        }
        Ok(records(&listing).map(path_from).collect())
    }

    /// The text of `path` in `commit`, or in HEAD if none is given.
    pub fn file_in(&self, commit: Option<&CommitId>, path: &str) -> Result<Option<String>, Error> {
        let commit = commit.map_or("HEAD", CommitId::as_str);
        let blob = self.resolve(format!("{commit}:{path}"))?;
        blob.map(|blob| self.git.text(&["cat-file", "blob", &blob], ""))
            .transpose()
    }
}

/// A range for `rev-list --stdin`.
pub(super) fn revisions(tips: &[&CommitId], stops: &[&CommitId]) -> String {
    let tips = tips.iter().flat_map(|tip| [tip.as_str(), "\n"]);
    tips.chain(stops.iter().flat_map(|stop| ["^", stop.as_str(), "\n"]))
        .collect()
}
