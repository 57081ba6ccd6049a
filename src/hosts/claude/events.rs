//! Claude Code's hook events.

use std::path::Path;

use serde::Deserialize;

use super::vars;
use crate::env::switch;
use crate::gate::terminal::{ApiFailure, Prompt};
use crate::hosts::folder::read_settings;
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError, Turn, api_error};
use crate::{Env, sys};

/// What the person sees of a wake, and how the prompt hook knows one.
pub const WAKE_SUMMARY: &str = "Maestro has news";
/// How Claude Code's own prompt begins when it resumes after a plan's limit.
const LIMIT_HAS_RESET: &str = "Your claude.ai usage limit has reset.";

/// `user_dir` is the folder of the user's settings, if there is one.
pub fn decode(input: &[u8], user_dir: Option<&Path>, env: &Env) -> Result<HookEvent, PayloadError> {
    let payload: Payload = payload::parse(input)?;
    let kind = match payload.event_name() {
        "SessionStart" => EventKind::SessionStart(payload.start()),
        "UserPromptSubmit" => prompt(&payload),
        "Stop" => EventKind::Stop(Turn {
            sandboxed: is_sandboxed(user_dir, payload.dir(), env),
            is_final: is_structured_answer(&payload),
            ..payload.turn()
        }),
        "StopFailure" => failure(&payload).map_or(EventKind::Other, EventKind::Failure),
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    Ok(HookEvent {
        host_process: env.get(vars::PID).and_then(|id| id.parse().ok()),
        ..payload.into_event(mode(env), kind)
    })
}

/// Only its text tells a person's prompt from one that Claude Code has made.
fn prompt(payload: &Payload) -> EventKind {
    let text = payload.prompt.as_deref().unwrap_or_default();
    if payload.agent_id.is_some() {
        return EventKind::Other;
    }
    if let Some(notice) = text.strip_prefix("<task-notification>") {
        let summary = notice.trim_start().strip_prefix("<summary>");
        if summary.is_some_and(|summary| summary.starts_with(WAKE_SUMMARY)) {
            return EventKind::Wake(payload.turn_name());
        }
        return EventKind::Notice(payload.turn_name());
    }
    if text.starts_with(LIMIT_HAS_RESET) {
        // It is the turn that was cut short, whatever its name now.
        return EventKind::Notice(None);
    }
    EventKind::Prompt(Prompt {
        may_be_queued: true,
        ..payload.typed_prompt()
    })
}

/// A plan's limit is a `rate_limit` too. Claude Code waits that one out by itself.
fn failure(payload: &Payload) -> Option<ApiFailure> {
    let message = payload.last_assistant_message.clone().unwrap_or_default();
    let is_transient = match payload.error.as_ref()?.as_str()? {
        "server_error" | "overloaded" => !api_error::is_lasting(&message),
        "rate_limit" => api_error::is_transient(&message),
        _ => false,
    };
    (is_transient && payload.agent_id.is_none()).then_some(ApiFailure {
        message,
        retry_after_seconds: None,
    })
}

/// Under `--json-schema` the answer is a tool call, and a block of the stop after it is ignored.
fn is_structured_answer(payload: &Payload) -> bool {
    let is_flag = |word: &String| word == "--json-schema" || word.starts_with("--json-schema=");
    // A shell may stand between Claude Code and the hook.
    payload.last_assistant_message.is_none()
        && sys::ancestors()
            .take(2)
            .any(|process| process.arguments().iter().any(is_flag))
}

fn mode(env: &Env) -> Mode {
    let entrypoint = env.get(vars::ENTRYPOINT).unwrap_or_default();
    match env.get(vars::SESSION_ATTENDED).and_then(switch) {
        Some(true) => Mode::Interactive,
        Some(false) => Mode::Headless,
        None if entrypoint.starts_with("sdk-") => Mode::Headless,
        None => Mode::Unknown,
    }
}

pub fn is_sandboxed(user_dir: Option<&Path>, cwd: &Path, env: &Env) -> bool {
    let project = env
        .path(vars::PROJECT_DIR)
        .unwrap_or_else(|| cwd.to_owned());
    user_dir.is_some_and(|dir| enables_sandbox(&dir.join("settings.json")))
        || enables_sandbox(&project.join(".claude/settings.json"))
        || enables_sandbox(&project.join(".claude/settings.local.json"))
}

fn enables_sandbox(file: &Path) -> bool {
    #[derive(Deserialize)]
    struct Settings {
        sandbox: Sandbox,
    }
    #[derive(Deserialize)]
    struct Sandbox {
        enabled: bool,
    }
    read_settings::<Settings>(file).is_some_and(|settings| settings.sandbox.enabled)
}
