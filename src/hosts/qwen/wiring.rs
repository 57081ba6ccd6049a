//! Wiring Qwen Code: hooks in `settings.json`.

use std::path::Path;

use super::INFO;
use crate::install::{Hook, HookFormat, SettingsFile, Wanted};

/// Each event, and its timeout in seconds.
const EVENTS: [(&str, u32); 4] = [
    ("SessionStart", 3600),
    ("UserPromptSubmit", 60),
    ("Stop", 3600),
    ("SessionEnd", 60),
];

const FORMAT: HookFormat = HookFormat {
    allows_comments: true,
    name: Some("maestro"),
    // It reads a timeout of 1,000 or more as milliseconds, and older versions read every one so.
    timeout_units_per_second: 1000,
    ..HookFormat::standard(INFO.name)
};

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    let hooks = EVENTS.map(|event| Hook::new(FORMAT, event));
    vec![SettingsFile::at(dir.join("settings.json")).with(Wanted::Always, hooks)]
}
