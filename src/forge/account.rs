//! A server with the token that was issued for it. Accounts come from the environment and from the
//! person's own logins, and never from a repository.

use std::path::PathBuf;

use super::error::AccessError;
use super::model::Terms;
use super::remote::Remote;
use super::server::Server;
use crate::untrusted::{self, shell_word};
use crate::yaml::Document;
use crate::{Env, files, vars};

/// A tool's list of logins has a few kilobytes.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// It has no `Debug`: it holds a token.
#[derive(Clone)]
pub struct Account {
    pub server: Server,
    /// The root of the API.
    pub api: Server,
    pub token: Option<Token>,
    /// Whether the forge's own tool has to be asked for the token, which is in the keyring or has
    /// to be renewed.
    pub needs_tool: bool,
}

#[derive(Clone)]
pub struct Token {
    pub text: String,
    /// The variable or the login that gave it.
    pub source: &'static str,
}

impl Account {
    /// Without a token, and with its API in that folder of the server.
    pub fn new(server: Server, api_folder: &str) -> Self {
        Self {
            api: server.below(api_folder),
            server,
            token: None,
            needs_tool: false,
        }
    }
}

impl Token {
    /// `None` if `text` is blank.
    pub fn new(source: &'static str, text: &str) -> Option<Self> {
        let text = text.trim().to_owned();
        (!text.is_empty()).then_some(Self { text, source })
    }

    pub fn from_variable(name: &'static str, env: &Env) -> Option<Self> {
        Self::new(name, env.get(name)?)
    }

    /// Fails if it could not stand in a header.
    pub fn checked(self, terms: &Terms, env: &Env) -> Result<Self, AccessError> {
        if self.text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(self);
        }
        let source = self.source;
        Err(AccessError::Unusable {
            forge: terms.name,
            cause: format!(
                "{source} holds characters that no token has: set it to the token alone"
            ),
            fix: match env.get(source) {
                Some(_) => format!("unset {source}"),
                None => terms.login_command.to_owned(),
            },
        })
    }
}

/// Those of `accounts` that `remote` is on, in order, each with the repository's path there.
pub fn serving<'a>(accounts: &'a [Account], remote: &'a Remote) -> Vec<(&'a Account, &'a str)> {
    let with_path = |account: &'a Account| Some((account, account.server.path_of(remote)?));
    accounts.iter().filter_map(with_path).collect()
}

/// The server that the variable `name` gives the address of.
pub fn server_in(name: &str, terms: &Terms, env: &Env) -> Result<Option<Server>, AccessError> {
    let Some(text) = env.get(name).filter(|text| !text.trim().is_empty()) else {
        return Ok(None);
    };
    let server = Server::parse(text).ok_or_else(|| AccessError::Unusable {
        forge: terms.name,
        cause: format!("{name} must be a server's address, such as https://git.example.com"),
        fix: format!("unset {name}"),
    })?;
    Ok(Some(server))
}

/// Where tools keep their settings, the likeliest first.
pub fn config_folders(env: &Env) -> Vec<PathBuf> {
    user_folders(vars::XDG_CONFIG_HOME, ".config", env)
}

/// The folder that `variable` names, or else `default` in the home folder, and then that of a Mac.
pub fn user_folders(variable: &str, default: &str, env: &Env) -> Vec<PathBuf> {
    let in_home = |folder: &str| Some(env.path(vars::HOME)?.join(folder));
    let usual = env.path(variable).or_else(|| in_home(default));
    let on_mac = in_home("Library/Application Support").filter(|_| cfg!(target_os = "macos"));
    usual.into_iter().chain(on_mac).collect()
}

/// The first of a tool's files that exists.
pub fn read_logins(
    paths: impl IntoIterator<Item = PathBuf>,
    terms: &Terms,
) -> Result<Option<Document>, AccessError> {
    // A relative path would lead into the repository.
    for path in paths.into_iter().filter(|path| path.is_absolute()) {
        let unusable = |why: &str| AccessError::Unusable {
            forge: terms.name,
            cause: format!(
                "the logins in {} {why}: fix that file, or remove it and run `{}`",
                untrusted::name(&path.to_string_lossy()),
                terms.login_command
            ),
            fix: format!("${{EDITOR:-vi}} {}", shell_word(&path)),
        };
        let text = files::if_present(files::read_text(&path, MAX_FILE_BYTES))
            .map_err(|error| unusable(&format!("cannot be read ({error})")))?;
        if let Some(text) = text {
            let logins = Document::parse(&text).ok_or_else(|| unusable("are not valid YAML"))?;
            return Ok(Some(logins));
        }
    }
    Ok(None)
}
