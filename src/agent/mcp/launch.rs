//! From a server's description to an open connection.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::RoleClient;
use rmcp::model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use url::Url;

use super::McpServer;
use super::child::{Child, repair_json_lines};
use super::error::ServerError;
use super::server::Address;
use super::sse::SseTransport;
use super::tracker::RequestTracker;
use crate::Env;
use crate::agent::http::{describe, web_url};
use crate::agent::options::Logger;
use crate::agent::{Agent, Level};
use crate::untrusted::{self, Redactor};

const MAX_LOGGED_CHARS: usize = 1000;
const MAX_REDIRECTS: usize = 5;
const MAX_RESUMES: usize = 3;

pub type Service = RunningService<RoleClient, ClientConfig>;

/// A server, with what it takes from the agent.
#[derive(Clone)]
pub struct Launch {
    pub name: String,
    pub server: McpServer,
    pub cwd: PathBuf,
    pub env: Env,
    pub redactor: Redactor,
    logger: Logger,
}

impl Launch {
    pub fn new(agent: &Agent, name: String, server: McpServer) -> Self {
        let own = || server.env.iter().map(|(name, value)| (&**name, &**value));
        let known = Redactor::new(&agent.env.iter().chain(own()).collect());
        let redactor = with_credentials(known, &server);
        let env = agent.child_env().iter().chain(own()).collect();
        Self {
            name,
            cwd: agent.cwd.clone(),
            env,
            redactor,
            logger: agent.logger.clone(),
            server,
        }
    }

    /// Leaves the process in `child`, so that a failure can be explained by what it printed.
    /// `has_changes` is set whenever the server says that its tools have changed.
    pub async fn connect(
        &self,
        child: &mut Option<Child>,
        has_changes: &Arc<AtomicBool>,
    ) -> Result<Service, ServerError> {
        self.server.check()?;
        // The newer handshake comes second, because some older servers exit on it or ignore it.
        match self
            .open(ClientLifecycleMode::Initialize, child, has_changes)
            .await
        {
            Err(refusal @ ServerError::Refused(_)) => {
                let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
                let handshake = ClientLifecycleMode::Discover { preferred_versions };
                self.open(handshake, child, has_changes)
                    .await
                    .map_err(|_| refusal)
            }
            outcome => outcome,
        }
    }

    async fn open(
        &self,
        handshake: ClientLifecycleMode,
        child: &mut Option<Child>,
        has_changes: &Arc<AtomicBool>,
    ) -> Result<Service, ServerError> {
        let service = match &self.server.address {
            Address::Stdio(command) => {
                *child = None;
                let transport = self.spawn(command, child)?;
                initialize(transport, handshake, has_changes).await
            }
            Address::Sse(url) => {
                let (client, url) = self.http_client(url)?;
                initialize(
                    SseTransport::open(client, url).await?,
                    handshake,
                    has_changes,
                )
                .await
            }
            Address::Http(url) => {
                let (client, url) = self.http_client(url)?;
                initialize(streamable(client, &url), handshake, has_changes).await
            }
        };
        service.map_err(ServerError::from)
    }

    fn spawn(
        &self,
        program: &OsStr,
        child: &mut Option<Child>,
    ) -> Result<impl Transport<RoleClient> + use<>, String> {
        let mut command = self.env.command(program);
        command.args(&self.server.args).current_dir(&self.cwd);
        let (name, logger, redactor) = (
            untrusted::name(&self.name),
            self.logger.clone(),
            self.redactor.clone(),
        );
        let log = move |line: &str| {
            let line = redactor.line(line, MAX_LOGGED_CHARS);
            logger.log(Level::Debug, &format!("MCP server {name}: {line}"));
        };
        let (process, stdout, stdin) = Child::spawn(command, log).map_err(|error| {
            format!(
                "cannot run `{}` in {}: {error}",
                program.display(),
                self.cwd.display()
            )
        })?;
        *child = Some(process);
        Ok(AsyncRwTransport::new(repair_json_lines(stdout), stdin))
    }

    fn http_client(&self, url: &str) -> Result<(reqwest::Client, Url), String> {
        let url = web_url(url)
            .ok_or("its URL must be a whole one that starts with http:// or https://")?;
        let mut headers = HeaderMap::new();
        for (name, value) in &self.server.headers {
            let parsed = HeaderName::try_from(name)
                .map_err(|_| "a header's name has a character that HTTP forbids")?;
            let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
                format!("the header `{name}` has a line break or a control character")
            })?;
            value.set_sensitive(true);
            headers.insert(parsed, value);
        }
        let client = crate::http::client_for(&url)
            .redirect(within_origin(&url))
            .default_headers(headers)
            .build();
        Ok((client.map_err(describe)?, url))
    }
}

/// Python's servers redirect `/mcp` to `/mcp/`. Staying within the origin keeps the headers with
/// their host, and only 307 and 308 keep a request's method and body.
fn within_origin(url: &Url) -> Policy {
    let origin = url.origin();
    Policy::custom(move |attempt| {
        let keeps_request = matches!(attempt.status().as_u16(), 307 | 308);
        let is_within = attempt.url().origin() == origin;
        if keeps_request && is_within && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}

/// A server may repeat what it was sent in a header, without the `Bearer`, or in the query.
fn with_credentials(redactor: Redactor, server: &McpServer) -> Redactor {
    let query = match &server.address {
        Address::Sse(url) | Address::Http(url) => url.split_once('?').map(|(_, query)| query),
        Address::Stdio(_) => None,
    };
    let in_query = query.into_iter().flat_map(|query| query.split('&'));
    let in_query = in_query.filter_map(|pair| Some(pair.split_once('=')?.1));
    let in_headers = server
        .headers
        .values()
        .filter_map(|value| value.split_whitespace().last());
    in_query
        .chain(in_headers)
        .fold(redactor, Redactor::with_secret)
}

fn streamable(client: reqwest::Client, url: &Url) -> impl Transport<RoleClient> + use<> {
    // By default rmcp tries to resume a broken stream for ever, so a dead server looks slow.
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(MAX_RESUMES);
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    config.retry_config = Arc::new(retries);
    StreamableHttpClientTransport::with_client(client, config)
}

async fn initialize(
    transport: impl Transport<RoleClient> + 'static,
    handshake: ClientLifecycleMode,
    has_changes: &Arc<AtomicBool>,
) -> Result<Service, Box<ClientInitializeError>> {
    let us = Implementation::new("maestro", env!("CARGO_PKG_VERSION"));
    let config = ClientConfig::new(ClientCapabilities::default(), us)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let handshake = Box::pin(config.serve_with_lifecycle(
        RequestTracker::new(transport, Arc::clone(has_changes)),
        handshake,
    ));
    handshake.await.map_err(Box::new)
}
