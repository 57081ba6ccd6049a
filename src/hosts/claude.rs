//! Claude Code.

use std::path::PathBuf;

use serde::Deserialize;

use super::{Circumstances, Host, Payload, read_settings};
use crate::gate::switch;
use crate::{Env, vars};

pub(super) const HOST: Host = Host {
    name: "claude",
    continues_after_exit: false,
    describe,
};

fn describe(payload: &Payload, env: &Env) -> Circumstances {
    let attended = env.get(vars::CLAUDE_CODE_SESSION_ATTENDED).and_then(switch);
    let from_sdk = env
        .get(vars::CLAUDE_CODE_ENTRYPOINT)
        .filter(|name| name.starts_with("sdk-"))
        .map(|_| true);
    Circumstances {
        headless: attended.map(|attended| !attended).or(from_sdk),
        sandboxed: settings_files(payload, env).any(|file| enables_sandbox(&file)),
        start: payload.start(),
        turn_started: None,
    }
}

fn settings_files(payload: &Payload, env: &Env) -> impl Iterator<Item = PathBuf> {
    let user = env
        .path(vars::CLAUDE_CONFIG_DIR)
        .or_else(|| Some(env.path(vars::HOME)?.join(".claude")));
    let project = env
        .path(vars::CLAUDE_PROJECT_DIR)
        .unwrap_or_else(|| payload.dir().to_owned())
        .join(".claude");
    let files = [
        project.join("settings.json"),
        project.join("settings.local.json"),
    ];
    user.map(|dir| dir.join("settings.json"))
        .into_iter()
        .chain(files)
}

fn enables_sandbox(file: &std::path::Path) -> bool {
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
