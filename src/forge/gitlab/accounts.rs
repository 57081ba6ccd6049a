//! The GitLab servers that are known, and the token that may go to each.

use super::job::is_in_job;
use super::terms::TERMS;
use super::vars;
use crate::Env;
use crate::forge::account::{Account, Token, config_folders, read_logins, server_in};
use crate::forge::error::AccessError;
use crate::forge::helper::stored_token;
use crate::forge::server::Server;
use crate::forge::traits::Caller;
use crate::yaml::{Document, Node};

pub const PUBLIC_HOSTS: [&str; 2] = ["gitlab.com", "altssh.gitlab.com"];
const LOGIN: &str = "glab's login";

/// In the order in which their tokens are preferred.
pub fn accounts(env: &Env) -> Result<Vec<Account>, AccessError> {
    let logins = logins(env)?;
    let mut accounts = Vec::from_iter(named(&logins, env)?);
    accounts.extend(of_job(env)?);
    let public = public();
    // A variable's token names no server. Where none is named for it, it is taken for gitlab.com's,
    // as `glab` takes it, unless the person also uses another.
    let is_alone = env.get(vars::GITLAB_API_HOST).is_none()
        && logins.iter().all(|login| login.server.is(&public.server));
    if accounts.is_empty() && is_alone {
        accounts.push(public.clone());
    }
    if let Some(first) = accounts.first_mut() {
        let variables = [vars::GITLAB_TOKEN, vars::GITLAB_ACCESS_TOKEN].into_iter();
        let mut tokens = variables.filter_map(|name| Token::from_variable(name, env));
        first.token = tokens.next();
    }
    accounts.extend(logins);
    accounts.push(public);
    Ok(accounts)
}

/// Asks `glab` where the file does not have the token, or has one that expires.
pub fn token_of(account: &Account, caller: Caller) -> Option<Token> {
    let from_glab = || {
        let mut glab = caller.env.command("glab");
        glab.args(["auth", "git-credential", "get"]);
        glab.envs([
            ("GLAB_CHECK_UPDATE", "false"),
            ("GLAB_SEND_TELEMETRY", "false"),
        ]);
        // It would hand back a token from the environment for any host at all.
        for name in vars::TOKENS {
            glab.env_remove(name);
        }
        Token::new(LOGIN, &stored_token(&mut glab, &account.server, caller)?)
    };
    let fresh = account.needs_tool.then(from_glab).flatten();
    fresh.or_else(|| account.token.clone())
}

fn without_token(server: Server) -> Account {
    Account::new(server, "api/v4")
}

fn public() -> Account {
    let server = Server::parse(PUBLIC_HOSTS[0]).expect("it is a host");
    without_token(server.with_ssh_host(Some(PUBLIC_HOSTS[1])))
}

/// The server that a variable names. A host alone has the scheme and the API of its login.
fn named(logins: &[Account], env: &Env) -> Result<Option<Account>, AccessError> {
    for name in [vars::GITLAB_HOST, vars::GITLAB_URI, vars::GL_HOST] {
        let Some(server) = server_in(name, &TERMS, env)? else {
            continue;
        };
        let of_job = of_job(env)?;
        let mut known = logins.iter().chain(&of_job);
        let has_scheme = env.get(name).is_some_and(|text| text.contains("://"));
        let is_it = |known: &&Account| {
            known.server.is_named_by(&server)
                && (!has_scheme || known.api.scheme() == server.scheme())
        };
        let account = match known.find(is_it) {
            Some(known) => Account {
                token: None,
                needs_tool: false,
                ..known.clone()
            },
            None if server.is(&public().server) => public(),
            None => without_token(server),
        };
        return Ok(Some(account));
    }
    Ok(None)
}

/// The server whose job we are part of. The job's own token reads neither logs nor discussions.
fn of_job(env: &Env) -> Result<Option<Account>, AccessError> {
    if !is_in_job(env) {
        return Ok(None);
    }
    let api = server_in(vars::CI_API_V4_URL, &TERMS, env)?;
    let beside_api = || Server::parse(api.as_ref()?.address().strip_suffix("/api/v4")?);
    let Some(server) = server_in(vars::CI_SERVER_URL, &TERMS, env)?.or_else(beside_api) else {
        return Ok(None);
    };
    let account = without_token(server.with_ssh_host(env.get(vars::CI_SERVER_SHELL_SSH_HOST)));
    Ok(Some(Account {
        api: api.unwrap_or(account.api),
        ..account
    }))
}

/// From `glab`'s own file. It has a second one in each checkout, which is never read.
fn logins(env: &Env) -> Result<Vec<Account>, AccessError> {
    let folders = if let Some(folder) = env.path(vars::GLAB_CONFIG_DIR) {
        vec![folder]
    } else {
        let folders = config_folders(env).into_iter();
        folders.map(|folder| folder.join("glab-cli")).collect()
    };
    let files = folders.into_iter().map(|folder| folder.join("config.yml"));
    let document = read_logins(files, &TERMS)?;
    let root = document.as_ref().and_then(Document::root);
    let hosts = root.and_then(|root| root.get("hosts")).map(Node::entries);
    let hosts = hosts.unwrap_or_default().into_iter();
    let mut logins: Vec<Account> = hosts.filter_map(login).collect();
    // Its default server need have no login.
    let default = root.and_then(|root| Server::parse(root.value("host")?));
    logins.extend(default.map(without_token));
    Ok(logins)
}

fn login((host, settings): (&str, Node)) -> Option<Account> {
    let scheme = settings.value("api_protocol").unwrap_or("https");
    let folder = settings.value("subfolder").unwrap_or_default();
    let at = |host: &str| {
        // Older versions keep the folder with the host.
        let folder = if host.contains('/') { "" } else { folder };
        Server::parse(&format!("{scheme}://{host}/{}", folder.trim_matches('/')))
    };
    let token = settings.value("token");
    let is_public = host == PUBLIC_HOSTS[0];
    let ssh_host = settings.value("ssh_host");
    let api_host = settings.value("api_host").unwrap_or(host);
    Some(Account {
        server: at(host)?.with_ssh_host(ssh_host.or(is_public.then_some(PUBLIC_HOSTS[1]))),
        api: at(api_host)?.below("api/v4"),
        token: token.and_then(|token| Token::new(LOGIN, token)),
        needs_tool: token.is_none() || settings.value("is_oauth2") == Some("true"),
    })
}
