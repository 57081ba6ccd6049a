//! The events that Maestro's plugin sends from OpenCode.

use serde::Deserialize;

use crate::gate::Start;
use crate::gate::terminal::Prompt;
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError};
use crate::{Env, vars};

const BLOCK_WAS_LOST: &str = "OpenCode exited before the agent heard what is left. \
    To be sure that it does, run: maestro exec -- opencode run PROMPT";

/// What the plugin adds to the common payload.
#[derive(Deserialize)]
struct PluginFields {
    /// How OpenCode was started.
    mode: Option<String>,
    /// Whether a prompt steers the running task.
    #[serde(default)]
    is_mid_turn: bool,
    /// At the end, whether the model was never asked again after the last block.
    #[serde(default)]
    is_block_lost: bool,
}

pub fn decode(input: &[u8], env: &Env) -> Result<HookEvent, PayloadError> {
    let payload: Payload = payload::parse(input)?;
    let fields: PluginFields = payload::parse(input)?;
    let mode = match fields.mode.as_deref() {
        Some("run") => Mode::Headless,
        Some("tui") => Mode::Interactive,
        _ => Mode::Unknown,
    };
    let kind = match payload.event_name() {
        // The plugin first meets a session at a prompt, new or not.
        "SessionStart" => EventKind::SessionStart(Some(Start::Resume)),
        _ if env.get(vars::SUPERVISED).is_some() => EventKind::Other,
        "UserPromptSubmit" => EventKind::Prompt(Prompt {
            is_mid_turn: fields.is_mid_turn,
            ..payload.typed_prompt()
        }),
        "Stop" => EventKind::Stop(payload.turn()),
        "SessionEnd" if fields.is_block_lost => EventKind::CutShort(BLOCK_WAS_LOST),
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    Ok(payload.into_event(mode, kind))
}
