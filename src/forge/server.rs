//! A server that the person has named, and the remotes that are on it.

use url::Url;

use super::remote::{Remote, Transport};

#[derive(Clone, Debug)]
pub struct Server {
    /// Its address on the web, which ends in a slash. It may be in a folder of its host.
    web: Url,
    /// Where it takes ssh, if that is another host.
    ssh_host: Option<String>,
}

impl Server {
    /// From an address, or from a host alone, which means `https`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_end_matches('/');
        let scheme = if text.contains("://") { "" } else { "https://" };
        let web = Url::parse(&format!("{scheme}{text}/")).ok()?;
        let is_plain = web.username().is_empty()
            && web.password().is_none()
            && web.query().is_none()
            && web.fragment().is_none();
        (is_plain && matches!(web.scheme(), "http" | "https")).then_some(Self {
            web,
            ssh_host: None,
        })
    }

    /// `host` may have a port, which plays no part.
    pub fn with_ssh_host(self, host: Option<&str>) -> Self {
        let address = host.and_then(|host| Url::parse(&format!("ssh://{host}")).ok());
        let ssh_host = address.and_then(|address| address.host_str().map(str::to_owned));
        Self {
            ssh_host: ssh_host.or(self.ssh_host),
            ..self
        }
    }

    /// A folder on it, such as that of its API.
    pub fn below(&self, folder: &str) -> Self {
        let mut web = self.web.clone();
        web.set_path(&format!("{}{folder}/", self.web.path()));
        Self {
            web,
            ssh_host: None,
        }
    }

    /// The address of `path` on it.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.web)
    }

    pub fn address(&self) -> &str {
        self.web.as_str().trim_end_matches('/')
    }

    pub fn ssh_host(&self) -> Option<&str> {
        self.ssh_host.as_deref()
    }

    pub fn scheme(&self) -> &str {
        self.web.scheme()
    }

    /// Its host, with the port if that is not the usual one.
    pub fn authority(&self) -> &str {
        self.web.authority()
    }

    /// Whether both are one server, by whichever scheme.
    pub fn is(&self, other: &Self) -> bool {
        self.authority() == other.authority() && self.web.path() == other.web.path()
    }

    /// The same, where `name` may leave out the folder.
    pub fn is_named_by(&self, name: &Self) -> bool {
        self.is(name) || (self.authority() == name.authority() && name.web.path() == "/")
    }

    /// The path of the repository that `remote` names, if that is on this server.
    pub fn path_of<'a>(&self, remote: &'a Remote) -> Option<&'a str> {
        let is_remotes = |host: Option<&str>| host.is_some_and(|host| remote.is_on(host));
        let is_on_host = is_remotes(self.web.host_str());
        match remote.transport {
            Transport::Web { port, .. } if is_on_host && port == self.web.port() => {
                let folder = self.web.path().trim_start_matches('/');
                remote.path.strip_prefix(folder)
            }
            Transport::Ssh if is_remotes(self.ssh_host.as_deref()) => Some(&remote.path),
            Transport::Ssh | Transport::Git if is_on_host => Some(&remote.path),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(server: &str, url: &str) -> Option<String> {
        let server = Server::parse(server)?.with_ssh_host(Some("ssh.example:2222"));
        server.path_of(&Remote::parse(url)?).map(str::to_owned)
    }

    #[test]
    fn a_remote_is_on_a_server_by_host_port_and_folder() {
        for (server, url) in [
            ("Git.Example", "https://user:secret@git.example:443/o/r.git"),
            ("https://git.example/\r\n", "git@GIT.example:o/r"),
            ("http://git.example:3000", "http://git.example:3000/o/r"),
            (
                "git.example:8443/forge",
                "https://git.example:8443/forge/o/r",
            ),
            ("git.example:8443/forge", "ssh://git@git.example:22/o/r"),
            ("git.example", "git@ssh.example:o/r"),
        ] {
            assert_eq!(path(server, url).as_deref(), Some("o/r"), "{server} {url}");
        }
        for (server, url) in [
            ("git.example", "https://git.example:8443/o/r"),
            ("git.example", "https://git.example.net/o/r"),
            ("git.example", "https://git.example@other.example/o/r"),
            ("git.example", "https://ssh.example/o/r"),
            ("git.example/forge", "https://git.example/forgery/o/r"),
            ("ftp://git.example", "git@git.example:o/r"),
            ("https://user:secret@git.example", "git@git.example:o/r"),
        ] {
            assert_eq!(path(server, url), None, "{server} {url}");
        }
    }
}
