//! The hook settings of `maestro run`. No hook is run.

use std::path::Path;

use maestro::Env;
use maestro::internal::run_hooks::{Event, Settings, satisfies};
use serde_json::json;

use super::{as_windows_saves, assert_line, write};

/// The input is read as a file, and then as a guard's rule and as the script before a command.
pub fn settings(input: &[u8]) {
    let cwd = Path::new("/project");
    let commands = |content: &[u8]| {
        let read = Settings::read(&[write("settings.json", content)], |note| {
            assert_line(note, 500);
        });
        let read = read.inspect_err(|cause| assert_line(cause, 1000)).ok()?;
        let call = json!({"tool_name": "Edit", "tool_input": {"file_path": "/project/a.ts"}});
        let hooks = read.matching(Event::PreToolUse, &call, cwd).into_iter();
        let shown = hooks.map(|hook| format!("{:?}", hook.command(&Env::default(), cwd)));
        Some(shown.collect::<Vec<_>>())
    };
    assert_eq!(commands(&as_windows_saves(input)), commands(input));

    let text = String::from_utf8_lossy(input);
    if !text.starts_with("{\"") {
        let edit = json!({"file_path": "/project/a.ts"});
        satisfies(&format!("Edit({text})"), "Edit", &edit, cwd);
        let script = json!({"command": format!("{text}\ngit push origin")});
        assert!(satisfies("Bash(git push *)", "Bash", &script, cwd));
    }
}
