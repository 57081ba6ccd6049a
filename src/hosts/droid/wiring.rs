//! Wiring Droid: hooks in its hooks file, or in `settings.json` when the person keeps theirs there.
//!
//! One list hides another. `hooks.json` hides all of the older `hooks/hooks.json`, and either
//! hides what `settings.json` has for the same event. So each entry joins the list that is in force.

use std::path::{Path, PathBuf};

use super::INFO;
use crate::install::{Edit, Hook, HookFormat, SettingsFile, Wanted, read_text};

const HOOKS_FILE: &str = "hooks.json";
const OLD_HOOKS_FILE: &str = "hooks/hooks.json";
const SETTINGS_FILE: &str = "settings.json";

/// Each event, and its timeout in seconds.
const EVENTS: [(&str, u32); 3] = [("SessionStart", 3600), ("Stop", 3600), ("SessionEnd", 60)];

const IN_SETTINGS: HookFormat = HookFormat::standard(INFO.name);
const IN_HOOKS_FILE: HookFormat = HookFormat {
    under: &[],
    ..IN_SETTINGS
};

/// The hooks file that Droid reads, which need not exist.
pub fn hooks_file(dir: &Path) -> PathBuf {
    let (current, old) = (dir.join(HOOKS_FILE), dir.join(OLD_HOOKS_FILE));
    if !current.exists() && old.exists() {
        old
    } else {
        current
    }
}

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    let targets = EVENTS.map(|event| file_in_force(dir, event));
    let candidates = [
        (HOOKS_FILE, IN_HOOKS_FILE),
        (OLD_HOOKS_FILE, IN_HOOKS_FILE),
        (SETTINGS_FILE, IN_SETTINGS),
    ];
    let mut files = Vec::new();
    for (name, format) in candidates {
        let mut file = SettingsFile::at(dir.join(name)).without_bom();
        for (event, target) in EVENTS.into_iter().zip(&targets) {
            let wanted = if *target == file.path {
                Wanted::Always
            } else {
                Wanted::Never
            };
            file = file.with(wanted, [Hook::new(format, event)]);
        }
        files.push(file);
    }
    files
}

/// The file whose list for `event` Droid would run, leaving Maestro's own entries aside.
fn file_in_force(dir: &Path, event: (&'static str, u32)) -> PathBuf {
    let hooks_path = hooks_file(dir);
    let hook = Hook::new(IN_HOOKS_FILE, event);
    let has_their_hooks = match hook.remove(&read_text(&hooks_path), "") {
        Ok(without_ours) => hook.is_listed_in(&without_ours),
        // A file that cannot be parsed may have some.
        Err(_) => true,
    };
    if has_their_hooks {
        return hooks_path;
    }
    let settings_path = dir.join(SETTINGS_FILE);
    let settings = read_text(&settings_path);
    let uses_only_settings = !hooks_path.exists() && settings.contains("\"hooks\"");
    if uses_only_settings || Hook::new(IN_SETTINGS, event).is_listed_in(&settings) {
        settings_path
    } else {
        hooks_path
    }
}
