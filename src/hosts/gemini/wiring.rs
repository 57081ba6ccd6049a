//! Wiring Gemini CLI: hooks in `settings.json`.

use std::path::Path;

use super::INFO;
use super::vars::strips_variables;
use crate::install::{Hook, HookFormat, SettingsFile, Wanted};
use crate::{Env, gate, vars};

/// What Gemini CLI calls our hooks, on its screen and in `hooksConfig.disabled`.
pub const HOOK_NAME: &str = "maestro";

const FORMAT: HookFormat = HookFormat {
    allows_comments: true,
    stop_event: "AfterAgent",
    name: Some(HOOK_NAME),
    // Gemini CLI takes the shell's "not found" for a block, and sets no limit on those.
    command_suffix: " || true",
    timeout_units_per_second: 1000,
    ..HookFormat::standard(INFO.name)
};

/// In GitHub Actions, Gemini CLI gives a hook only the variables that its entry names.
pub fn files(dir: &Path, env: &Env) -> Vec<SettingsFile> {
    let for_any = [vars::ATTEMPT, vars::DATA_DIR, vars::LOG, vars::SUPERVISED].map(str::to_owned);
    let mut for_stop = [&for_any[..], &gate::variables_in_actions()].concat();
    // `gemini hooks migrate` copies these entries into a project, with the variables' values.
    if !strips_variables(env) {
        for_stop.retain(|name| !name.ends_with("_TOKEN"));
    }
    let hooks = [
        Hook::new(FORMAT, ("SessionStart", 3600)).passing(for_any.to_vec()),
        Hook::new(FORMAT, ("BeforeAgent", 60)),
        Hook::new(FORMAT, (FORMAT.stop_event, 3600)).passing(for_stop),
        Hook::new(FORMAT, ("SessionEnd", 60)).passing(for_any.to_vec()),
    ];
    let settings = SettingsFile::at(dir.join("settings.json")).without_bom();
    vec![settings.with(Wanted::Always, hooks)]
}
