//! The list of forges, and which of them serves a remote.

use super::error::AccessError;
use super::model::TestMerge;
use super::remote::Remote;
use super::traits::{Caller, Connector, Forge};
use crate::Env;

/// In the order in which they are asked. GitHub stays last: an Enterprise Server can be at any
/// address, and other forges' runners set its variables too.
const FORGES: &[&dyn Connector] = &[
    // One line for each forge.
    &super::github::GitHub,
];

/// The forge that serves one of `urls`. It may run a helper program, but makes no request.
///
/// # Errors
/// When no forge serves any of them, or the one that does has no usable token or address.
pub fn connect<'a>(
    urls: &[String],
    caller: Caller<'a>,
) -> Result<Box<dyn Forge + 'a>, AccessError> {
    let remotes = remotes(urls);
    let mut asked = Vec::new();
    for connector in candidates(&remotes) {
        if let Some(forge) = connector.connect(&remotes, caller)? {
            return Ok(forge);
        }
        asked.push(connector.terms());
    }
    let names: Vec<&str> = asked.iter().map(|terms| terms.name).collect();
    let hints: Vec<&str> = asked.iter().map(|terms| terms.how_to_name_server).collect();
    Err(AccessError::NotServed {
        forges: names.join(" or "),
        hints: hints.join("; "),
    })
}

/// The first forge that may serve one of `urls`, by their form alone. Runs no child.
pub fn name_for(urls: &[String]) -> Option<&'static str> {
    let remotes = remotes(urls);
    let connector = candidates(&remotes).next()?;
    Some(connector.terms().name)
}

/// What to call the forge of a repository that has none.
pub fn default_name() -> &'static str {
    FORGES[FORGES.len() - 1].terms().name
}

/// The name of every forge, for a sentence that says that none applies.
pub fn names() -> String {
    let names: Vec<&str> = FORGES.iter().map(|forge| forge.terms().name).collect();
    names.join(" or ")
}

/// The test merge that a CI job has checked out, if we run in such a job.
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
    remotes.dedup();
    remotes
}

fn candidates(remotes: &[Remote]) -> impl Iterator<Item = &'static dyn Connector> {
    let may_serve = |forge: &&dyn Connector| remotes.iter().any(|remote| forge.may_serve(remote));
    FORGES.iter().copied().filter(may_serve)
}
