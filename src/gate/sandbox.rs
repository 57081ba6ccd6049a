//! Keeping git from being a way out of the agent's sandbox.
//!
//! Hooks run outside the sandbox, and git runs the programs that its config names. A session that
//! could set one would have it run with the person's full rights.

use jiff::Timestamp;

use super::memory::Origin;
use crate::Env;
use crate::repo::{Location, Programs};

/// The keys that name programs and that the session may have set, changed or edited the script of.
pub(super) fn changed_programs(location: &Location, env: &Env, origin: &Origin) -> Vec<String> {
    let (at_start, start) = (origin.programs.as_ref(), origin.time);
    let now = Programs::read(location, env);
    if let Some(then) = at_start.filter(|_| origin.began_in(&location.root)) {
        let differs = |(key, digest): &(String, String)| then.get(key) != Some(digest);
        now.digests
            .into_iter()
            .filter(differs)
            .map(|(key, _)| key)
            .collect()
    } else {
        let is_recent =
            |(_, changed): &(String, Timestamp)| start.is_none_or(|start| *changed >= start);
        now.changed
            .into_iter()
            .filter(is_recent)
            .map(|(key, _)| key)
            .collect()
    }
}
