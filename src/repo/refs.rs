//! Branches and reflogs: from libgit2, or from git where that cannot read them (reftable, SHA-256).

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::time::SystemTime;

use super::{Error, Repo};
use crate::ids::{BranchName, CommitId, ref_bytes, ref_text};

/// Commit ids by short name.
#[derive(Debug, Default)]
pub struct Refs {
    pub branches: BTreeMap<BranchName, CommitId>,
    /// Remote-tracking branches, named as `origin/main`.
    pub tracking: BTreeMap<String, CommitId>,
    /// Symbolic refs among them: `origin/HEAD` to `origin/main`.
    aliases: BTreeMap<String, String>,
}

/// One move of a ref.
#[derive(Clone, Debug)]
pub struct LogEntry {
    /// Where it moved to.
    pub commit: CommitId,
    pub seconds: i64,
    pub message: String,
}

impl LogEntry {
    /// Whether a push from here moved this remote-tracking branch.
    pub fn is_push(&self) -> bool {
        self.message == "update by push"
    }
}

impl Refs {
    /// The default branch of `remote`, as far as local refs tell.
    pub fn default_branch(&self, remote: &str) -> Option<BranchName> {
        if let Some(target) = self.aliases.get(&format!("{remote}/HEAD"))
            && let Some(name) = target.strip_prefix(&format!("{remote}/"))
        {
            return Some(BranchName::new(name));
        }
        ["main", "master"]
            .into_iter()
            .map(BranchName::new)
            .find(|name| self.tracking_tip(remote, name).is_some())
    }

    pub fn tracking_tip(&self, remote: &str, branch: &BranchName) -> Option<&CommitId> {
        self.tracking.get(&format!("{remote}/{}", branch.as_str()))
    }

    /// The branches that `remote` has at `commit`.
    pub fn tracking_branches_at(
        &self,
        remote: &str,
        commit: &CommitId,
    ) -> impl Iterator<Item = BranchName> {
        let prefix = format!("{remote}/");
        let at_commit = self
            .tracking
            .iter()
            .filter(move |(name, tip)| *tip == commit && !self.aliases.contains_key(*name));
        at_commit.filter_map(move |(name, _)| name.strip_prefix(&prefix).map(BranchName::new))
    }

    /// Whether some remote-tracking branch is at `commit`.
    pub fn is_tracking_tip(&self, commit: &CommitId) -> bool {
        self.tracking.values().any(|tip| tip == commit)
    }

    fn add(&mut self, name: &str, commit: CommitId, alias_of: &str) {
        if let Some(branch) = BranchName::from_ref(name) {
            self.branches.insert(branch, commit);
        } else if let Some(branch) = name.strip_prefix("refs/remotes/") {
            match alias_of.strip_prefix("refs/remotes/") {
                Some(target) => {
                    self.aliases.insert(branch.to_owned(), target.to_owned());
                }
                None => {
                    self.tracking.insert(branch.to_owned(), commit);
                }
            }
        }
    }
}

impl Repo {
    pub fn refs(&self) -> Result<Refs, Error> {
        if let Some(Ok(refs)) = self.libgit2().map(refs_in_process) {
            return Ok(refs);
        }
        let format = "--format=%(objectname) %(refname) %(symref)";
        let mut refs = Refs::default();
        let arguments = ["for-each-ref", format, "refs/heads", "refs/remotes"];
        for line in ref_text(&self.git.bytes(&arguments, &[])?).lines() {
            let mut fields = line.split(' ');
            let mut next = || fields.next().unwrap_or_default();
            let (commit, name, alias_of) = (next(), next(), next());
            refs.add(name, CommitId::new(commit), alias_of);
        }
        Ok(refs)
    }

    /// The moves of the ref `name`, oldest first.
    pub fn reflog(&self, name: &str) -> Result<Vec<LogEntry>, Error> {
        let exact = ref_bytes(name);
        // libgit2 takes names in UTF-8 only.
        if exact == name
            && let Some(repository) = self.libgit2()
            && let Ok(log) = reflog_in_process(repository, name)
        {
            return Ok(log);
        }
        if self.resolve(&exact)?.is_none() {
            return Ok(Vec::new());
        }
        let options = ["log", "-g", "--date=unix", "--format=%H %gd %gs"].map(OsStr::new);
        let arguments = [&options[..], &[&exact, OsStr::new("--")]].concat();
        let listing = ref_text(&self.git.bytes(&arguments, &[])?);
        Ok(listing.lines().rev().filter_map(parse_log_line).collect())
    }

    /// When the reflog of `name`, a ref that worktrees share, was last written. Unlike its
    /// entries, this is finer than a second.
    pub fn reflog_written(&self, name: &str) -> Option<SystemTime> {
        // Each worktree has a HEAD of its own.
        let folder = match name {
            "HEAD" => &self.location.git_dir,
            _ => &self.location.common_dir,
        };
        let log = folder.join("logs").join(ref_bytes(name));
        log.metadata().ok()?.modified().ok()
    }

    /// Whether git takes the short name of `branch` for that branch, wherever it stands in a command.
    pub fn is_plain_name(&self, branch: &BranchName) -> bool {
        let name = branch.as_str();
        // `git push origin tag` expects the name of a tag to follow.
        if name.starts_with(['-', '+']) || name == "tag" {
            return false;
        }
        let arguments = [
            "rev-parse".into(),
            "--symbolic-full-name".into(),
            branch.to_os_string(),
        ];
        // For a name that a tag has too, git prints the tag or nothing.
        let meaning = self.git.bytes(&arguments, &[]).unwrap_or_default();
        ref_text(&meaning).trim_end_matches('\n') == branch.to_ref()
    }

    pub(super) fn resolve(&self, revision: impl AsRef<OsStr>) -> Result<Option<String>, Error> {
        let options = ["rev-parse", "--quiet", "--verify"].map(OsStr::new);
        self.git
            .optional(&[&options[..], &[revision.as_ref()]].concat())
    }
}

fn refs_in_process(repository: &git2::Repository) -> Result<Refs, git2::Error> {
    let mut refs = Refs::default();
    for reference in repository.references()? {
        let reference = reference?;
        let commit = reference
            .target()
            .map(|id| CommitId::new(id.to_string()))
            .unwrap_or_default();
        let alias_of = ref_text(reference.symbolic_target_bytes().unwrap_or_default());
        refs.add(&ref_text(reference.name_bytes()), commit, &alias_of);
    }
    Ok(refs)
}

fn reflog_in_process(
    repository: &git2::Repository,
    name: &str,
) -> Result<Vec<LogEntry>, git2::Error> {
    // libgit2 creates a reflog that it is asked for and does not find.
    if !repository.reference_has_log(name)? {
        return Ok(Vec::new());
    }
    let entry = |entry: git2::ReflogEntry| LogEntry {
        commit: CommitId::new(entry.id_new().to_string()),
        seconds: entry.committer().when().seconds(),
        message: ref_text(entry.message_bytes().unwrap_or_default()),
    };
    Ok(repository.reflog(name)?.iter().rev().map(entry).collect())
}

/// `COMMIT NAME@{SECONDS} MESSAGE`
pub fn parse_log_line(line: &str) -> Option<LogEntry> {
    let (commit, rest) = line.split_once(' ')?;
    let (seconds, message) = rest.split_once("@{")?.1.split_once('}')?;
    Some(LogEntry {
        commit: CommitId::new(commit),
        seconds: seconds.parse().ok()?,
        message: message.trim().to_owned(),
    })
}
