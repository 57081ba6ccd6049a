//! Whether Pi's settings let the extension load.

use std::path::Path;

use serde_json::Value;

use crate::hosts::{Diagnostic, Site};
use crate::install::read_json;

pub fn diagnose(site: &Site) -> Vec<Diagnostic> {
    vec![enabled(site.dir), Diagnostic::ok("sandbox", "Pi has none")]
}

fn enabled(dir: &Path) -> Diagnostic {
    let path = dir.join("settings.json");
    let settings = read_json(&path);
    let entries = settings["extensions"].as_array().into_iter().flatten();
    for entry in entries.filter_map(Value::as_str) {
        if entry.starts_with(['-', '!']) && entry.ends_with("maestro.js") {
            return Diagnostic::hooks_off(entry, &path);
        }
    }
    Diagnostic::hooks_on()
}
