//! Whether Droid's settings let hooks run.

use std::path::Path;

use serde_json::Value;

use super::wiring::hooks_file;
use crate::hosts::{Diagnostic, Site};
use crate::install::read_json;

pub fn diagnose(site: &Site) -> Vec<Diagnostic> {
    let sandbox = Diagnostic::warning(
        "sandbox",
        "`droid exec` refuses risky commands, such as a push, unless a flag allows them",
        "droid exec --auto high PROMPT",
    );
    vec![enabled(site.dir), sandbox]
}

/// The first file that has the switch decides.
fn enabled(dir: &Path) -> Diagnostic {
    let places = [
        (hooks_file(dir), "/hooksDisabled"),
        (dir.join("settings.json"), "/hooks/hooksDisabled"),
    ];
    for (path, pointer) in places {
        match read_json(&path).pointer(pointer) {
            Some(Value::Bool(true)) => return Diagnostic::hooks_off("hooksDisabled", &path),
            Some(Value::Bool(false)) => break,
            _ => {}
        }
    }
    Diagnostic::hooks_on()
}
