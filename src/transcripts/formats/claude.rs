//! Claude Code's transcripts. Most `user` rows are not a person's, each block of a reply has a row
//! that repeats the reply's usage, and a fork copies rows without saying so.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::content::{Block, Content, Raw, Str, Usage, parse, text_of, time};
use super::sink::hash;
use super::{Bookmark, Clue, Format, Sink};
use crate::transcripts::{EventKind, Todo, TodoStatus, Tokens, ToolCall};

const HOOK_FEEDBACK: &str = "Stop hook feedback:";
const NOTIFICATION: &str = "<task-notification>";
const COMMAND: &str = "<command-";

/// How the text that the host writes into `user` rows begins. Older versions mark it no other way.
const HOST_TEXT: [&str; 10] = [
    NOTIFICATION,
    COMMAND,
    "<local-command-",
    "<bash-",
    "<system-reminder>",
    "<ide_",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "[Request interrupted",
    "This session is being continued from",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    subtype: Str<'a>,
    uuid: Str<'a>,
    timestamp: Raw<'a>,
    session_id: Str<'a>,
    agent_id: Str<'a>,
    cwd: Str<'a>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
    origin: Option<Origin<'a>>,
    prompt_source: Str<'a>,
    forked_from: Option<ForkedFrom<'a>>,
    message: Message<'a>,
    attachment: Attachment<'a>,
    tool_use_result: Raw<'a>,
    permission_decision: Raw<'a>,
    // Of a `call-started` row.
    tool_use_id: Raw<'a>,
    name: Raw<'a>,
    input: Raw<'a>,
    // Of a `queue-operation` row.
    content: Raw<'a>,
}

/// The parts of a `toolUseResult` that tell where a call worked, and what goes on after it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome {
    #[serde(alias = "taskId")]
    background_task_id: Option<String>,
    agent_id: Option<String>,
    is_async: bool,
    worktree_path: Option<PathBuf>,
    bash_edit_diff: EditDiff,
    /// The task that `TaskStop` has stopped.
    #[serde(rename = "task_id", alias = "shell_id")]
    stopped: Option<String>,
    /// The task that `TaskOutput` has asked about.
    task: TaskState,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EditDiff {
    changed_files: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TaskState {
    task_id: String,
    status: String,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Origin<'a> {
    kind: Str<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ForkedFrom<'a> {
    session_id: Str<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    id: Str<'a>,
    content: Content<'a>,
    usage: Option<Usage>,
    stop_reason: Str<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    hook_event: Str<'a>,
    command_mode: Str<'a>,
    origin: Raw<'a>,
    prompt: Raw<'a>,
    hook_name: Raw<'a>,
    #[serde(rename = "toolUseID")]
    tool_use_id: Raw<'a>,
    stdout: Raw<'a>,
    content: Raw<'a>,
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
    /// The usage already reported for each reply.
    counted: HashMap<u64, Tokens>,
    /// Edits of the task list, by the id of their call. One counts once its call has succeeded.
    todo_edits: HashMap<String, TodoEdit>,
    /// Each task's place in the list.
    tasks: HashMap<String, usize>,
}

impl Format for Claude {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let row: Row = serde_json::from_str(line)?;
        if &*row.kind == "queue-operation" {
            self.queued_at = self.queued_at.or_else(|| time(row.timestamp));
            if sink.wants_clues() {
                sink.line_time = time(row.timestamp);
                notifications(&text_of(row.content), sink);
            }
        } else if &*row.kind == "call-started" {
            call_started(&row, sink);
        } else if self.reads(&row.kind) {
            self.place(&row, sink);
            if sink.wants_clues() {
                clues(&row, sink);
            }
            match &*row.kind {
                "user" => self.user(&row, sink),
                "assistant" => self.assistant(&row, sink),
                "attachment" if !is_set(row.is_sidechain) => attachment(&row.attachment, sink),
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
        let at = time(row.timestamp);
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
        if sink.results(content, |_| None) {
            for result in content.results() {
                self.edit_todos(result, row, sink);
            }
            return;
        }
        let text = content.typed(&HOST_TEXT);
        let by_person = match &row.origin {
            Some(origin) => &*origin.kind == "human",
            None => &*row.prompt_source != "system",
        };
        let by_host = [row.is_meta, row.is_compact_summary, row.is_sidechain];
        match text.strip_prefix(HOOK_FEEDBACK) {
            Some(reason) if row.origin.is_none() => sink.continuation(reason.trim().to_owned()),
            _ if text.is_empty() && content.text().starts_with(COMMAND) => {
                sink.push(EventKind::Command);
            }
            _ if by_person && !by_host.into_iter().any(is_set) => sink.prompt(text),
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

fn call_started(row: &Row, sink: &mut Sink) {
    if !sink.wants_clues() {
        return;
    }
    sink.line_time = time(row.timestamp);
    sink.clue(Clue::Started(ToolCall {
        id: text_of(row.tool_use_id),
        name: text_of(row.name),
        input: row.input.map(ToString::to_string).unwrap_or_default(),
        nested: false,
    }));
}

fn clues(row: &Row, sink: &mut Sink) {
    if let Some(cwd) = row.cwd.present() {
        sink.clue(Clue::Moved(cwd.into()));
    }
    match &*row.kind {
        "user" => notifications(&row.message.content.text(), sink),
        "attachment" if &*row.attachment.hook_event == "PreToolUse" => {
            rewriting(&row.attachment, sink);
        }
        "attachment" => notifications(&text_of(row.attachment.prompt), sink),
        "assistant" if &*row.message.stop_reason == "end_turn" => sink.clue(Clue::TurnOver),
        _ => {}
    }
    for result in row.message.content.results() {
        if result.failed() && was_refused(row, result) {
            let call = result.tool_use_id.to_string();
            sink.clue(Clue::Refused { call });
        } else if let Some(outcome) = parse(row.tool_use_result) {
            outcome_clues(&result.tool_use_id, outcome, sink);
        }
    }
}

fn rewriting(hook: &Attachment, sink: &mut Sink) {
    if text_of(hook.stdout).contains("\"updatedInput\"")
        && let Some((_, tool)) = text_of(hook.hook_name).split_once(':')
    {
        let (call, tool) = (text_of(hook.tool_use_id), tool.to_owned());
        sink.clue(Clue::Rewritten { call, tool });
    }
}

fn was_refused(row: &Row, result: &Block) -> bool {
    let permission: serde_json::Value = parse(row.permission_decision).unwrap_or_default();
    matches!(permission["decision"].as_str(), Some("reject" | "deny"))
        || text_of(result.content).starts_with("PreToolUse:")
}

fn outcome_clues(id: &str, outcome: Outcome, sink: &mut Sink) {
    let call = || id.to_owned();
    if let Some(dir) = outcome.worktree_path {
        sink.clue(Clue::Worktree { call: call(), dir });
    }
    let files = outcome.bash_edit_diff.changed_files;
    if !files.is_empty() {
        sink.clue(Clue::Changed {
            call: call(),
            files,
        });
    }
    if let Some(task) = outcome.agent_id {
        let (call, goes_on) = (call(), outcome.is_async);
        sink.clue(Clue::Delegated {
            call,
            task,
            goes_on,
        });
    } else if let Some(task) = outcome.background_task_id {
        sink.clue(Clue::Backgrounded { call: call(), task });
    }
    if let Some(task) = outcome.stopped {
        sink.clue(Clue::Ended { task });
    }
    if has_ended(&outcome.task.status) {
        let task = outcome.task.task_id;
        sink.clue(Clue::Ended { task });
    }
}

/// Reads the host's notices that a background task has ended.
fn notifications(text: &str, sink: &mut Sink) {
    for notice in text.split(NOTIFICATION).skip(1) {
        let field = |tag: &str| Some(notice.split_once(tag)?.1.split_once('<')?.0);
        if let Some(task) = field("<task-id>")
            && field("<status>").is_some_and(has_ended)
        {
            let task = task.to_owned();
            sink.clue(Clue::Ended { task });
        }
    }
}

fn has_ended(status: &str) -> bool {
    matches!(status, "completed" | "failed" | "killed" | "stopped")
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

fn attachment(attachment: &Attachment, sink: &mut Sink) {
    match &*attachment.kind {
        // Typed while the agent was working.
        "queued_command" => {
            let by_person = match parse::<serde_json::Value>(attachment.origin) {
                Some(origin) => origin["kind"] == "human",
                None => matches!(&*attachment.command_mode, "prompt" | ""),
            };
            let text = text_of(attachment.prompt);
            if by_person && !HOST_TEXT.iter().any(|mark| text.starts_with(mark)) {
                sink.prompt(text);
            }
        }
        "hook_additional_context" if &*attachment.hook_event == "Stop" => {
            let reasons: Vec<String> = parse(attachment.content).unwrap_or_default();
            sink.continuation(reasons.join("\n"));
        }
        _ => {}
    }
}
