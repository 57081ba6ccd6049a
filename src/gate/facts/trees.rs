//! Which work trees a session may have worked in, and whether git may run in them. They are found
//! from the paths in its calls and from git's own lists, and never by walking the disk.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use super::model::Obstacle;
use super::sandbox;
use crate::gate::attribution::Testimony;
use crate::gate::context::Context;
use crate::gate::record::{SessionRecord, SessionStart};
use crate::repo::{self, Location, Repo};

/// A plain starting folder with more repositories than this has only those judged that a call named.
const MOST_IN_FOLDER: usize = 16;
const MOST_ENTRIES_READ: usize = 500;

/// How a work tree belongs to a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// The session started in it, or stops in it.
    Home,
    Submodule,
    /// It lies in the starting folder, or the session made it.
    Near,
    /// It was elsewhere before the session, and a call named it.
    Far,
}

/// A work tree that a call named.
pub struct Candidate {
    pub location: Location,
    /// If not, its path was only one of a command's words, and an error there is of no concern.
    pub is_certain: bool,
}

/// The work tree in which the agent stops, if git may run there, and what stands in the way.
pub fn here(
    context: &Context,
    record: &SessionRecord,
    dir: &Path,
    here: Option<Location>,
) -> (Option<Repo>, Vec<Obstacle>) {
    if let Some(tool) = repo::foreign_tool(dir, here.as_ref()) {
        return (None, vec![Obstacle::ForeignTool(tool)]);
    }
    let Some(here) = here else {
        let mut obstacles = vec![Obstacle::NoRepository];
        if record.start.root.is_some() && record.start.location(&context.env).is_none() {
            obstacles.push(Obstacle::RepositoryGone);
        }
        return (None, obstacles);
    };
    match open(context, &record.start, here, record.sandboxed) {
        Ok(repo) => (Some(repo), Vec::new()),
        Err(obstacle) => (None, vec![obstacle]),
    }
}

/// Any other work tree.
pub fn admit(
    context: &Context,
    record: &SessionRecord,
    location: Location,
) -> Result<Repo, Obstacle> {
    if let Some(tool) = repo::foreign_tool(&location.root, Some(&location)) {
        let root = location.root;
        return Err(Obstacle::ForeignToolElsewhere { root, tool });
    }
    // An archive that the session only unpacked may hold a repository with any config.
    let may_be_planted = !location.is_linked() && is_new(&record.start, &location);
    open(
        context,
        &record.start,
        location,
        record.sandboxed || may_be_planted,
    )
}

fn open(
    context: &Context,
    start: &SessionStart,
    location: Location,
    is_distrusted: bool,
) -> Result<Repo, Obstacle> {
    if is_distrusted {
        let keys = sandbox::changed_programs(&location, &context.env, start);
        if !keys.is_empty() {
            let root = location.root;
            return Err(Obstacle::ProgramsChanged { root, keys });
        }
    }
    Ok(context.repo(location))
}

/// Whether the repository or the worktree was made during the session.
pub fn is_new(start: &SessionStart, location: &Location) -> bool {
    start.time.is_some() && location.created() >= start.time
}

/// How a work tree that a call named belongs to the session, given those that are `known` to. With
/// `None`, it is a scratch repository or the one that holds the person's dotfiles.
pub fn tie(
    context: &Context,
    start: &SessionStart,
    location: &Location,
    known: &[&Location],
) -> Option<Tie> {
    if context.holds_home(&location.root) {
        return None;
    }
    let is_new = is_new(start, location);
    if known
        .iter()
        .any(|tree| tree.common_dir == location.common_dir)
    {
        return Some(if is_new { Tie::Near } else { Tie::Far });
    }
    if known
        .iter()
        .any(|tree| location.root.starts_with(&tree.root))
    {
        // Tests and tools make repositories in ignored folders. One that is not ignored is found
        // by the work tree around it.
        let has_remote = || context.repo(location.clone()).has_remote();
        return (!is_new || has_remote().unwrap_or(true)).then_some(Tie::Near);
    }
    if start
        .folder()
        .is_some_and(|folder| location.root.starts_with(folder))
    {
        return Some(Tie::Near);
    }
    // A new worktree of an old repository is no scratch clone.
    let repository = Location {
        git_dir: location.common_dir.clone(),
        ..location.clone()
    };
    (!self::is_new(start, &repository)).then_some(Tie::Far)
}

/// The work trees that an earlier stop judged, and those that hold a path which a call has named
/// since. Each comes before those inside it. `known` are the roots that need no looking for.
pub fn named(
    context: &Context,
    record: &SessionRecord,
    testimony: &Testimony,
    known: &[&Path],
) -> Vec<Candidate> {
    let remembered = record.remembered_roots().map(|root| (root, true));
    let claims = testimony.claims.iter();
    let named =
        claims.map(|(path, claim)| (path, !claim.writes.is_empty() || !claim.visits.is_empty()));
    let mut paths: Vec<(&Path, bool)> = remembered.chain(named).collect();
    paths.sort_by_key(|(_, is_certain)| !is_certain);

    let mut searched: HashSet<&Path> = known.iter().copied().collect();
    let mut candidates = Vec::new();
    for (path, is_certain) in paths {
        let mut unsearched = path.ancestors().take_while(|dir| searched.insert(dir));
        if let Some(location) = unsearched.find_map(|dir| rooted_at(context, dir)) {
            candidates.push(Candidate {
                location,
                is_certain,
            });
        }
    }
    // A script that runs in a plain folder may go through its repositories without naming any.
    if let (None, Some(folder)) = (&record.start.root, record.start.folder())
        && testimony.claims.on(folder).is_some()
    {
        candidates.extend(in_folder(context, folder));
    }
    candidates.sort_by(|a, b| a.location.root.cmp(&b.location.root));
    candidates
}

fn in_folder(context: &Context, folder: &Path) -> Vec<Candidate> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.take(MOST_ENTRIES_READ).map(|entry| entry.path());
    let found: Vec<Location> = folders.filter_map(|dir| rooted_at(context, &dir)).collect();
    if found.len() > MOST_IN_FOLDER || context.holds_home(folder) {
        return Vec::new();
    }
    let candidate = |location| Candidate {
        location,
        is_certain: false,
    };
    found.into_iter().map(candidate).collect()
}

fn rooted_at(context: &Context, dir: &Path) -> Option<Location> {
    dir.join(".git").symlink_metadata().ok()?;
    let location = Location::find(dir, &context.env).ok()??;
    (location.root == dir).then_some(location)
}
