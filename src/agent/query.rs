//! One query: its own options, and what is set up around the loop.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;

use super::events::{Emitter, Events};
use super::hooks::messages_from;
use super::mcp::ConnectedServers;
use super::run::{Context, Conversation, Deadline, Run, Toolset};
use super::sessions::SessionMeta;
use super::task::blocking;
use super::tools::SeenFiles;
use super::{
    Agent, Answer, Error, ErrorKind, Event, Level, Message, SessionEnd, SessionInfo, Tools,
};
use crate::Cancel;

/// A query that has not started. Await it for the [`Answer`], or [`stream`](Self::stream) it.
#[derive(Debug)]
#[must_use = "a query does nothing until it is awaited or streamed"]
pub struct Query<'a> {
    agent: Agent,
    source: Source<'a>,
    session: SessionInfo,
    ephemeral: String,
    compact: bool,
    cancel: Cancel,
}

#[derive(Debug)]
enum Source<'a> {
    Prompt(String),
    History(Tools, &'a mut Vec<Message>),
}

impl Agent {
    /// Asks the agent, with the built-in tools, its own, its MCP servers, and a stored session.
    pub fn query(&self, prompt: impl Into<String>) -> Query<'static> {
        Query::new(self, Source::Prompt(prompt.into()))
    }

    /// Runs the bare loop with `tools` alone, and adds what is said to `messages`, which must end
    /// on the user's side. It stores nothing and starts no MCP server. The list stays whole:
    /// compaction changes only what is sent, and only for this run.
    pub fn run<'a>(&self, tools: &Tools, messages: &'a mut Vec<Message>) -> Query<'a> {
        Query::new(self, Source::History(tools.clone(), messages))
    }
}

impl<'a> Query<'a> {
    fn new(agent: &Agent, source: Source<'a>) -> Self {
        Self {
            agent: agent.clone(),
            source,
            session: SessionInfo {
                session_id: uuid::Uuid::new_v4().to_string(),
                cwd: agent.cwd.clone(),
                user_id: None,
                topic: None,
                group_id: None,
                metadata: None,
            },
            ephemeral: String::new(),
            compact: false,
            cancel: Cancel::new(),
        }
    }

    /// Continues this session, or starts it: 1 to 128 letters, digits, `_` and `-`.
    pub fn session_id(mut self, id: impl Into<String>) -> Self {
        self.session.session_id = id.into();
        self
    }

    /// Whose query it is. MCP servers are shared only within one user, topic and group.
    pub fn user_id(mut self, id: impl Into<String>) -> Self {
        self.session.user_id = Some(id.into());
        self
    }

    /// The host's own name for the conversation.
    pub fn topic(mut self, topic: impl Into<String>) -> Self {
        self.session.topic = Some(topic.into());
        self
    }

    /// The host's group, team or channel.
    pub fn group_id(mut self, id: impl Into<String>) -> Self {
        self.session.group_id = Some(id.into());
        self
    }

    /// Anything that the host wants stored with the session.
    pub fn session_metadata(mut self, metadata: Value) -> Self {
        self.session.metadata = Some(metadata);
        self
    }

    /// Instructions for this query alone. They are sent with the prompt, and never stored.
    pub fn ephemeral_prompt(mut self, prompt: impl Into<String>) -> Self {
        self.ephemeral = prompt.into();
        self
    }

    /// Compacts the conversation before the first call, however short it is.
    pub fn compact_first(mut self) -> Self {
        self.compact = true;
        self
    }

    /// Ends the query in [`ErrorKind::Cancelled`] when `cancel` is cancelled. Unlike a drop, this
    /// waits for a running command to die, and keeps what it printed.
    pub fn cancel_on(mut self, cancel: Cancel) -> Self {
        self.cancel = cancel;
        self
    }

    /// The query's events.
    pub fn stream(self) -> Events<'a> {
        Events::new(|emitter| self.answer(emitter))
    }

    async fn answer(self, emitter: Emitter) -> Result<Answer, Error> {
        let context = Arc::new(Context {
            deadline: self.agent.budgets.time.and_then(Deadline::after),
            agent: self.agent,
            session: self.session,
            ephemeral: self.ephemeral,
            compact: self.compact,
            cancel: self.cancel,
            emitter,
            spent: Mutex::default(),
        });
        match self.source {
            Source::Prompt(prompt) => in_session(&context, prompt).await,
            Source::History(tools, messages) => {
                let endpoints = context.agent.endpoints()?;
                let toolset = Toolset::new(&context.agent, tools, ConnectedServers::default())?;
                let (conversation, prompt) = Conversation::borrowing(messages)?;
                let run = Run::new(&context, endpoints, toolset, conversation);
                run.answer(prompt).await
            }
        }
    }
}

impl<'a> IntoFuture for Query<'a> {
    type Output = Result<Answer, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.answer(Emitter::default()).boxed()
    }
}

async fn in_session(context: &Arc<Context>, prompt: String) -> Result<Answer, Error> {
    let agent = &context.agent;
    let session_id = context.session.session_id.clone();
    context.emit(Event::Session { session_id });
    if prompt.trim().is_empty() {
        return Err(ErrorKind::Config.because("the prompt is empty"));
    }
    if !agent.cwd.is_dir() {
        let cwd = agent.cwd.display();
        return Err(
            ErrorKind::Config.because(format!("the working directory {cwd} is not a folder"))
        );
    }
    let endpoints = agent.endpoints()?;
    let seen = SeenFiles::default();
    let tools = agent.tools_with(&seen)?;
    // Declared first, so that a dropped query saves its conversation before its hooks are told.
    let mut end_guard = EndHooksGuard(None);
    let conversation = open(context, &endpoints.main.model.id, seen).await?;
    end_guard.0 = Some(Arc::clone(context));
    let end = async move {
        // If the time runs out here, the loop stores the prompt and ends at once.
        context.in_time(start_hooks(context)).await?;
        let servers = context.in_time(agent.connect_servers(context)).await?;
        let mut toolset = Toolset::new(agent, tools, servers.transpose()?.unwrap_or_default())?;
        toolset.tools.activate(conversation.active_tools());
        let run = Run::new(context, endpoints, toolset, conversation);
        run.answer(Message::user(prompt)).await
    }
    .await;
    end_guard.0 = None;
    let aborted = matches!(&end, Err(error) if error.kind == ErrorKind::Cancelled);
    end_hooks(Arc::clone(context), aborted).await;
    end
}

async fn open(
    context: &Context,
    model: &str,
    seen: SeenFiles,
) -> Result<Conversation<'static>, Error> {
    let Context { agent, session, .. } = context;
    let (sessions, logger) = (agent.sessions()?, agent.logger.clone());
    let (id, meta) = (session.session_id.clone(), SessionMeta::new(session, model));
    let (log, resumed) = blocking(move |_| sessions.open(&id, meta, seen, logger)).await?;
    let is_new = resumed.records.is_empty();
    let mut conversation = Conversation::resuming(log, resumed)?;
    if is_new && let Some(reader) = &agent.hooks.reader {
        let record = context
            .unless_cancelled(reader.call(session.clone()))
            .await?;
        let record = record.map_err(|cause| {
            ErrorKind::Hook.because(format!("the conversation reader failed: {cause}"))
        })?;
        conversation.import(messages_from(record))?;
    }
    Ok(conversation)
}

async fn start_hooks(context: &Context) {
    for hook in &context.agent.hooks.session_start {
        if let Err(cause) = hook.call(context.session.clone()).await {
            let line = format!("a session start hook failed: {cause}");
            context.agent.logger.log(Level::Warn, &line);
        }
    }
}

async fn end_hooks(context: Arc<Context>, aborted: bool) {
    let end = SessionEnd {
        session: context.session.clone(),
        aborted,
        usage: context.usage(),
    };
    for hook in &context.agent.hooks.session_end {
        if let Err(cause) = hook.call(end.clone()).await {
            let line = format!("a session end hook failed: {cause}");
            context.agent.logger.log(Level::Warn, &line);
        }
    }
}

/// Runs the end hooks of a query that is dropped.
struct EndHooksGuard(Option<Arc<Context>>);

impl Drop for EndHooksGuard {
    fn drop(&mut self) {
        if let Some(context) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(end_hooks(context, true));
        }
    }
}
