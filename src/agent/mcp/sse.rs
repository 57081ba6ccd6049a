//! The HTTP+SSE transport of MCP 2024-11-05, which rmcp does not have.

use std::io;

use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::header::ACCEPT;
use reqwest::{RequestBuilder, Response};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use sse_stream::Sse;
use url::Url;

use crate::agent::http;
use crate::untrusted;

const EVENT_STREAM: &str = "text/event-stream";

/// Messages go out as POSTs to the endpoint that the server names, and come back on one stream.
pub struct SseTransport {
    client: reqwest::Client,
    endpoint: Url,
    events: BoxStream<'static, Result<Sse, String>>,
}

impl SseTransport {
    pub async fn open(client: reqwest::Client, url: Url) -> Result<Self, String> {
        let response = send(client.get(url.clone()).header(ACCEPT, EVENT_STREAM)).await?;
        if http::media_type(&response) != EVENT_STREAM {
            return Err("it sent no event stream: check the URL, or try the type `http`".into());
        }
        // After a redirect, that is what a relative endpoint is relative to.
        let url = response.url().clone();
        let mut events = http::events(response);
        let endpoint = loop {
            let event = events
                .next()
                .await
                .ok_or("its stream ended before it named an endpoint")??;
            if event.event.as_deref() == Some("endpoint") {
                break url.join(event.data.unwrap_or_default().trim());
            }
        };
        match endpoint {
            Ok(endpoint) if endpoint.origin() == url.origin() => Ok(Self {
                client,
                endpoint,
                events,
            }),
            _ => Err("it named an endpoint on another origin, where nothing is sent".into()),
        }
    }
}

async fn send(request: RequestBuilder) -> Result<Response, String> {
    let response = request.send().await.map_err(http::describe)?;
    if response.status().is_success() {
        Ok(response)
    } else {
        Err(format!("HTTP {}", response.status()))
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let request = self.client.post(self.endpoint.clone()).json(&message);
        async move { send(request).await.map(drop).map_err(io::Error::other) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            if matches!(event.event.as_deref(), None | Some("message"))
                && let Ok(message) = untrusted::from_json(event.data.unwrap_or_default().as_bytes())
            {
                return Some(message);
            }
            tokio::task::coop::consume_budget().await;
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
