//! The list of forges, and which of them serves a remote.

use super::error::AccessError;
use super::helper::ssh_host;
use super::model::TestMerge;
use super::remote::{Remote, Transport};
use super::traits::{Caller, Connector, Forge};
use crate::Env;

/// In the order in which they are asked. GitHub stays last: it alone runs a program to learn of a
/// server that nothing else names.
const FORGES: &[&dyn Connector] = &[
    // One line for each forge.
    &super::gitlab::GitLab,
    &super::gitea::Gitea,
    &super::github::GitHub,
];

/// Hosts that are known to run none of them, so that no program need be asked.
const OTHER_HOSTS: [&str; 4] = [
    "bitbucket.org",
    "dev.azure.com",
    "git.sr.ht",
    "ssh.dev.azure.com",
];

/// The forge that serves the first of `urls` that has one. It may run a helper program, but makes
/// no request.
///
/// # Errors
/// When no forge serves any of them, or the one that does has no usable token or address.
pub fn connect<'a>(
    urls: &[String],
    caller: Caller<'a>,
) -> Result<Box<dyn Forge + 'a>, AccessError> {
    // One forge's broken settings must not stand in the way of another.
    let mut first_error = None;
    let mut hints = Vec::new();
    for remote in remotes(urls) {
        if OTHER_HOSTS.iter().any(|host| remote.is_on(host)) {
            continue;
        }
        let remote = without_alias(remote, caller);
        if let Some((connector, _)) = claimant(&remote, caller.env) {
            match connector.connect(&remote, caller)? {
                Some(forge) => return Ok(forge),
                None => continue,
            }
        }
        hints = FORGES
            .iter()
            .map(|each| each.terms().how_to_name_server)
            .collect();
        for connector in FORGES {
            match connector.connect(&remote, caller) {
                Ok(Some(forge)) => return Ok(forge),
                Ok(None) => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
    }
    Err(first_error.unwrap_or_else(|| AccessError::NotServed {
        forges: names(),
        hints,
    }))
}

/// What to call the forge of `urls`, without running a child. `None` if none of them is on a server.
pub fn name_for(urls: &[String], env: &Env) -> Option<&'static str> {
    let remotes = remotes(urls);
    if remotes.is_empty() {
        return None;
    }
    let claimed = remotes.iter().find_map(|remote| claimant(remote, env));
    Some(claimed.map_or_else(default_name, |(_, name)| name))
}

/// What to call the forge of a repository that has none.
pub fn default_name() -> &'static str {
    FORGES[FORGES.len() - 1].terms().name
}

/// The name of every forge, for a sentence that says that none applies.
pub fn names() -> String {
    let others = FORGES[..FORGES.len() - 1].iter();
    let others: Vec<&str> = others.map(|forge| forge.terms().name).collect();
    format!("{}, {}", default_name(), others.join(" or "))
}

/// What a CI job has checked out, if we run in a job that says so.
pub fn test_merge(env: &Env) -> Option<TestMerge> {
    FORGES.iter().find_map(|forge| forge.test_merge(env))
}

/// Every variable that may hold a forge's token.
pub fn token_variables() -> impl Iterator<Item = &'static str> {
    FORGES
        .iter()
        .flat_map(|forge| forge.terms().token_variables)
        .copied()
}

fn remotes(urls: &[String]) -> Vec<Remote> {
    let mut remotes: Vec<Remote> = urls.iter().filter_map(|url| Remote::parse(url)).collect();
    // A wiki is a repository to git, but has neither CI nor pull requests.
    remotes.retain(|remote| remote.path.strip_suffix(".wiki").is_none());
    remotes.dedup();
    remotes
}

/// The forge that `remote` is known to be on, and what it is called there. A forge's public host is
/// its own whatever the environment says, and is recognised without reading any file.
fn claimant(remote: &Remote, env: &Env) -> Option<(&'static dyn Connector, &'static str)> {
    let has_its_host = |forge: &&dyn Connector| {
        let mut hosts = forge.public_hosts().iter();
        hosts.any(|host| remote.is_on(host))
    };
    let mut forges = FORGES.iter().copied();
    let forge = forges
        .clone()
        .find(has_its_host)
        .or_else(|| forges.find(|forge| forge.is_named_for(remote, env)))?;
    Some((forge, forge.terms_for(remote, env).name))
}

fn without_alias(remote: Remote, caller: Caller) -> Remote {
    if remote.transport != Transport::Ssh || claimant(&remote, caller.env).is_some() {
        return remote;
    }
    match ssh_host(&remote.host, caller) {
        Some(host) => Remote { host, ..remote },
        None => remote,
    }
}
