//! Finding logs by the names of their files.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::Agent;

/// Deep enough for `YYYY/MM/DD` and for a workflow's sub-agents, and an end to a loop of symlinks.
const MAX_DEPTH: usize = 5;

/// The files named like logs in `folder` and below it. None of them is opened.
pub fn logs_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut pending = vec![(folder.to_owned(), 0)];
    std::iter::from_fn(move || {
        loop {
            let (path, depth) = pending.pop()?;
            if is_log(&path) {
                return Some(path);
            }
            if depth <= MAX_DEPTH {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                let start = pending.len();
                pending.extend(entries.map(|entry| (entry.path(), depth + 1)));
                // Names that begin with a date come off the stack newest first.
                pending[start..].sort_unstable();
            }
        }
    })
}

/// Whether `path` is named like a session's log, and not like one of the files kept beside it.
#[must_use]
pub fn is_log(path: &Path) -> bool {
    stem(path).is_some_and(|stem| {
        let inner = Path::new(stem).extension().and_then(OsStr::to_str);
        !matches!(inner, Some("active" | "trajectory"))
    })
}

/// Whether `agent` keeps a session's log at such a path, and not some other file of lines.
#[must_use]
pub fn is_place_of_log(agent: Agent, path: &Path) -> bool {
    let is_in = |name: &str| {
        path.ancestors()
            .skip(1)
            .take(2)
            .any(|dir| dir.ends_with(name))
    };
    match agent {
        Agent::Copilot => stem(path) == Some("events"),
        Agent::Gemini => is_in("chats"),
        Agent::Qwen => is_in("chats") || is_in("subagents"),
        _ => true,
    }
}

/// Whether `path` is named after the session `id`. Most agents end the name with it, Gemini with
/// its start, and Copilot names the folder.
#[must_use]
pub fn is_named_after(path: &Path, id: &str) -> bool {
    let start = id.get(..8).unwrap_or(id);
    stem(path).is_some_and(|stem| stem.ends_with(id) || stem.ends_with(start))
        || path.parent().is_some_and(|folder| folder.ends_with(id))
}

/// A log's name without `.jsonl` or `.jsonl.zst`.
#[must_use]
pub fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.trim_end_matches(".zst").strip_suffix(".jsonl")
}
