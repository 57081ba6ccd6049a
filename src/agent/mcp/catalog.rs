//! The servers' tools, as the model sees them.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::model::{JsonObject, Tool as Listed};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::client::Client;
use super::output::output;
use super::pool::Lease;
use crate::agent::{Agent, Error, Tool, Tools};
use crate::untrusted::{self, clean, head};

/// The longest tool name that providers take.
const MAX_NAME_CHARS: usize = 64;
const HASH_BYTES: usize = 4;
const MAX_INSTRUCTIONS_BYTES: usize = 8 << 10;

/// A connected server, and the tools that it has listed.
pub struct ServerTools {
    lease: Arc<Lease>,
    tools: Arc<[Listed]>,
    instructions: String,
}

impl ServerTools {
    pub fn new(lease: Lease, client: &Client) -> Self {
        let instructions = client.instructions().unwrap_or_default();
        Self {
            lease: Arc::new(lease),
            tools: client.tools(),
            instructions: clean(head(instructions.trim(), MAX_INSTRUCTIONS_BYTES)),
        }
    }
}

/// The servers of one query.
#[derive(Default)]
pub struct ConnectedServers(Vec<ServerTools>);

impl FromIterator<ServerTools> for ConnectedServers {
    fn from_iter<I: IntoIterator<Item = ServerTools>>(servers: I) -> Self {
        Self(servers.into_iter().collect())
    }
}

impl ConnectedServers {
    /// The name of each server that has tools and says how to use them, and what it says.
    pub fn instructions(&self) -> impl Iterator<Item = (String, &str)> {
        let servers = self.0.iter();
        servers
            .filter(|server| !server.instructions.is_empty() && !server.tools.is_empty())
            .map(|server| (untrusted::name(server.lease.name()), &*server.instructions))
    }

    /// Asks the servers that have announced a change. Returns whether any list is now another.
    pub async fn refresh(&mut self) -> bool {
        let mut has_changed = false;
        for server in &mut self.0 {
            let Some(client) = server.lease.open_client() else {
                continue;
            };
            client.take_in_changes().await;
            let tools = client.tools();
            has_changed |= !Arc::ptr_eq(&tools, &server.tools);
            server.tools = tools;
        }
        has_changed
    }

    /// Each tool holds its server's lease, so the server is busy for as long as `tools` lives.
    pub fn register(&self, agent: &Agent, tools: &mut Tools) -> Result<(), Error> {
        register(agent, &self.0, tools)
    }
}

fn register(agent: &Agent, servers: &[ServerTools], tools: &mut Tools) -> Result<(), Error> {
    let all = || {
        servers
            .iter()
            .flat_map(|server| server.tools.iter().map(move |tool| (&server.lease, tool)))
    };
    let raw_name = |lease: &Lease, tool: &Listed| format!("mcp__{}__{}", lease.name(), tool.name);
    let raw_names: HashSet<_> = all().map(|(lease, tool)| raw_name(lease, tool)).collect();
    for (lease, listed) in all() {
        let raw_name = raw_name(lease, listed);
        let sanitized = raw_name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        // A name that had to be changed yields to one that had not, whichever is listed first.
        let clashes =
            tools.is_taken(&sanitized) || (sanitized != raw_name && raw_names.contains(&sanitized));
        let name = if clashes || sanitized.len() > MAX_NAME_CHARS {
            hashed(&sanitized, lease.name(), &listed.name)
        } else {
            sanitized.clone()
        };
        // A hash must not get a tool past the deny list.
        let is_denied = name != sanitized && agent.disallowed.contains(&sanitized);
        if is_denied || tools.is_taken(&name) {
            continue;
        }
        let tool = tool(name, lease, listed);
        if agent.mcp.defers_tools {
            tools.defer(tool)?;
        } else {
            tools.add(tool)?;
        }
    }
    Ok(())
}

fn hashed(sanitized: &str, server: &str, tool: &str) -> String {
    let hash = Sha256::digest(format!("{server}\0{tool}"));
    let room = MAX_NAME_CHARS - 1 - 2 * HASH_BYTES;
    format!("{sanitized:.room$}_{}", hex::encode(&hash[..HASH_BYTES]))
}

fn tool(name: String, lease: &Arc<Lease>, listed: &Listed) -> Tool {
    let description = listed
        .description
        .as_deref()
        .or(listed.title.as_deref())
        .unwrap_or("");
    let schema = Value::Object(JsonObject::clone(&listed.input_schema));
    let (lease, own_name) = (Arc::clone(lease), listed.name.to_string());
    Tool::from_schema(name, description, schema, move |arguments: JsonObject| {
        let (lease, own_name) = (Arc::clone(&lease), own_name.clone());
        async move {
            let result = async { lease.client().await?.call(own_name, arguments).await }.await;
            let result = result.map_err(|cause| format!("MCP server {}: {cause}", lease.name()))?;
            Ok(output(result))
        }
    })
}
