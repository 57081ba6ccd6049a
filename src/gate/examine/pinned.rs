//! The settings that a session is held to.

use jiff::Timestamp;

use crate::gate::memory::Origin;
use crate::gate::settings::{Files, PROJECT_FILE};
use crate::gate::trail::Epoch;
use crate::gate::{Context, Error};
use crate::repo::{Repo, ctime};

/// The settings files as they were at the start, so that an agent cannot switch the gate off.
pub fn settings_files(
    context: &Context,
    origin: &mut Origin,
    repo: Option<&Repo>,
) -> Result<Files, Error> {
    if let Some(files) = &origin.settings {
        return Ok(files.clone());
    }
    let (Some(start), Some(repo)) = (origin.time, repo) else {
        return Ok(Files::read(&context.env, repo.map(Repo::root))?);
    };
    let path = repo.root().join(PROJECT_FILE);
    let last_change = path
        .symlink_metadata()
        .or_else(|_| repo.root().metadata())
        .map(|found| ctime(&found));
    let files = if last_change.is_ok_and(|time| time < start) {
        Files::read(&context.env, Some(repo.root()))?
    } else {
        Files::read(&context.env, None)?
            .with_project(&committed_settings(repo, start).unwrap_or_default())?
    };
    Ok(origin.settings.insert(files).clone())
}

/// The repository's settings file in the commit that HEAD was at when the session started.
fn committed_settings(repo: &Repo, start: Timestamp) -> Option<String> {
    let epoch = Epoch {
        start: Some(start),
        baseline: None,
    };
    let log = repo.reflog("HEAD").ok()?;
    let earlier = log
        .iter()
        .rfind(|entry| !epoch.includes(entry.seconds, || repo.commit_written(&entry.commit)));
    repo.file_in(
        earlier
            .or(log.first())
            .map_or("HEAD", |entry| &entry.commit),
        PROJECT_FILE,
    )
    .ok()?
}
