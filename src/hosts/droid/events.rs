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
        // Droid's `source` does not tell a resume from a new session.
        "SessionStart" => EventKind::SessionStart(payload.start().map(|_| Start::Resume)),
        "Stop" => EventKind::Stop(payload.turn()),
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    let mode = mode(&payload);
    Ok(payload.into_event(mode, kind))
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
