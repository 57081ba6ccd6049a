//! How to reach a server, and a set of servers by name.

use std::collections::{BTreeMap, btree_map};
use std::ffi::OsString;
use std::fmt;
use std::time::Duration;

const CALL_TIMEOUT: Duration = Duration::from_mins(1);
const STARTUP_TIMEOUT: Duration = Duration::from_secs(30);

/// How to reach one MCP server. Its `Debug` form shows no value that could be a secret.
///
/// ```
/// use maestro::agent::McpServer;
/// use std::time::Duration;
///
/// let local = McpServer::stdio("notes-server").args(["--read-only"]).env("NOTES_DIR", "/srv/notes");
/// let remote = McpServer::http("https://mcp.example.com/mcp")
///     .header("Authorization", "Bearer …")
///     .timeout(Duration::from_secs(120));
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct McpServer {
    pub(super) address: Address,
    pub(super) args: Vec<OsString>,
    pub(super) env: BTreeMap<OsString, OsString>,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) timeout: Duration,
    pub(super) startup_timeout: Duration,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Address {
    Stdio(OsString),
    Sse(String),
    Http(String),
}

impl McpServer {
    /// A program that speaks MCP on its stdin and stdout. No shell reads `command`.
    pub fn stdio(command: impl Into<OsString>) -> Self {
        Self::at(Address::Stdio(command.into()))
    }

    /// A server that speaks Streamable HTTP.
    pub fn http(url: impl Into<String>) -> Self {
        Self::at(Address::Http(url.into()))
    }

    /// A server that speaks the older HTTP transport, with one stream of server-sent events.
    pub fn sse(url: impl Into<String>) -> Self {
        Self::at(Address::Sse(url.into()))
    }

    fn at(address: Address) -> Self {
        Self {
            address,
            args: Vec::new(),
            env: BTreeMap::new(),
            headers: BTreeMap::new(),
            timeout: CALL_TIMEOUT,
            startup_timeout: STARTUP_TIMEOUT,
        }
    }

    /// Adds arguments for a [`stdio`](Self::stdio) server.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable for a [`stdio`](Self::stdio) server, which also gets the agent's
    /// environment without the model keys.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets a header on every request to an [`http`](Self::http) or [`sse`](Self::sse) server.
    /// It is sent to the origin of the server's URL alone.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers
            .insert(name.into().to_ascii_lowercase(), value.into());
        self
    }

    /// How long one call may take: 60 seconds unless set.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// How long the server may take to start and list its tools: 30 seconds unless set.
    #[must_use]
    pub fn startup_timeout(mut self, timeout: Duration) -> Self {
        self.startup_timeout = timeout;
        self
    }

    /// Refuses an option that the transport would have to ignore.
    pub(super) fn check(&self) -> Result<(), String> {
        let is_local = matches!(self.address, Address::Stdio(_));
        if is_local && !self.headers.is_empty() {
            Err("headers are for a server with a URL: give a command `env` instead".into())
        } else if !(is_local || self.args.is_empty() && self.env.is_empty()) {
            Err("`args` and `env` are for a command: give a URL headers instead".into())
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = |url: &str| {
            url::Url::parse(url)
                .ok()
                .map(|url| url.origin().ascii_serialization())
        };
        let mut shown = f.debug_struct("McpServer");
        match &self.address {
            Address::Stdio(command) => shown.field("stdio", command).field("env", &self.env.keys()),
            Address::Sse(url) => shown
                .field("sse", &origin(url))
                .field("headers", &self.headers.keys()),
            Address::Http(url) => shown
                .field("http", &origin(url))
                .field("headers", &self.headers.keys()),
        };
        shown
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

/// MCP servers by name. Of two with one name, the later stays.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct McpServers(BTreeMap<String, McpServer>);

impl McpServers {
    /// No servers.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a server, whose tools will be called `mcp__NAME__TOOL`.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, server: McpServer) -> Self {
        self.0.insert(name.into(), server);
        self
    }

    /// How many servers there are.
    #[must_use]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<N: Into<String>> Extend<(N, McpServer)> for McpServers {
    fn extend<I: IntoIterator<Item = (N, McpServer)>>(&mut self, servers: I) {
        self.0.extend(
            servers
                .into_iter()
                .map(|(name, server)| (name.into(), server)),
        );
    }
}

impl<N: Into<String>> FromIterator<(N, McpServer)> for McpServers {
    fn from_iter<I: IntoIterator<Item = (N, McpServer)>>(servers: I) -> Self {
        let mut all = Self::new();
        all.extend(servers);
        all
    }
}

/// In the order of the names.
impl IntoIterator for McpServers {
    type Item = (String, McpServer);
    type IntoIter = btree_map::IntoIter<String, McpServer>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
