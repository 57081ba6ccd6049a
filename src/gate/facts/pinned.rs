//! The settings that a session is held to.

use jiff::Timestamp;

use super::cutoff::Cutoff;
use crate::gate::context::Context;
use crate::gate::error::Error;
use crate::gate::record::SessionStart;
use crate::gate::settings::layers::{Files, PROJECT_FILE};
use crate::repo::{Repo, ctime};

/// The settings files as they were at the start, so that an agent cannot switch the gate off. If
/// the start was not seen, they are worked out once, and kept in `start`.
pub fn settings_files(
    context: &Context,
    start: &mut SessionStart,
    repo: Option<&Repo>,
) -> Result<Files, Error> {
    if let Some(files) = &start.settings {
        return Ok(files.clone());
    }
    let (Some(started_at), Some(repo)) = (start.time, repo) else {
        return Ok(Files::read(&context.env, repo.map(Repo::root))?);
    };
    // Deleting the file changes its folder.
    let path = repo.root().join(PROJECT_FILE);
    let found = path.symlink_metadata().or_else(|_| repo.root().metadata());
    let files = if found.is_ok_and(|found| ctime(&found) < started_at) {
        Files::read(&context.env, Some(repo.root()))?
    } else {
        let committed = committed_settings(repo, started_at).unwrap_or_default();
        Files::read(&context.env, None)?.with_project(&committed)?
    };
    start.settings = Some(files.clone());
    Ok(files)
}

/// The repository's settings file in the commit that HEAD was at when the session started.
fn committed_settings(repo: &Repo, started_at: Timestamp) -> Option<String> {
    let cutoff = Cutoff {
        start: Some(started_at),
        baseline: None,
    };
    let log = repo.reflog("HEAD").ok()?;
    let earlier = log
        .iter()
        .rfind(|entry| !cutoff.includes(entry.seconds, || repo.commit_written(&entry.commit)));
    let commit = earlier.or(log.first()).map(|entry| &entry.commit);
    repo.file_in(commit, PROJECT_FILE).ok()?
}
