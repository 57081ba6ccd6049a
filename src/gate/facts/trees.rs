//! The work trees that a stop is judged in.

use std::path::Path;

use super::model::Obstacle;
use super::sandbox;
use crate::gate::context::Context;
use crate::gate::record::SessionRecord;
use crate::repo::{self, Location, Repo};

/// The work trees in which git may run: the one that holds `dir`, which is at `here`, and the
/// starting one if the session has moved into a repository nested in it. Also says what kept git
/// out of any other.
pub fn find(
    context: &Context,
    record: &SessionRecord,
    dir: &Path,
    here: Option<Location>,
) -> (Vec<Repo>, Vec<Obstacle>) {
    let (env, start) = (&context.env, &record.start);
    let dir = dir.canonicalize().unwrap_or_default();
    if let Some(tool) = repo::foreign_tool(&dir, here.as_ref()) {
        return (Vec::new(), vec![Obstacle::ForeignTool(tool)]);
    }
    let Some(here) = here else {
        let mut obstacles = vec![Obstacle::NoRepository];
        if start.root.is_some() && start.location(env).is_none() {
            obstacles.push(Obstacle::RepositoryGone);
        }
        return (Vec::new(), obstacles);
    };
    let holds_here = |root: &Path| here.root != root && here.root.starts_with(root);
    let has_moved_in = start.root.as_deref().is_some_and(holds_here);
    let mut locations = vec![here];
    if has_moved_in {
        locations.extend(start.location(env));
    }

    let (mut repos, mut obstacles) = (Vec::new(), Vec::new());
    for location in locations {
        if record.sandboxed {
            let keys = sandbox::changed_programs(&location, env, start);
            if !keys.is_empty() {
                let root = location.root;
                obstacles.push(Obstacle::ProgramsChanged { root, keys });
                continue;
            }
        }
        repos.push(context.repo(location));
    }
    (repos, obstacles)
}
