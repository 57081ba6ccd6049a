//! What a remote has, where the remote-tracking branches do not show it.

use std::fs;
use std::io;

use tempfile::TempDir;

use super::git::c_quoted_line;
use super::{Error, Repo};
use crate::ids::{BranchName, CommitId, ref_text};

/// What a remote says that it has.
#[derive(Debug, Default)]
pub struct Advertised {
    /// Each ref's full name, and its commit.
    pub refs: Vec<(String, CommitId)>,
    pub default_branch: Option<BranchName>,
}

impl Advertised {
    pub fn commit_of(&self, full_name: &str) -> Option<&CommitId> {
        let found = self.refs.iter().find(|(name, _)| name == full_name);
        found.map(|(_, commit)| commit)
    }
}

/// A view of a repository whose new objects go to a temporary folder, so that commits can be
/// fetched and read while the repository stays as it was.
pub struct Scratch {
    pub repo: Repo,
    objects: TempDir,
}

impl Scratch {
    pub fn over(repo: &Repo) -> io::Result<Self> {
        let objects = tempfile::Builder::new()
            .prefix("maestro-objects-")
            .tempdir()?;
        let info = objects.path().join("info");
        fs::create_dir(&info)?;
        let own_objects = repo.location.common_dir.join("objects");
        fs::write(info.join("alternates"), c_quoted_line(&own_objects))?;
        let git = repo.git.with_objects(objects.path());
        Ok(Self {
            repo: Repo::new(repo.location.clone(), git),
            objects,
        })
    }

    /// Fetches commits that a remote has advertised. No ref is written.
    pub fn fetch(&self, address: &str, commits: &[&CommitId]) -> Result<(), Error> {
        let mut arguments = vec![
            "fetch",
            "--quiet",
            "--refmap=",
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--no-write-commit-graph",
            "--no-auto-gc",
            "--no-recurse-submodules",
            "--",
            address,
        ];
        arguments.extend(commits.iter().map(|commit| commit.as_str()));
        self.repo.git.frugal().bytes(&arguments, &[]).map(drop)
    }

    /// Whether a merge of two commits would conflict. It is tried as a server tries it, in a bare
    /// repository, so that no merge driver of this one runs. That takes git 2.38.
    pub fn would_conflict(&self, ours: &CommitId, theirs: &CommitId) -> Result<bool, Error> {
        let folder = self.objects.path();
        let outside = self.repo.git.within(folder);
        let format = match ours.as_str().len() {
            64 => "--object-format=sha256",
            _ => "--object-format=sha1",
        };
        outside.bytes(
            &["init", "--quiet", "--bare", "--template=", format, "bare"],
            &[],
        )?;
        let bare = outside.within("bare".as_ref());
        // To a commit that it cannot read, `merge-tree` answers as it does to a conflict.
        bare.bytes(
            &["--git-dir=.", "merge-base", ours.as_str(), theirs.as_str()],
            &[],
        )?;
        let arguments = [
            "--git-dir=.",
            "merge-tree",
            "--write-tree",
            "--no-messages",
            "--name-only",
            ours.as_str(),
            theirs.as_str(),
        ];
        Ok(bare.optional(&arguments)?.is_none())
    }
}

impl Repo {
    pub fn ask_remote(&self, address: &str) -> Result<Advertised, Error> {
        let mut advertised = Advertised::default();
        let arguments = ["ls-remote", "--symref", "--", address];
        let listing = ref_text(&self.git.bytes(&arguments, &[])?);
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            if value.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                advertised
                    .refs
                    .push((name.to_owned(), CommitId::new(value)));
            } else if name == "HEAD" {
                advertised.default_branch =
                    value.strip_prefix("ref: ").and_then(BranchName::from_ref);
            }
        }
        Ok(advertised)
    }

    /// The newest commits below `tip` whose objects the remote has. That proves no push, since a
    /// server keeps the objects of one that it refused.
    pub fn objects_on_remote(&self, address: &str, tip: &CommitId) -> Result<Vec<CommitId>, Error> {
        let tip = format!("--negotiation-tip={tip}");
        let arguments = [
            "fetch",
            "--negotiate-only",
            "--no-recurse-submodules",
            &tip,
            "--",
            address,
        ];
        let listing = self.git.text(&arguments, "")?;
        Ok(listing.lines().map(CommitId::new).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;
    use crate::repo::{Git, Location};
    use crate::{Cancel, Env};

    const HISTORY: &str =
        "git init -q --object-format=$0; git config user.name A; git config user.email a@b
        commit() { echo $2 >$1; git add .; git commit -qm $2; git rev-parse HEAD; }
        base=$(commit a base); commit a ours
        git switch -qd $base; commit b beside; commit a theirs";

    #[test]
    fn a_conflict_is_told_from_a_clean_merge_and_from_a_missing_commit() {
        for format in ["sha1", "sha256"] {
            let dir = tempfile::tempdir().unwrap();
            let env = Env::default().with("PATH", std::env::var_os("PATH").unwrap());
            let mut sh = env.command("sh");
            let printed = sh
                .current_dir(&dir)
                .args(["-ec", HISTORY, format])
                .output()
                .unwrap();
            let printed = String::from_utf8(printed.stdout).unwrap();
            let commits: Vec<CommitId> = printed.lines().map(CommitId::new).collect();
            let location = Location::find(dir.path(), &env).unwrap().unwrap();
            let deadline = Instant::now() + Duration::from_mins(1);
            let repo = Repo::new(
                location,
                Git::new(dir.path(), &env, deadline, &Cancel::new()),
            );
            let conflicts = |theirs: &CommitId| {
                Scratch::over(&repo)
                    .unwrap()
                    .would_conflict(&commits[0], theirs)
                    .ok()
            };
            assert_eq!(conflicts(&commits[1]), Some(false), "{format}");
            assert_eq!(conflicts(&commits[2]), Some(true), "{format}");
            assert_eq!(
                conflicts(&CommitId::new("1".repeat(commits[0].as_str().len()))),
                None
            );
        }
    }
}
