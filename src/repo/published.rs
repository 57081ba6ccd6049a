//! Proof that a remote has commits, where the remote-tracking branches do not show it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::git::{path_from, records, with_paths};
use super::history::revisions;
use super::{Error, Repo};
use crate::ids::{BranchName, CommitId};

/// Options that make a patch's id depend on its changed lines alone.
const BARE_PATCH: [&str; 6] = [
    "-p",
    "-U0",
    "--no-renames",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
];

/// What a remote says that it has.
#[derive(Debug, Default)]
pub struct Advertised {
    /// Commit ids by full ref name.
    pub refs: BTreeMap<String, CommitId>,
    pub default_branch: Option<BranchName>,
}

impl Repo {
    pub fn ask_remote(&self, address: &str) -> Result<Advertised, Error> {
        let mut advertised = Advertised::default();
        let listing = self
            .git
            .text(&["ls-remote", "--symref", "--", address], "")?;
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            if value.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                advertised
                    .refs
                    .insert(name.to_owned(), CommitId::new(value));
            } else if name == "HEAD" {
                advertised.default_branch =
                    value.strip_prefix("ref: ").and_then(BranchName::from_ref);
            }
        }
        Ok(advertised)
    }

    /// The commits below `tip` that the remote acknowledges, even if its branches have moved on to
    /// commits that are not here. Nothing is fetched.
    pub fn shared_with_remote(
        &self,
        address: &str,
        tip: &CommitId,
    ) -> Result<Vec<CommitId>, Error> {
        let tip = format!("--negotiation-tip={tip}");
        let arguments = [
            "fetch",
            "--negotiate-only",
            "--no-recurse-submodules",
            &tip,
            "--",
            address,
        ];
        Ok(self
            .git
            .text(&arguments, "")?
            .lines()
            .map(CommitId::new)
            .collect())
    }

    /// Whether what `tip` adds is on `target` already, as one squashed commit or commit by commit.
    /// Commits that `older` reach do not count: a patch copied from one of those is a backport.
    pub fn is_merged_by_patch(
        &self,
        tip: &CommitId,
        target: &CommitId,
        older: &[&CommitId],
    ) -> Result<bool, Error> {
        let Some(base) = self
            .git
            .optional(&["merge-base", tip.as_str(), target.as_str()])?
        else {
            return Ok(false);
        };
        let base = CommitId::new(base);
        let range = [base.as_str(), tip.as_str()];
        let listing = self.git.bytes(
            &[&["diff-tree", "-r", "--name-only", "-z"][..], &range].concat(),
            &[],
        )?;
        let paths: Vec<PathBuf> = records(&listing).map(path_from).collect();
        if paths.is_empty() || base == *target {
            return Ok(false);
        }
        let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let landed = self.patch_ids_in(target, &[older, &[&base]].concat(), &paths)?;
        let has_landed = |ids: HashSet<String>| !ids.is_empty() && ids.is_subset(&landed);
        let squashed = self
            .git
            .bytes(&[&["diff-tree"], &BARE_PATCH[..], &range].concat(), &[])?;
        Ok(has_landed(self.patch_ids(&squashed)?)
            || has_landed(self.patch_ids_in(tip, &[&base], &[])?))
    }

    fn patch_ids_in(
        &self,
        tip: &CommitId,
        stops: &[&CommitId],
        paths: &[&Path],
    ) -> Result<HashSet<String>, Error> {
        let arguments = with_paths(
            &[
                "rev-list",
                "--no-merges",
                "--max-count=1000",
                "--ignore-missing",
                "--stdin",
            ],
            paths,
        );
        let commits = self
            .git
            .bytes(&arguments, revisions(&[tip], stops).as_bytes())?;
        self.patch_ids(&self.git.bytes(
            &[&["diff-tree", "--stdin"], &BARE_PATCH[..]].concat(),
            &commits,
        )?)
    }

    fn patch_ids(&self, patches: &[u8]) -> Result<HashSet<String>, Error> {
        let listing = self.git.bytes(&["patch-id", "--stable"], patches)?;
        let listing = String::from_utf8_lossy(&listing);
        Ok(listing
            .lines()
            .filter_map(|line| line.split(' ').next())
            .map(str::to_owned)
            .collect())
    }
}
