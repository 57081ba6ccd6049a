//! Codex's hook events.

use std::path::Path;

use super::rollout::Rollout;
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError, Turn};
use crate::sys;

pub fn decode(input: &[u8]) -> Result<HookEvent, PayloadError> {
    let payload: Payload = payload::parse(input)?;
    let event = payload.event_name();
    if event == "UserPromptSubmit" {
        return Ok(prompt(payload));
    }
    let rollout = read_rollout(&payload);
    let mode = mode(&payload, rollout.as_ref());
    let kind = match event {
        "SessionStart" => EventKind::SessionStart(payload.start()),
        "Stop" => EventKind::Stop(Turn {
            // Codex has a sandbox unless the rollout shows otherwise.
            sandboxed: rollout.as_ref().is_none_or(Rollout::is_sandboxed),
            started_at: rollout.and_then(|rollout| rollout.turn_started),
            ..payload.turn()
        }),
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    Ok(payload.into_event(mode, kind))
}

fn prompt(payload: Payload) -> HookEvent {
    if payload.agent_id.is_some() {
        return payload.into_event(Mode::Unknown, EventKind::Other);
    }
    let mut prompt = payload.typed_prompt();
    // A rollout may be long, and most prompts need nothing from it.
    let mut mode = mode_of_parent();
    if mode == Mode::Unknown || prompt.marker.is_some() {
        let rollout = read_rollout(&payload);
        mode = self::mode(&payload, rollout.as_ref());
        // Any program can queue a message, the agent's own commands included.
        if rollout.as_ref().is_some_and(Rollout::is_queued) {
            prompt.marker = None;
        }
    }
    payload.into_event(mode, EventKind::Prompt(prompt))
}

fn read_rollout(payload: &Payload) -> Option<Rollout> {
    let path = payload.transcript_path.as_deref()?;
    Rollout::read(path, payload.turn_id.as_deref())
}

fn mode(payload: &Payload, rollout: Option<&Rollout>) -> Mode {
    let recorded = match rollout {
        Some(rollout) if rollout.is_headless() => Mode::Headless,
        Some(_) => Mode::Interactive,
        None => Mode::Unknown,
    };
    if recorded != Mode::Unknown && payload.turn_id.is_some() {
        return recorded;
    }
    // Before its first turn a rollout tells only how the thread was created, not how it runs now.
    match mode_of_parent() {
        Mode::Unknown => recorded,
        known => known,
    }
}

/// The mode that the arguments of the Codex above this hook ask for.
fn mode_of_parent() -> Mode {
    // A shell may stand between Codex and the hook.
    for process in sys::ancestors().take(2) {
        let arguments = process.arguments();
        if !arguments.first().is_some_and(|program| is_codex(program)) {
            continue;
        }
        if arguments.iter().any(|word| word == "exec" || word == "e") {
            return Mode::Headless;
        }
        return Mode::Interactive;
    }
    Mode::Unknown
}

fn is_codex(program: &str) -> bool {
    let name = Path::new(program).file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"codex")
}
