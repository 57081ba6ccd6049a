//! The tools as an MCP server on stdio.

use std::fs::File;
use std::io::{self, stdin, stdout};
use std::os::fd::AsFd;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations, object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::{Result, tool_result};
use crate::Cancel;
use crate::cli::signals;
use crate::maestri::Tools;

struct Server {
    tools: Option<Tools>,
    /// Each call holds it for reading, so that the exit can wait until their children are gone.
    calls: Arc<RwLock<()>>,
}

/// Serves until stdin closes or a signal comes.
pub fn serve(tools: Option<Tools>) -> Result {
    let calls = Arc::new(RwLock::new(()));
    let server = Server {
        tools,
        calls: Arc::clone(&calls),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?;
    let outcome = runtime.block_on(async {
        tokio::select! {
            ended = run(server) => ended,
            () = signalled() => Ok(()),
        }
    });
    // This drops every call, which cancels it. The read of stdin cannot be waited for.
    runtime.shutdown_background();
    drop(calls.write());
    outcome
}

async fn run(server: Server) -> Result {
    let stdio = (duplicate(&stdin())?, duplicate(&stdout())?);
    server.serve(stdio).await?.waiting().await?;
    Ok(())
}

fn duplicate(stream: &impl AsFd) -> io::Result<tokio::fs::File> {
    Ok(File::from(stream.as_fd().try_clone_to_owned()?).into())
}

async fn signalled() {
    let signal = signals::cancel_on_signal();
    while !signal.is_cancelled() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("maestri", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let tools = self.tools.iter().flat_map(Tools::list).map(|tool| {
            Tool::new(tool.name, tool.description, object(tool.parameters))
                .annotate(ToolAnnotations::new().read_only(tool.read_only))
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let outside = || ErrorData::invalid_params("there are no tools outside Maestri", None);
        let tools = self.tools.clone().ok_or_else(outside)?;
        let (cancel, calls) = (Cancel::new(), Arc::clone(&self.calls));
        let _guard = cancel.on_drop();
        let call = tokio::task::spawn_blocking(move || {
            let _running = calls.read();
            tools.call(&request.name, &request.arguments.into(), &cancel)
        });
        let output = context.ct.run_until_cancelled(call).await;
        let output = output
            .ok_or_else(|| internal("cancelled"))?
            .map_err(internal)?;
        let result: CallToolResult =
            serde_json::from_value(tool_result(&output)).map_err(internal)?;
        Ok(result.into())
    }
}

fn internal(cause: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(cause.to_string(), None)
}
