//! Keeping git from being a way out of the agent's sandbox.
//!
//! Hooks run outside the sandbox, and git runs the programs that its config names. A session that
//! could set one would have it run with the person's full rights.

use crate::Env;
use crate::gate::record::SessionStart;
use crate::repo::{Location, Programs};

/// The keys that name programs and that the session may have set, changed or edited the script of.
pub fn changed_programs(location: &Location, env: &Env, start: &SessionStart) -> Vec<String> {
    let mut now = Programs::read(location, env);
    if start.was_in(&location.root)
        && let Some(at_start) = &start.programs
    {
        now.digests
            .retain(|key, digest| at_start.get(key) != Some(digest));
        return now.digests.into_keys().collect();
    }
    // With no digests to compare, the dates of the files decide.
    if let Some(started_at) = start.time {
        now.changed.retain(|_, changed| *changed >= started_at);
    }
    now.changed.into_keys().collect()
}
