//! The events that Maestro's extension sends from Pi.

use serde::Deserialize;

use crate::gate::Start;
use crate::gate::terminal::{ApiFailure, Prompt};
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError, api_error};

/// What the extension adds to the common payload.
#[derive(Deserialize)]
struct PiFields {
    /// How Pi was started.
    mode: Option<String>,
    pid: Option<i32>,
    /// Whether a prompt steers the running task, which a follow-up does not.
    #[serde(default)]
    is_mid_turn: bool,
    /// The `Retry-After` header of a request that failed.
    retry_after: Option<String>,
}

pub fn decode(input: &[u8]) -> Result<HookEvent, PayloadError> {
    let payload: Payload = payload::parse(input)?;
    let fields: PiFields = payload::parse(input)?;
    let mode = match fields.mode.as_deref() {
        Some("print" | "json") => Mode::Headless,
        Some(_) => Mode::Interactive,
        None => Mode::Unknown,
    };
    let kind = match payload.event_name() {
        "SessionStart" => EventKind::SessionStart(start(&payload)),
        "UserPromptSubmit" => match payload.source.as_deref() {
            Some("interactive" | "rpc") => EventKind::Prompt(Prompt {
                is_mid_turn: fields.is_mid_turn,
                ..payload.typed_prompt()
            }),
            Some("maestro") => EventKind::Wake(None),
            _ => EventKind::Notice(None),
        },
        "Stop" => EventKind::Stop(payload.turn()),
        "StopFailure" => failure(&payload, &fields).map_or(EventKind::Other, EventKind::Failure),
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    Ok(HookEvent {
        host_process: fields.pid,
        ..payload.into_event(mode, kind)
    })
}

fn failure(payload: &Payload, fields: &PiFields) -> Option<ApiFailure> {
    let message = payload.last_assistant_message.clone()?;
    let retry_after = fields.retry_after.as_deref();
    api_error::is_transient(&message).then(|| ApiFailure {
        message,
        retry_after_seconds: retry_after.and_then(|seconds| seconds.trim().parse().ok()),
    })
}

fn start(payload: &Payload) -> Option<Start> {
    match payload.source.as_deref() {
        Some("reload") => None,
        // Pi says `startup` when it continues a session too.
        _ => Some(Start::Resume),
    }
}
