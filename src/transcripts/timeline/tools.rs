//! What each agent's tools do, by their names and their input.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reach::{Reach, patched_files};
use super::shell;
use crate::transcripts::ToolCall;
use crate::untrusted::from_json;

/// The names are in lower case.
const EDITORS: &[&str] = &[
    "write",
    "edit",
    "multiedit",
    "notebookedit",
    "create",
    "apply_patch",
    "applypatch",
    "notebook_edit",
    "replace",
    "write_file",
];
const DELEGATORS: [&str; 4] = ["agent", "task", "spawn_agent", "invoke_agent"];
/// They wait for, talk to or stop something whose own calls are in a log.
const CONTROLS: &[&str] = &[
    "bashoutput",
    "close_agent",
    "enter_plan_mode",
    "enterplanmode",
    "followup_task",
    "killshell",
    "list_agents",
    "list_background_processes",
    "list_bash",
    "read_agent",
    "read_background_output",
    "read_bash",
    "request_user_input",
    "resume_agent",
    "send_input",
    "send_message",
    "sendmessage",
    "stop_bash",
    "task_stop",
    "taskoutput",
    "taskstop",
    "wait",
    "wait_agent",
    "write_agent",
    "write_stdin",
];
const DIR_KEYS: [&str; 4] = ["workdir", "cwd", "dir_path", "directory"];
const PATCH_KEYS: [&str; 3] = ["input", "patch", "patchText"];
const FILE_KEYS: [&str; 5] = [
    "file_path",
    "path",
    "notebook_path",
    "filePath",
    "relative_path",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Edit,
    /// It starts a sub-agent.
    Delegate,
    /// One of Codex's scripts, in a log that has a call for each of its steps.
    Script,
    #[default]
    #[serde(other)]
    Command,
}

/// What a call is, and what it names. `None` if it cannot write.
pub fn describe(call: &ToolCall, home: Option<&Path>) -> Option<(Role, Reach)> {
    let name = call.name.to_ascii_lowercase();
    let name = name.as_str();
    let input = || from_json::<Value>(call.input.as_bytes()).unwrap_or_default();
    if let Some(command) = call.command() {
        return Some((Role::Command, command_reach(&command, &input(), home)?));
    }
    // Codex's scripts act through tools, so one that calls none does nothing.
    let is_script = name == "exec" && call.input.contains("tools");
    if CONTROLS.contains(&name) || !(is_script || call.could_write()) {
        return None;
    }
    let input = input();
    if let ("monitor", Some(command)) = (name, input["command"].as_str()) {
        return Some((Role::Command, command_reach(command, &input, home)?));
    }
    let mut reach = Reach::default();
    let files = FILE_KEYS.iter().filter_map(|key| input[key].as_str());
    if EDITORS.contains(&name) {
        let patch = PATCH_KEYS.iter().find_map(|key| input[key].as_str());
        let patch = patch.or(input.as_str()).unwrap_or(&call.input);
        for file in files.clone().chain(patched_files(patch)) {
            if let Some(path) = expand(file, home) {
                reach.written.add(path);
            }
        }
        // An edit whose file is not known may have written anywhere.
        if reach != Reach::default() {
            return Some((Role::Edit, reach));
        }
    }
    if DELEGATORS.contains(&name) {
        reach.runs_git = input["isolation"] == "worktree";
        return Some((Role::Delegate, reach));
    }
    reach.runs_git = matches!(name, "enterworktree" | "enter_worktree");
    reach.dirs.add(PathBuf::new());
    for path in files.filter_map(|file| expand(file, home)) {
        reach.mentioned.add(path);
    }
    Some((Role::Command, reach))
}

fn command_reach(command: &str, input: &Value, home: Option<&Path>) -> Option<Reach> {
    let dir = DIR_KEYS.iter().find_map(|key| input[key].as_str());
    let dir = dir.and_then(|dir| expand(dir, home)).unwrap_or_default();
    let mut reach = shell::reach(command, &dir, home)?;
    // Droid's, Gemini's and Qwen's ways to leave a command running.
    reach.detaches |= input["fireAndForget"] == true || input["is_background"] == true;
    Some(reach)
}

/// A tool's path, with `~` for the home. `None` if that is not known.
fn expand(path: &str, home: Option<&Path>) -> Option<PathBuf> {
    // Pi takes a path as it is typed in a prompt.
    let typed = path.strip_prefix('@');
    let path = typed
        .filter(|rest| rest.starts_with(['/', '~', '.']))
        .unwrap_or(path);
    match Path::new(path).strip_prefix("~") {
        Ok(below) => Some(home?.join(below)),
        Err(_) if path.is_empty() => None,
        Err(_) => Some(path.into()),
    }
}
