//! Whether Claude Code's settings let hooks run, and let an unattended run commit and push.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::agents::enabled;
use super::check::Check;
use crate::install::{edit_command, read_json};

/// The settings files that apply in a folder, the strongest first.
struct Layers([(Value, PathBuf); 3]);

pub fn examine(dir: &Path, cwd: &Path) -> Vec<Check> {
    let paths = [
        cwd.join(".claude/settings.local.json"),
        cwd.join(".claude/settings.json"),
        dir.join("settings.json"),
    ];
    let layers = Layers(paths.map(|path| (read_json(&path), path)));
    let off = layers.where_true("/disableAllHooks");
    vec![
        enabled(off.map(|path| ("disableAllHooks", path))),
        layers.sandbox(),
    ]
}

impl Layers {
    fn all(&self, pointer: &str) -> impl Iterator<Item = (&Value, &Path)> {
        self.0
            .iter()
            .filter_map(move |(settings, path)| Some((settings.pointer(pointer)?, &**path)))
    }

    fn where_true(&self, pointer: &str) -> Option<&Path> {
        self.all(pointer)
            .next()
            .and_then(|(value, path)| (value == true).then_some(path))
    }

    /// The file with a rule in the list `kind` that covers `command`. Lists add up across files.
    fn rule(&self, kind: &str, command: &str) -> Option<PathBuf> {
        let covers = |rule: &str| {
            let pattern = rule
                .strip_prefix("Bash(")
                .and_then(|rest| rest.strip_suffix("*)"));
            rule == "Bash"
                || pattern.is_some_and(|start| command.starts_with(start.trim_end_matches(':')))
        };
        let pointer = format!("/permissions/{kind}");
        let (_, path) = self.all(&pointer).find(|(rules, _)| {
            rules
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .any(covers)
        })?;
        Some(path.to_owned())
    }

    fn sandbox(&self) -> Check {
        const NAME: &str = "sandbox";
        const COMMANDS: [&str; 3] = ["git add ", "git commit ", "git push "];
        for command in COMMANDS {
            if let Some(path) = self
                .rule("deny", command)
                .or_else(|| self.rule("ask", command))
            {
                let detail = format!(
                    "a permission rule keeps `claude -p` from `{}`",
                    command.trim()
                );
                return Check::warning(NAME, detail, edit_command(&path));
            }
        }
        if let Some(path) = self.where_true("/sandbox/enabled") {
            return Check::warning(
                NAME,
                "it is on: a push needs the remote's host in sandbox.network.allowedDomains",
                edit_command(path),
            );
        }
        let unrestricted = self
            .all("/permissions/defaultMode")
            .next()
            .is_some_and(|(mode, _)| mode == "bypassPermissions");
        if unrestricted
            || COMMANDS
                .iter()
                .all(|command| self.rule("allow", command).is_some())
        {
            return Check::ok(NAME, "it may commit and push");
        }
        Check::warning(
            NAME,
            "`claude -p` may not commit and push unless a flag allows it",
            "claude -p PROMPT --allowedTools 'Bash(git *)'",
        )
    }
}
