//! Wiring Codex: hooks in `hooks.json`; `notify` and the MCP server in `config.toml`.

use std::path::Path;

use serde_json::Value;

use super::INFO;
use super::config::{McpServer, Notify};
use crate::hosts::setup::{Action, PLUGIN, ProjectWiring};
use crate::install::{Edit, Hook, HookFormat, SettingsFile, Wanted, read_text};

pub const HOOKS_FILE: &str = "hooks.json";
pub const CONFIG_FILE: &str = "config.toml";
pub const HOW_TO_APPROVE: &str = "trust Maestro's hooks when it asks, or in /hooks";

/// Each event, and its timeout in seconds. Codex grants no more than 3 at the end of a session.
/// These must not change: Codex drops its approval of an entry that does.
const EVENTS: [(&str, u32); 4] = [
    ("SessionStart", 3600),
    ("Stop", 3600),
    ("SessionEnd", 3),
    ("UserPromptSubmit", 60),
];

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    vec![
        hooks_file(dir),
        SettingsFile::at(dir.join(CONFIG_FILE))
            .with(Wanted::Always, [Notify])
            .with(Wanted::WithMaestri, [McpServer]),
    ]
}

/// A project's config cannot set `notify`, so here nothing stands in for hooks that are not approved.
pub fn project(root: &Path) -> ProjectWiring {
    let dir = root.join(".codex");
    ProjectWiring {
        file: hooks_file(&dir),
        dir,
        is_found_from_below: true,
        advice: "Codex skips a project's hooks until each teammate has run codex there, and trusted the folder and the hooks.",
    }
}

pub fn has_plugin(dir: &Path) -> bool {
    let config = read_config(dir);
    let plugin = &config["plugins"][PLUGIN];
    plugin.is_object() && plugin["enabled"] != false
}

/// The user's config alone. Null if it cannot be read.
pub fn read_config(dir: &Path) -> Value {
    toml_edit::de::from_str(&read_text(&dir.join(CONFIG_FILE))).unwrap_or(Value::Null)
}

fn hooks_file(dir: &Path) -> SettingsFile {
    SettingsFile::at(dir.join(HOOKS_FILE))
        .without_bom()
        .with(Wanted::Always, hooks())
}

/// Only the person may approve hooks, so the installer can only ask them to.
pub fn advice(action: Action, dir: &Path) -> Option<String> {
    match action {
        Action::Install if has_stop_hook(dir) => Some(format!(
            "Codex skips new or changed hooks until you approve them: run codex, and \
             {HOW_TO_APPROVE}.\n\
             Those that have not changed stay approved."
        )),
        Action::Install => Some(format!(
            "Codex skips new or changed hooks until you approve them: run codex, and \
             {HOW_TO_APPROVE}.\n\
             Until then the gate works through notify, which `codex exec` does not wait for."
        )),
        Action::Uninstall if uninstall_moves_hooks(dir) => Some(
            "Codex ties approval to a hook's position, and yours have moved up: run codex, and \
             trust them again."
                .into(),
        ),
        Action::Uninstall => None,
    }
}

fn has_stop_hook(dir: &Path) -> bool {
    let text = read_text(&dir.join(HOOKS_FILE));
    let hook = Hook::new(HookFormat::standard(INFO.name), ("Stop", 0));
    matches!(hook.find(&text), Ok(Some(_)))
}

fn uninstall_moves_hooks(dir: &Path) -> bool {
    let text = read_text(&dir.join(HOOKS_FILE));
    hooks().iter().any(|hook| hook.precedes_others(&text))
}

fn hooks() -> [Hook; 4] {
    EVENTS.map(|event| Hook::new(HookFormat::standard(INFO.name), event))
}
