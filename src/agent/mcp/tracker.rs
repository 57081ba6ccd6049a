//! Which requests are open in each direction, on any transport.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
    ServerNotification,
};
use rmcp::transport::Transport;

const MAX_UNANSWERED: isize = 1000;
const MAX_PENDING: usize = 1000;

/// Covers two things that rmcp does not. It would queue answers without end for a server that
/// keeps asking and does not read. And it drops an error that has no id, which is how the
/// reference server says that it has forgotten the session.
pub struct RequestTracker<T> {
    transport: T,
    /// How many of the server's requests have an answer that it has not read yet.
    unanswered: Arc<AtomicIsize>,
    /// Our open requests, oldest first.
    pending: VecDeque<RequestId>,
    /// Set here, and not in a handler, so that it is known before the result that follows the notice.
    tools_changed: Arc<AtomicBool>,
}

impl<T> RequestTracker<T> {
    pub fn new(transport: T, tools_changed: Arc<AtomicBool>) -> Self {
        Self {
            transport,
            unanswered: Arc::default(),
            pending: VecDeque::new(),
            tools_changed,
        }
    }

    fn remove_pending(&mut self, id: Option<&RequestId>) {
        self.pending.retain(|pending| Some(pending) != id);
    }

    fn track_sent(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                if self.pending.len() == MAX_PENDING {
                    self.pending.pop_front();
                }
                self.pending.push_back(request.id.clone());
            }
            JsonRpcMessage::Notification(note) => {
                if let ClientNotification::CancelledNotification(cancel) = &note.notification {
                    self.remove_pending(cancel.params.request_id.as_ref());
                }
            }
            _ => {}
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for RequestTracker<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.track_sent(&message);
        let is_answer = matches!(
            message,
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)
        );
        let (sending, unanswered) = (self.transport.send(message), Arc::clone(&self.unanswered));
        async move {
            let sent = sending.await;
            if is_answer {
                unanswered.fetch_sub(1, Ordering::Relaxed);
            }
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        // One read may hold thousands of messages, and the timeouts run on the same thread.
        tokio::task::coop::consume_budget().await;
        let mut message = self.transport.receive().await?;
        match &mut message {
            JsonRpcMessage::Response(response) => self.remove_pending(Some(&response.id)),
            // Such a refusal comes at once, so it is for the newest request.
            JsonRpcMessage::Error(error) if error.id.is_none() => {
                error.id = self.pending.pop_back();
            }
            JsonRpcMessage::Error(error) => self.remove_pending(error.id.as_ref()),
            JsonRpcMessage::Notification(note) => {
                if let ServerNotification::ToolListChangedNotification(_) = note.notification {
                    self.tools_changed.store(true, Ordering::Relaxed);
                }
            }
            JsonRpcMessage::Request(_) => {}
        }
        if self.unanswered.load(Ordering::Relaxed) >= MAX_UNANSWERED {
            // This ends the connection.
            return None;
        }
        if matches!(message, JsonRpcMessage::Request(_)) {
            self.unanswered.fetch_add(1, Ordering::Relaxed);
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
