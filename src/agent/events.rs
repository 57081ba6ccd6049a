//! What a query reports, and the stream that carries it.

use std::fmt;
use std::path::PathBuf;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::future::BoxFuture;
use futures::{FutureExt, Stream, StreamExt};
use serde::{Deserialize, Serialize};

use super::{Budget, Dollars, Error, ToolCall, Truncated};

/// Something that happened in a query. It serializes to a JSON object tagged by `type`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
pub enum Event {
    /// The first event of [`Agent::query`](super::Agent::query).
    Session {
        /// The id by which to resume.
        session_id: String,
    },
    /// Text as it arrives. A retried reply starts again, after a [`Status`](Self::Status).
    TextDelta {
        /// The new text.
        content: String,
    },
    /// Reasoning as it arrives.
    ThinkingDelta {
        /// The new reasoning.
        content: String,
    },
    /// The whole text of one reply.
    Text {
        /// The text.
        content: String,
    },
    /// The model has asked for a tool.
    ToolUse(ToolCall),
    /// A call has its result. Results come in the order of the calls.
    ToolResult(ToolReport),
    /// A hook put words into the conversation: a replacement, or a reason to go on.
    UserMessage {
        /// The hook's words.
        content: String,
    },
    /// A reply held `[FILE:/absolute/path]`. The path is the model's word, and is not checked.
    #[non_exhaustive]
    File {
        /// The path in the tag.
        path: PathBuf,
        /// Where the tag was: `text`.
        source: String,
        /// How the file was named: `tag`.
        origin: String,
    },
    /// A note for people: compaction, trimming, a retry, or an MCP server that failed.
    Status {
        /// The note.
        content: String,
    },
    /// The last event of a query that ran to its end.
    Result(Answer),
    /// The last event of any other query.
    Error(Error),
}

/// How one call went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolReport {
    /// The id of the call.
    pub tool_use_id: String,
    /// The first 200 characters of the result.
    pub content: String,
    /// When the tool started, in milliseconds since the Unix epoch.
    pub started_at: i64,
    /// How long it ran, without the wait for its turn.
    pub duration_ms: u64,
    /// Whether it failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    /// Present when the model got less than the whole result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Truncated>,
}

/// The end of a query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Answer {
    /// The text of the last reply.
    pub content: String,
    /// Why it ended.
    pub stop_reason: StopReason,
    /// What it cost, summaries included.
    pub usage: Usage,
    /// Whether the answer was given without tools, because the cap or a budget was near.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wrap_up: bool,
    /// The budget that ended the query. The stop reason is then the word `budget`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub out_of: Option<Budget>,
}

/// Why a reply or a query ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The model had finished.
    EndTurn,
    /// The reply reached its output cap.
    MaxTokens,
    /// The query used all its model calls.
    MaxIterations,
    /// The provider's own word, such as `content_filter`.
    #[serde(untagged)]
    Other(String),
}

/// Tokens used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Tokens sent, cache hits included.
    pub input_tokens: u64,
    /// Tokens received, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that the provider had cached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_read_input_tokens: Option<u64>,
    /// The part of the input that the provider wrote to its cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_creation_input_tokens: Option<u64>,
    /// What all of a query's calls cost, if each model's [`Price`](super::Price) is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<Dollars>,
    /// The input and output of the last call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    /// The window of the model that made the last call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context_window: Option<u64>,
}

impl Usage {
    /// What one call used, as a [`Provider`](super::Provider) reports it.
    #[must_use]
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self {
            input_tokens,
            output_tokens,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, call: Self) {
        self.input_tokens = self.input_tokens.saturating_add(call.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(call.output_tokens);
        for (total, part) in [
            (
                &mut self.cache_read_input_tokens,
                call.cache_read_input_tokens,
            ),
            (
                &mut self.cache_creation_input_tokens,
                call.cache_creation_input_tokens,
            ),
        ] {
            if let Some(tokens) = part {
                *total = Some(total.unwrap_or(0).saturating_add(tokens));
            }
        }
    }
}

/// The events of a query, ending in exactly one [`Event::Result`] or [`Event::Error`].
///
/// The query runs only while this is polled. Dropping it stops the request and the tools.
#[must_use = "a query does nothing until its events are read"]
pub struct Events<'a> {
    work: Option<BoxFuture<'a, ()>>,
    queue: UnboundedReceiver<Event>,
}

impl<'a> Events<'a> {
    pub(super) fn new<F>(query: impl FnOnce(Emitter) -> F) -> Self
    where
        F: Future<Output = Result<Answer, Error>> + Send + 'a,
    {
        let (sender, queue) = unbounded();
        let emitter = Emitter(Some(sender));
        let work = query(emitter.clone())
            .map(move |end| emitter.emit(end.map_or_else(Event::Error, Event::Result)));
        Self {
            work: Some(work.boxed()),
            queue,
        }
    }

    /// The next event, as `StreamExt::next` gives it.
    pub async fn next(&mut self) -> Option<Event> {
        StreamExt::next(self).await
    }
}

impl Stream for Events<'_> {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        // The queue is emptied before the query goes on, which is what keeps it short.
        if let Poll::Ready(event) = self.queue.poll_next_unpin(context) {
            return Poll::Ready(event);
        }
        if let Some(work) = &mut self.work
            && work.poll_unpin(context).is_ready()
        {
            self.work = None;
            self.queue.close();
        }
        self.queue.poll_next_unpin(context)
    }
}

impl fmt::Debug for Events<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}

/// The sending end of [`Events`]. The default has no listener.
#[derive(Clone, Default)]
pub(super) struct Emitter(Option<UnboundedSender<Event>>);

impl Emitter {
    pub fn emit(&self, event: Event) {
        if let Some(sender) = &self.0 {
            // The receiver is gone only while the query is being dropped.
            let _ = sender.unbounded_send(event);
        }
    }
}
