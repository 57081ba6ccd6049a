//! Where each agent keeps the logs of a session's sub-agents.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::SignedDuration;

use super::tracker::Delegation;
use crate::transcripts::locate::{is_log, logs_under, stem};
use crate::transcripts::{Agent, Transcript};

/// The id and the log of each sub-agent that can be found for the session `id`, whose log is at
/// `path`. Those of `wanted` are among them, if they exist.
pub fn find(agent: Agent, id: &str, path: &Path, wanted: &[&Delegation]) -> Vec<(String, PathBuf)> {
    match agent {
        Agent::Claude => all_in(&path.with_extension("").join("subagents"), "agent-"),
        Agent::Codex => wanted
            .iter()
            .filter_map(|one| of_codex(path, one))
            .collect(),
        Agent::Droid => of_droid(id, path, wanted),
        Agent::Gemini => all_in(&path.with_file_name(id), ""),
        Agent::Qwen => {
            let project = path.ancestors().nth(2).unwrap_or(path);
            all_in(&project.join("subagents").join(id), "agent-")
        }
        Agent::OpenCode => {
            let ids = wanted.iter().filter_map(|one| one.task.clone());
            let with_log = |id| (path.with_file_name(format!("{id}.jsonl")), id);
            let found = ids.map(with_log).filter(|(log, _)| log.is_file());
            found.map(|(log, id)| (id, log)).collect()
        }
        Agent::Copilot | Agent::Pi | Agent::Maestro => Vec::new(),
    }
}

/// Skills and workflows start sub-agents too, so the folder counts, and not only the calls.
fn all_in(folder: &Path, prefix: &str) -> Vec<(String, PathBuf)> {
    let with_id = |log: PathBuf| Some((stem(&log)?.strip_prefix(prefix)?.to_owned(), log));
    logs_under(folder).filter_map(with_id).collect()
}

/// A rollout is in the folder of the day on which it began, by the local clock.
fn of_codex(path: &Path, delegation: &Delegation) -> Option<(String, PathBuf)> {
    let id = delegation.task.as_ref()?;
    let day = |hours| {
        let time = delegation
            .call
            .began
            .checked_add(SignedDuration::from_hours(hours));
        let day = time.ok()?.strftime("%Y/%m/%d").to_string();
        Some(path.ancestors().nth(4)?.join(day))
    };
    let folders = [path.parent().map(Path::to_owned), day(0), day(-24), day(24)];
    let mut logs = folders.into_iter().flatten().flat_map(|dir| logs_in(&dir));
    let log = logs.find(|log| stem(log).is_some_and(|stem| stem.ends_with(id.as_str())))?;
    Some((id.clone(), log))
}

/// Droid's call does not name its sub-agent, but the sub-agent's log names its caller.
fn of_droid(id: &str, path: &Path, wanted: &[&Delegation]) -> Vec<(String, PathBuf)> {
    let since = wanted.iter().map(|one| one.call.began).min();
    let (Some(since), Some(folder)) = (since, path.parent()) else {
        return Vec::new();
    };
    let of_session = |log: PathBuf| {
        let modified: SystemTime = fs::metadata(&log).ok()?.modified().ok()?;
        if since.duration_until(modified.try_into().ok()?).as_secs() < 0 {
            return None;
        }
        let header = Transcript::open(&log).ok()?.header().clone();
        (header.subagent && header.parent.as_deref() == Some(id)).then_some((header.id, log))
    };
    logs_in(folder).filter_map(of_session).collect()
}

fn logs_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| is_log(path))
}
