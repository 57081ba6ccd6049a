//! A query's tools, which its MCP servers may change while it runs.

use super::Context;
use crate::agent::mcp::ConnectedServers;
use crate::agent::{Agent, Error, Level, Tools};

pub(in crate::agent) struct Toolset {
    /// All of them, less those that are disallowed, and with ToolSearch if it is needed.
    pub tools: Tools,
    /// Those that are not a server's.
    own: Tools,
    pub servers: ConnectedServers,
}

impl Toolset {
    pub fn new(agent: &Agent, own: Tools, servers: ConnectedServers) -> Result<Self, Error> {
        Ok(Self {
            tools: combine(agent, &own, &servers)?,
            own,
            servers,
        })
    }

    /// Takes in the lists that servers have changed.
    pub async fn refresh(&mut self, context: &Context) {
        if !self.servers.refresh().await {
            return;
        }
        match combine(&context.agent, &self.own, &self.servers) {
            Ok(mut tools) => {
                tools.activate(&self.tools.activated());
                self.tools = tools;
            }
            Err(error) => context.agent.logger.log(Level::Warn, &error.message),
        }
    }
}

fn combine(agent: &Agent, own: &Tools, servers: &ConnectedServers) -> Result<Tools, Error> {
    let mut tools = own.clone();
    servers.register(agent, &mut tools)?;
    Ok(tools.disallow(&agent.disallowed).with_search())
}
