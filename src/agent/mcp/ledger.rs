//! Which requests are open in each direction, on any transport.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;

const MAX_OWED: isize = 1000;
const MAX_AWAITED: usize = 1000;

/// Covers two things that rmcp does not. It would queue answers without end for a server that
/// keeps asking and does not read. And it drops an error that has no id, which is how the
/// reference server says that it has forgotten the session.
pub struct Ledger<T> {
    transport: T,
    /// How many of the server's requests have an answer that it has not taken.
    owed: Arc<AtomicIsize>,
    /// Our open requests, oldest first.
    awaited: VecDeque<RequestId>,
}

impl<T> Ledger<T> {
    pub fn new(transport: T) -> Self {
        Self {
            transport,
            owed: Arc::default(),
            awaited: VecDeque::new(),
        }
    }

    fn settle(&mut self, id: Option<&RequestId>) {
        self.awaited.retain(|awaited| Some(awaited) != id);
    }

    fn note_sent(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                if self.awaited.len() == MAX_AWAITED {
                    self.awaited.pop_front();
                }
                self.awaited.push_back(request.id.clone());
            }
            JsonRpcMessage::Notification(note) => {
                if let ClientNotification::CancelledNotification(cancel) = &note.notification {
                    self.settle(cancel.params.request_id.as_ref());
                }
            }
            _ => {}
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Ledger<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.note_sent(&message);
        let answers = matches!(
            message,
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)
        );
        let (sending, owed) = (self.transport.send(message), Arc::clone(&self.owed));
        async move {
            let sent = sending.await;
            owed.fetch_sub(answers.into(), Ordering::Relaxed);
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        // One read may hold thousands of messages, and the timeouts run on the same thread.
        tokio::task::coop::consume_budget().await;
        let mut message = self.transport.receive().await?;
        match &mut message {
            JsonRpcMessage::Response(response) => self.settle(Some(&response.id)),
            // Such a refusal comes at once, so it is for the newest request.
            JsonRpcMessage::Error(error) if error.id.is_none() => {
                error.id = self.awaited.pop_back();
            }
            JsonRpcMessage::Error(error) => self.settle(error.id.as_ref()),
            _ => {}
        }
        let asks = matches!(message, JsonRpcMessage::Request(_));
        (self.owed.fetch_add(asks.into(), Ordering::Relaxed) < MAX_OWED).then_some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
