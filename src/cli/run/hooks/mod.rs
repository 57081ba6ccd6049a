//! Claude Code's command hooks, run with its payloads.
//!
//! [`Settings`] says which commands an [`Event`] runs. [`Hooks`] runs them side by side, and acts on
//! the [`HookResponse`] of each.

pub(crate) mod filter;
mod payload;
mod response;
pub(crate) mod settings;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};

use super::{RunOutcome, Shared};
use crate::Cancel;
use crate::agent::{self, Agent, Block, ToolCall, ToolOutput, ToolVerdict, blocking};
use crate::process::{self, Leftovers, Limits, Output};
use crate::untrusted::one_line;
use crate::vars;
use response::HookResponse;
pub use settings::Settings;
use settings::{Event, Hook};

const MAX_OUTPUT_BYTES: usize = 4 << 20;
/// How often Stop hooks may send the agent back with no tool call in between, as in Claude Code.
const MAX_IDLE_BLOCKS: u32 = 8;

/// The decision of all Stop hooks together.
pub enum StopAnswer {
    Allow,
    Block(String),
    /// They block, but have done so too often with no tool call in between.
    Overruled,
    /// The agent stops, whatever is left.
    Final,
}

pub struct Hooks {
    settings: Settings,
    shared: Shared,
    prompt_id: String,
    idle_blocks: AtomicU32,
    /// The context from PreToolUse hooks, by call id, until the call has a result to carry it.
    feedback: Mutex<HashMap<String, Vec<String>>>,
}

impl Hooks {
    pub(super) fn new(settings: Settings, shared: Shared) -> Self {
        Self {
            settings,
            shared,
            prompt_id: uuid::Uuid::new_v4().to_string(),
            idle_blocks: 0.into(),
            feedback: Mutex::default(),
        }
    }

    pub fn attach(self: &Arc<Self>, agent: Agent) -> Agent {
        if self.settings.is_empty() {
            return agent;
        }
        let (before, after) = (Arc::clone(self), Arc::clone(self));
        agent
            .before_tool(move |call| {
                let hooks = Arc::clone(&before);
                async move { Ok(hooks.before_tool(&call).await) }
            })
            .after_tool(move |call, output| {
                let hooks = Arc::clone(&after);
                async move { Ok(Some(hooks.after_tool(&call, output).await)) }
            })
    }

    /// Returns what the hooks want the model to know.
    pub async fn session_start(self: &Arc<Self>) -> String {
        let is_resumed = self.shared.session.is_resumed;
        let source = if is_resumed { "resume" } else { "startup" };
        let responses = self.fire(Event::SessionStart, json!({"source": source}));
        let mut context = Vec::new();
        for response in self.halt_if_asked(responses.await) {
            context.extend(response.context);
            self.tell_user(response.block.as_deref());
        }
        context.join("\n\n")
    }

    pub async fn session_end(self: &Arc<Self>) {
        let responses = self.fire(Event::SessionEnd, json!({"reason": "other"}));
        for response in responses.await {
            self.tell_user(response.block.as_deref());
        }
    }

    async fn before_tool(self: &Arc<Self>, call: &ToolCall) -> ToolVerdict {
        self.idle_blocks.store(0, Ordering::SeqCst);
        let responses = self.fire(Event::PreToolUse, payload::before(call));
        let (mut blocks, mut feedback, mut input) = (Vec::new(), Vec::new(), None);
        for response in self.halt_if_asked(responses.await) {
            blocks.extend(response.block);
            feedback.extend(response.context);
            input = response.input.or(input);
        }
        if !blocks.is_empty() {
            let reasons = [blocks, feedback].concat().join("\n");
            return ToolVerdict::Block(format!("blocked by a PreToolUse hook: {reasons}"));
        }
        self.feedback().insert(call.id.clone(), feedback);
        input.map_or(ToolVerdict::Allow, ToolVerdict::Modify)
    }

    async fn after_tool(self: &Arc<Self>, call: &ToolCall, mut output: ToolOutput) -> ToolOutput {
        let mut feedback = self.feedback().remove(&call.id).unwrap_or_default();
        let (event, fields) = payload::after(call, &output);
        for response in self.halt_if_asked(self.fire(event, fields).await) {
            feedback.extend(response.block.into_iter().chain(response.context));
            if let Some(replacement) = response.output {
                output.content = payload::content_of(replacement);
            }
        }
        let feedback = feedback.iter().map(|text| format!("Hook feedback: {text}"));
        output.content.extend(feedback.map(Block::text));
        output
    }

    pub async fn stop(self: &Arc<Self>, stop: &agent::Stop) -> StopAnswer {
        let fields = json!({
            "stop_hook_active": stop.continuations > 0,
            "last_assistant_message": stop.text,
            "background_tasks": [],
            "session_crons": [],
        });
        let mut reasons = Vec::new();
        for response in self.fire(Event::Stop, fields).await {
            if response.halt.is_some() {
                self.tell_user(response.halt.as_deref());
                return StopAnswer::Final;
            }
            reasons.extend(response.block.into_iter().chain(response.context));
        }
        if reasons.is_empty() {
            StopAnswer::Allow
        } else if self.idle_blocks.fetch_add(1, Ordering::SeqCst) >= MAX_IDLE_BLOCKS {
            StopAnswer::Overruled
        } else {
            StopAnswer::Block(format!("Stop hook feedback:\n{}", reasons.join("\n\n")))
        }
    }

    /// The responses of the hooks that `fields` match, in the order of their files.
    async fn fire(self: &Arc<Self>, event: Event, mut fields: Value) -> Vec<HookResponse> {
        let hooks = self
            .settings
            .matching(event, &fields, &self.shared.session.cwd);
        if hooks.is_empty() {
            return Vec::new();
        }
        self.add_common_fields(event, &mut fields);
        let payload = Arc::new(format!("{fields}\n"));
        let mut awaited = Vec::new();
        for hook in hooks {
            let (hooks, payload) = (Arc::clone(self), Arc::clone(&payload));
            let is_background = hook.is_background;
            let run = blocking(move |dropped| hooks.run(&hook, &payload, dropped));
            if is_background {
                tokio::spawn(run);
            } else {
                awaited.push(run);
            }
        }
        join_all(awaited).await
    }

    fn add_common_fields(&self, event: Event, payload: &mut Value) {
        let session = &self.shared.session;
        payload["hook_event_name"] = event.name().into();
        payload["session_id"] = session.id.as_str().into();
        payload["transcript_path"] = session.transcript.to_string_lossy().into();
        payload["cwd"] = session.cwd.to_string_lossy().into();
        if event != Event::SessionStart {
            payload["prompt_id"] = self.prompt_id.as_str().into();
        }
        if !matches!(event, Event::SessionStart | Event::SessionEnd) {
            payload["permission_mode"] = "bypassPermissions".into();
        }
    }

    fn run(&self, hook: &Hook, payload: &str, dropped: &Cancel) -> HookResponse {
        let Shared {
            env,
            session,
            reporter,
            halt,
        } = &self.shared;
        let mut command = hook.command(env, &session.cwd);
        for key in vars::MODEL_KEYS {
            command.env_remove(key);
        }
        command.envs(&self.settings.env);
        let limits = Limits {
            timeout: hook.timeout,
            grace: Duration::from_secs(2),
            output: Output::UpTo(MAX_OUTPUT_BYTES),
            leftovers: Leftovers::Keep,
        };
        // Within the query, a signal drops this future and so cancels the hook. Before the query
        // has started, the hook must watch the run's token itself.
        let is_before_query = hook.event == Event::SessionStart && !hook.is_background;
        let cancel = if is_before_query {
            &halt.cancel
        } else {
            dropped
        };
        let ran = process::run(&mut command, payload.as_bytes(), limits, cancel);
        let response = ran.map_err(|error| format!("could not start: {error}"));
        match response.and_then(|finished| HookResponse::read(hook, finished)) {
            Ok(response) => {
                self.tell_user(response.message.as_deref());
                response
            }
            Err(_) if cancel.is_cancelled() => HookResponse::default(),
            Err(cause) => {
                let (event, hook) = (hook.event.name(), one_line(&hook.program, 80));
                reporter.note(&format!(
                    "The {event} hook `{hook}` is ignored, since it {cause}"
                ));
                HookResponse::default()
            }
        }
    }

    fn halt_if_asked(&self, responses: Vec<HookResponse>) -> Vec<HookResponse> {
        if let Some(reason) = responses.iter().find_map(|response| response.halt.as_ref()) {
            let cause = format!("a hook ended the run: {reason}");
            self.shared.halt.with(RunOutcome::Failed(cause));
        }
        responses
    }

    /// Shows a message to the user, and not to the model.
    fn tell_user(&self, message: Option<&str>) {
        if let Some(message) = message {
            self.shared
                .reporter
                .note(&format!("A hook says: {message}"));
        }
    }

    fn feedback(&self) -> MutexGuard<'_, HashMap<String, Vec<String>>> {
        self.feedback.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
