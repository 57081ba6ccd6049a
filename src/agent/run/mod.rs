//! The loop.
//!
//! A [`Run`] asks the model for a [`Reply`], runs the calls in it, and repeats. The messages go
//! into a [`Conversation`]. The [`Context`] holds the query's options, events and usage.

mod compaction;
mod conversation;
mod dispatch;
mod estimate;
mod guardrails;
mod prompts;
mod reply;
mod rounds;
mod strip;
mod summary;

use std::path::Path;
use std::sync::Mutex;

use compaction::{Compactor, Trigger};
pub(super) use conversation::Conversation;
use prompts::CallBudget;
use reply::{Reply, Streaming};
pub(super) use rounds::{repair_and_close, starts_round};

use super::events::Emitter;
use super::providers::Endpoints;
use super::sessions::Origin;
use super::task::{lock, unless_cancelled};
use super::{
    Agent, Answer, Error, ErrorKind, Event, Level, Message, Request, SessionInfo, StopReason, Tool,
    Tools, Usage,
};
use crate::Cancel;

pub(super) struct Context {
    pub agent: Agent,
    pub session: SessionInfo,
    pub ephemeral: String,
    /// Whether the host asked for a compaction before the first call.
    pub compact: bool,
    pub cancel: Cancel,
    pub emitter: Emitter,
    pub usage: Mutex<Usage>,
}

impl Context {
    pub fn emit(&self, event: Event) {
        self.emitter.emit(event);
    }

    pub fn status(&self, content: String) {
        self.agent.logger.log(Level::Info, &content);
        self.emit(Event::Status { content });
    }

    pub async fn unless_cancelled<F: Future>(&self, work: F) -> Result<F::Output, Error> {
        let output = unless_cancelled(&self.cancel, work).await;
        output.ok_or_else(|| ErrorKind::Cancelled.because("the query was cancelled"))
    }
}

pub(super) struct Run<'a> {
    context: &'a Context,
    endpoints: Endpoints,
    system: String,
    tools: Tools,
    conversation: Conversation<'a>,
    budget: CallBudget,
    compactor: Compactor,
    continuations: u32,
}

impl<'a> Run<'a> {
    pub fn new(
        context: &'a Context,
        endpoints: Endpoints,
        tools: Tools,
        conversation: Conversation<'a>,
    ) -> Self {
        let agent = &context.agent;
        let tools = tools.disallow(&agent.disallowed).with_search();
        Self {
            system: prompts::system(agent, &endpoints.main.model, &tools),
            budget: CallBudget::new(agent.max_iterations),
            compactor: Compactor::new(endpoints.main.model.window, endpoints.max_tokens),
            continuations: 0,
            context,
            endpoints,
            tools,
            conversation,
        }
    }

    pub async fn answer(mut self, prompt: Message) -> Result<Answer, Error> {
        self.open(prompt)?;
        let mut text = String::new();
        while !self.budget.is_spent() {
            // A provider and tools that never wait must not keep the host from reading or dropping.
            tokio::task::yield_now().await;
            let wrap_up = self.budget.is_wrapping_up();
            let offered = if wrap_up {
                Vec::new()
            } else {
                self.tools.offered()
            };
            let reply = self.context.unless_cancelled(self.ask(&offered)).await??;
            self.budget.spend();
            self.emit_reply(&reply);
            self.conversation.add_reply(reply.message(), reply.usage)?;
            if !reply.calls.is_empty() {
                self.dispatch(reply.calls, &offered).await?;
                self.conversation
                    .close_round(self.budget.reminder(), &self.tools)?;
            } else if let Some(reason) = self
                .context
                .unless_cancelled(self.run_stop_hooks(&reply))
                .await??
            {
                self.send_back(reason)?;
            } else {
                return self.finish(reply.text, reply.stop_reason, wrap_up);
            }
            text = reply.text;
        }
        self.finish(text, StopReason::MaxIterations, false)
    }

    fn open(&mut self, prompt: Message) -> Result<(), Error> {
        let restored = prompts::tools_restored_reminder(&self.conversation.history());
        let reminders = restored.into_iter().chain(self.budget.reminder()).collect();
        let instructions = prompts::instructions(&self.tools, &self.context.ephemeral);
        let has_guardrails = !self.context.agent.hooks.before_model.is_empty();
        self.conversation
            .open(prompt, reminders, instructions, has_guardrails)
    }

    /// Gets one reply, with the model hooks before and after it. If the provider finds the request
    /// too long, it is compacted and sent once more.
    async fn ask(&mut self, tools: &[Tool]) -> Result<Reply, Error> {
        let trigger = if self.context.compact && self.budget.is_first_call() {
            Trigger::Forced
        } else {
            Trigger::Normal
        };
        let reply = match self.request(tools, trigger).await {
            Err(error) if error.kind == ErrorKind::ContextOverflow && self.compactor.fits() => {
                self.request(tools, Trigger::Overflow).await
            }
            other => other,
        };
        self.run_after_model_hooks(reply?).await
    }

    async fn request(&mut self, tools: &[Tool], trigger: Trigger) -> Result<Reply, Error> {
        self.compactor.overhead = estimate::overhead(&self.system, tools);
        self.fit(trigger).await?;
        if self.conversation.awaits_verdict() {
            self.run_before_model_hooks().await?;
        }
        self.conversation.save()?;
        let main = &self.endpoints.main;
        let request = Request {
            model: &main.model,
            system: &self.system,
            messages: &self.conversation.outgoing(),
            tools,
            max_tokens: self.compactor.room_for_reply(&self.conversation),
            effort: Some(self.context.agent.effort),
            api_name: main.provider.api_name(),
        };
        let reply = Reply::fetch(self.context, main, request, self.streaming()).await?;
        if let Some(usage) = reply.usage {
            self.compactor
                .calibrate(&self.conversation, usage.input_tokens);
            let mut total = lock(&self.context.usage);
            total.context_tokens = Some(usage.input_tokens.saturating_add(usage.output_tokens));
            total.context_window = Some(main.model.window as u64);
        }
        Ok(reply)
    }

    fn streaming(&self) -> Streaming {
        if self.context.agent.hooks.after_model.is_empty() {
            Streaming::Everything
        } else {
            Streaming::Thinking
        }
    }

    fn emit_reply(&self, reply: &Reply) {
        if !reply.text.trim().is_empty() {
            let content = reply.text.clone();
            if self.streaming() != Streaming::Everything {
                self.context.emit(Event::TextDelta {
                    content: content.clone(),
                });
            }
            self.context.emit(Event::Text { content });
        }
        for path in tagged_files(&reply.text) {
            self.context.emit(Event::File {
                path: path.to_owned(),
                source: "text".into(),
                origin: "tag".into(),
            });
        }
        for requested in &reply.calls {
            self.context.emit(Event::ToolUse(requested.call.clone()));
        }
    }

    fn send_back(&mut self, reason: String) -> Result<(), Error> {
        self.continuations += 1;
        self.context.emit(Event::UserMessage {
            content: reason.clone(),
        });
        let reminders = self.budget.reminder().into_iter().collect();
        self.conversation
            .add_user(Message::user(reason), reminders, Origin::Hook)
    }

    fn finish(
        mut self,
        content: String,
        stop_reason: StopReason,
        wrap_up: bool,
    ) -> Result<Answer, Error> {
        self.conversation.close()?;
        Ok(Answer {
            content,
            stop_reason,
            usage: *lock(&self.context.usage),
            wrap_up,
        })
    }
}

fn tagged_files(text: &str) -> impl Iterator<Item = &Path> {
    let tags = text.split("[FILE:").skip(1);
    tags.filter_map(|rest| Some(Path::new(rest.lines().next()?.split_once(']')?.0.trim())))
        .filter(|path| path.is_absolute())
}
