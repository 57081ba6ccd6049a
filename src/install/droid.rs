//! Droid: hooks in its hooks file, or in `settings.json` when the person keeps theirs there.
//!
//! One list hides another. `hooks.json` hides all of the older `hooks/hooks.json`, and either
//! hides what `settings.json` has for the same event. So each entry joins the list that is in force.

use std::path::{Path, PathBuf};

use super::hooks::Hook;
use super::{Edit, Host, MAX_FILE_BYTES, Role, SettingsFile};
use crate::files;

const HOOKS_FILES: [&str; 2] = ["hooks.json", "hooks/hooks.json"];

/// The hooks file that Droid reads, which need not exist.
#[must_use]
pub fn hooks_file(dir: &Path) -> PathBuf {
    let mut paths = HOOKS_FILES.iter().map(|name| dir.join(name));
    let found = paths.find(|path| path.exists());
    found.unwrap_or_else(|| dir.join(HOOKS_FILES[0]))
}

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    let (read, settings) = (hooks_file(dir), dir.join("settings.json"));
    let [read_text, settings_text] =
        [&read, &settings].map(|path| files::read_text(path, MAX_FILE_BYTES).unwrap_or_default());
    let prefers_settings = !read.exists() && settings_text.contains("\"hooks\"");
    let (top, nested) = (
        Hook::all(Host::Droid, &[]),
        Hook::all(Host::Droid, &["hooks"]),
    );
    let homes = [0, 1, 2].map(|event| {
        let theirs = top[event].remove(&read_text, "");
        let is_taken = theirs.map_or(true, |text| top[event].is_listed_in(&text));
        if !is_taken && (prefers_settings || nested[event].is_listed_in(&settings_text)) {
            &settings
        } else {
            &read
        }
    });
    let file = |path: PathBuf, under| {
        let roles = homes.map(|home| {
            if *home == path {
                Role::Gate
            } else {
                Role::Unread
            }
        });
        let hooks = roles.into_iter().zip(Hook::all(Host::Droid, under));
        hooks.fold(
            SettingsFile::at(path).without_bom(),
            |file, (role, hook)| file.with(role, [hook]),
        )
    };
    vec![
        file(dir.join(HOOKS_FILES[0]), &[]),
        file(dir.join(HOOKS_FILES[1]), &[]),
        file(settings.clone(), &["hooks"]),
    ]
}
