//! Wiring Pi: one extension file, which is wholly Maestro's.

use std::path::Path;

use super::node_package;
use crate::hosts::ProjectWiring;
use crate::install::{Script, SettingsFile, Wanted};

const EXTENSION: Script = Script {
    source: include_str!("../../../installer/pi/maestro.js"),
    title: "this extension",
};

pub fn files(dir: &Path) -> Vec<SettingsFile> {
    vec![extension_file(dir).with_conflict(node_package::conflict(dir))]
}

pub fn project(root: &Path) -> ProjectWiring {
    let dir = root.join(".pi");
    ProjectWiring {
        file: extension_file(&dir),
        dir,
        is_found_from_below: false,
        advice: "Pi loads a project's extensions when it is started at the repository's root, once the folder is trusted or with -a.",
    }
}

fn extension_file(dir: &Path) -> SettingsFile {
    SettingsFile::at(dir.join("extensions/maestro.js")).with(Wanted::Always, [EXTENSION])
}
