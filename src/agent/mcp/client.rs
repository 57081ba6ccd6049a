//! One open connection to a server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ErrorCode, JsonObject, PaginatedRequestParams, Tool,
};
use rmcp::service::{ClientCacheConfig, ServiceError};

use super::child::Child;
use super::fault::Fault;
use super::launch::{Launch, Service};
use crate::agent::task::lock;

const MAX_PAGES: usize = 1000;
const MAX_TOOLS: usize = 5000;
const MAX_LIST_BYTES: usize = 16 << 20;
/// How long a server gets to take note that the session is over.
const FAREWELL: Duration = Duration::from_secs(2);

pub struct Client {
    launch: Arc<Launch>,
    peer: rmcp::Peer<rmcp::RoleClient>,
    service: tokio::sync::Mutex<Service>,
    child: Option<Child>,
    tools: Mutex<Arc<[Tool]>>,
    /// An HTTP server can die, and any server can hang, without a sign on the connection.
    doubted: AtomicBool,
}

impl Client {
    pub async fn start(launch: Arc<Launch>) -> Result<Self, String> {
        let mut child = None;
        let started = within(launch.server.startup_timeout, async {
            let service = launch.connect(&mut child).await?;
            // A listing must show that the server is there.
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
                doubted: AtomicBool::new(false),
            }),
            Err(fault) => Err(fault.explain(child.as_ref(), &launch.redactor).await),
        }
    }

    pub fn tools(&self) -> Arc<[Tool]> {
        Arc::clone(&lock(&self.tools))
    }

    /// Makes the next [`is_fit`](Self::is_fit) ask the server.
    pub fn doubt(&self) {
        self.doubted.store(true, Ordering::Relaxed);
    }

    pub fn is_dead(&self) -> bool {
        self.peer.is_transport_closed() || self.child.as_ref().is_some_and(Child::has_exited)
    }

    /// When in doubt, lists the tools again.
    pub async fn is_fit(&self) -> bool {
        if !self.is_dead() && self.doubted.load(Ordering::Relaxed) {
            let Ok(tools) =
                within(self.launch.server.startup_timeout, list_tools(&self.peer)).await
            else {
                return false;
            };
            *lock(&self.tools) = tools;
            self.doubted.store(false, Ordering::Relaxed);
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
        match within(self.launch.server.timeout, call).await {
            Ok(result) => Ok(result),
            Err(fault) => {
                self.doubt();
                Err(fault
                    .explain(self.child.as_ref(), &self.launch.redactor)
                    .await)
            }
        }
    }

    pub async fn close(&self) {
        let hang_up = async { self.service.lock().await.close().await };
        match &self.child {
            // Closing may be stuck on a full pipe, until the process is gone.
            Some(child) => drop(tokio::join!(
                tokio::time::timeout(FAREWELL, hang_up),
                child.stop()
            )),
            None => drop(tokio::time::timeout(FAREWELL, hang_up).await),
        }
    }
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    tokio::time::timeout(limit, work)
        .await
        .unwrap_or(Err(Fault::Silent(limit)))
}

async fn list_tools(peer: &rmcp::Peer<rmcp::RoleClient>) -> Result<Arc<[Tool]>, Fault> {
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
