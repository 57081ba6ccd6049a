//! Wiring Pi: one extension file, which is wholly Maestro's.

use std::path::Path;

use super::node_package;
use crate::install::{Script, SettingsFile, Wanted};

const EXTENSION: Script = Script {
    source: include_str!("../../../installer/pi/maestro.js"),
    title: "this extension",
};

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    let extension = SettingsFile::at(dir.join("extensions/maestro.js"))
        .with(Wanted::Always, [EXTENSION])
        .with_conflict(node_package::conflict(dir));
    vec![extension]
}
