//! The work trees that a stop is judged in.

use std::path::Path;

use crate::gate::assessment::Assessment;
use crate::gate::findings::list;
use crate::gate::memory::{Memory, Origin};
use crate::gate::{Context, sandbox, shown};
use crate::repo::{Location, Repo};
use crate::{Env, untrusted};

/// The work trees in which git may run: the one that holds `dir`, and the starting one if the
/// session has moved into a repository nested in it.
pub fn admit(
    context: &Context,
    memory: &Memory,
    dir: &Path,
    here: Option<Location>,
    assessment: &mut Assessment,
) -> Vec<Repo> {
    let dir = dir.canonicalize().unwrap_or_default();
    if Location::is_jujutsu(&dir, here.as_ref().map(|here| here.root.as_path())) {
        assessment.unverified("This is a Jujutsu repository, which the gate cannot judge.");
        return Vec::new();
    }
    let Some(here) = here else {
        assessment.skip("git", "this is not a git repository");
        if memory.origin.root.is_some() && memory.origin.location(&context.env).is_none() {
            assessment.unverified("The repository that the session started in is gone.");
        }
        return Vec::new();
    };
    let is_outer = |root: &Path| here.root != root && here.root.starts_with(root);
    let has_moved_in = memory.origin.root.as_deref().is_some_and(is_outer);
    let outer = has_moved_in.then(|| memory.origin.location(&context.env));
    [here]
        .into_iter()
        .chain(outer.flatten())
        .filter(|location| {
            !memory.sandboxed || is_safe(location, &memory.origin, &context.env, assessment)
        })
        .map(|location| context.repo(location))
        .collect()
}

fn is_safe(location: &Location, origin: &Origin, env: &Env, assessment: &mut Assessment) -> bool {
    let changed = sandbox::changed_programs(location, env, origin);
    if !changed.is_empty() {
        let keys: Vec<String> = changed
            .iter()
            .map(|key| untrusted::one_line(key, 80))
            .collect();
        assessment.tampered = true;
        assessment.unverified(format!(
            "git was not run in {}: the sandboxed session may have changed a program that git runs ({}). \
             Inspect that setting before you run git there.",
            shown(&location.root),
            list(&keys, 300),
        ));
    }
    changed.is_empty()
}
