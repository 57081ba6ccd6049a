//! Getting one whole reply from a provider.

use std::collections::HashSet;
use std::mem::take;

use futures::TryStreamExt;
use serde_json::{Value, json};
use uuid::Uuid;

use super::strip::Stripper;
use super::{Context, estimate};
use crate::agent::opaque::Opaque;
use crate::agent::providers::{Endpoint, Retries};
use crate::agent::task::{catch_panic, lock};
use crate::agent::{
    Block, Budget, Chunk, Error, ErrorKind, Event, Message, Model, ProviderError, Request, Role,
    StopReason, ToolCall, Usage,
};
use crate::untrusted::{from_json, one_line};
use crate::vars;

const EMPTY: &str = "the reply was empty";
/// Deeper arguments or opaque blocks could be stored, but not read back.
const MAX_DEPTH: usize = 100;
/// How DeepSeek's calls look when its server fails to parse them.
const TOOL_MARKUP: &str = "<｜DSML｜";

/// What is passed on to the host as it arrives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Streaming {
    Everything,
    Thinking,
    Nothing,
}

pub(super) struct Reply {
    pub thinking: String,
    pub text: String,
    pub calls: Vec<RequestedCall>,
    pub opaque: Option<Opaque>,
    pub stop_reason: StopReason,
    pub usage: Option<Usage>,
}

/// A call, and what is wrong with its arguments if they cannot be used.
pub(super) struct RequestedCall {
    pub call: ToolCall,
    pub argument_error: Option<String>,
}

/// Why there is no reply.
pub(super) enum Failure {
    /// The request may pass without its opaque blocks.
    StaleReasoning(Error),
    /// Failed attempts have used it up.
    OutOf(Budget),
    Other(Error),
}

impl Failure {
    fn new(error: &ProviderError, model: &Model) -> Self {
        let message = format!("{}: {error}", model.id);
        match error {
            ProviderError::Overflow(_) => Self::Other(ErrorKind::ContextOverflow.because(format!(
                "{message} (if its window is under {} tokens, set {})",
                model.window,
                vars::CONTEXT_WINDOW
            ))),
            ProviderError::StaleReasoning(_) => {
                Self::StaleReasoning(ErrorKind::Provider.because(message))
            }
            _ => Self::Other(ErrorKind::Provider.because(message)),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::StaleReasoning(error) | Failure::Other(error) => error,
            Failure::OutOf(_) => ErrorKind::Provider.because("no budget is left to try again"),
        }
    }
}

impl Reply {
    pub async fn fetch(
        context: &Context,
        endpoint: &Endpoint,
        mut request: Request<'_>,
        streaming: Streaming,
    ) -> Result<Self, Failure> {
        let mut retries = Retries::new(context.agent.providers.patience);
        loop {
            let attempt = PartialReply::new(context, request, streaming).read(endpoint);
            let error = match catch_panic(attempt).await {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(error)) => error,
                Err(panic) => ProviderError::Final(panic),
            };
            let Some(retry) = retries.after(&error) else {
                return Err(Failure::new(&error, &endpoint.model));
            };
            request.max_tokens = context
                .spending(endpoint.model.price)
                .affordable_cap(estimated_input(request), request.max_tokens)
                .map_err(Failure::OutOf)?;
            request.follows_empty_reply |= error == ProviderError::transient(EMPTY);
            let seconds = retry.delay.as_secs_f32();
            context.status(format!("Retry {} in {seconds:.1} s: {error}", retry.number));
            tokio::time::sleep(retry.delay).await;
        }
    }

    pub fn message(&self) -> Message {
        let mut content = Vec::new();
        if !self.thinking.is_empty() {
            let thinking = self.thinking.clone();
            content.push(Block::Thinking { thinking });
        }
        if !self.text.is_empty() {
            content.push(Block::text(&self.text));
        }
        for requested in &self.calls {
            content.push(Block::ToolUse(requested.call.clone()));
        }
        Message::new(Role::Assistant, content).with_opaque(self.opaque.clone())
    }
}

/// The reply of one attempt, while it is streamed. However the attempt ends, it is paid for when
/// this is dropped.
struct PartialReply<'a> {
    context: &'a Context,
    request: Request<'a>,
    streaming: Streaming,
    stripper: Stripper,
    thinking: String,
    text: String,
    /// Each with its arguments as they were written.
    calls: Vec<(ToolCall, String)>,
    opaque_blocks: Vec<Value>,
    stop_reason: Option<StopReason>,
    usage: Option<Usage>,
    /// Our estimate of the output so far, for a provider that reports nothing.
    estimated_output: usize,
    has_ended: bool,
}

impl Drop for PartialReply<'_> {
    fn drop(&mut self) {
        let price = self.request.model.price;
        let estimated_output = self.estimated_output as u64;
        let mut spent = lock(&self.context.spent);
        match self.usage {
            Some(usage) => {
                spent.add_reported(usage, price);
                // Claude reports the input at the start, and the output only at the end.
                if !self.has_ended {
                    let unreported = estimated_output.saturating_sub(usage.output_tokens);
                    spent.add_estimated(Usage::new(0, unreported), price);
                }
            }
            None if estimated_output > 0 => {
                let input = estimated_input(self.request) as u64;
                spent.add_estimated(Usage::new(input, estimated_output), price);
            }
            None => {}
        }
    }
}

fn estimated_input(request: Request<'_>) -> usize {
    let sizes = request
        .messages
        .iter()
        .map(|message| estimate::message(message));
    estimate::overhead(request.system, request.listed_tools()) + sizes.sum::<usize>()
}

impl<'a> PartialReply<'a> {
    fn new(context: &'a Context, request: Request<'a>, streaming: Streaming) -> Self {
        Self {
            context,
            request,
            streaming,
            stripper: Stripper::default(),
            thinking: String::new(),
            text: String::new(),
            calls: Vec::new(),
            opaque_blocks: Vec::new(),
            stop_reason: None,
            usage: None,
            estimated_output: 0,
            has_ended: false,
        }
    }

    async fn read(mut self, endpoint: &'a Endpoint) -> Result<Reply, ProviderError> {
        let mut chunks = endpoint.provider.stream(self.request);
        while let Some(chunk) = chunks.try_next().await? {
            self.add_chunk(chunk);
        }
        self.has_ended = self.stop_reason.is_some();
        let rest = self.stripper.finish();
        self.add_text(rest);
        let stop_reason = self.validate()?;
        let hit_cap = stop_reason == StopReason::MaxTokens;
        Ok(Reply {
            opaque: self.take_opaque(),
            calls: prepare_calls(take(&mut self.calls), self.request, hit_cap),
            thinking: take(&mut self.thinking),
            text: take(&mut self.text),
            stop_reason,
            usage: self.usage,
        })
    }

    fn add_chunk(&mut self, chunk: Chunk) {
        if let Chunk::Text(output)
        | Chunk::Thinking(output)
        | Chunk::Call {
            arguments: output, ..
        } = &chunk
        {
            self.estimated_output += estimate::text(output).max(1);
        }
        match chunk {
            // A summary may well come wrapped in the tags that are stripped from replies.
            Chunk::Text(piece) if self.streaming == Streaming::Nothing => self.add_text(piece),
            Chunk::Text(piece) => {
                let stripped = self.stripper.push(&piece);
                self.add_text(stripped);
            }
            Chunk::Thinking(content) => {
                self.thinking.push_str(&content);
                if self.streaming != Streaming::Nothing {
                    self.context.emit(Event::ThinkingDelta { content });
                }
            }
            Chunk::Call {
                id,
                name,
                arguments,
            } => {
                self.calls
                    .push((ToolCall::new(id, name, json!({})), arguments));
            }
            Chunk::Usage(usage) => self.usage = Some(usage),
            Chunk::Stop(reason) => self.stop_reason = Some(reason),
            Chunk::Opaque(block) => self.opaque_blocks.push(block),
        }
    }

    /// All of the opaque blocks or none, since an API refuses a reply that lacks some.
    fn take_opaque(&mut self) -> Option<Opaque> {
        let blocks = take(&mut self.opaque_blocks);
        // APIs also refuse reasoning that led to nothing, as when it used up the output cap.
        let is_only_reasoning = self.text.trim().is_empty() && self.calls.is_empty();
        let is_too_deep = blocks.iter().any(|block| depth(block) > MAX_DEPTH);
        if blocks.is_empty() || is_only_reasoning || is_too_deep {
            return None;
        }
        Some(Opaque {
            api: self.request.api_name.to_owned(),
            model: self.request.model.id.clone(),
            blocks,
        })
    }

    fn add_text(&mut self, content: String) {
        self.text.push_str(&content);
        if self.streaming == Streaming::Everything && !content.is_empty() {
            self.context.emit(Event::TextDelta { content });
        }
    }

    /// Fails for a reply that arrived without an error but is unusable, so that it is retried.
    fn validate(&mut self) -> Result<StopReason, ProviderError> {
        let is_markup = |line: &str| line.trim_start().starts_with(TOOL_MARKUP);
        let cause = match self.stop_reason.take() {
            None => "the reply was cut off",
            Some(reason) if !self.calls.is_empty() => return Ok(reason),
            Some(_) if self.text.lines().any(is_markup) => "the reply was raw tool markup",
            // A cap that reasoning used up, or a filter, would do the same again.
            Some(StopReason::EndTurn) if self.text.trim().is_empty() => EMPTY,
            Some(StopReason::Other(word)) if word == "tool_calls" => "the reply lacks its calls",
            Some(reason) => return Ok(reason),
        };
        Err(ProviderError::transient(cause))
    }
}

/// Gives each call its input, and an id that no other call in the conversation has.
fn prepare_calls(
    calls: Vec<(ToolCall, String)>,
    request: Request<'_>,
    hit_cap: bool,
) -> Vec<RequestedCall> {
    let earlier = request.messages.iter().flat_map(|message| message.calls());
    let mut taken: HashSet<_> = earlier.map(|call| call.id.clone()).collect();
    let count = calls.len();
    let mut prepared = Vec::new();
    for (index, (mut call, arguments)) in calls.into_iter().enumerate() {
        if call.id.is_empty() || !taken.insert(call.id.clone()) {
            call.id = format!("call_{}", Uuid::new_v4().simple());
        }
        if call.name.is_empty() {
            call.name = "unnamed".into();
        }
        let may_be_cut = hit_cap && index + 1 == count;
        let mut argument_error = None;
        match parse_arguments(&arguments, may_be_cut) {
            Ok(input) => call.input = input,
            Err(error) => argument_error = Some(error),
        }
        prepared.push(RequestedCall {
            call,
            argument_error,
        });
    }
    prepared
}

fn parse_arguments(arguments: &str, may_be_cut: bool) -> Result<Value, String> {
    match from_json(arguments.as_bytes()) {
        Ok(input) if depth(&input) > MAX_DEPTH => {
            Err(format!("not run: the arguments nest over {MAX_DEPTH} deep"))
        }
        Ok(input @ Value::Object(_)) => Ok(input),
        Err(_) if may_be_cut => {
            Err("not run: the output cap cut the arguments off. Do it in smaller calls.".into())
        }
        Err(_) if arguments.trim().is_empty() => Ok(json!({})),
        _ => Err(format!(
            "not run: the arguments are not a JSON object: {}",
            one_line(arguments, 200)
        )),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
