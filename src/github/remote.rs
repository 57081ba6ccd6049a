//! From a git URL to a host and a repository.

use std::fmt;

use serde::Deserialize;
use url::Url;

/// A repository's `owner/name`, checked so that it can stand in a URL or a search as it is.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(try_from = "String")]
pub struct Repository {
    pub owner: String,
    pub name: String,
}

impl Repository {
    pub fn parse(full_name: &str) -> Option<Self> {
        let is_name = |part: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            part.chars().all(is_allowed) && part.chars().any(|c| c != '.')
        };
        let (owner, name) = full_name.split_once('/')?;
        (is_name(owner) && is_name(name)).then(|| Self {
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }

    /// GitHub's names ignore case.
    pub fn is(&self, other: &Self) -> bool {
        self.owner.eq_ignore_ascii_case(&other.owner) && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl TryFrom<String> for Repository {
    type Error = &'static str;

    fn try_from(full_name: String) -> Result<Self, Self::Error> {
        Self::parse(&full_name).ok_or("not a repository's name")
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

/// A remote that has the shape of one on GitHub. It keeps no user name or password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    /// As it was written, which matters to an ssh alias.
    pub host: String,
    pub transport: Transport,
    pub repository: Repository,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Web { port: Option<u16>, tls: bool },
    Ssh,
    Git,
}

impl Remote {
    /// `None` for a path, a `file://` URL, and anything else that GitHub would not serve.
    pub fn parse(url: &str) -> Option<Self> {
        let url = url.trim();
        let url = if url.contains("://") {
            Url::parse(url)
        } else {
            // To git, a slash before the first colon makes it a path.
            let (login, path) = url.split_once(':').filter(|(at, _)| !at.contains('/'))?;
            Url::parse(&format!("ssh://{login}/{path}"))
        }
        .ok()?;
        let transport = match url.scheme() {
            scheme @ ("https" | "http") => Transport::Web {
                port: url.port(),
                tls: scheme == "https",
            },
            "ssh" | "git+ssh" | "ssh+git" => Transport::Ssh,
            "git" => Transport::Git,
            _ => return None,
        };
        let path = url.path().trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        // A wiki is a repository to git, but not to the API.
        let repository =
            Repository::parse(path).filter(|_| path.strip_suffix(".wiki").is_none())?;
        Some(Self {
            host: url.host_str().filter(|host| !host.starts_with('-'))?.into(),
            transport,
            repository,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FORMS: [&str; 10] = [
        "https://github.com/acme/widgets",
        "https://github.com/acme/widgets.git/",
        "https://x-access-token:secret@github.com:443/acme/widgets.git",
        "ssh://git@github.com:22/acme/widgets.git",
        "git+ssh://github.com/acme/widgets",
        "git@github.com:acme/widgets.git",
        "git@github.com:/acme/widgets",
        "github.com:acme/widgets",
        "org-123@github.com:acme/widgets.git\n",
        "git://github.com/acme/widgets.git",
    ];

    #[test]
    fn every_form_of_url_names_the_same_repository() {
        for url in FORMS {
            let remote = Remote::parse(url).expect(url);
            let named = format!("{} {}", remote.host, remote.repository);
            assert_eq!(named, "github.com acme/widgets", "{url}");
            assert!(!format!("{remote:?}").contains("secret"));
        }
    }

    #[test]
    fn paths_and_other_shapes_name_no_forge() {
        for url in [
            "/srv/acme/widgets.git",
            "../acme/widgets",
            "./odd:acme/widgets",
            "file:///acme/widgets",
            "file://github.com/acme/widgets",
            "https://gitlab.com/group/subgroup/widgets.git",
            "https://github.com/acme",
            "git@github.com:acme/widgets.wiki.git",
            "https://github.com/acme/wid%20gets",
            "ssh://-oProxyCommand=x/acme/widgets",
            "",
        ] {
            assert_eq!(Remote::parse(url), None, "{url}");
        }
    }

    proptest! {
        #[test]
        fn a_name_is_always_safe_in_a_url(form in 0..FORMS.len(), at in 0..60_usize, junk in ".{0,12}") {
            let mut url = FORMS[form].to_owned();
            url.insert_str(at.min(url.len()), &junk);
            for remote in [&url, &junk].into_iter().filter_map(|url| Remote::parse(url)) {
                let path = format!("/repos/{}", remote.repository);
                let joined = Url::parse(&format!("https://host{path}"))?;
                prop_assert_eq!(joined.path(), path);
            }
        }
    }
}
