//! Wiring Copilot CLI: a file of Maestro's own, in the folder whose every file it loads.

use std::path::Path;

use serde_json::Value;

use super::INFO;
use crate::hosts::folder::read_settings;
use crate::install::{Hook, HookFormat, STOP_VALIDATOR, SettingsFile, Wanted};

/// Of several hooks that block a stop, only the first by its file's name is heard.
const FILE: &str = "hooks/00-maestro.json";

/// Each event, and its timeout in seconds. Spelled like this, they get Claude Code's payloads.
const EVENTS: [(&str, u32); 4] = [
    ("SessionStart", 3600),
    ("UserPromptSubmit", 60),
    ("Stop", 3600),
    ("SessionEnd", 60),
];

const FORMAT: HookFormat = HookFormat {
    is_grouped: false,
    version: Some(1),
    command_key: "bash",
    timeout_key: "timeoutSec",
    ..HookFormat::standard(INFO.name)
};

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    let hooks = EVENTS.map(|event| Hook::new(FORMAT, event));
    vec![
        SettingsFile::at(dir.join(FILE))
            .without_bom()
            .with(Wanted::Always, hooks),
    ]
}

/// Whether Copilot can read the file, and its stop hook names an executable that is there.
pub fn is_in_force(dir: &Path) -> bool {
    let file: Value = read_settings(&dir.join(FILE)).unwrap_or_default();
    let entries = file["hooks"]["Stop"].as_array().into_iter().flatten();
    let commands = entries.filter_map(|entry| shlex::split(entry[FORMAT.command_key].as_str()?));
    let mut words = commands.flatten();
    words.any(|word| word.ends_with(STOP_VALIDATOR) && Path::new(&word).is_file())
}
