//! Droid's hook events.

use serde::Deserialize;

use crate::gate::Start;
use crate::hosts::folder::read_settings;
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError};

/// The settings file that Droid keeps beside each transcript.
#[derive(Deserialize)]
struct SessionSettings {
    #[serde(default)]
    tags: Vec<Tag>,
}

#[derive(Deserialize)]
struct Tag {
    name: String,
}

pub fn decode(input: &[u8]) -> Result<HookEvent, PayloadError> {
    let payload: Payload = payload::parse(input)?;
    let kind = match payload.event_name() {
        "SessionStart" => EventKind::SessionStart {
            mode: mode(&payload),
            // Droid's `source` does not tell a resume from a new session.
            start: payload.start().map(|_| Start::Resume),
            transcript: payload.transcript_path.clone(),
        },
        "Stop" if payload.is_pause() => EventKind::Pause,
        "Stop" => EventKind::Stop {
            mode: mode(&payload),
            turn: payload.turn(),
        },
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    Ok(payload.into_event(kind))
}

/// `droid exec` tags its sessions.
fn mode(payload: &Payload) -> Mode {
    let Some(transcript) = &payload.transcript_path else {
        return Mode::Unknown;
    };
    match read_settings::<SessionSettings>(&transcript.with_extension("settings.json")) {
        Some(settings) if settings.tags.iter().any(|tag| tag.name == "exec") => Mode::Headless,
        Some(_) => Mode::Interactive,
        None => Mode::Unknown,
    }
}
