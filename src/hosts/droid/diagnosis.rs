//! Whether Droid's settings let hooks run.

use std::path::Path;

use super::wiring::hooks_file;
use crate::hosts::{Diagnostic, Site};

pub fn diagnose(site: &Site) -> Vec<Diagnostic> {
    let sandbox = Diagnostic::warning(
        "sandbox",
        "`droid exec` refuses risky commands, such as a push, unless a flag allows them",
        "droid exec --auto high PROMPT",
    );
    vec![enabled(site.dir), sandbox]
}

fn enabled(dir: &Path) -> Diagnostic {
    let places = [(hooks_file(dir), ""), (dir.join("settings.json"), "/hooks")];
    Diagnostic::hooks_unless("hooksDisabled", &places)
}
