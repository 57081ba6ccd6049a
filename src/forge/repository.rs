//! A repository's name, on a forge whose owners do not nest.

use std::fmt;

use serde::Deserialize;

use crate::forge::remote::{Remote, is_name};

/// A repository's `owner/name`, checked so that it can stand in a URL or a search as it is.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(try_from = "String")]
pub struct Repository {
    pub owner: String,
    pub name: String,
}

impl Repository {
    /// The repository that `remote` names, if its path has that form.
    #[must_use]
    pub fn of(remote: &Remote) -> Option<Self> {
        Self::parse(&remote.path)
    }

    pub fn parse(full_name: &str) -> Option<Self> {
        let (owner, name) = full_name.split_once('/')?;
        if !is_name(owner) || !is_name(name) {
            return None;
        }
        Some(Self {
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }

    /// Names ignore case.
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use url::Url;

    use super::*;

    fn repository(url: &str) -> Option<Repository> {
        Repository::of(&Remote::parse(url)?)
    }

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
            let named = format!("{} {}", remote.host, repository(url).unwrap());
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
            "https://github.com/acme/wid%20gets",
            "ssh://-oProxyCommand=x/acme/widgets",
            "",
        ] {
            assert_eq!(repository(url), None, "{url}");
        }
    }

    proptest! {
        #[test]
        fn a_name_is_always_safe_in_a_url(form in 0..FORMS.len(), at in 0..60_usize, junk in ".{0,12}") {
            let mut url = FORMS[form].to_owned();
            url.insert_str(at.min(url.len()), &junk);
            for name in [&url, &junk].into_iter().filter_map(|url| repository(url)) {
                let path = format!("/repos/{name}");
                let joined = Url::parse(&format!("https://host{path}"))?;
                prop_assert_eq!(joined.path(), path);
            }
        }
    }
}
