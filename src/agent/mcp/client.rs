//! One open connection to a server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ErrorCode, JsonObject, PaginatedRequestParams, Tool,
};
use rmcp::service::{ClientCacheConfig, ServiceError};

use super::child::Child;
use super::error::ServerError;
use super::launch::{Launch, Service};
use crate::agent::task::lock;

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 5000;
const MAX_LIST_BYTES: usize = 16 << 20;
/// How long a server gets to acknowledge the end of the session.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Client {
    launch: Arc<Launch>,
    peer: rmcp::Peer<rmcp::RoleClient>,
    service: tokio::sync::Mutex<Service>,
    child: Option<Child>,
    tools: Mutex<Arc<[Tool]>>,
    /// Set after a failure or an idle spell, since an HTTP server can die, and any server can hang,
    /// without a sign on the connection.
    needs_check: AtomicBool,
    /// Set when the server says that its list of tools has changed.
    has_changes: Arc<AtomicBool>,
}

impl Client {
    pub async fn start(launch: Arc<Launch>) -> Result<Self, String> {
        let mut child = None;
        let has_changes = Arc::<AtomicBool>::default();
        let started = with_timeout(launch.server.startup_timeout, async {
            let service = launch.connect(&mut child, &has_changes).await?;
            // Listing the tools is the health check, so its answer must not come from a cache.
            service
                .set_response_cache_config(ClientCacheConfig::disabled())
                .await;
            Ok((list_tools(&service).await?, service))
        });
        match started.await {
            Ok((tools, service)) => Ok(Self {
                launch,
                peer: service.peer().clone(),
                service: service.into(),
                child,
                tools: Mutex::new(tools),
                needs_check: AtomicBool::new(false),
                has_changes,
            }),
            Err(error) => Err(error.explain(child.as_ref(), &launch.redactor).await),
        }
    }

    pub fn tools(&self) -> Arc<[Tool]> {
        Arc::clone(&lock(&self.tools))
    }

    pub fn instructions(&self) -> Option<String> {
        self.peer.peer_info()?.instructions.clone()
    }

    /// Lists the tools again if the server has announced a change. If that fails, the old list stays.
    pub async fn take_in_changes(&self) {
        if self.has_changes.swap(false, Ordering::Relaxed) && !self.list_again().await {
            self.mark_for_check();
        }
    }

    /// Returns whether the server answered.
    async fn list_again(&self) -> bool {
        let listing = with_timeout(self.launch.server.startup_timeout, list_tools(&self.peer));
        let Ok(tools) = listing.await else {
            return false;
        };
        *lock(&self.tools) = tools;
        true
    }

    /// Makes the next [`is_healthy`](Self::is_healthy) ask the server.
    pub fn mark_for_check(&self) {
        self.needs_check.store(true, Ordering::Relaxed);
    }

    pub fn is_dead(&self) -> bool {
        self.peer.is_transport_closed() || self.child.as_ref().is_some_and(Child::has_exited)
    }

    /// If it is marked for a check, the server must list its tools again.
    pub async fn is_healthy(&self) -> bool {
        if !self.is_dead() && self.needs_check.load(Ordering::Relaxed) {
            if !self.list_again().await {
                return false;
            }
            self.needs_check.store(false, Ordering::Relaxed);
        }
        !self.is_dead()
    }

    /// When the future is dropped, or the time is up, rmcp tells the server to cancel the call.
    pub async fn call(
        &self,
        tool: String,
        arguments: JsonObject,
    ) -> Result<CallToolResult, String> {
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);
        let call = async { Ok(self.peer.call_tool(request).await?) };
        match with_timeout(self.launch.server.timeout, call).await {
            Ok(result) => Ok(result),
            Err(error) => {
                self.mark_for_check();
                Err(error
                    .explain(self.child.as_ref(), &self.launch.redactor)
                    .await)
            }
        }
    }

    pub async fn close(&self) {
        let close = async { self.service.lock().await.close().await };
        match &self.child {
            // Closing may be stuck on a full pipe, until the process is gone.
            Some(child) => drop(tokio::join!(
                tokio::time::timeout(CLOSE_TIMEOUT, close),
                child.stop()
            )),
            None => drop(tokio::time::timeout(CLOSE_TIMEOUT, close).await),
        }
    }
}

async fn with_timeout<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, ServerError>>,
) -> Result<T, ServerError> {
    tokio::time::timeout(limit, work)
        .await
        .unwrap_or(Err(ServerError::Timeout(limit)))
}

async fn list_tools(peer: &rmcp::Peer<rmcp::RoleClient>) -> Result<Arc<[Tool]>, ServerError> {
    let (mut tools, mut bytes, mut cursor) = (Vec::new(), 0, None);
    for _ in 0..MAX_PAGES {
        let page = match peer
            .list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor)))
            .await
        {
            // It has only prompts or resources.
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                return Ok(tools.into());
            }
            page => page?,
        };
        bytes += serde_json::to_vec(&page.tools).map_or(0, |json| json.len());
        tools.extend(page.tools);
        if tools.len() > MAX_TOOLS || bytes > MAX_LIST_BYTES {
            break;
        }
        cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
        if cursor.is_none() {
            return Ok(tools.into());
        }
    }
    Err(
        format!("its list of tools goes past {MAX_TOOLS} tools, {MAX_PAGES} pages or 16 MiB")
            .into(),
    )
}
