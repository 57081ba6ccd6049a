//! Tools from MCP servers.
//!
//! An [`McpServer`] says how to reach a server. For each one, a query takes a `Lease` from the
//! agent's [`Pool`], which starts a `Client` or hands out the one it has. The client's tools join
//! the query's, and hold the lease until the query ends. `docs/mcp.md` is the manual.

mod catalog;
mod child;
mod client;
mod config;
mod error;
mod launch;
mod output;
mod pool;
mod server;
mod sse;
mod tracker;

use std::time::Duration;

pub(super) use catalog::ConnectedServers;
use catalog::ServerTools;
use futures::future::join_all;
use launch::Launch;
use pool::{Limits, Pool};
pub use server::{McpServer, McpServers};

use super::run::Context;
use super::task::Callback;
use super::{Agent, BoxError, Error, ErrorKind, SessionInfo};
use crate::{untrusted, vars};

const IDLE_TTL: Duration = Duration::from_mins(5);
const POOL_MAX: usize = 16;
const MAX_SERVERS: usize = 200;

/// An agent's MCP options, and the pool that it shares with its clones.
#[derive(Clone, Default)]
pub(super) struct Mcp {
    servers: McpServers,
    resolver: Option<Callback<SessionInfo, McpServers>>,
    defers_tools: bool,
    pool: Pool,
}

impl Agent {
    /// Gives every [`query`](Self::query) the tools of this server, as `mcp__NAME__TOOL`.
    ///
    /// The first query starts it, and later ones share it. A server that fails is skipped with an
    /// [`Event::Status`](super::Event::Status), and the next query tries it again.
    #[must_use]
    pub fn mcp_server(self, name: impl Into<String>, server: McpServer) -> Self {
        self.mcp_servers(McpServers::new().with(name, server))
    }

    /// Adds several servers, each as [`mcp_server`](Self::mcp_server) does.
    #[must_use]
    pub fn mcp_servers(mut self, servers: McpServers) -> Self {
        self.mcp.servers.extend(servers);
        self
    }

    /// Chooses more servers for each query, such as a user's own. They replace fixed servers of
    /// the same names. If the resolver fails, the query ends in [`ErrorKind::Hook`].
    #[must_use]
    pub fn mcp_resolver<F>(
        mut self,
        resolver: impl Fn(SessionInfo) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<McpServers, BoxError>> + Send + 'static,
    {
        self.mcp.resolver = Some(Callback::new(resolver));
        self
    }

    /// Defers the MCP tools: the model gets a line on each, and loads those it needs with
    /// ToolSearch.
    #[must_use]
    pub fn tool_search(mut self, enabled: bool) -> Self {
        self.mcp.defers_tools = enabled;
        self
    }

    /// How long a server outlives its last query, in place of `MAESTRO_MCP_POOL_IDLE_TTL_MS`.
    #[must_use]
    pub fn mcp_pool_idle_ttl(self, ttl: Duration) -> Self {
        let millis = u64::try_from(ttl.as_millis()).unwrap_or(u64::MAX);
        self.overriding(vars::MCP_POOL_IDLE_TTL_MS, millis.to_string())
    }

    /// The number of servers above which idle ones are closed, in place of `MAESTRO_MCP_POOL_MAX`.
    #[must_use]
    pub fn mcp_pool_max(self, servers: usize) -> Self {
        self.overriding(vars::MCP_POOL_MAX, servers.to_string())
    }

    /// Closes the MCP servers of this agent and its clones, within three seconds. Running queries
    /// lose them, and a later query starts them again.
    ///
    /// Without this, they are killed when the last clone and its last query are dropped.
    ///
    /// It also stops what Bash calls have left running in the background, which nothing else does.
    pub async fn shutdown(&self) {
        tokio::join!(self.mcp.pool.shutdown(), self.background.stop());
    }

    pub(super) async fn connect_servers(
        &self,
        context: &Context,
    ) -> Result<ConnectedServers, Error> {
        let servers = self.resolve(&context.session).await?;
        if servers.is_empty() {
            return Ok(ConnectedServers::default());
        }
        let limits = Limits {
            idle_ttl: self
                .number(vars::MCP_POOL_IDLE_TTL_MS)?
                .map_or(IDLE_TTL, Duration::from_millis),
            max: self.number(vars::MCP_POOL_MAX)?.unwrap_or(POOL_MAX),
        };
        let launches = servers
            .into_iter()
            .map(|(name, server)| Launch::new(self, name, server));
        let leases = self
            .mcp
            .pool
            .lease(&context.session, launches.collect(), limits);
        let listings = join_all(leases.into_iter().map(|lease| async move {
            let skipped = |cause: &String| {
                context.status(format!(
                    "MCP server {} is skipped: {cause}",
                    untrusted::name(lease.name())
                ));
            };
            let client = lease.client().await.inspect_err(skipped).ok()?;
            Some(ServerTools::new(lease, &client))
        }));
        Ok(listings.await.into_iter().flatten().collect())
    }

    async fn resolve(&self, session: &SessionInfo) -> Result<McpServers, Error> {
        let mut servers = self.mcp.servers.clone();
        if let Some(resolver) = &self.mcp.resolver {
            let failed =
                |cause| ErrorKind::Hook.because(format!("the MCP resolver failed: {cause}"));
            servers.extend(resolver.call(session.clone()).await.map_err(failed)?);
        }
        if servers.len() > MAX_SERVERS {
            let count = servers.len();
            return Err(ErrorKind::Config.because(format!(
                "{count} MCP servers are too many: use at most {MAX_SERVERS} in a query"
            )));
        }
        Ok(servers)
    }
}
