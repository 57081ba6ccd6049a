//! Wiring Claude Code: hooks in `settings.json`, and the MCP server in `.claude.json`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::events::WAKE_SUMMARY;
use super::{INFO, vars};
use crate::Env;
use crate::hosts::folder;
use crate::hosts::setup::{PLUGIN, ProjectWiring};
use crate::install::json::{self, Node};
use crate::install::{
    BinDir, Edit, Error, Hook, HookFormat, MCP_SERVER, MPO_EXTENSION, Setting, SettingsFile, Wanted,
};

/// Each event, and its timeout in seconds.
const EVENTS: [(&str, u32); 4] = [
    ("SessionStart", 3600),
    ("Stop", 3600),
    ("SessionEnd", 60),
    ("UserPromptSubmit", 60),
];
/// The events that start a waiter. A waiter exits to hand over its news, and if that starts no turn,
/// the prompt event is the only one that follows.
const WAITING_EVENTS: [&str; 3] = ["Stop", "StopFailure", "UserPromptSubmit"];
/// With `async`, a Claude Code too old to wake still does not hold the terminal for the waiter.
const WAITING_KEYS: &[(&str, Setting)] = &[
    ("async", Setting::True),
    ("asyncRewake", Setting::True),
    ("rewakeSummary", Setting::Text(WAKE_SUMMARY)),
    ("rewakeMessage", Setting::Text("From Maestro:")),
];
const SERVERS: &[&str] = &["mcpServers"];

pub fn files(dir: &Path, env: &Env) -> Vec<SettingsFile> {
    let state = match env.path(vars::CONFIG_DIR) {
        Some(_) => dir.join(".claude.json"),
        None => dir.with_file_name(".claude.json"),
    };
    vec![
        hooks_file(dir),
        SettingsFile::at(state).with(Wanted::WithMaestri, [McpServer]),
    ]
}

pub fn project(root: &Path) -> ProjectWiring {
    let dir = root.join(".claude");
    ProjectWiring {
        file: hooks_file(&dir),
        dir,
        is_found_from_below: false,
        advice: "Claude Code runs a project's hooks when it is started at the repository's root. In a terminal, the folder must be trusted.",
    }
}

pub fn has_plugin(dir: &Path, root: &Path) -> bool {
    let files = [
        dir.join("settings.json"),
        root.join(".claude/settings.json"),
        root.join(".claude/settings.local.json"),
    ];
    // A later file overrides an earlier one.
    let pointer = format!("/enabledPlugins/{PLUGIN}");
    let is_on = |file: &PathBuf| folder::setting(file, &pointer).as_bool();
    files.iter().rev().find_map(is_on) == Some(true)
}

fn hooks_file(dir: &Path) -> SettingsFile {
    let hooks = EVENTS.map(|event| Hook::new(HookFormat::standard(INFO.name), event));
    let waiters = WAITING_EVENTS
        .map(|event| Hook::waiter(HookFormat::standard(INFO.name), event, WAITING_KEYS));
    SettingsFile::at(dir.join("settings.json"))
        .with(Wanted::Always, hooks)
        .with(Wanted::Always, waiters)
}

/// Claude Code hands a server its whole environment, so the entry names no variables.
struct McpServer;

impl Edit for McpServer {
    fn executable(&self) -> &'static str {
        MPO_EXTENSION
    }

    fn find(&self, text: &str) -> Result<Option<BinDir>, Error> {
        json::ensure_strict(text)?;
        let servers = Node::root(text)?.descend(SERVERS);
        let command =
            servers.and_then(|servers| servers.get(MCP_SERVER)?.read::<String>("command"));
        Ok(command.and_then(|command| BinDir::of_program(&command, MPO_EXTENSION)))
    }

    fn add(&self, text: &str, bin_dir: &BinDir) -> Result<String, Error> {
        let text = json::with_container(text, SERVERS, '{')?;
        let servers = json::container(&text, SERVERS)?;
        let command = bin_dir.path(MPO_EXTENSION);
        match servers.get(MCP_SERVER) {
            None => {
                let server = json!({"type": "stdio", "command": command, "args": ["mcp"]});
                Ok(servers.set(MCP_SERVER, &server))
            }
            Some(server) if self.find(&text)?.is_some() => Ok(server.set("command", &command)),
            Some(_) => Err(Error::Foreign("the MCP server named maestri")),
        }
    }

    fn remove(&self, text: &str, original: &str) -> Result<String, Error> {
        let servers = json::container(text, SERVERS)?;
        let server = json::container(text, &[SERVERS, &[MCP_SERVER]].concat())?;
        json::pruned(servers.remove(&server), SERVERS, original)
    }
}
