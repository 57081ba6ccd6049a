//! What Claude Code's rows tell about when and where its calls ran.

use std::path::PathBuf;

use serde::Deserialize;

use super::{Attachment, NOTIFICATION, Row};
use crate::transcripts::ToolCall;
use crate::transcripts::formats::content::{Block, parse, text_of};
use crate::transcripts::formats::{Clue, Sink};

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

pub(super) fn call_started(row: &Row, sink: &mut Sink) {
    if !sink.wants_clues() {
        return;
    }
    sink.line_time = row.timestamp.0;
    sink.clue(Clue::Started(ToolCall {
        id: text_of(row.tool_use_id),
        name: text_of(row.name),
        input: row.input.map(ToString::to_string).unwrap_or_default(),
        nested: false,
    }));
}

pub(super) fn of_row(row: &Row, sink: &mut Sink) {
    if let Some(cwd) = row.cwd.present() {
        sink.clue(Clue::Moved(cwd.into()));
    }
    match &*row.kind {
        "user" => notifications(&row.message.content.text(), sink),
        "attachment" => match &row.attachment {
            Some(hook) if &*hook.hook_event == "PreToolUse" => rewriting(hook, sink),
            Some(attachment) => notifications(&text_of(attachment.prompt), sink),
            None => {}
        },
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
pub(super) fn notifications(text: &str, sink: &mut Sink) {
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
