//! Commits and stashes.

use std::path::PathBuf;
use std::time::SystemTime;

use super::git::{path_from, records};
use super::{Error, Repo};

/// The most commits that one question returns, newest first.
const MOST_COMMITS: &str = "--max-count=10000";

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    pub committed_seconds: i64,
    pub authored_seconds: i64,
    pub author: String,
    pub subject: String,
}

impl Commit {
    /// What a rebase keeps.
    pub fn identity(&self) -> (i64, &str, &str) {
        (self.authored_seconds, &self.author, &self.subject)
    }

    pub fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split('\0');
        Some(Self {
            id: fields.next()?.to_owned(),
            parents: fields
                .next()?
                .split_whitespace()
                .map(str::to_owned)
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
    pub fn commits(&self, tips: &[&str], stops: &[&str]) -> Result<Vec<Commit>, Error> {
        self.list(&[MOST_COMMITS], tips, stops)
    }

    /// The same, without those that a remote-tracking branch reaches.
    pub fn local_commits(&self, tips: &[&str], stops: &[&str]) -> Result<Vec<Commit>, Error> {
        self.list(&[MOST_COMMITS, "--not", "--remotes"], tips, stops)
    }

    /// The commits with these ids.
    pub fn describe(&self, ids: &[&str]) -> Result<Vec<Commit>, Error> {
        self.list(&["--no-walk"], ids, &[])
    }

    fn list(&self, options: &[&str], tips: &[&str], stops: &[&str]) -> Result<Vec<Commit>, Error> {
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
    pub fn is_ancestor(&self, ancestor: &str, descendant: &str) -> bool {
        let arguments = [
            "merge-base",
            "--is-ancestor",
            "--end-of-options",
            ancestor,
            descendant,
        ];
        ancestor == descendant || matches!(self.git.optional(&arguments), Ok(Some(_)))
    }

    /// When a commit that is not packed yet was written. Unlike its date, this is finer than a
    /// second.
    pub fn commit_written(&self, id: &str) -> Option<SystemTime> {
        let (folder, name) = id.split_at_checked(2)?;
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
            &["diff-tree", "-r", "--name-only", "-z", &base, &stash.id],
            &[],
        )?;
        if let Some(untracked) = stash.parents.get(2) {
            listing.extend(
                self.git
                    .bytes(&["ls-tree", "-r", "--name-only", "-z", untracked], &[])?,
            );
        }
        Ok(records(&listing).map(path_from).collect())
    }

    /// The text of `path` in `commit`.
    pub fn file_in(&self, commit: &str, path: &str) -> Result<Option<String>, Error> {
        let blob = self.resolve(&format!("{commit}:{path}"))?;
        blob.map(|blob| self.git.text(&["cat-file", "blob", &blob], ""))
            .transpose()
    }
}

/// A range for `rev-list --stdin`.
pub(super) fn revisions(tips: &[&str], stops: &[&str]) -> String {
    let tips = tips.iter().flat_map(|tip| [tip, "\n"]);
    tips.chain(stops.iter().flat_map(|stop| ["^", stop, "\n"]))
        .collect()
}
