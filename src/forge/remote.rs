//! From a git URL to a host and a path.

use url::Url;

/// A remote on some server. It keeps no user name or password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    /// As it was written, which matters to an ssh alias.
    pub host: String,
    pub transport: Transport,
    /// Without its outer slashes and `.git`. A forge must check it before it puts it into a request.
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Web { port: Option<u16>, tls: bool },
    Ssh,
    Git,
}

impl Remote {
    /// `None` for a path, a `file://` URL, and anything else that no forge would serve.
    #[must_use]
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
        Some(Self {
            host: url.host_str().filter(|host| !host.starts_with('-'))?.into(),
            transport,
            path: path.strip_suffix(".git").unwrap_or(path).to_owned(),
        })
    }

    #[must_use]
    pub fn is_on(&self, host: &str) -> bool {
        self.host.eq_ignore_ascii_case(host)
    }
}

/// Whether it has the form of an account's or a repository's name, which is safe in a URL.
pub fn is_name(part: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    part.chars().all(is_allowed) && part.chars().any(|c| c != '.')
}
