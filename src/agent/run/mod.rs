//! The loop.
//!
//! A [`Run`] asks the model for a [`Reply`], runs the calls in it, and repeats. The messages go
//! into a [`Conversation`]. The [`Context`] holds the query's options, events and usage.

mod compaction;
mod context;
mod conversation;
mod dispatch;
mod estimate;
mod guardrails;
mod prompts;
mod reply;
mod rounds;
mod spending;
mod strip;
mod summary;
mod toolset;

use std::path::Path;
use std::sync::Arc;

use compaction::{Compactor, Trigger};
pub(super) use context::Context;
pub(super) use conversation::Conversation;
use prompts::CallBudget;
use reply::{Failure, Reply, Streaming};
pub(super) use rounds::{repair_and_close, starts_round};
pub(super) use spending::Deadline;
use spending::{Plan, Spending};
pub(super) use toolset::Toolset;

use super::providers::Endpoints;
use super::sessions::Origin;
use super::task::lock;
use super::{
    Answer, Block, Budget, Effort, Error, ErrorKind, Event, Message, Request, Role, StopReason,
    Tool,
};

pub(super) struct Run<'a> {
    context: &'a Context,
    endpoints: Endpoints,
    system: String,
    toolset: Toolset,
    conversation: Conversation<'a>,
    budget: CallBudget,
    /// What the budgets of time, tokens and cost allow the current call.
    plan: Plan,
    /// The budget whose share for work went on reasoning that led to nothing.
    spent_on_thought: Option<Budget>,
    compactor: Compactor,
    continuations: u32,
}

impl<'a> Run<'a> {
    pub fn new(
        context: &'a Context,
        endpoints: Endpoints,
        toolset: Toolset,
        conversation: Conversation<'a>,
    ) -> Self {
        let agent = &context.agent;
        Self {
            system: prompts::system(agent, &endpoints.main.model, &toolset),
            budget: CallBudget::new(agent.max_iterations),
            plan: Plan::Work(None),
            spent_on_thought: None,
            compactor: Compactor::new(endpoints.main.model.window, endpoints.max_tokens),
            continuations: 0,
            context,
            endpoints,
            toolset,
            conversation,
        }
    }

    pub async fn answer(mut self, prompt: Message) -> Result<Answer, Error> {
        let context = self.context;
        self.open(prompt)?;
        let mut text = String::new();
        while !self.budget.is_spent() {
            // A provider and tools that never wait must not keep the host from reading or dropping.
            tokio::task::yield_now().await;
            context.in_time(self.toolset.refresh(context)).await?;
            let tools = self.toolset.tools.offered();
            self.compactor.overhead = estimate::overhead(&self.system, &tools);
            self.plan = self.make_plan();
            if let Plan::Stop(budget) = self.plan {
                return self.run_out(budget, text, false);
            }
            let wrap_up = self.is_wrapping_up();
            let reply = match context.in_time(self.ask(&tools)).await? {
                Some(Ok(reply)) => reply,
                Some(Err(Failure::OutOf(budget))) => return self.run_out(budget, text, false),
                Some(Err(failure)) => return Err(failure.into()),
                None => return self.run_out(Budget::Time, text, false),
            };
            let out_of = self.budget_ended_by(&reply);
            if out_of.is_some() && !wrap_up && reply.text.trim().is_empty() {
                self.spent_on_thought = out_of;
                continue;
            }
            self.budget.spend();
            self.emit_reply(&reply);
            self.conversation.add_reply(reply.message(), reply.usage)?;
            if reply.calls.is_empty() {
                let stop_hooks = context.in_time(self.run_stop_hooks(&reply, out_of.is_some()));
                match (stop_hooks.await?.transpose()?, out_of) {
                    (_, Some(budget)) => return self.run_out(budget, reply.text, wrap_up),
                    (None, _) => return self.run_out(Budget::Time, reply.text, wrap_up),
                    (Some(Some(reason)), _) => self.send_back(reason)?,
                    (Some(None), _) => return self.finish(reply.text, reply.stop_reason, wrap_up),
                }
            } else {
                let offered = if wrap_up { &[][..] } else { &tools };
                self.dispatch(reply.calls, offered).await?;
                self.conversation
                    .close_round(self.reminders(), &self.toolset.tools)?;
                if let Some(budget) = out_of {
                    return self.run_out(budget, reply.text, false);
                }
            }
            text = reply.text;
        }
        self.finish(text, StopReason::MaxIterations, false)
    }

    fn open(&mut self, prompt: Message) -> Result<(), Error> {
        let restored = prompts::tools_restored_reminder(&self.conversation.history());
        let reminders = restored.into_iter().chain(self.budget.reminder()).collect();
        let instructions = prompts::instructions(&self.toolset.tools, &self.context.ephemeral);
        let has_guardrails = !self.context.agent.hooks.before_model.is_empty();
        self.conversation
            .open(prompt, reminders, instructions, has_guardrails)
    }

    fn spending(&self) -> Spending {
        self.context.spending(self.endpoints.main.model.price)
    }

    fn make_plan(&self) -> Plan {
        let has_worked = !self.budget.is_first_call();
        let (spending, size, cap) = (self.spending(), self.size(), self.endpoints.max_tokens);
        match (spending.plan(size, cap, has_worked), self.spent_on_thought) {
            (Plan::Work(_), Some(budget)) => spending
                .affordable_cap(size, cap)
                .map_or_else(Plan::Stop, |cap| Plan::WrapUp(cap, budget)),
            (plan, _) => plan,
        }
    }

    fn is_wrapping_up(&self) -> bool {
        self.budget.is_wrapping_up() || matches!(self.plan, Plan::WrapUp(..))
    }

    /// The budget that makes `reply` the last: by asking for it as the answer, or by cutting it off.
    fn budget_ended_by(&self, reply: &Reply) -> Option<Budget> {
        let is_cut_off = reply.stop_reason == StopReason::MaxTokens && reply.calls.is_empty();
        match self.plan {
            Plan::WrapUp(_, budget) => Some(budget),
            Plan::Work(Some((_, budget))) if is_cut_off => Some(budget),
            _ => None,
        }
    }

    /// What the next call is told about the budgets.
    fn reminders(&self) -> Vec<Block> {
        let spending = prompts::spending_reminder(self.spending().most_spent(self.size()));
        spending.into_iter().chain(self.budget.reminder()).collect()
    }

    /// Gets one reply, with the model hooks before and after it. If the provider finds the request
    /// too long, or refuses the reasoning in it, that is mended and it is sent again, once for each.
    async fn ask(&mut self, tools: &[Tool]) -> Result<Reply, Failure> {
        let mut trigger = if self.context.compact
            && self.budget.is_first_call()
            && self.spent_on_thought.is_none()
        {
            Trigger::Forced
        } else {
            Trigger::Normal
        };
        let mut has_overflowed = false;
        loop {
            trigger = match self.request(tools, trigger).await {
                Ok(reply) => return Ok(self.run_after_model_hooks(reply).await?),
                Err(Failure::StaleReasoning(error)) if self.conversation.drop_opaque_blocks() => {
                    self.context
                        .status(format!("Going on without the earlier reasoning: {error}"));
                    Trigger::Normal
                }
                Err(Failure::Other(error))
                    if error.kind == ErrorKind::ContextOverflow
                        && self.compactor.fits()
                        && !has_overflowed =>
                {
                    has_overflowed = true;
                    Trigger::Overflow
                }
                Err(failure) => return Err(failure),
            };
        }
    }

    async fn request(&mut self, tools: &[Tool], trigger: Trigger) -> Result<Reply, Failure> {
        self.fit(trigger).await?;
        if self.conversation.awaits_verdict() {
            self.run_before_model_hooks().await?;
        }
        self.conversation.save()?;
        let mut messages = self.conversation.outgoing();
        let mut max_tokens = self.compactor.room_for_reply(&self.conversation);
        let mut effort = self.context.agent.effort;
        match self.plan {
            Plan::Work(Some((cap, _))) => max_tokens = max_tokens.min(cap),
            Plan::WrapUp(cap, budget) => {
                // It is not stored, since a later query has a budget of its own.
                let reminder = vec![prompts::wrap_up_reminder(budget)];
                messages.push(Arc::new(Message::new(Role::User, reminder)));
                // Long thought would use up what is left before the answer has begun.
                (max_tokens, effort) = (max_tokens.min(cap), Effort::Low);
            }
            Plan::Work(None) | Plan::Stop(_) => {}
        }
        let (tools, withheld_tools) = if self.is_wrapping_up() {
            (&[][..], tools)
        } else {
            (tools, &[][..])
        };
        let main = &self.endpoints.main;
        let request = Request {
            model: &main.model,
            system: &self.system,
            messages: &messages,
            tools,
            max_tokens,
            effort: Some(effort),
            api_name: main.provider.api_name(),
            withheld_tools,
            cache_key: Some(&self.context.session.session_id),
            follows_empty_reply: false,
        };
        let reply = Reply::fetch(self.context, main, request, self.streaming()).await?;
        if let Some(usage) = reply.usage {
            self.compactor
                .calibrate(&self.conversation, usage.input_tokens);
            let total = &mut lock(&self.context.spent).usage;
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
        self.conversation
            .add_user(Message::user(reason), self.reminders(), Origin::Hook)
    }

    fn run_out(self, budget: Budget, content: String, wrap_up: bool) -> Result<Answer, Error> {
        let answer = self.finish(content, StopReason::Other("budget".into()), wrap_up)?;
        Ok(Answer {
            out_of: Some(budget),
            ..answer
        })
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
            usage: self.context.usage(),
            wrap_up,
            out_of: None,
        })
    }
}

fn tagged_files(text: &str) -> impl Iterator<Item = &Path> {
    let tags = text.split("[FILE:").skip(1);
    tags.filter_map(|rest| Some(Path::new(rest.lines().next()?.split_once(']')?.0.trim())))
        .filter(|path| path.is_absolute())
}
