//! Whether Copilot CLI's settings let hooks run.

use super::vars::{PASSED_TOKEN, WITHHELD_TOKEN};
use crate::hosts::{Diagnostic, Site};

pub fn diagnose(site: &Site) -> Vec<Diagnostic> {
    let files = [
        site.cwd.join(".github/copilot/settings.json"),
        site.dir.join("settings.json"),
    ];
    let permission = Diagnostic::warning(
        "permission",
        "`copilot -p` needs a flag that allows it to commit and push",
        "copilot --allow-all-tools -p PROMPT",
    );
    let enabled = Diagnostic::hooks_unless("disableAllHooks", &files.map(|file| (file, "")));
    let mut rows = vec![enabled, permission];
    if site.env.get(WITHHELD_TOKEN).is_some() && site.env.get(PASSED_TOKEN).is_none() {
        rows.push(Diagnostic::warning(
            "token",
            format!("it keeps {WITHHELD_TOKEN} from hooks, so the gate may not be able to read CI"),
            format!("set {PASSED_TOKEN} too, or run: gh auth login"),
        ));
    }
    rows
}
