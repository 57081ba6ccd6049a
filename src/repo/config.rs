//! Where a branch is pushed, by git's config.

use super::git::records;
use super::{Error, Repo};

/// Config entries in the order that git reads them. Sections and keys are in lower case.
#[derive(Debug, Default)]
pub struct Config(pub(super) Vec<(String, String)>);

impl Repo {
    pub(super) fn config(&self) -> Result<Config, Error> {
        if let Some(Ok(config)) = self
            .library()
            .map(|library| Config::read(&library.config()?))
        {
            return Ok(config);
        }
        let listing = self.git.bytes(&["config", "--list", "-z"], &[])?;
        let entry = |record| {
            let record = String::from_utf8_lossy(record);
            let (key, value) = record.split_once('\n').unwrap_or((&record, ""));
            (key.to_owned(), value.to_owned())
        };
        Ok(Config(records(&listing).map(entry).collect()))
    }
}

impl Config {
    pub(super) fn read(source: &git2::Config) -> Result<Self, git2::Error> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut entries = Vec::new();
        source.entries(None)?.for_each(|entry| {
            let value = if entry.has_value() {
                entry.value_bytes()
            } else {
                b""
            };
            entries.push((text(entry.name_bytes()), text(value)));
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
    pub fn push_remote(&self, branch: Option<&str>) -> Option<&str> {
        let remotes = self.remotes();
        let origin = remotes.iter().copied().find(|name| *name == "origin");
        let upstream = branch.and_then(|branch| {
            let (remote, name) = self.upstream(branch)?;
            (name == branch || origin.is_none()).then_some(remote)
        });
        let chosen = branch.and_then(|branch| self.get(&format!("branch.{branch}.pushremote")));
        let chosen = chosen
            .or_else(|| self.get("remote.pushdefault"))
            .filter(|remote| *remote != ".");
        chosen.or(upstream).or(origin).or(remotes.first().copied())
    }

    /// The remote and the name there of the branch that `branch` tracks.
    pub fn upstream(&self, branch: &str) -> Option<(&str, &str)> {
        let remote = self
            .get(&format!("branch.{branch}.remote"))
            .filter(|remote| *remote != ".")?;
        let name = self
            .get(&format!("branch.{branch}.merge"))?
            .strip_prefix("refs/heads/")?;
        Some((remote, name))
    }

    /// The `refs/pull/N/head` that `branch` tracks, if it is a checkout of a pull request.
    pub fn pull_ref(&self, branch: &str) -> Option<&str> {
        self.get(&format!("branch.{branch}.merge"))
            .filter(|name| name.starts_with("refs/pull/"))
    }

    /// The URL that a push to `remote` goes to, then the same as it is configured.
    pub fn push_urls(&self, remote: &str) -> [String; 2] {
        let explicit = self.first(&format!("remote.{remote}.pushurl"));
        let configured = explicit
            .or_else(|| self.first(&format!("remote.{remote}.url")))
            .unwrap_or(remote);
        let for_push = self
            .rewrite(configured, ".pushinsteadof")
            .filter(|_| explicit.is_none());
        let effective = for_push.or_else(|| self.rewrite(configured, ".insteadof"));
        [
            effective.unwrap_or_else(|| configured.to_owned()),
            configured.to_owned(),
        ]
    }

    /// What to hand to `ls-remote` to reach the place where `remote` is pushed. The name is
    /// better where it will do, since it brings the remote's other settings.
    pub fn push_address(&self, remote: &str) -> String {
        let [effective, configured] = self.push_urls(remote);
        let has_push_url = self.first(&format!("remote.{remote}.pushurl")).is_some();
        match self.rewrite(&configured, ".pushinsteadof") {
            _ if has_push_url => configured,
            Some(_) => effective,
            None => remote.to_owned(),
        }
    }

    fn rewrite(&self, url: &str, rule: &str) -> Option<String> {
        let rules = self
            .subsections("url.", rule)
            .filter(|(_, prefix)| url.starts_with(prefix));
        let (base, prefix) = rules.max_by_key(|(_, prefix)| prefix.len())?;
        Some(format!("{base}{}", &url[prefix.len()..]))
    }

    fn subsections<'a>(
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

    fn get(&self, key: &str) -> Option<&str> {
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
