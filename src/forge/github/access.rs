//! Whether a remote is on GitHub, where its API is, and which token may go there.

use std::process::Command;

use url::Url;

use super::vars;
use crate::Env;
use crate::forge::helper::output_of;
use crate::forge::remote::{Remote, Transport};
use crate::forge::repository::Repository;
use crate::forge::runner::Runner;
use crate::forge::traits::Caller;
use crate::forge::transport::is_private_channel;
use crate::http::is_loopback;
use crate::untrusted::shell_word;

const GITHUB_COM: &str = "github.com";

/// A repository on GitHub, and the means to ask about it. It has no `Debug`: it holds a token.
pub struct Access {
    pub repository: Repository,
    pub token: String,
    /// The variable or the command that gave the token.
    pub token_source: &'static str,
    pub(super) graphql: Url,
    pub(super) rest: Url,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoAccess {
    #[error("the remote is not on GitHub")]
    NotGitHub,
    #[error("there is no token for {host}: set {variable} or run `gh auth login`")]
    NoToken {
        host: String,
        variable: &'static str,
    },
    #[error("{0} holds characters that no token has: set it to the token alone")]
    BadToken(&'static str),
    #[error("{0} must be an https address (or http, on loopback)")]
    BadAddress(&'static str),
}

impl NoAccess {
    /// The command that fixes it.
    pub fn fix(&self, env: &Env) -> String {
        match self {
            Self::NoToken { host, .. } => format!("gh auth login --hostname {}", shell_word(host)),
            Self::BadToken(name) | Self::BadAddress(name) if env.get(name).is_some() => {
                format!("unset {name}")
            }
            _ => "gh auth login".to_owned(),
        }
    }
}

impl Access {
    pub fn find(remote: &Remote, caller: Caller) -> Result<Self, NoAccess> {
        Self::to(remote, caller.env, &|gh| output_of(gh, "", caller))
    }

    /// Whether a variable says that `remote` is on GitHub.
    pub fn is_named_for(remote: &Remote, env: &Env) -> bool {
        let site = Site::new(&remote.host, remote.transport);
        NamedServers::from(env).is_ok_and(|named| !named.token_variables(&site).is_empty())
    }

    /// Whether the token could be a workflow's own. A person's has another prefix. An app's has
    /// the same, and is known only by differing from `GITHUB_TOKEN`.
    #[must_use]
    pub fn may_be_workflow_token(&self, env: &Env) -> bool {
        let personal = ["ghp_", "gho_", "ghu_", "github_pat_"];
        let workflows = env.get(vars::GITHUB_TOKEN);
        !personal.iter().any(|prefix| self.token.starts_with(prefix))
            && workflows.is_none_or(|token| token.trim() == self.token)
    }

    /// Whether the token is that of an app's installation, as a workflow's own is too.
    #[must_use]
    pub fn is_apps(&self) -> bool {
        self.token.starts_with("ghs_")
    }

    fn to(remote: &Remote, env: &Env, ask: &Ask) -> Result<Self, NoAccess> {
        let repository = Repository::of(remote).ok_or(NoAccess::NotGitHub)?;
        let named = NamedServers::from(env)?;
        let site = Site::new(&remote.host, remote.transport);
        // Gists and the like have no API there, though `gh` would give them github.com's token.
        if site.host.ends_with(".github.com") {
            return Err(NoAccess::NotGitHub);
        }
        let (token_source, token) = token_for(&site, &named.token_variables(&site), env, ask)?;
        let (graphql, rest) = named.endpoints(&site).ok_or(NoAccess::NotGitHub)?;
        Ok(Self {
            repository,
            token,
            token_source,
            graphql,
            rest,
        })
    }
}

/// Runs `gh`, and gives what it printed if it succeeded.
type Ask<'a> = dyn Fn(&mut Command) -> Option<String> + 'a;

fn token_for(
    site: &Site,
    variables: &[&'static str],
    env: &Env,
    ask: &Ask,
) -> Result<(&'static str, String), NoAccess> {
    let stored = || {
        let mut gh = env.command("gh");
        gh.args(["auth", "token", "--hostname", &site.authority()]);
        // `gh` would hand back an enterprise token from the environment for any host at all.
        for variable in vars::TOKENS {
            gh.env_remove(variable);
        }
        ask(&mut gh)
    };
    let present = |source, text: &str| {
        let token = text.trim();
        if token.is_empty() {
            return None;
        }
        Some((source, token.to_owned()))
    };
    let found = variables
        .iter()
        .find_map(|name| present(*name, env.get(name)?))
        .or_else(|| present("gh auth token", &stored()?));
    let variable_to_set = match variables.first() {
        Some(variable) => Some(*variable),
        None if site.is_cloud() => Some("GH_HOST and GH_TOKEN"),
        None => None,
    };
    match (found, variable_to_set) {
        (Some((source, token)), _) if token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Ok((source, token))
        }
        (Some((source, _)), _) => Err(NoAccess::BadToken(source)),
        (None, Some(variable)) => Err(NoAccess::NoToken {
            host: site.authority(),
            variable,
        }),
        (None, None) => Err(NoAccess::NotGitHub),
    }
}

/// The server that a remote points at.
struct Site {
    host: String,
    transport: Transport,
}

impl Site {
    fn new(host: &str, transport: Transport) -> Self {
        let host = match host.to_ascii_lowercase().as_str() {
            "ssh.github.com" | "www.github.com" => GITHUB_COM.to_owned(),
            other => other.to_owned(),
        };
        Self { host, transport }
    }

    /// Whether GitHub runs it, as opposed to an Enterprise Server.
    fn is_cloud(&self) -> bool {
        self.host == GITHUB_COM || self.host.ends_with(".ghe.com")
    }

    fn authority(&self) -> String {
        match self.transport {
            Transport::Web {
                port: Some(port), ..
            } => format!("{}:{port}", self.host),
            _ => self.host.clone(),
        }
    }

    fn is_at(&self, url: &Url) -> bool {
        let same_port =
            !matches!(self.transport, Transport::Web { port, .. } if port != url.port());
        url.host_str() == Some(&self.host) && same_port
    }

    /// Its address on the web. Only loopback is ever spoken to without TLS.
    fn url(&self) -> Option<Url> {
        let at = |scheme| Url::parse(&format!("{scheme}://{}", self.authority())).ok();
        if let Transport::Web { tls: false, .. } = self.transport
            && let Some(plain) = at("http")
            && is_loopback(&plain)
        {
            return Some(plain);
        }
        at("https")
    }
}

/// What the environment names as GitHub. A repository's files have no say in it.
struct NamedServers {
    server: Option<Url>,
    rest: Option<Url>,
    graphql: Option<Url>,
    gh_host: Option<Url>,
    runner: Option<Runner>,
}

impl NamedServers {
    fn from(env: &Env) -> Result<Self, NoAccess> {
        let runner = Runner::detect(env);
        let address = |variable| {
            // Another forge's runner has put its own addresses there.
            if runner.is_some_and(|runner| runner != Runner::GitHub) {
                return Ok(None);
            }
            let parse = |text: &str| Url::parse(text).ok().filter(is_private_channel);
            env.get(variable)
                .map(|text| parse(text).ok_or(NoAccess::BadAddress(variable)))
                .transpose()
        };
        let gh_host = env.get(vars::GH_HOST);
        Ok(Self {
            server: address(vars::GITHUB_SERVER_URL)?,
            rest: address(vars::GITHUB_API_URL)?,
            graphql: address(vars::GITHUB_GRAPHQL_URL)?,
            gh_host: gh_host.and_then(|host| Url::parse(&format!("https://{host}")).ok()),
            runner,
        })
    }

    fn addresses(&self) -> impl Iterator<Item = &Url> {
        [&self.server, &self.rest, &self.graphql]
            .into_iter()
            .flatten()
    }

    fn is_gh_host(&self, site: &Site) -> bool {
        self.gh_host.as_ref().is_some_and(|url| site.is_at(url))
    }

    /// Whether the three addresses describe `site`. One on loopback also stands in for GitHub.
    fn describes(&self, site: &Site) -> bool {
        let stands_in = self.addresses().next().is_some_and(is_loopback)
            && (site.is_cloud() || self.is_gh_host(site));
        stands_in || self.addresses().any(|url| site.is_at(url))
    }

    /// The variables whose token may go to `site`, best first.
    fn token_variables(&self, site: &Site) -> Vec<&'static str> {
        let described = self.describes(site);
        let local = described && self.addresses().all(is_loopback);
        let is_named = described || self.is_gh_host(site);
        let enterprise = !site.is_cloud() && is_named;
        // A tenant of ghe.com issues its own tokens, so it must be named as a server must.
        let cloud = site.host == GITHUB_COM || (site.is_cloud() && is_named);
        // In a workflow, GITHUB_TOKEN was issued by the server that runs it.
        let takes_github_token = match self.runner {
            Some(Runner::GitHub) if self.server.is_some() => described,
            Some(Runner::GitHub) | None => cloud || local,
            Some(Runner::Gitea | Runner::Forgejo) => false,
        };
        let stands_in = local && !self.is_gh_host(site);
        [
            (vars::GH_ENTERPRISE_TOKEN, enterprise),
            (vars::GITHUB_ENTERPRISE_TOKEN, enterprise),
            (vars::GH_TOKEN, cloud || stands_in),
            (vars::GITHUB_TOKEN, takes_github_token),
        ]
        .into_iter()
        .filter_map(|(variable, allowed)| allowed.then_some(variable))
        .collect()
    }

    /// The GraphQL address, and the root of the REST API.
    fn endpoints(&self, site: &Site) -> Option<(Url, Url)> {
        if !self.describes(site) {
            let rest = rest_of(&site.url()?)?;
            return Some((graphql_beside(&rest)?, rest));
        }
        let rest = match (&self.rest, &self.graphql) {
            (Some(rest), _) => rest.clone(),
            (None, Some(graphql)) => rest_beside(graphql)?,
            (None, None) => rest_of(self.server.as_ref()?)?,
        };
        let graphql = self.graphql.clone().or_else(|| graphql_beside(&rest))?;
        Some((graphql, rest))
    }
}

fn rest_of(server: &Url) -> Option<Url> {
    let site = Site::new(server.host_str()?, Transport::Git);
    if site.is_cloud() {
        Url::parse(&format!("https://api.{}", site.host)).ok()
    } else {
        server.join("/api/v3").ok()
    }
}

fn rest_beside(graphql: &Url) -> Option<Url> {
    let is_enterprise = graphql.path().ends_with("/api/graphql");
    graphql.join(if is_enterprise { "v3" } else { "." }).ok()
}

fn graphql_beside(rest: &Url) -> Option<Url> {
    let root = rest.as_str().trim_end_matches('/');
    let root = root.strip_suffix("/v3").unwrap_or(root);
    Url::parse(&format!("{root}/graphql")).ok()
}

#[cfg(test)]
mod tests;
