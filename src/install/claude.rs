//! Claude Code: hooks in `settings.json`, and the MCP server in `.claude.json`.

use std::path::Path;

use serde_json::json;

use super::error::Fault;
use super::hooks::Hook;
use super::json::{self, Node};
use super::{Edit, Host, MCP_SERVER, MPO_EXTENSION, Role, SettingsFile, Toolbox};
use crate::{Env, vars};

const SERVERS: &[&str] = &["mcpServers"];

pub fn files(dir: &Path, env: &Env) -> Vec<SettingsFile> {
    let hooks = Hook::all(Host::Claude, &["hooks"]);
    let state = match env.path(vars::CLAUDE_CONFIG_DIR) {
        Some(_) => dir.join(".claude.json"),
        None => dir.with_file_name(".claude.json"),
    };
    vec![
        SettingsFile::at(dir.join("settings.json")).with(Role::Gate, hooks),
        SettingsFile::at(state).with(Role::Maestri, [McpServer]),
    ]
}

/// Claude Code hands a server its whole environment, so the entry names no variables.
struct McpServer;

impl Edit for McpServer {
    fn executable(&self) -> &'static str {
        MPO_EXTENSION
    }

    fn find(&self, text: &str) -> Result<Option<Toolbox>, Fault> {
        let servers = Node::root(text)?.descend(SERVERS);
        let command =
            servers.and_then(|servers| servers.get(MCP_SERVER)?.read::<String>("command"));
        Ok(command.and_then(|command| Toolbox::holding(&command, MPO_EXTENSION)))
    }

    fn add(&self, text: &str, toolbox: &Toolbox) -> Result<String, Fault> {
        let text = json::with_container(text, SERVERS, '{')?;
        let servers = json::container(&text, SERVERS)?;
        let command = toolbox.path(MPO_EXTENSION);
        match servers.get(MCP_SERVER) {
            None => {
                let server = json!({"type": "stdio", "command": command, "args": ["mcp"]});
                Ok(servers.set(MCP_SERVER, &server))
            }
            Some(server) if self.find(&text)?.is_some() => Ok(server.set("command", &command)),
            Some(_) => Err(Fault::Foreign("the MCP server named maestri")),
        }
    }

    fn remove(&self, text: &str, original: &str) -> Result<String, Fault> {
        let servers = json::container(text, SERVERS)?;
        let server = json::container(text, &[SERVERS, &[MCP_SERVER]].concat())?;
        json::pruned(servers.remove(&server), SERVERS, original)
    }
}
