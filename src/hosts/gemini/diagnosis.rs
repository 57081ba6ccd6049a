//! Whether Gemini CLI's settings let hooks run.

use super::wiring::HOOK_NAME;
use crate::hosts::{Diagnostic, Site};
use crate::install::read_json;

pub fn diagnose(site: &Site) -> Vec<Diagnostic> {
    let permission = Diagnostic::warning(
        "permission",
        "`gemini -p` needs a trusted folder, and a flag that allows it to commit and push",
        "gemini --skip-trust --yolo -p PROMPT",
    );
    vec![enabled(site), permission]
}

/// The project's switch overrides the user's, and their lists add up.
fn enabled(site: &Site) -> Diagnostic {
    let mut is_switched_on = false;
    for dir in [&site.cwd.join(".gemini"), site.dir] {
        let path = dir.join("settings.json");
        let config = &read_json(&path)["hooksConfig"];
        let mut disabled = config["disabled"].as_array().into_iter().flatten();
        if config["enabled"] == false && !is_switched_on {
            return Diagnostic::hooks_off("hooksConfig.enabled", &path);
        }
        if disabled.any(|name| name == HOOK_NAME) {
            return Diagnostic::hooks_off("hooksConfig.disabled", &path);
        }
        is_switched_on = config["enabled"] == true;
    }
    Diagnostic::hooks_on()
}
