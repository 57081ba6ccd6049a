//! Where a branch is pushed, by git's config.

use super::git::records;
use super::{Error, Repo};
use crate::ids::{BranchName, ref_text};

/// Config entries in the order that git reads them. Sections and keys are in lower case.
#[derive(Debug, Default)]
pub struct Config(pub(super) Vec<(String, String)>);

impl Repo {
    pub(super) fn config(&self) -> Result<Config, Error> {
        if let Some(Ok(config)) = self
            .libgit2()
            .map(|repository| Config::read(&repository.config()?))
            && !config.has_include_that_libgit2_skips()
        {
            return Ok(config);
        }
        let listing = self.git.bytes(&["config", "--list", "-z"], &[])?;
        let entry = |record| {
            let record = ref_text(record);
            let (key, value) = record.split_once('\n').unwrap_or((&record, ""));
            (key.to_owned(), value.to_owned())
        };
        Ok(Config(records(&listing).map(entry).collect()))
    }
}

impl Config {
    pub(super) fn read(source: &git2::Config) -> Result<Self, git2::Error> {
        let mut entries = Vec::new();
        source.entries(None)?.for_each(|entry| {
            let value = if entry.has_value() {
                entry.value_bytes()
            } else {
                b""
            };
            entries.push((ref_text(entry.name_bytes()), ref_text(value)));
        })?;
        Ok(Self(entries))
    }

    /// The remotes that have a URL.
    pub fn remotes(&self) -> Vec<&str> {
        let mut names: Vec<_> = self
            .subsections("remote.", ".url")
            .map(|(name, _)| name)
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The remote, or the URL, that `branch` is pushed to.
    pub fn push_remote(&self, branch: Option<&BranchName>) -> Option<&str> {
        let configured = branch
            .and_then(|branch| self.of_branch(branch, "pushremote"))
            .or_else(|| self.get("remote.pushdefault"));
        if configured.is_some_and(|remote| remote != ".") {
            return configured;
        }
        let remotes = self.remotes();
        let origin = remotes.iter().copied().find(|name| *name == "origin");
        // An upstream of another name is where the branch was cut from, which may be read-only.
        if let Some(branch) = branch
            && let Some((remote, name)) = self.upstream(branch)
            && (name == *branch || origin.is_none())
        {
            return Some(remote);
        }
        origin.or(remotes.first().copied())
    }

    /// The remote and the name there of the branch that `branch` tracks.
    pub fn upstream(&self, branch: &BranchName) -> Option<(&str, BranchName)> {
        let remote = self.of_branch(branch, "remote")?;
        if remote == "." {
            return None;
        }
        Some((remote, BranchName::from_ref(self.tracked_ref(branch)?)?))
    }

    /// The full name of the ref that `branch` tracks. In a checkout of a pull request, that is one
    /// of the forge's own refs and no branch.
    pub fn tracked_ref(&self, branch: &BranchName) -> Option<&str> {
        self.of_branch(branch, "merge")
    }

    /// The URL that a push to `remote` goes to, then the same as it is configured.
    pub fn push_urls(&self, remote: &str) -> [String; 2] {
        let push_url = self.first(&format!("remote.{remote}.pushurl"));
        let configured = push_url
            .or_else(|| self.first(&format!("remote.{remote}.url")))
            .unwrap_or(remote);
        let mut effective = self.rewrite(configured, ".insteadof");
        // git applies `pushInsteadOf` only to a remote that has no push URL of its own.
        if push_url.is_none() {
            effective = self.rewrite(configured, ".pushinsteadof").or(effective);
        }
        [
            effective.unwrap_or_else(|| configured.to_owned()),
            configured.to_owned(),
        ]
    }

    /// What to hand to `ls-remote` to reach the place where `remote` is pushed. The name is
    /// better where it will do, since it brings the remote's other settings.
    pub fn push_address(&self, remote: &str) -> String {
        let [effective, configured] = self.push_urls(remote);
        if self.first(&format!("remote.{remote}.pushurl")).is_some() {
            configured
        } else if self.rewrite(&configured, ".pushinsteadof").is_some() {
            effective
        } else {
            remote.to_owned()
        }
    }

    /// The full name of the ref to which a push refspec of `remote` sends `branch`, or a detached
    /// HEAD. Gerrit's `HEAD:refs/for/main` is one.
    pub fn push_destination(&self, remote: &str, branch: Option<&BranchName>) -> Option<String> {
        let full_name = branch.map(BranchName::to_ref).unwrap_or_default();
        self.push_refspecs(remote).find_map(|refspec| {
            let (source, destination) = refspec.trim_start_matches('+').split_once(':')?;
            let destination = if let Some((start, end)) = source.split_once('*') {
                destination.replace('*', full_name.strip_prefix(start)?.strip_suffix(end)?)
            } else if source == "HEAD"
                || branch.is_some_and(|branch| source == full_name || source == branch.as_str())
            {
                destination.to_owned()
            } else {
                return None;
            };
            if destination.starts_with("refs/") {
                return Some(destination);
            }
            (!destination.is_empty()).then(|| BranchName::new(destination).to_ref())
        })
    }

    /// Whether `git push REMOTE NAME` is sure to update the branch NAME there, and to force nothing.
    pub fn push_keeps_names(&self, remote: &str) -> bool {
        self.push_refspecs(remote).next().is_none()
            && !matches!(self.get("push.default"), Some("upstream" | "tracking"))
    }

    pub fn is_sparse(&self) -> bool {
        let value = self.get("core.sparsecheckout");
        value.is_some_and(|value| git2::Config::parse_bool(value).unwrap_or_default())
    }

    fn push_refspecs<'a>(&'a self, remote: &'a str) -> impl Iterator<Item = &'a str> {
        let all = self.subsections("remote.", ".push");
        all.filter_map(move |(name, refspec)| (name == remote).then_some(refspec))
    }

    fn has_include_that_libgit2_skips(&self) -> bool {
        let mut conditions = self.subsections("includeif.", ".path");
        conditions.any(|(condition, _)| condition.starts_with("hasconfig:"))
    }

    fn of_branch(&self, branch: &BranchName, key: &str) -> Option<&str> {
        self.get(&format!("branch.{}.{key}", branch.as_str()))
    }

    fn rewrite(&self, url: &str, rule: &str) -> Option<String> {
        let rules = self
            .subsections("url.", rule)
            .filter(|(_, prefix)| url.starts_with(prefix));
        let (base, prefix) = rules.max_by_key(|(_, prefix)| prefix.len())?;
        Some(format!("{base}{}", &url[prefix.len()..]))
    }

    pub(super) fn subsections<'a>(
        &'a self,
        section: &str,
        key: &str,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(name, value)| {
            Some((
                name.strip_prefix(section)?.strip_suffix(key)?,
                value.as_str(),
            ))
        })
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .rfind(|(name, _)| name == key)
            .map(|(_, value)| value.as_str())
    }

    fn first(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value.as_str())
    }
}
