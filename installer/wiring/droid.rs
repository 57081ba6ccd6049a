//! Droid: hooks in `hooks.json`, or in `settings.json` when the person keeps theirs there.

use std::path::Path;

use super::hooks::Hooks;
use super::{Host, MAX_FILE_BYTES, Role, SettingsFile};
use crate::files;

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    let (own, settings) = (dir.join("hooks.json"), dir.join("settings.json"));
    // Droid reads the hooks in its settings only while there is no hooks.json.
    let in_settings = !own.exists()
        && files::read_text(&settings, MAX_FILE_BYTES).is_ok_and(|text| text.contains("\"hooks\""));
    let file = |path, under, is_read| {
        let role = if is_read { Role::Gate } else { Role::Unread };
        SettingsFile::at(path).with(
            role,
            Hooks {
                host: Host::Droid,
                under,
                session_end_timeout: 60,
            },
        )
    };
    vec![
        file(own, &[], !in_settings),
        file(settings, &["hooks"], in_settings),
    ]
}
