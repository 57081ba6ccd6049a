//! Gemini CLI's sessions. A reply is written again each time that one of its calls moves on, and a
//! stop hook's reason looks like a person's message.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::content::{Raw, Str, Usage, parse, time, todo_list};
use super::parts::{self, Part, parts};
use super::{Bookmark, Clue, Format, Sink};
use crate::files;
use crate::transcripts::{EventKind, holds_gate_reason};

const MAX_PATH_BYTES: u64 = 16 << 10;
const HOST_TEXT: [&str; 4] = [
    "<session_context>",
    "<hook_context>",
    "System: Potential loop detected",
    "I ran the following shell command",
];
const SUMMARY: &str = "<state_snapshot>";
const BLOCKED: &str = "Agent execution blocked:";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    id: Str<'a>,
    timestamp: Raw<'a>,
    content: Raw<'a>,
    display_content: Raw<'a>,
    model: Str<'a>,
    tokens: Option<Usage>,
    tool_calls: Option<Vec<Call<'a>>>,
    #[serde(rename = "$patch")]
    patch: Raw<'a>,
    // The header's.
    session_id: Str<'a>,
    start_time: Raw<'a>,
    #[serde(rename = "kind")]
    session_kind: Str<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Call<'a> {
    id: Str<'a>,
    name: Str<'a>,
    args: Raw<'a>,
    status: Str<'a>,
    /// When it got that status.
    timestamp: Raw<'a>,
    result: Raw<'a>,
    agent_id: Str<'a>,
}

/// What has been reported of the reply that may be written again.
#[derive(Default)]
struct Reported {
    id: String,
    text: bool,
    tokens: bool,
    calls: BTreeSet<String>,
    results: BTreeSet<String>,
}

pub struct Gemini {
    log: PathBuf,
    reply: Reported,
    /// Whether the terminal has just said that a hook blocked.
    was_blocked: bool,
    /// After a summary, the messages that stay are written again under new ids. A patch ends that.
    is_copying: bool,
}

impl Format for Gemini {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let row: Row = serde_json::from_str(line)?;
        let content = parts(row.content)?;
        let calls = row.tool_calls.iter().flatten();
        let last_change = calls.filter_map(|call| time(call.timestamp)).max();
        let at = time(row.timestamp.or(row.start_time));
        sink.begin_line(at.max(last_change), None);
        match &*row.kind {
            "" if !row.session_id.is_empty() => self.start(&row, sink),
            "" if row.patch.is_some() => self.is_copying = false,
            "user" if !self.is_copying => self.prompt(&row, &content, sink),
            // Without a model, it is a copy or a reply that Gemini CLI has made up.
            "gemini" if !row.model.is_empty() => self.reply(&row, &content, sink),
            "warning" => self.was_blocked = parts::said(&content).starts_with(BLOCKED),
            "error" => {
                if let Some(error) = parts::said(&content).strip_prefix("[API Error: ") {
                    sink.push(EventKind::ApiError(error.trim_end_matches(']').to_owned()));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn reads(&self, kind: &str) -> bool {
        matches!(kind, "user" | "gemini")
    }

    fn mark(&self, bookmark: &mut Bookmark) {
        // A reply without calls is not written again.
        if !self.reply.calls.is_empty() {
            bookmark.reply = Some(self.reply.id.clone());
            bookmark.open = self.reply.calls.iter().cloned().collect();
            bookmark.answered = self.reply.results.iter().cloned().collect();
        }
    }

    fn resume(&mut self, bookmark: &Bookmark) {
        self.reply = Reported {
            id: bookmark.reply.clone().unwrap_or_default(),
            text: true,
            tokens: true,
            calls: bookmark.open.iter().cloned().collect(),
            results: bookmark.answered.iter().cloned().collect(),
        };
    }
}

impl Gemini {
    pub fn new(log: &Path) -> Self {
        Self {
            log: log.to_owned(),
            reply: Reported::default(),
            was_blocked: false,
            is_copying: false,
        }
    }

    /// A log is in `chats`, and a sub-agent's in a folder there that has its parent's id.
    fn start(&self, row: &Row, sink: &mut Sink) {
        let header = &mut sink.header;
        header.id = row.session_id.to_string();
        header.subagent = &*row.session_kind == "subagent";
        let mut folders = self.log.ancestors().skip(1);
        if header.subagent {
            let parent = folders.next().and_then(Path::file_name);
            header.parent = parent.map(|id| id.to_string_lossy().into_owned());
        }
        let root = folders.nth(1).map(|project| project.join(".project_root"));
        let root = root.and_then(|file| files::read_text(&file, MAX_PATH_BYTES).ok());
        header.cwd = root.map(|root| root.trim_end_matches(['\r', '\n']).into());
    }

    fn prompt(&mut self, row: &Row, content: &[Part], sink: &mut Sink) {
        let text = parts::typed(content, &HOST_TEXT);
        if text.contains(SUMMARY) {
            self.is_copying = true;
            return sink.push(EventKind::Compaction);
        }
        if text.is_empty() {
            return;
        }
        if std::mem::take(&mut self.was_blocked) || holds_gate_reason(&text) {
            return sink.continuation(text);
        }
        // A command of the person's own is logged with the prompt that it stands for.
        let shown = parts::typed(&parts(row.display_content).unwrap_or_default(), &HOST_TEXT);
        sink.prompt(if shown.is_empty() { text } else { shown });
    }

    fn reply(&mut self, row: &Row, content: &[Part], sink: &mut Sink) {
        if self.reply.id != *row.id {
            self.reply = Reported {
                id: row.id.to_string(),
                ..Reported::default()
            };
        }
        let reported = &mut self.reply;
        let text = parts::said(content);
        if !text.is_empty() && !std::mem::replace(&mut reported.text, true) {
            sink.assistant_text(text);
        }
        for call in row.tool_calls.iter().flatten() {
            if reported.calls.insert(call.id.to_string()) {
                sink.call(&call.id, &call.name, call.args);
            }
            let has_ended = matches!(&*call.status, "success" | "error" | "cancelled");
            if has_ended && reported.results.insert(call.id.to_string()) {
                end_call(row, call, sink);
            }
        }
        if let Some(usage) = row.tokens
            && !std::mem::replace(&mut reported.tokens, true)
        {
            sink.usage(usage.tokens_by_total());
        }
    }
}

fn end_call(reply: &Row, call: &Call, sink: &mut Sink) {
    let id = call.id.to_string();
    let result = parts(call.result).unwrap_or_default();
    let response = result
        .iter()
        .find_map(|part| part.function_response.as_ref());
    let response = response.map(parts::Function::response).unwrap_or_default();
    let error = match &*call.status {
        "success" if &*call.name == "run_shell_command" => {
            response.output.as_deref().and_then(shell_failure)
        }
        "success" => None,
        status => Some(response.error.unwrap_or_else(|| status.to_owned())),
    };
    if &*call.name == "write_todos"
        && error.is_none()
        && let Some(args) = parse(call.args)
    {
        sink.replace_todos(todo_list(&args));
    }
    let span = time(reply.timestamp).zip(time(call.timestamp));
    let delegated = call.agent_id.present().map(|task| Clue::Delegated {
        call: id.clone(),
        task: task.to_owned(),
        goes_on: false,
    });
    sink.timed_result(&id, error, span, delegated);
}

/// A command that fails counts as a success, and only the last lines of its output tell.
fn shell_failure(output: &str) -> Option<String> {
    let inner = output.trim_start_matches("<untrusted_context>");
    let inner = inner.trim_end_matches("</untrusted_context>").trim();
    let is_added = |line: &&str| {
        let labels = [
            "Exit Code: ",
            "Signal: ",
            "Background PIDs: ",
            "Process Group PGID: ",
        ];
        labels.iter().any(|label| line.starts_with(label))
    };
    let mut added = inner.lines().rev().take_while(is_added);
    let has_failed = added.any(|line| {
        let code = line.strip_prefix("Exit Code: ");
        code.is_some_and(|code| code.parse().is_ok_and(|code: i32| code != 0))
    });
    has_failed.then(|| inner.trim_start_matches("Output: ").to_owned())
}
