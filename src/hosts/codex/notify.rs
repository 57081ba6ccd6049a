//! Codex's `notify` route: judge a turn that has ended, and resume the thread if work remains.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use tracing::debug;

use super::rollout::Rollout;
use super::{Codex, INFO, resume};
use crate::gate::{Gate, continuation, log, supervision};
use crate::hosts::dispatch::stop_of;
use crate::hosts::{Host, Turn};
use crate::transcripts::locate::{logs_under, stem};
use crate::untrusted::{from_json, one_line};
use crate::{Cancel, Env};

/// How long the continuation that led to this turn may take to end.
const HANDOVER: Duration = Duration::from_mins(2);

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Notification {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    thread_id: String,
    turn_id: Option<String>,
    #[serde(default)]
    cwd: PathBuf,
    client: Option<String>,
    last_assistant_message: Option<String>,
}

/// Handles one event, and returns when any turn that it started is over.
///
/// # Errors
/// With the cause, when a headless turn could not be judged or resumed. It is logged too.
pub fn handle_notification(event: &[u8], env: &Env, cancel: &Cancel) -> Result<(), String> {
    let event: Notification = from_json(event).map_err(|error| {
        format!(
            "the last argument is not a Codex event: {}",
            one_line(&error.to_string(), 200)
        )
    })?;
    if event.kind != "agent-turn-complete" {
        debug!(event.kind, "left alone: this is not the end of a turn");
        return Ok(());
    }
    let Some(client) = &event.client else {
        debug!("left alone: no client is named, so this is a sub-agent or a review");
        return Ok(());
    };
    if client != "codex_exec" {
        debug!(client, "left alone: the session is interactive");
        return Ok(());
    }
    continue_thread(&event, env, cancel).map_err(|cause| {
        let cause = format!("Codex was not sent back: {cause}");
        log::append_failure(env, INFO.name, &event.thread_id, &event.cwd, &cause);
        cause
    })
}

fn continue_thread(
    event: &Notification,
    env: &Env,
    cancel: &Cancel,
) -> Result<(), Box<dyn std::error::Error>> {
    // Given anything but a UUID, `codex exec resume` starts a new session.
    let thread = uuid::Uuid::try_parse(&event.thread_id)
        .map_err(|_| "the thread id is not a UUID")?
        .to_string();
    if supervision::is_supervised(env, &thread) {
        debug!("left alone: maestro exec judges and resumes this thread");
        return Ok(());
    }
    let Some(_running) = continuation::hold(env, &event.cwd, &thread, HANDOVER)? else {
        debug!("left alone: this is not a git repository");
        return Ok(());
    };
    let session = Gate::new(env.clone())
        .cancel(cancel.clone())
        .wait_for_ci(true)
        .session(INFO.name, &thread)?;
    if event
        .turn_id
        .as_deref()
        .is_some_and(|turn| session.has_judged(turn))
    {
        debug!("left alone: the native hook has judged this turn");
        return Ok(());
    }
    let path =
        find_rollout(&thread, env).ok_or("the thread has no rollout, as with --ephemeral")?;
    let rollout = Rollout::read(&path, event.turn_id.as_deref())
        .ok_or("the thread's rollout cannot be read")?;
    if rollout.is_subagent() {
        debug!("left alone: the rollout is a sub-agent's");
        return Ok(());
    }
    let flags = resume::pinning_flags(&rollout)?;
    session.resume_unseen()?;
    let turn = Turn {
        id: event.turn_id.clone(),
        started_at: rollout.turn_started,
        continued: session.was_sent_back(),
        sandboxed: rollout.is_sandboxed(),
        last_message: event.last_assistant_message.clone(),
        ..Turn::default()
    };
    let verdict = session.stop(&stop_of(&event.cwd, Some(&path), &turn))?;
    match (verdict.reason, verdict.unsaved) {
        (None, _) => Ok(()),
        // Without a saved count, nothing would end the chain of resumes.
        (Some(_), Some(why)) => Err(why.into()),
        (Some(reason), None) => Ok(resume::run(
            &thread, &flags, &reason, &event.cwd, env, cancel,
        )?),
    }
}

/// The rollout of a thread, archived or not.
#[must_use]
pub fn find_rollout(thread_id: &str, env: &Env) -> Option<PathBuf> {
    let suffix = format!("-{thread_id}");
    let dirs = Codex.log_dirs(env);
    let mut logs = dirs.iter().flat_map(|dir| logs_under(dir));
    logs.find(|path| stem(path).is_some_and(|stem| stem.ends_with(&suffix)))
}
