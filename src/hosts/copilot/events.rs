//! Copilot CLI's hook events.

use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;

use super::{INFO, SESSIONS, launch, vars};
use crate::Env;
use crate::gate::{Pause, Start};
use crate::hosts::arguments::Arguments;
use crate::hosts::caller::Caller;
use crate::hosts::folder::setting;
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError, Turn};

/// How the prompt begins with which Copilot tells the model that a background task has ended.
const NOTICE: &str = "<system_notification>";

/// What Copilot adds to the common payload.
#[derive(Deserialize)]
struct CopilotFields {
    timestamp: Option<Timestamp>,
    /// Only a sub-agent's events have it, and they have a session id of their own.
    parent_agent_id: Option<String>,
}

/// The variable alone would not do, since a Claude Code that Copilot has started has it too.
pub fn is_from_copilot(input: &[u8], env: &Env) -> bool {
    env.get(vars::CLI).is_some()
        && payload::parse(input).is_ok_and(|fields: CopilotFields| fields.timestamp.is_some())
}

/// `user_dir` is Copilot's folder, if there is one.
pub fn decode(input: &[u8], user_dir: Option<&Path>) -> Result<HookEvent, PayloadError> {
    let mut payload: Payload = payload::parse(input)?;
    let fields: CopilotFields = payload::parse(input)?;
    let caller = Caller::find(INFO.program, &launch::GRAMMAR);
    let arguments = caller.as_ref().map(|caller| &caller.arguments);
    let is_notice = payload
        .prompt
        .as_ref()
        .is_some_and(|text| text.starts_with(NOTICE));
    let kind = match payload.event_name() {
        _ if fields.parent_agent_id.is_some() => EventKind::Other,
        // It fires beside the first prompt, whose task a new start would forget.
        "SessionStart" => EventKind::SessionStart(Some(Start::Resume)),
        "UserPromptSubmit" if is_notice => EventKind::Notice(None),
        "UserPromptSubmit" if !payload.repeats_block() => EventKind::Prompt(payload.typed_prompt()),
        "Stop" => EventKind::Stop(Turn {
            sandboxed: is_sandboxed(user_dir, arguments),
            pause: arguments
                .is_some_and(launch::is_planning)
                .then_some(Pause::Plan),
            // The log is written in batches, and has a row for the call of this hook.
            logged_by: fields.timestamp,
            ..payload.turn()
        }),
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    // Only a stop names the log.
    if let (None, Some(dir), Some(id)) = (&payload.transcript_path, user_dir, &payload.session_id) {
        payload.transcript_path = Some(dir.join(SESSIONS).join(id).join("events.jsonl"));
    }
    Ok(payload.into_event(caller.as_ref().map_or(Mode::Unknown, mode), kind))
}

fn mode(caller: &Caller) -> Mode {
    // Its SDK starts it so, for editors and for scripts alike.
    if caller.arguments.has("--headless --server --stdio") {
        return Mode::Unknown;
    }
    caller.mode(caller.arguments.has("-p --prompt"))
}

pub fn is_sandboxed(user_dir: Option<&Path>, arguments: Option<&Arguments>) -> bool {
    arguments.is_some_and(|arguments| arguments.has("--sandbox"))
        || user_dir
            .is_some_and(|dir| setting(&dir.join("settings.json"), "/sandbox/enabled") == true)
}
