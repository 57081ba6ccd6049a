//! Whether Qwen Code's settings let hooks run.

use crate::hosts::{Diagnostic, Site};

pub fn diagnose(site: &Site) -> Vec<Diagnostic> {
    let files = [
        site.cwd.join(".qwen/settings.json"),
        site.dir.join("settings.json"),
    ];
    let permission = Diagnostic::warning(
        "permission",
        "`qwen PROMPT` needs a flag or a rule that allows it to commit and push",
        "qwen --yolo PROMPT",
    );
    vec![
        Diagnostic::hooks_unless("disableAllHooks", &files.map(|file| (file, ""))),
        permission,
    ]
}
