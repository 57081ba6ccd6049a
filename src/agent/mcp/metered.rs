//! A bound on what a server can make the client hold.

use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;

const MAX_UNANSWERED: isize = 1000;

/// Hangs up on a server that keeps asking and does not take the answers, which rmcp would queue
/// without end.
pub struct Metered<T> {
    transport: T,
    unanswered: Arc<AtomicIsize>,
}

impl<T> Metered<T> {
    pub fn new(transport: T) -> Self {
        Self {
            transport,
            unanswered: Arc::default(),
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Metered<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        let answers = matches!(
            message,
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)
        );
        let (sending, unanswered) = (self.transport.send(message), Arc::clone(&self.unanswered));
        async move {
            let sent = sending.await;
            unanswered.fetch_sub(answers.into(), Ordering::Relaxed);
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        // One read may hold thousands of messages, and the timeouts run on the same thread.
        tokio::task::coop::consume_budget().await;
        let message = self.transport.receive().await?;
        let asks = matches!(message, JsonRpcMessage::Request(_));
        (self.unanswered.fetch_add(asks.into(), Ordering::Relaxed) < MAX_UNANSWERED)
            .then_some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
