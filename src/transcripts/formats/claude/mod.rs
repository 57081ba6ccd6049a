//! Claude Code's transcripts. Most `user` rows are not a person's, each block of a reply has a row
//! that repeats the reply's usage, and a fork copies rows without saying so.

mod clues;
mod queue;

use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use serde::Deserialize;

use super::content::{Block, Content, IMAGE, Raw, RowTime, Str, Usage, parse, text_of};
use super::record::{Record, record};
use super::sink::hash;
use super::{Bookmark, Format, Sink};
use crate::transcripts::{EventKind, Todo, TodoStatus, Tokens};
use queue::Queue;

const HOOK_FEEDBACK: &str = "Stop hook feedback:";
const NOTIFICATION: &str = "<task-notification>";
const COMMAND: &str = "<command-";
const INTERRUPT: &str = "[Request interrupted";
const TOOL_LOADED: &str = "Tool loaded.";

/// How the text that the host writes into `user` rows begins. Older versions mark it no other way.
const HOST_TEXT: [&str; 11] = [
    NOTIFICATION,
    COMMAND,
    "<local-command-",
    "<bash-",
    "<system-reminder>",
    "<ide_",
    "<teammate-message",
    "<agent-notification>",
    "<user-prompt-submit-hook>",
    INTERRUPT,
    "This session is being continued from",
];

/// The same for text that a person could type too. It counts only where a row has no source.
const HOST_NOTICES: [&str; 3] = [
    "Operation stopped by hook:",
    "Unknown skill:",
    "Unknown slash command:",
];
/// The host opens a fresh session with this when a person approves a plan.
const APPROVED_PLAN: &str = "Implement the following plan:";

record! {
    struct Row<'a> {
        "type" => kind: Str<'a>,
        "subtype" => subtype: Str<'a>,
        "uuid" => uuid: Str<'a>,
        "timestamp" => timestamp: RowTime,
        "sessionId" => session_id: Str<'a>,
        "agentId" => agent_id: Str<'a>,
        "cwd" => cwd: Str<'a>,
        "isSidechain" => is_sidechain: Option<bool>,
        "isMeta" => is_meta: Option<bool>,
        "isCompactSummary" => is_compact_summary: Option<bool>,
        "isApiErrorMessage" => is_api_error_message: Option<bool>,
        "origin" => origin: Option<Origin<'a>>,
        "promptSource" => prompt_source: Str<'a>,
        "planContent" => plan_content: Raw<'a>,
        "forkedFrom" => forked_from: Option<ForkedFrom<'a>>,
        "message" => message: Message<'a>,
        "attachment" => attachment: Option<Box<Attachment<'a>>>,
        "toolUseResult" => tool_use_result: Raw<'a>,
        "permissionDecision" => permission_decision: Raw<'a>,
        // Of a `call-started` row.
        "toolUseId" => tool_use_id: Raw<'a>,
        "name" => name: Raw<'a>,
        "input" => input: Raw<'a>,
        // Of a `queue-operation` row.
        "operation" => operation: Str<'a>,
        "content" => content: Raw<'a>,
    }
}

record! {
    struct Origin<'a> {
        "kind" => kind: Str<'a>,
    }
}

record! {
    struct ForkedFrom<'a> {
        "sessionId" => session_id: Str<'a>,
    }
}

record! {
    struct Message<'a> {
        "id" => id: Str<'a>,
        "content" => content: Content<'a>,
        "usage" => usage: Option<Usage>,
        "stop_reason" => stop_reason: Str<'a>,
    }
}

record! {
    struct Attachment<'a> {
        "type" => kind: Str<'a>,
        "hookEvent" => hook_event: Str<'a>,
        "commandMode" => command_mode: Str<'a>,
        "origin" => origin: Raw<'a>,
        "prompt" => prompt: Raw<'a>,
        "hookName" => hook_name: Raw<'a>,
        "toolUseID" => tool_use_id: Raw<'a>,
        "stdout" => stdout: Raw<'a>,
        "content" => content: Raw<'a>,
    }
}

/// The input of `TodoWrite`, `TaskCreate` or `TaskUpdate`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TodoEdit {
    todos: Option<Vec<Todo>>,
    task_id: Option<String>,
    subject: Option<String>,
    status: Option<String>,
}

#[derive(Default)]
pub struct Claude {
    begun: bool,
    /// When a headless run was given its prompt, if the log says so before its first row.
    queued_at: Option<SystemTime>,
    queue: Queue,
    /// The usage already reported for each reply.
    counted: HashMap<u64, Tokens>,
    /// Edits of the task list, by the id of their call. One counts once its call has succeeded.
    todo_edits: HashMap<String, TodoEdit>,
    /// Each task's place in the list.
    tasks: HashMap<String, usize>,
}

impl Format for Claude {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let mut row = Row::default();
        row.read(line)?;
        if &*row.kind == "queue-operation" {
            self.queued_at = self.queued_at.or(row.timestamp.0);
            if sink.wants_clues() {
                sink.line_time = row.timestamp.0;
                clues::notifications(&text_of(row.content), sink);
            } else {
                self.queue
                    .apply(&row.operation, &text_of(row.content), row.timestamp.0);
            }
        } else if &*row.kind == "call-started" {
            clues::call_started(&row, sink);
        } else if self.reads(&row.kind) {
            if &*row.kind == "assistant" {
                self.queue.report_unlogged(sink);
            }
            self.place(&row, sink);
            if sink.wants_clues() {
                clues::of_row(&row, sink);
            }
            match &*row.kind {
                "user" => self.user(&row, sink),
                "assistant" => self.assistant(&row, sink),
                "attachment" if !is_set(row.is_sidechain) => {
                    if let Some(attachment) = &row.attachment {
                        self.attachment(attachment, sink);
                    }
                }
                _ if &*row.subtype == "compact_boundary" => sink.push(EventKind::Compaction),
                _ => {}
            }
        }
        Ok(())
    }

    fn reads(&self, kind: &str) -> bool {
        matches!(
            kind,
            "user" | "assistant" | "system" | "attachment" | "queue-operation" | "call-started"
        )
    }

    fn finish(&mut self, sink: &mut Sink) {
        self.queue.report_unlogged(sink);
    }

    fn mark(&self, bookmark: &mut Bookmark) {
        bookmark.begun = self.begun;
    }

    fn resume(&mut self, bookmark: &Bookmark) {
        self.begun = bookmark.begun;
    }
}

impl Claude {
    /// Settles when the row happened, and in which session.
    fn place(&mut self, row: &Row, sink: &mut Sink) {
        let at = row.timestamp.0;
        if !self.begun {
            self.begun = true;
            header(row, sink);
            // A SessionStart hook's rows are a moment older than the prompt, too.
            let lead = at.and_then(|at| self.queued_at?.duration_since(at).ok());
            if lead > Some(Duration::from_secs(1)) {
                sink.header.started_at = self.queued_at;
                sink.inherited = true;
            }
        }
        sink.begin_line(at, row.uuid.present());
        sink.inherit_while_older();
        if row.forked_from.is_some() {
            sink.inherited = true;
        }
    }

    fn user(&mut self, row: &Row, sink: &mut Sink) {
        let content = &row.message.content;
        let has_results = sink.results(content, |_| None);
        for result in content.results() {
            self.edit_todos(result, row, sink);
        }
        if content.marked(INTERRUPT).is_some() {
            sink.push(EventKind::Interrupt);
        }
        let text = content.typed(&HOST_TEXT);
        let by_person = match &row.origin {
            Some(origin) => &*origin.kind == "human",
            None => &*row.prompt_source != "system",
        };
        let by_host = [row.is_meta, row.is_compact_summary, row.is_sidechain];
        let has_source = row.origin.is_some() || !row.prompt_source.is_empty();
        let is_unmarked = |start: &str| !has_source && text.starts_with(start);
        // Later versions give what was typed in mid-turn a row of its own.
        if has_results && (has_source || text.is_empty() || text == IMAGE || text == TOOL_LOADED) {
            return;
        }
        if let Some(reason) = text
            .strip_prefix(HOOK_FEEDBACK)
            .filter(|_| row.origin.is_none())
        {
            sink.continuation(reason.trim().to_owned());
        } else if text.is_empty()
            && let Some(tags) = content.marked(COMMAND)
        {
            sink.command(command_line(tags));
        } else if row.plan_content.is_some() || is_unmarked(APPROVED_PLAN) {
            sink.command(text);
        } else if by_person
            && !by_host.into_iter().any(is_set)
            && !HOST_NOTICES.into_iter().any(is_unmarked)
        {
            if !has_results && !text.is_empty() {
                self.queue.begin_turn();
            }
            self.prompt(text, sink);
        }
    }

    fn prompt(&mut self, text: String, sink: &mut Sink) {
        self.queue.forget(&text);
        sink.prompt(text);
    }

    fn attachment(&mut self, attachment: &Attachment, sink: &mut Sink) {
        match &*attachment.kind {
            // Typed while the agent was working.
            "queued_command" => {
                let by_person = match parse::<serde_json::Value>(attachment.origin) {
                    Some(origin) => origin["kind"] == "human",
                    None => matches!(&*attachment.command_mode, "prompt" | ""),
                };
                let text = text_of(attachment.prompt);
                if by_person && !is_host_text(&text) {
                    self.prompt(text, sink);
                } else {
                    self.queue.forget(&text);
                }
            }
            "hook_additional_context" if &*attachment.hook_event == "Stop" => {
                let reasons: Vec<String> = parse(attachment.content).unwrap_or_default();
                sink.continuation(reasons.join("\n"));
            }
            _ => {}
        }
    }

    fn assistant(&mut self, row: &Row, sink: &mut Sink) {
        let Message {
            id, content, usage, ..
        } = &row.message;
        if is_set(row.is_api_error_message) {
            return sink.push(EventKind::ApiError(content.text()));
        }
        sink.reply(content);
        // What follows takes memory for each reply, and tells nothing about calls.
        if sink.wants_clues() {
            return;
        }
        for call in content.calls() {
            if matches!(&*call.name, "TodoWrite" | "TaskCreate" | "TaskUpdate")
                && let Some(edit) = parse(call.input)
            {
                self.todo_edits.insert(call.id.to_string(), edit);
            }
        }
        let mut tokens = usage.unwrap_or_default().tokens();
        if let Some(id) = id.present() {
            let counted = self.counted.entry(hash(id)).or_default();
            tokens = tokens.combine(*counted, u64::saturating_sub);
            *counted += tokens;
        }
        sink.usage(tokens);
    }

    fn edit_todos(&mut self, result: &Block, row: &Row, sink: &mut Sink) {
        let Some(edit) = self.todo_edits.remove(&*result.tool_use_id) else {
            return;
        };
        let outcome: serde_json::Value = parse(row.tool_use_result).unwrap_or_default();
        if result.failed() || outcome["success"] == false {
            return;
        }
        if let Some(todos) = edit.todos {
            sink.replace_todos(todos);
        } else if let Some(id) = &edit.task_id {
            if let Some(&place) = self.tasks.get(id) {
                update_task(place, edit, sink);
            }
        } else if let Some(id) = outcome["task"]["id"].as_str()
            && let Some(text) = edit.subject
        {
            let next = self.tasks.len();
            let place = *self.tasks.entry(id.to_owned()).or_insert(next);
            let status = TodoStatus::Pending;
            sink.todos.insert(place, Todo { text, status });
        }
    }
}

fn update_task(place: usize, edit: TodoEdit, sink: &mut Sink) {
    if edit.status.as_deref() == Some("deleted") {
        sink.todos.remove(&place);
        return;
    }
    let Some(todo) = sink.todos.get_mut(&place) else {
        return;
    };
    if let Some(name) = &edit.status {
        todo.status = TodoStatus::named(name);
    }
    if let Some(subject) = edit.subject {
        todo.text = subject;
    }
}

fn is_set(flag: Option<bool>) -> bool {
    flag == Some(true)
}

fn header(row: &Row, sink: &mut Sink) {
    let header = &mut sink.header;
    header.cwd = row.cwd.present().map(Into::into);
    header.subagent = is_set(row.is_sidechain);
    let (id, parent) = if header.subagent {
        (&row.agent_id, Some(&row.session_id))
    } else {
        let fork = row.forked_from.as_ref();
        (&row.session_id, fork.map(|fork| &fork.session_id))
    };
    header.parent = parent.and_then(Str::present).map(str::to_owned);
    if let Some(id) = id.present() {
        id.clone_into(&mut header.id);
    }
}

fn is_host_text(text: &str) -> bool {
    HOST_TEXT.iter().any(|mark| text.starts_with(mark))
}

/// A slash command as it was typed, from the tags in which it is logged.
fn command_line(tags: &str) -> String {
    let field = |name: &str| {
        let (_, rest) = tags.split_once(&format!("<{name}>"))?;
        Some(rest.split_once(&format!("</{name}>"))?.0)
    };
    let name = field("command-name")
        .unwrap_or_default()
        .trim_start_matches('/');
    let line = format!("/{name} {}", field("command-args").unwrap_or_default());
    line.trim_end().to_owned()
}
