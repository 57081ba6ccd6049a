//! Commits.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::git::{path_from, records, with_paths};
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

/// A file in a commit.
pub struct Blob {
    pub id: String,
    pub bytes: u64,
    pub path: String,
}

impl Blob {
    /// `None` for a folder, a link or a submodule.
    fn parse(record: &str) -> Option<Self> {
        let (fields, path) = record.split_once('\t')?;
        let fields: Vec<&str> = fields.split_whitespace().collect();
        let ["100644" | "100755", _, id, bytes] = fields[..] else {
            return None;
        };
        Some(Self {
            id: id.to_owned(),
            bytes: bytes.parse().ok()?,
            path: path.to_owned(),
        })
    }
}

impl Repo {
    /// The commits that `tips` reach and `stops` do not. Ids that are not here are passed over.
    pub fn commits(&self, tips: &[&CommitId], stops: &[&CommitId]) -> Result<Vec<Commit>, Error> {
        self.list(&[MOST_COMMITS], tips, stops, &[])
    }

    /// The same, without those that a remote-tracking branch reaches.
    pub fn local_commits(
        &self,
        tips: &[&CommitId],
        stops: &[&CommitId],
    ) -> Result<Vec<Commit>, Error> {
        self.list(&[MOST_COMMITS, "--not", "--remotes"], tips, stops, &[])
    }

    /// The same as [`commits`](Self::commits), for the newest that change one of `paths` and are
    /// dated `since_seconds` or later.
    pub fn commits_touching(
        &self,
        tips: &[&CommitId],
        stops: &[&CommitId],
        paths: &[&Path],
        since_seconds: i64,
    ) -> Result<Vec<Commit>, Error> {
        let since = format!("--max-age={}", since_seconds.max(0));
        self.list(&["--max-count=1000", &since], tips, stops, paths)
    }

    /// The commits with these ids.
    pub fn describe(&self, ids: &[&CommitId]) -> Result<Vec<Commit>, Error> {
        self.list(&["--no-walk"], ids, &[], &[])
    }

    fn list(
        &self,
        options: &[&str],
        tips: &[&CommitId],
        stops: &[&CommitId],
        paths: &[&Path],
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
        let arguments = with_paths(&arguments, paths);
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

    /// The newest commit that both reach, if git can tell.
    pub fn merge_base(&self, one: &CommitId, other: &CommitId) -> Option<CommitId> {
        let arguments = ["merge-base", one.as_str(), other.as_str()];
        self.git.optional(&arguments).ok()?.map(CommitId::new)
    }

    pub fn is_shallow(&self) -> bool {
        self.location.common_dir.join("shallow").exists()
    }

    /// When a pack was last added. No packed commit got here later.
    pub fn last_packed(&self) -> Option<SystemTime> {
        let packs = self.location.common_dir.join("objects/pack");
        packs.metadata().ok()?.modified().ok()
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

    /// For each of `commits`, the files that it changes. For a merge, those that are no parent's.
    pub fn files_of(&self, commits: &[&CommitId]) -> Result<Vec<Vec<PathBuf>>, Error> {
        let mut files = vec![Vec::new(); commits.len()];
        if commits.is_empty() {
            return Ok(files);
        }
        let arguments = [
            "diff-tree",
            "--stdin",
            "-r",
            "-c",
            "--root",
            "--always",
            "--name-only",
            "-z",
            "--ignore-submodules=none",
        ];
        let listing = self
            .git
            .bytes(&arguments, revisions(commits, &[]).as_bytes())?;
        // Each commit's id stands before its files.
        let mut next = 0;
        for record in records(&listing) {
            if commits
                .get(next)
                .is_some_and(|id| id.as_str().as_bytes() == record)
            {
                next += 1;
            } else if let Some(current) = next.checked_sub(1) {
                files[current].push(path_from(record));
            }
        }
        Ok(files)
    }

    /// The text of `path` in `commit`, or in HEAD if none is given.
    pub fn file_in(&self, commit: Option<&CommitId>, path: &str) -> Result<Option<String>, Error> {
        let commit = commit.map_or("HEAD", CommitId::as_str);
        let blob = self.resolve(format!("{commit}:{path}"))?;
        blob.map(|blob| self.blob_text(&blob)).transpose()
    }

    /// The regular files that lie directly in `folder` of `commit`.
    pub fn blobs_in(&self, commit: &CommitId, folder: &str) -> Result<Vec<Blob>, Error> {
        let folder = format!("{folder}/");
        let arguments = ["ls-tree", "-z", "--long", commit.as_str(), &folder];
        let listing = self.git.text(&arguments, "")?;
        Ok(listing.split('\0').filter_map(Blob::parse).collect())
    }

    /// The regular file at `path` of `commit`.
    pub fn blob_at(&self, commit: &CommitId, path: &str) -> Result<Option<Blob>, Error> {
        let arguments = ["ls-tree", "-z", "--long", commit.as_str()];
        let arguments = with_paths(&arguments, &[Path::new(path)]);
        let listing = self.git.text(&arguments, "")?;
        let mut blobs = listing.split('\0').filter_map(Blob::parse);
        Ok(blobs.find(|blob| blob.path == path))
    }

    /// The first of these files and folders that `commit` has, if git can tell.
    pub fn first_of<'a>(&self, commit: &CommitId, paths: &[&'a str]) -> Option<&'a str> {
        let arguments = [&["ls-tree", "-z", "--name-only", commit.as_str()], paths].concat();
        let listing = self.git.text(&arguments, "").ok()?;
        let is_listed = |path: &&str| listing.split('\0').any(|listed| listed == *path);
        paths.iter().copied().find(is_listed)
    }

    pub fn blob_text(&self, id: &str) -> Result<String, Error> {
        self.git.text(&["cat-file", "blob", id], "")
    }
}

/// A range for `rev-list --stdin`.
fn revisions(tips: &[&CommitId], stops: &[&CommitId]) -> String {
    let tips = tips.iter().flat_map(|tip| [tip.as_str(), "\n"]);
    tips.chain(stops.iter().flat_map(|stop| ["^", stop.as_str(), "\n"]))
        .collect()
}
