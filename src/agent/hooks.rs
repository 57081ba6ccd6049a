//! The points at which a host can watch or steer a query.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::task::Callback;
use super::{Agent, BoxError, Event, Message, StopReason, ToolCall, ToolOutput, Usage};

/// What [`Agent::before_tool`] decides.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolVerdict {
    /// Go on.
    Allow,
    /// Go on with this input.
    Modify(Value),
    /// Skip the tool and all later hooks. The model gets this error.
    Block(String),
}

/// What [`Agent::before_model`] and [`Agent::after_model`] decide.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelVerdict {
    /// Go on.
    Allow,
    /// End the query in an error, with this message. What was judged is not stored.
    Tripwire(Option<String>),
    /// Go on, with this text in place of what was judged.
    RejectContent(String),
}

/// What [`Agent::on_stop`] decides.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopVerdict {
    /// The agent may stop.
    Allow,
    /// The agent goes on, and is given this reason.
    SendBack(String),
}

/// Which query a hook, the MCP resolver or the conversation reader is called for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionInfo {
    /// The session's id.
    pub session_id: String,
    /// The agent's working directory.
    pub cwd: PathBuf,
    /// See [`Query::user_id`](super::Query::user_id).
    pub user_id: Option<String>,
    /// See [`Query::topic`](super::Query::topic).
    pub topic: Option<String>,
    /// See [`Query::group_id`](super::Query::group_id).
    pub group_id: Option<String>,
    /// See [`Query::session_metadata`](super::Query::session_metadata).
    pub metadata: Option<Value>,
}

/// The agent is about to stop.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stop {
    /// The query.
    pub session: SessionInfo,
    /// Its answer.
    pub text: String,
    /// Why the reply ended.
    pub stop_reason: StopReason,
    /// How often this query has been sent back.
    pub continuations: u32,
    /// Whether the agent has no tools left to act with, because the cap or a budget is near or spent.
    pub out_of_calls: bool,
}

/// A query is over, and its session is saved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SessionEnd {
    /// The query.
    pub session: SessionInfo,
    /// Whether it was cancelled or dropped.
    pub aborted: bool,
    /// What it used, even if it failed.
    pub usage: Usage,
}

/// A line of the host's own record of a conversation. See [`Agent::conversation_reader`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastEvent {
    /// When it happened. Lines are taken in the order given.
    pub ts: String,
    /// Which of the host's agents it came from.
    pub agent: String,
    /// [`Event::UserMessage`] is the user's text; [`Event::Text`] and [`Event::Result`] are replies.
    pub event: Event,
}

type History = Vec<Arc<Message>>;

#[derive(Clone, Default)]
pub(super) struct Hooks {
    pub before_tool: Vec<Callback<ToolCall, ToolVerdict>>,
    pub after_tool: Vec<Callback<(ToolCall, ToolOutput), Option<ToolOutput>>>,
    pub before_model: Vec<Callback<History, ModelVerdict>>,
    pub after_model: Vec<Callback<(String, History), ModelVerdict>>,
    pub stop: Vec<Callback<Stop, StopVerdict>>,
    pub session_start: Vec<Callback<SessionInfo, ()>>,
    pub session_end: Vec<Callback<SessionEnd, ()>>,
    pub reader: Option<Callback<SessionInfo, Vec<PastEvent>>>,
}

/// Hooks of one kind run in the order in which they were added. One that fails or panics
/// withholds what it was judging.
impl Agent {
    /// Judges each call before it runs.
    #[must_use]
    pub fn before_tool<F>(mut self, hook: impl Fn(ToolCall) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<ToolVerdict, BoxError>> + Send + 'static,
    {
        self.hooks.before_tool.push(Callback::new(hook));
        self
    }

    /// Sees each tool's output, errors included, before anything else does, and may replace it.
    #[must_use]
    pub fn after_tool<F>(
        mut self,
        hook: impl Fn(ToolCall, ToolOutput) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Option<ToolOutput>, BoxError>> + Send + 'static,
    {
        let hook = Callback::new(move |(call, output)| hook(call, output));
        self.hooks.after_tool.push(hook);
        self
    }

    /// Judges the messages that are about to be sent. A rejection replaces the newest of them.
    /// A prompt or a result that no such hook has passed is never stored in a session.
    #[must_use]
    pub fn before_model<F>(
        mut self,
        hook: impl Fn(Vec<Arc<Message>>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ModelVerdict, BoxError>> + Send + 'static,
    {
        self.hooks.before_model.push(Callback::new(hook));
        self
    }

    /// Judges the final text, given the history before it. With such a hook, text is not streamed
    /// until it is known to be allowed or not to be final.
    #[must_use]
    pub fn after_model<F>(
        mut self,
        hook: impl Fn(String, Vec<Arc<Message>>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ModelVerdict, BoxError>> + Send + 'static,
    {
        let hook = Callback::new(move |(text, history)| hook(text, history));
        self.hooks.after_model.push(hook);
        self
    }

    /// Decides whether the agent may stop. All stop hooks are asked, and their reasons are joined.
    /// Only the hook itself and [`max_iterations`](Self::max_iterations) limit the continuations.
    #[must_use]
    pub fn on_stop<F>(mut self, hook: impl Fn(Stop) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<StopVerdict, BoxError>> + Send + 'static,
    {
        self.hooks.stop.push(Callback::new(hook));
        self
    }

    /// Runs when [`query`](Self::query) has opened its session. A failure is logged.
    #[must_use]
    pub fn on_session_start<F>(
        mut self,
        hook: impl Fn(SessionInfo) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.hooks.session_start.push(Callback::new(hook));
        self
    }

    /// Runs when [`query`](Self::query) has saved its session, before the last event. For a query
    /// that was dropped it runs as a task of its own. A failure is logged.
    #[must_use]
    pub fn on_session_end<F>(
        mut self,
        hook: impl Fn(SessionEnd) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.hooks.session_end.push(Callback::new(hook));
        self
    }

    /// Fills each new session from the host's own record of the conversation.
    #[must_use]
    pub fn conversation_reader<F>(
        mut self,
        reader: impl Fn(SessionInfo) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Vec<PastEvent>, BoxError>> + Send + 'static,
    {
        self.hooks.reader = Some(Callback::new(reader));
        self
    }
}

/// The words of a record, without its tools. A result that repeats the text before it is dropped.
pub(super) fn messages_from(record: Vec<PastEvent>) -> Vec<Message> {
    let mut messages: Vec<_> = record
        .into_iter()
        .filter_map(|past| match past.event {
            Event::UserMessage { content } => Some(Message::user(content)),
            Event::Text { content } => Some(Message::assistant(content)),
            Event::Result(answer) => Some(Message::assistant(answer.content)),
            _ => None,
        })
        .filter(|message| !message.text().trim().is_empty())
        .collect();
    messages.dedup();
    messages
}
