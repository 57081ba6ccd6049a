//! The events that Maestro's extension sends from Pi.

use serde::Deserialize;

use crate::gate::Start;
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError};

/// What the extension adds to the common payload.
#[derive(Deserialize)]
struct PiFields {
    /// How Pi was started.
    mode: Option<String>,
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
        "SessionStart" => EventKind::SessionStart {
            mode,
            start: start(&payload),
            transcript: payload.transcript_path.clone(),
        },
        "Stop" if payload.is_pause() => EventKind::Pause,
        "Stop" => EventKind::Stop {
            mode,
            turn: payload.turn(),
        },
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    Ok(payload.into_event(kind))
}

fn start(payload: &Payload) -> Option<Start> {
    match payload.source.as_deref() {
        Some("reload") => None,
        // Pi says `startup` when it continues a session too.
        _ => Some(Start::Resume),
    }
}
