//! Codex's rollouts. Messages stand twice, so only their events are read; calls are read from the
//! model's items; and usage is a running total that a fork takes over from its parent.

mod clues;
mod failures;

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::content::{Content, Raw, RowTime, Str, Usage, parse, text_of};
use super::record::{Record, record};
use super::{Bookmark, Clue, Format, Sink};
use crate::transcripts::lines::has_too_many_values;
use crate::transcripts::{EventKind, Todo, Tokens, ToolCall};
use crate::untrusted::{from_json, head};
use clues::item_clues;
use failures::{REFUSALS, error_message, failure, has_failed, preamble};

record! {
    struct Row<'a> {
        "type" => kind: Str<'a>,
        "timestamp" => timestamp: RowTime,
        "ordinal" => ordinal: Option<u64>,
        "payload" => payload: Payload<'a>,
    }
}

record! {
    struct Payload<'a> {
        "type" => kind: Str<'a>,
        "turn_id" => turn_id: Str<'a>,
        "call_id" => call_id: Str<'a>,
        "name" => name: Str<'a>,
        "status" => status: Raw<'a>,
        "input" | "arguments" | "action" => input: Raw<'a>,
        "output" => output: Raw<'a>,
        "message" => message: Raw<'a>,
        "error" => error: Raw<'a>,
        "item" => item: Option<Box<Item<'a>>>,
        "info" => info: Option<Box<Counts>>,
        "cwd" => cwd: Raw<'a>,
        "started_at_ms" => started_at_ms: Raw<'a>,
        "completed_at_ms" => completed_at_ms: Raw<'a>,
    }
}

record! {
    struct Item<'a> {
        "type" => kind: Str<'a>,
        "id" => id: Str<'a>,
        "status" => status: Str<'a>,
        "source" => source: Raw<'a>,
        "content" | "fragments" => content: Raw<'a>,
        "command" => command: Raw<'a>,
        "changes" => changes: Raw<'a>,
        "exit_code" => exit_code: Option<i64>,
        "aggregated_output" => aggregated_output: Raw<'a>,
        "stderr" => stderr: Raw<'a>,
        "error" => error: Raw<'a>,
        "tool" => tool: Raw<'a>,
        "arguments" => arguments: Raw<'a>,
        "duration" => duration: Raw<'a>,
        "cwd" => cwd: Raw<'a>,
        "receiver_thread_ids" => receiver_thread_ids: Raw<'a>,
        "agents_states" => agents_states: Raw<'a>,
        "agent_thread_id" => agent_thread_id: Raw<'a>,
        "kind" => activity: Raw<'a>,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    total_token_usage: Usage,
    last_token_usage: Usage,
}

#[derive(Deserialize)]
struct MetaRow {
    payload: Meta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta {
    id: Option<String>,
    timestamp: Option<jiff::Timestamp>,
    cwd: Option<String>,
    source: Value,
    history_mode: Option<String>,
    forked_from_id: Option<String>,
    parent_thread_id: Option<String>,
    subagent_history_start_ordinal: Option<u64>,
}

/// What a call's output still has to tell.
enum OpenCall {
    Plain,
    Plan(Vec<Todo>),
    /// It reports on a command, whose own item will say how it ended.
    Poll,
}

/// A `/review` may keep a running total of its own, after which the thread's goes on.
#[derive(Default)]
enum Review {
    #[default]
    None,
    Begun,
    Counting {
        thread_total: Option<Tokens>,
    },
}

#[derive(Default)]
pub struct Codex {
    begun: bool,
    /// Whether commands have items of their own.
    paginated: bool,
    /// The first ordinal that is not a copy of the parent's.
    own_from: Option<u64>,
    /// Whether the model has answered in this thread.
    answered: bool,
    /// The last running total. A fork does not know it until its first count.
    total: Option<Tokens>,
    review: Review,
    open: HashMap<String, OpenCall>,
    /// The latest `write_stdin` call, and the process that it asks about.
    poll: Option<(String, String)>,
}

impl Format for Codex {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let mut row = Row::default();
        row.read(line)?;
        if &*row.kind == "session_meta" {
            self.meta(serde_json::from_str::<MetaRow>(line)?.payload, sink);
        }
        sink.begin_line(row.timestamp.0, None);
        if let (Some(ordinal), Some(own_from)) = (row.ordinal, self.own_from) {
            sink.inherited = ordinal < own_from;
        }
        match &*row.kind {
            "event_msg" => self.event(&row.payload, sink),
            "response_item" => self.response(&row.payload, sink),
            "token_usage_record" => self.note_answer(sink),
            "turn_context" => {
                if let Some(cwd) = parse(row.payload.cwd) {
                    sink.clue(Clue::Moved(cwd));
                }
            }
            "compacted" => sink.push(EventKind::Compaction),
            _ => {}
        }
        Ok(())
    }

    fn reads(&self, kind: &str) -> bool {
        matches!(kind, "session_meta" | "event_msg" | "response_item")
    }

    fn mark(&self, bookmark: &mut Bookmark) {
        const MAX_OPEN: usize = 256;
        bookmark.begun = self.begun;
        bookmark.paginated = self.paginated;
        bookmark.own_from = self.own_from;
        bookmark.poll.clone_from(&self.poll);
        bookmark.open = self.open.keys().cloned().collect();
        bookmark.open.sort_unstable();
        bookmark.open.truncate(MAX_OPEN);
    }

    fn resume(&mut self, bookmark: &Bookmark) {
        self.begun = bookmark.begun;
        self.paginated = bookmark.paginated;
        self.own_from = bookmark.own_from;
        self.poll.clone_from(&bookmark.poll);
        let open = bookmark.open.iter().map(|id| (id.clone(), OpenCall::Plain));
        self.open = open.collect();
    }
}

impl Codex {
    fn meta(&mut self, meta: Meta, sink: &mut Sink) {
        let header = &mut sink.header;
        if self.begun {
            // The parent's own first line opens the copy of its history.
            if meta.id.is_some() && meta.id == header.parent {
                sink.inherited = true;
            }
            return;
        }
        self.begun = true;
        self.paginated = meta.history_mode.as_deref() == Some("paginated");
        self.own_from = meta.subagent_history_start_ordinal;
        if meta.forked_from_id.is_none() {
            self.total = Some(Tokens::default());
        }
        header.id = meta.id.unwrap_or_else(|| header.id.clone());
        header.cwd = meta.cwd.map(Into::into);
        header.started_at = meta.timestamp.and_then(|time| time.try_into().ok());
        header.subagent = meta.source.get("subagent").is_some();
        header.parent = meta.parent_thread_id.or(meta.forked_from_id);
    }

    fn event(&mut self, payload: &Payload, sink: &mut Sink) {
        match &*payload.kind {
            "item_completed" => {
                let Some(item) = &payload.item else { return };
                if sink.wants_clues() {
                    item_clues(item, payload, sink);
                }
                self.item(item, sink);
            }
            "user_message" if !self.paginated => sink.prompt(text_of(payload.message)),
            "agent_message" if !self.paginated => {
                self.assistant_text(text_of(payload.message), sink);
            }
            "entered_review_mode" => self.review = Review::Begun,
            "exited_review_mode" => self.end_review(),
            "turn_aborted" => sink.push(EventKind::Interrupt),
            "token_count" => self.count_tokens(payload.info.as_deref(), sink),
            // Without ordinals, a copy ends at the first turn that is younger than the thread.
            // Both ids are UUIDv7, which sort by time.
            "task_started" if self.own_from.is_none() => {
                let (turn, thread) = (&*payload.turn_id, sink.header.id.as_str());
                let is_older = turn.len() == thread.len() && turn < thread;
                if !is_older {
                    sink.inherited = false;
                }
            }
            "task_complete" => match error_message(payload.error) {
                Some(message) => sink.push(EventKind::ApiError(message)),
                None => sink.clue(Clue::TurnOver),
            },
            _ => {}
        }
    }

    fn note_answer(&mut self, sink: &Sink) {
        if !sink.inherited {
            self.answered = true;
        }
    }

    fn assistant_text(&mut self, text: String, sink: &mut Sink) {
        self.note_answer(sink);
        sink.assistant_text(text);
    }

    fn count_tokens(&mut self, counts: Option<&Counts>, sink: &mut Sink) {
        let Some(counts) = counts else {
            return;
        };
        if sink.inherited {
            return;
        }
        let total = counts.total_token_usage.tokens_less_cache();
        let last = counts.last_token_usage.tokens_less_cache();
        if matches!(self.review, Review::Begun) && total == last && self.total != Some(total) {
            let thread_total = self.total.replace(Tokens::default());
            self.review = Review::Counting { thread_total };
        }
        match self.total.replace(total) {
            Some(before) if before.total() <= total.total() => {
                sink.usage(total.combine(before, u64::saturating_sub));
            }
            _ if self.answered => sink.usage(last),
            _ => {}
        }
    }

    fn end_review(&mut self) {
        if let Review::Counting { thread_total } = std::mem::take(&mut self.review) {
            self.total = thread_total;
        }
    }

    fn item(&mut self, item: &Item, sink: &mut Sink) {
        let raw = |value: Raw| value.map_or("null", |value| value.get()).to_owned();
        match &*item.kind {
            "UserMessage" => sink.prompt(typed(item.content)),
            "EnteredReviewMode" => self.review = Review::Begun,
            "ExitedReviewMode" => self.end_review(),
            "HookPrompt" => sink.continuation(text_of(item.content)),
            "AgentMessage" => self.assistant_text(text_of(item.content), sink),
            "CommandExecution" if text_of(item.source) != "user_shell" => {
                let input = || format!(r#"{{"command":{}}}"#, raw(item.command));
                self.end_call(item, "exec_command", input, sink);
            }
            "FileChange" => {
                let changes = || parse::<serde_json::Map<_, _>>(item.changes).unwrap_or_default();
                let input = || json!({"path": changes().keys().next()}).to_string();
                self.end_call(item, "apply_patch", input, sink);
            }
            "McpToolCall" => self.end_call(item, &text_of(item.tool), || raw(item.arguments), sink),
            _ => {}
        }
    }

    /// Ends the call that the item belongs to. An item without one is a step of a script.
    fn end_call(&mut self, item: &Item, name: &str, input: impl Fn() -> String, sink: &mut Sink) {
        if self.open.remove(&*item.id).is_none() {
            sink.push(EventKind::ToolCall(ToolCall {
                id: item.id.to_string(),
                name: name.to_owned(),
                input: input(),
                nested: true,
            }));
        }
        sink.result(&item.id, failure(item), parse::<Duration>(item.duration));
    }

    fn response(&mut self, payload: &Payload, sink: &mut Sink) {
        match &*payload.kind {
            "function_call" | "custom_tool_call" | "local_shell_call" => self.call(payload, sink),
            "function_call_output" | "custom_tool_call_output" => self.output(payload, sink),
            "web_search_call" => search("web_search", payload, sink),
            "tool_search_call" => search("tool_search", payload, sink),
            _ => {}
        }
    }

    fn call(&mut self, payload: &Payload, sink: &mut Sink) {
        #[derive(Deserialize)]
        struct Input {
            plan: Vec<Todo>,
        }
        self.note_answer(sink);
        let name = payload.name.present().unwrap_or("shell");
        let input = arguments(payload.input);
        let is_parsable = !has_too_many_values(input.as_bytes());
        if name == "write_stdin"
            && is_parsable
            && let Ok(input) = from_json::<Value>(input.as_bytes())
        {
            self.poll = Some((payload.call_id.to_string(), input["session_id"].to_string()));
        }
        if name == "exec" && self.paginated {
            let call = payload.call_id.to_string();
            sink.clue(Clue::Itemized { call });
        }
        let open = match name {
            "update_plan" if is_parsable => from_json(input.as_bytes())
                .map_or(OpenCall::Plain, |Input { plan }| OpenCall::Plan(plan)),
            "write_stdin" if self.paginated => OpenCall::Poll,
            _ => OpenCall::Plain,
        };
        self.open.insert(payload.call_id.to_string(), open);
        sink.push(EventKind::ToolCall(ToolCall {
            id: payload.call_id.to_string(),
            name: name.to_owned(),
            input,
            nested: false,
        }));
    }

    fn output(&mut self, payload: &Payload, sink: &mut Sink) {
        let Some((id, open)) = self.open.remove_entry(&*payload.call_id) else {
            return;
        };
        let output = text_of(payload.output);
        let failed = has_failed(&output);
        self.output_clues(&id, &output, sink);
        match open {
            OpenCall::Poll => return sink.result(&id, None, None),
            OpenCall::Plain if self.paginated && preamble(&output).contains("Process running") => {
                self.open.insert(id, open);
                return;
            }
            OpenCall::Plan(plan) if !failed => sink.replace_todos(plan),
            _ => {}
        }
        let error = if failed { Some(output) } else { None };
        sink.result(&id, error, None);
    }

    fn output_clues(&mut self, id: &str, output: &str, sink: &mut Sink) {
        let (call, preamble) = (id.to_owned(), preamble(output));
        if let Some((_, task)) = self.poll.take_if(|(poll, _)| poll == id) {
            if preamble.contains("Process exited") {
                sink.clue(Clue::Ended { task });
            }
        } else if let Some((_, rest)) = preamble.split_once("Process running with session ID ") {
            let task = rest.lines().next().unwrap_or_default().to_owned();
            sink.clue(Clue::Backgrounded { call, task });
        } else if REFUSALS.iter().any(|start| output.starts_with(start)) {
            sink.clue(Clue::Refused { call });
        }
    }
}

/// A call's arguments, which are logged as a string of JSON. Decoding that takes two more copies.
fn arguments(raw: Raw) -> String {
    /// Several times what a model can write in one reply.
    const MAX_DECODED_BYTES: usize = 4 << 20;
    let logged = raw.map_or("", |raw| raw.get());
    if logged.len() > MAX_DECODED_BYTES {
        return head(logged, MAX_DECODED_BYTES).to_owned();
    }
    parse(raw).unwrap_or_else(|| logged.to_owned())
}

fn typed(content: Raw) -> String {
    let blocks = content.and_then(|raw| serde_json::from_str::<Content>(raw.get()).ok());
    blocks.map_or_else(|| text_of(content), |blocks| blocks.typed(&[]))
}

/// A search is logged once it has ended, and has no output that tells more.
fn search(name: &str, payload: &Payload, sink: &mut Sink) {
    sink.call(&payload.call_id, name, payload.input);
    let error = (text_of(payload.status) == "failed").then(|| "The search failed.".to_owned());
    sink.result(&payload.call_id, error, None);
}
