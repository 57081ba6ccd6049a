//! Finding the log of the session that an attempt ran.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};

use crate::transcripts::EventKind;
use crate::transcripts::catalog::{self, LogFile};
use crate::transcripts::locate::is_named_after;
use crate::{Env, gate};

/// A file's time may lag behind the clock by this much.
const FILE_CLOCK_LAG: SignedDuration = SignedDuration::from_secs(2);

/// The log of the session `id`, if it has been written to since `since`.
pub fn by_id(folders: &[PathBuf], id: &str, since: Timestamp) -> Option<PathBuf> {
    let is_its = |log: &LogFile| catalog::open(&log.path).is_ok_and(|log| log.header().id == id);
    let named = written_since(folders, since).filter(|log| is_named_after(&log.path, id));
    let logs = named.filter(is_its);
    logs.max_by_key(|log| log.modified).map(|log| log.path)
}

/// The id of the session in `dir` that was given `prompt` after `since`. `None` unless
/// there is exactly one, since the wrong session must never be resumed.
pub fn by_prompt(
    folders: &[PathBuf],
    prompt: &str,
    dir: &Path,
    since: Timestamp,
) -> Option<String> {
    let mut found: BTreeSet<String> = written_since(folders, since)
        .filter_map(|log| id_if_given(&log.path, prompt, dir, since))
        .collect();
    found.pop_first().filter(|_| found.is_empty())
}

/// The gate reads only files, so a session in a database is copied for it, with its sub-agents'.
#[cfg(feature = "sqlite")]
pub fn as_file(log: PathBuf, env: &Env) -> Result<PathBuf, gate::Error> {
    use crate::transcripts::database;

    let Some((file, id)) = database::split(&log) else {
        return Ok(log);
    };
    let copy = |id: &str| gate::supervision::keep_transcript(env, id, database::rows(file, id));
    let mut others = database::sessions(file, None).unwrap_or_default();
    let mut parents = vec![id.to_owned()];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |other| other.parent.as_ref() == Some(&parent)) {
            copy(&child.id)?;
            parents.push(child.id);
        }
    }
    copy(id)
}

#[cfg(not(feature = "sqlite"))]
#[expect(clippy::unnecessary_wraps, reason = "as with the feature")]
pub fn as_file(log: PathBuf, _env: &Env) -> Result<PathBuf, gate::Error> {
    Ok(log)
}

fn written_since(folders: &[PathBuf], since: Timestamp) -> impl Iterator<Item = LogFile> {
    let logs = folders.iter().flat_map(|place| LogFile::all_in(place));
    logs.filter(move |log| since.duration_since(log.modified) <= FILE_CLOCK_LAG)
}

fn id_if_given(log: &Path, prompt: &str, dir: &Path, since: Timestamp) -> Option<String> {
    let mut transcript = catalog::open(log).ok()?;
    let header = transcript.header().clone();
    if header.cwd?.canonicalize().ok()? != dir {
        return None;
    }
    let since = Some(SystemTime::try_from(since).ok()?);
    // A host may put what it read from stdin or from files before or after the prompt.
    let is_prompt = |text: &str| {
        let (text, prompt) = (text.trim(), prompt.trim());
        !prompt.is_empty() && (text.starts_with(prompt) || text.ends_with(prompt))
    };
    let was_given = transcript.any(|event| {
        event.at >= since && matches!(&event.kind, EventKind::Human(text) if is_prompt(text))
    });
    was_given.then_some(header.id)
}
