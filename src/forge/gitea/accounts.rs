//! The Gitea and Forgejo servers that are known, and the token that may go to each.

use super::terms::TERMS;
use super::vars;
use crate::Env;
use crate::forge::account::{Account, Token, config_folders, read_logins, server_in, user_folders};
use crate::forge::error::AccessError;
use crate::forge::helper::stored_token;
use crate::forge::runner::Runner;
use crate::forge::server::Server;
use crate::forge::traits::Caller;
use crate::yaml::{Document, Node};

pub const CODEBERG: &str = "codeberg.org";
const GITEA_COM: &str = "gitea.com";
pub const PUBLIC_HOSTS: [&str; 2] = [CODEBERG, GITEA_COM];

const LOGIN: &str = "tea's login";

/// In the order in which their tokens are preferred. A server may be there more than once.
pub fn accounts(env: &Env) -> Result<Vec<Account>, AccessError> {
    let logins = [tea_logins(env)?, fj_logins(env)?].concat();
    let named = server_in(vars::GITEA_INSTANCE_URL, &TERMS, env)?.map(|server| {
        let login = logins.iter().find(|login| login.server.is(&server));
        without_token(server.with_ssh_host(login.and_then(|login| login.server.ssh_host())))
    });
    let of_job = of_job(env)?;
    let public = |host| without_token(Server::parse(host).expect("it is a host"));
    // A variable's token names no server. Where none is named for it, it is taken for that of its
    // forge's public one, unless the person also uses another.
    let from_variable = |variable, public: Account| {
        let is_alone = logins.iter().all(|login| login.server.is(&public.server));
        let issuer = named.as_ref().or(of_job.as_ref());
        let issuer = issuer.or(is_alone.then_some(&public))?;
        // A runner puts the job's own token there too.
        let token = Token::from_variable(variable, env).filter(|token| !is_jobs(token, env))?;
        Some(Account {
            token: Some(token),
            ..issuer.clone()
        })
    };
    let mut accounts = Vec::from_iter(from_variable(vars::GITEA_TOKEN, public(GITEA_COM)));
    accounts.extend(logins.clone());
    // It comes after a login, since the server that is named may be meant only for GITEA_TOKEN.
    accounts.extend(from_variable(vars::FORGEJO_TOKEN, public(CODEBERG)));
    accounts.extend(of_job);
    accounts.extend(named);
    accounts.extend(PUBLIC_HOSTS.map(public));
    Ok(accounts)
}

/// Asks `tea` where the file does not have the token, or has one that expires.
pub fn token_of(account: &Account, caller: Caller) -> Option<Token> {
    let from_tea = || {
        let mut tea = caller.env.command("tea");
        tea.args(["login", "helper", "get"]);
        for name in TERMS.token_variables {
            tea.env_remove(name);
        }
        Token::new(LOGIN, &stored_token(&mut tea, &account.server, caller)?)
    };
    let fresh = account.needs_tool.then(from_tea).flatten();
    fresh.or_else(|| account.token.clone())
}

pub fn is_in_job(env: &Env) -> bool {
    matches!(Runner::detect(env), Some(Runner::Gitea | Runner::Forgejo))
}

/// Whether it is the token of the job that we are part of.
pub fn is_jobs(token: &Token, env: &Env) -> bool {
    is_in_job(env) && env.get(vars::GITHUB_TOKEN).map(str::trim) == Some(&token.text)
}

fn without_token(server: Server) -> Account {
    Account::new(server, "api/v1")
}

/// The server whose job we are part of, with the job's token.
fn of_job(env: &Env) -> Result<Option<Account>, AccessError> {
    if !is_in_job(env) {
        return Ok(None);
    }
    let api = server_in(vars::GITHUB_API_URL, &TERMS, env)?;
    let beside_api = || Server::parse(api.as_ref()?.address().strip_suffix("/api/v1")?);
    let server = server_in(vars::GITHUB_SERVER_URL, &TERMS, env)?.or_else(beside_api);
    Ok(server.map(|server| Account {
        token: Token::from_variable(vars::GITHUB_TOKEN, env),
        ..without_token(server)
    }))
}

/// Its default login comes first.
fn tea_logins(env: &Env) -> Result<Vec<Account>, AccessError> {
    let folders = config_folders(env).into_iter();
    let document = read_logins(folders.map(|folder| folder.join("tea/config.yml")), &TERMS)?;
    let root = document.as_ref().and_then(Document::root);
    let logins = root.and_then(|root| root.get("logins")).map(Node::items);
    let is_default = |login: &Node| login.value("default") == Some("true");
    let (default, others): (Vec<_>, Vec<_>) = logins.into_iter().flatten().partition(is_default);
    Ok(default
        .into_iter()
        .chain(others)
        .filter_map(login)
        .collect())
}

/// Its file is JSON, which is YAML too.
fn fj_logins(env: &Env) -> Result<Vec<Account>, AccessError> {
    let folders = user_folders(vars::XDG_DATA_HOME, ".local/share", env).into_iter();
    let document = read_logins(
        folders.map(|folder| folder.join("forgejo-cli/keys.json")),
        &TERMS,
    )?;
    let hosts = document
        .as_ref()
        .and_then(|document| document.root()?.get("hosts"));
    let to_account = |(host, settings): (&str, Node)| {
        Some(Account {
            token: settings
                .value("token")
                .and_then(|token| Token::new("fj's login", token)),
            ..without_token(Server::parse(host)?)
        })
    };
    Ok(hosts
        .into_iter()
        .flat_map(Node::entries)
        .filter_map(to_account)
        .collect())
}

fn login(settings: Node) -> Option<Account> {
    let server = Server::parse(settings.value("url")?)?;
    let token = settings.value("token");
    Some(Account {
        token: token.and_then(|token| Token::new(LOGIN, token)),
        needs_tool: token.is_none() || settings.value("refresh_token").is_some(),
        ..without_token(server.with_ssh_host(settings.value("ssh_host")))
    })
}
