//! Whether other commits hold the same change as a branch: a squash, a rebase, a signed copy.
//!
//! An answer of `true` excuses a finding, so any failure gives `false`.

use std::collections::HashSet;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::git::with_paths;
use super::{Commit, Repo};
use crate::ids::CommitId;

/// A digest for each file that a commit changes, of the changed lines and their neighbours. Unlike
/// git's patch id, it tells white space apart.
type Patch = HashSet<Vec<u8>>;

impl Repo {
    /// Whether one of `others` has each of `paths` exactly as `tip` has it. No file is read.
    pub fn has_same_files(&self, tip: &CommitId, paths: &[&Path], others: &[&CommitId]) -> bool {
        let pairs = others
            .iter()
            .flat_map(|other| [other.as_str(), " ", tip.as_str(), "\n"]);
        let pairs: String = pairs.collect();
        // This prints the id of each commit that differs.
        let arguments = with_paths(&["diff-tree", "--stdin", "-r", "-s"], paths);
        let differing = self.git.frugal().text(&arguments, &pairs);
        differing.is_ok_and(|differing| differing.lines().count() < others.len())
    }

    /// Whether `others`, newest first, change `paths` as the commits from `base` to `tip` do: in
    /// one commit, or commit by commit.
    pub fn has_same_patch(
        &self,
        (base, tip): (&CommitId, &CommitId),
        paths: &[&Path],
        others: &[Commit],
    ) -> bool {
        let theirs = self.digests(&one_per_line(others), paths);
        if theirs.is_empty() {
            return false;
        }
        let is_among_theirs = |ours: Vec<Patch>| {
            let mut theirs = theirs.iter();
            !ours.is_empty() && ours.iter().all(|own| theirs.any(|it| own.is_subset(it)))
        };
        if is_among_theirs(self.digests(&format!("{tip} {base}\n"), paths)) {
            return true;
        }
        // A merge has no patch, though it may hold work.
        let own = self.commits(&[tip], &[base]).unwrap_or_default();
        own.len() > 1
            && own.iter().all(|commit| commit.parents.len() == 1)
            && is_among_theirs(self.digests(&one_per_line(&own), paths))
    }

    fn digests(&self, commits: &str, paths: &[&Path]) -> Vec<Patch> {
        parse_patches(&self.patches(commits, paths, "-U1").unwrap_or_default())
    }
}

pub(super) fn one_per_line(commits: &[Commit]) -> String {
    let lines = commits.iter().flat_map(|commit| [commit.id.as_str(), "\n"]);
    lines.collect()
}

fn parse_patches(listing: &[u8]) -> Vec<Patch> {
    let mut commits: Vec<Vec<Sha256>> = Vec::new();
    let mut blob_ids: &[u8] = &[];
    for line in listing.split_inclusive(|&byte| byte == b'\n') {
        let start = line.get(..40);
        if start.is_some_and(|start| start.iter().all(u8::is_ascii_hexdigit)) {
            commits.push(Vec::new());
            continue;
        }
        let Some(files) = commits.last_mut() else {
            continue;
        };
        if line.starts_with(b"diff --git ") {
            files.push(Sha256::new());
        }
        let Some(file) = files.last_mut() else {
            continue;
        };
        // Ids and line numbers depend on the rest of the file, but a binary file has nothing else.
        if line.starts_with(b"index ") {
            blob_ids = line;
        } else if line.starts_with(b"Binary files ") {
            file.update(blob_ids);
        } else if !line.starts_with(b"@@") {
            file.update(line);
        }
    }
    let finish = |files: Vec<Sha256>| files.into_iter().map(|it| it.finalize().to_vec()).collect();
    commits.into_iter().map(finish).collect()
}
