//! Whether a remote is on Gitea or Forgejo.

use super::accounts::{CODEBERG, PUBLIC_HOSTS, accounts, is_in_job, token_of};
use super::api::Api;
use super::connection::Connection;
use super::terms::{FORGEJO_TERMS, TERMS};
use super::vars;
use crate::Env;
use crate::forge::account::serving;
use crate::forge::error::AccessError;
use crate::forge::model::{Terms, TestMerge};
use crate::forge::remote::Remote;
use crate::forge::repository::Repository;
use crate::forge::rest::Rest;
use crate::forge::runner::{self, Runner};
use crate::forge::server::Server;
use crate::forge::traits::{Caller, Connector, Forge};
use crate::untrusted::shell_word;

pub struct Gitea;

impl Connector for Gitea {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    /// Only a request could tell for certain, and the name is needed before any is made.
    fn terms_for(&self, remote: &Remote, env: &Env) -> &'static Terms {
        let has_only_its_token =
            env.get(vars::FORGEJO_TOKEN).is_some() && env.get(vars::GITEA_TOKEN).is_none();
        if remote.is_on(CODEBERG)
            || Runner::detect(env) == Some(Runner::Forgejo)
            || has_only_its_token
        {
            &FORGEJO_TERMS
        } else {
            &TERMS
        }
    }

    fn public_hosts(&self) -> &'static [&'static str] {
        &PUBLIC_HOSTS
    }

    fn is_named_for(&self, remote: &Remote, env: &Env) -> bool {
        accounts(env).is_ok_and(|accounts| !serving(&accounts, remote).is_empty())
    }

    fn connect<'a>(
        &self,
        remote: &Remote,
        caller: Caller<'a>,
    ) -> Result<Option<Box<dyn Forge + 'a>>, AccessError> {
        let (env, terms) = (caller.env, self.terms_for(remote, caller.env));
        let accounts = accounts(env)?;
        let mut tokenless = None;
        for (account, path) in serving(&accounts, remote) {
            let Some(repository) = Repository::parse(path) else {
                continue;
            };
            let Some(token) = token_of(account, caller) else {
                tokenless = Some(&account.server);
                continue;
            };
            let rest = Rest::new(account.api.clone(), token.checked(terms, env)?, caller);
            let api = Api::new(rest, account.server.clone());
            return Ok(Some(Box::new(Connection::new(api, repository, terms, env))));
        }
        match tokenless {
            Some(server) => Err(no_token(server, terms)),
            None => Ok(None),
        }
    }

    /// A job for a pull request checks out its own last commit, detached.
    fn test_merge(&self, env: &Env) -> Option<TestMerge> {
        is_in_job(env).then(|| runner::test_merge(env)).flatten()
    }
}

fn no_token(server: &Server, terms: &Terms) -> AccessError {
    let (host, address) = (server.authority(), server.address());
    let variable = if terms.name == FORGEJO_TERMS.name {
        vars::FORGEJO_TOKEN
    } else {
        vars::GITEA_TOKEN
    };
    AccessError::Unusable {
        forge: terms.name,
        cause: format!(
            "there is no token for {host}: set {variable} with GITEA_INSTANCE_URL={address}, or run `tea login add`"
        ),
        fix: format!("tea login add --url {} --token TOKEN", shell_word(address)),
    }
}
