//! Whether a remote is on GitLab.

use super::accounts::{PUBLIC_HOSTS, accounts, token_of};
use super::api::Api;
use super::connection::Connection;
use super::job::{self, is_in_job};
use super::terms::TERMS;
use crate::Env;
use crate::forge::account::serving;
use crate::forge::error::AccessError;
use crate::forge::model::{Terms, TestMerge};
use crate::forge::remote::{Remote, is_name};
use crate::forge::rest::Rest;
use crate::forge::server::Server;
use crate::forge::traits::{Caller, Connector, Forge};
use crate::untrusted::shell_word;

pub struct GitLab;

impl Connector for GitLab {
    fn terms(&self) -> &'static Terms {
        &TERMS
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
        let accounts = accounts(caller.env)?;
        let mut candidates = serving(&accounts, remote);
        candidates.retain(|(_, path)| is_project_path(path));
        for (account, path) in &candidates {
            if let Some(token) = token_of(account, caller) {
                let token = token.checked(&TERMS, caller.env)?;
                let api = Api::new(Rest::new(account.api.clone(), token, caller));
                return Ok(Some(Box::new(Connection::new(api, path, caller.env))));
            }
        }
        match candidates.first() {
            Some((account, _)) => Err(no_token(&account.server, caller.env)),
            None => Ok(None),
        }
    }

    fn test_merge(&self, env: &Env) -> Option<TestMerge> {
        job::checked_out(env)
    }
}

/// A project is in a group, which may be in others.
fn is_project_path(path: &str) -> bool {
    path.contains('/') && path.split('/').all(is_name)
}

fn no_token(server: &Server, env: &Env) -> AccessError {
    let (host, address) = (server.authority(), server.address());
    let cause = if is_in_job(env) {
        format!(
            "there is no token for {host}: a job's own reads neither logs nor discussions, so set GITLAB_TOKEN to one with the scope read_api"
        )
    } else {
        format!(
            "there is no token for {host}: set GITLAB_TOKEN with GITLAB_HOST={address}, or run `glab auth login`"
        )
    };
    AccessError::Unusable {
        forge: TERMS.name,
        cause,
        fix: format!("glab auth login --hostname {}", shell_word(host)),
    }
}
