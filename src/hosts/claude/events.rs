//! Claude Code's hook events.

use std::path::Path;

use serde::Deserialize;

use super::vars;
use crate::Env;
use crate::gate::switch;
use crate::hosts::folder::read_settings;
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError, Turn};

/// `user_dir` is the folder of the user's settings, if there is one.
pub fn decode(input: &[u8], user_dir: Option<&Path>, env: &Env) -> Result<HookEvent, PayloadError> {
    let payload: Payload = payload::parse(input)?;
    let kind = match payload.event_name() {
        "SessionStart" => EventKind::SessionStart {
            mode: mode(env),
            start: payload.start(),
            transcript: payload.transcript_path.clone(),
        },
        "Stop" if payload.is_pause() => EventKind::Pause,
        "Stop" => EventKind::Stop {
            mode: mode(env),
            turn: Turn {
                sandboxed: is_sandboxed(user_dir, payload.dir(), env),
                ..payload.turn()
            },
        },
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    Ok(payload.into_event(kind))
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

fn is_sandboxed(user_dir: Option<&Path>, cwd: &Path, env: &Env) -> bool {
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
