//! Wiring OpenCode: one plugin file, which is wholly Maestro's.

use std::path::Path;

use crate::install::{Script, SettingsFile, Wanted};

const PLUGIN: Script = Script {
    source: include_str!("../../../installer/opencode/maestro.js"),
    title: "this plugin",
};

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    vec![SettingsFile::at(dir.join("plugins/maestro.js")).with(Wanted::Always, [PLUGIN])]
}
