//! Whether OpenCode loads the plugin.

use super::vars;
use crate::env::switch;
use crate::hosts::{Diagnostic, Site};

pub fn diagnose(site: &Site) -> Vec<Diagnostic> {
    let enabled = if site.env.get(vars::PURE).and_then(switch) == Some(true) {
        let detail = format!("{} keeps it from loading plugins", vars::PURE);
        Diagnostic::problem("enabled", detail, format!("unset {}", vars::PURE))
    } else {
        Diagnostic::ok("enabled", "plugins are loaded")
    };
    let headless = Diagnostic::warning(
        "headless",
        "`opencode run` does not wait for a plugin, so it may exit before the agent is sent back",
        "maestro exec -- opencode run PROMPT",
    );
    vec![enabled, headless]
}
