//! Finding the log of the session that an attempt ran.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};

use crate::transcripts::catalog::LogFile;
use crate::transcripts::locate::{logs_under, stem};
use crate::transcripts::{EventKind, Transcript};

/// A file's time may lag behind the clock by this much.
const FILE_CLOCK_LAG: SignedDuration = SignedDuration::from_secs(2);

/// The log of the session `id`, if it has been written to since `since`.
pub fn by_id(folders: &[PathBuf], id: &str, since: Timestamp) -> Option<PathBuf> {
    let is_named = |path: &PathBuf| stem(path).is_some_and(|stem| stem.ends_with(id));
    let named = folders
        .iter()
        .flat_map(|dir| logs_under(dir))
        .filter(is_named);
    let is_its = |log: &LogFile| Transcript::open(&log.path).is_ok_and(|log| log.header().id == id);
    let logs = written_since(named, since).filter(is_its);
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
    let all = folders.iter().flat_map(|dir| logs_under(dir));
    let mut found: BTreeSet<String> = written_since(all, since)
        .filter_map(|log| id_if_given(&log.path, prompt, dir, since))
        .collect();
    found.pop_first().filter(|_| found.is_empty())
}

fn written_since(
    paths: impl Iterator<Item = PathBuf>,
    since: Timestamp,
) -> impl Iterator<Item = LogFile> {
    let logs = paths.filter_map(LogFile::at);
    logs.filter(move |log| since.duration_since(log.modified) <= FILE_CLOCK_LAG)
}

fn id_if_given(log: &Path, prompt: &str, dir: &Path, since: Timestamp) -> Option<String> {
    let mut transcript = Transcript::open(log).ok()?;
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
