//! Whether Claude Code's settings let hooks run, and let an unattended run commit and push.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::hosts::{Diagnostic, Site};
use crate::install::{edit_command, read_json};

/// The starts of the commands that an agent must be allowed to run.
const GIT_COMMANDS: [&str; 3] = ["git add ", "git commit ", "git push "];

pub fn diagnose(site: &Site) -> Vec<Diagnostic> {
    let layers = Layers::read(site);
    let enabled = match layers.where_true("/disableAllHooks") {
        Some(path) => Diagnostic::hooks_off("disableAllHooks", path),
        None => Diagnostic::hooks_on(),
    };
    vec![enabled, sandbox(&layers), permission(&layers)]
}

fn sandbox(layers: &Layers) -> Diagnostic {
    const NAME: &str = "sandbox";
    match layers.where_true("/sandbox/enabled") {
        Some(path) => Diagnostic::warning(
            NAME,
            "it is on: a push needs the remote's host in sandbox.network.allowedDomains",
            edit_command(path),
        ),
        None => Diagnostic::ok(NAME, "it is off"),
    }
}

fn permission(layers: &Layers) -> Diagnostic {
    const NAME: &str = "permission";
    for command in GIT_COMMANDS {
        let denied = layers.file_with_rule("deny", command);
        if let Some(path) = denied.or_else(|| layers.file_with_rule("ask", command)) {
            let detail = format!(
                "a permission rule keeps `claude -p` from `{}`",
                command.trim()
            );
            return Diagnostic::warning(NAME, detail, edit_command(path));
        }
    }
    let default_mode = layers.get("/permissions/defaultMode");
    let is_unrestricted = default_mode.is_some_and(|(mode, _)| mode == "bypassPermissions");
    let is_allowed = |command: &&str| layers.file_with_rule("allow", command).is_some();
    if is_unrestricted || GIT_COMMANDS.iter().all(is_allowed) {
        return Diagnostic::ok(NAME, "`claude -p` is allowed to commit and push");
    }
    Diagnostic::warning(
        NAME,
        "`claude -p` needs a flag or a rule that allows it to commit and push",
        "claude -p PROMPT --allowedTools 'Bash(git *)'",
    )
}

/// The settings files that apply in a folder, the strongest first.
struct Layers([(Value, PathBuf); 3]);

impl Layers {
    fn read(site: &Site) -> Self {
        let paths = [
            site.cwd.join(".claude/settings.local.json"),
            site.cwd.join(".claude/settings.json"),
            site.dir.join("settings.json"),
        ];
        Self(paths.map(|path| (read_json(&path), path)))
    }

    /// The value in force at a JSON pointer, and the file that it comes from.
    fn get(&self, pointer: &str) -> Option<(&Value, &Path)> {
        let mut layers = self.0.iter();
        layers.find_map(|(settings, path)| Some((settings.pointer(pointer)?, path.as_path())))
    }

    fn where_true(&self, pointer: &str) -> Option<&Path> {
        match self.get(pointer) {
            Some((Value::Bool(true), path)) => Some(path),
            _ => None,
        }
    }

    /// The file with a rule in the permission list `list` that covers `command`. These lists add
    /// up across files.
    fn file_with_rule(&self, list: &str, command: &str) -> Option<&Path> {
        for (settings, path) in &self.0 {
            let rules = settings["permissions"][list].as_array();
            let mut rules = rules.into_iter().flatten().filter_map(Value::as_str);
            if rules.any(|rule| covers(rule, command)) {
                return Some(path);
            }
        }
        None
    }
}

/// Whether a rule such as `Bash`, `Bash(git *)` or `Bash(git push:*)` applies to `command`.
fn covers(rule: &str, command: &str) -> bool {
    let pattern = rule
        .strip_prefix("Bash(")
        .and_then(|rest| rest.strip_suffix("*)"));
    match pattern {
        Some(prefix) => command.starts_with(prefix.trim_end_matches(':')),
        None => rule == "Bash",
    }
}
