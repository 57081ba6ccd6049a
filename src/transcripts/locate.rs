//! Where each agent keeps its logs.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use super::Agent;
use crate::{Env, vars};

/// Deep enough for `YYYY/MM/DD` and for a workflow's sub-agents, and an end to a loop of symlinks.
const MAX_DEPTH: usize = 5;

/// The folders that hold `agent`'s logs, whether or not they exist.
#[must_use]
pub fn folders(agent: Agent, env: &Env) -> Vec<PathBuf> {
    let in_home = |name| Some(env.path(vars::HOME)?.join(name));
    let moved = |variable, name| env.path(variable).or_else(|| in_home(name));
    let (base, names): (_, &[&str]) = match agent {
        Agent::Claude => (moved(vars::CLAUDE_CONFIG_DIR, ".claude"), &["projects"]),
        Agent::Codex => (
            moved(vars::CODEX_HOME, ".codex"),
            &["sessions", "archived_sessions"],
        ),
        Agent::Droid => (in_home(".factory"), &["sessions"]),
        Agent::Pi => (moved(vars::PI_CODING_AGENT_DIR, ".pi/agent"), &["sessions"]),
        Agent::Maestro => (env.data_dir().ok(), &["sessions"]),
    };
    let mut folders: Vec<PathBuf> = names
        .iter()
        .filter_map(|name| Some(base.as_ref()?.join(name)))
        .collect();
    if agent == Agent::Pi {
        folders.extend(env.path(vars::PI_CODING_AGENT_SESSION_DIR));
    }
    folders
}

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

/// A log's name without `.jsonl` or `.jsonl.zst`. Every agent ends it with the session's id.
#[must_use]
pub fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.trim_end_matches(".zst").strip_suffix(".jsonl")
}

/// The rollout of a Codex thread, archived or not.
#[must_use]
pub fn codex_rollout(env: &Env, thread_id: &str) -> Option<PathBuf> {
    let ending = format!("-{thread_id}");
    folders(Agent::Codex, env)
        .iter()
        .flat_map(|folder| logs_under(folder))
        .find(|path| stem(path).is_some_and(|stem| stem.ends_with(&ending)))
}
