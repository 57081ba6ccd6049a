//! Qwen Code's hook events.

use std::path::Path;

use serde::Deserialize;

use super::{INFO, launch};
use crate::gate::settings::Level;
use crate::gate::terminal::Prompt;
use crate::hosts::caller::Caller;
use crate::hosts::folder::setting;
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError, Turn};

/// What Qwen Code adds to the common payload.
#[derive(Deserialize)]
struct QwenFields {
    submitted_prompt: Option<String>,
}

/// `user_dir` is the folder of the user's settings, if there is one.
pub fn decode(input: &[u8], user_dir: Option<&Path>) -> Result<HookEvent, PayloadError> {
    let payload: Payload = payload::parse(input)?;
    let kind = match payload.event_name() {
        _ if payload.agent_id.as_ref().is_some_and(|id| !id.is_empty()) => EventKind::Other,
        "SessionStart" => EventKind::SessionStart(payload.start()),
        "UserPromptSubmit" => prompt(&payload, &payload::parse(input)?),
        "Stop" => EventKind::Stop(Turn {
            sandboxed: is_sandboxed(user_dir),
            ..payload.turn()
        }),
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    let caller = Caller::find(INFO.program, &launch::GRAMMAR);
    let mode = caller.map(|caller| caller.mode(launch::has_task(&caller.arguments)));
    Ok(payload.into_event(mode.unwrap_or(Mode::Unknown), kind))
}

/// This event follows each tool's result and each block too. Those have no `submitted_prompt`, but
/// nor has a prompt from the history or from Vim mode.
fn prompt(payload: &Payload, fields: &QwenFields) -> EventKind {
    if let Some(typed) = &fields.submitted_prompt {
        return EventKind::Prompt(Prompt {
            marker: Level::marked_in(typed),
            ..payload.typed_prompt()
        });
    }
    if payload.prompt.as_deref().is_none_or(str::is_empty) || payload.repeats_block() {
        return EventKind::Other;
    }
    EventKind::Prompt(Prompt {
        is_doubtful: true,
        ..payload.typed_prompt()
    })
}

/// Under `--sandbox` the hooks run inside it too, so only this setting leaves them outside one.
pub fn is_sandboxed(user_dir: Option<&Path>) -> bool {
    let policy = |dir: &Path| setting(&dir.join("settings.json"), "/tools/executionSandbox");
    user_dir.is_some_and(|dir| policy(dir).is_object())
}
