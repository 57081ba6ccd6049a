//! Copilot CLI's sessions. The rows of sub-agents are in the same file, and bear an `agentId`.

use serde::Deserialize;
use serde_json::Value;

use super::content::{Raw, Str, Usage, parse, time};
use super::{Clue, Format, Sink};
use crate::transcripts::EventKind;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    timestamp: Raw<'a>,
    agent_id: Str<'a>,
    data: Raw<'a>,
}

/// The fields of all the rows that are read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Data<'a> {
    session_id: Str<'a>,
    context: Raw<'a>,
    content: Str<'a>,
    /// Who sent a message, unless a person did.
    source: Str<'a>,
    is_autopilot_continuation: Option<bool>,
    tool_requests: Option<Vec<Data<'a>>>,
    tool_call_id: Str<'a>,
    name: Str<'a>,
    arguments: Raw<'a>,
    success: Option<bool>,
    shell_execution: Raw<'a>,
    result: Raw<'a>,
    error: Raw<'a>,
    message: Str<'a>,
    hook_type: Str<'a>,
    output: Raw<'a>,
    kind: Raw<'a>,
    usage: Option<Usage>,
}

#[derive(Default)]
pub struct Copilot {
    /// What the hook that blocked the last stop said.
    reason: Option<String>,
}

impl Format for Copilot {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let row: Row = serde_json::from_str(line)?;
        let data: Data = match row.data {
            Some(data) if self.reads(&row.kind) => serde_json::from_str(data.get())?,
            _ => Data::default(),
        };
        sink.begin_line(time(row.timestamp), None);
        let is_main = row.agent_id.is_empty();
        // Only the gate takes a sub-agent's calls for the session's.
        let has_calls = is_main || sink.wants_clues();
        match &*row.kind {
            "session.start" => {
                let header = &mut sink.header;
                header.id = data.session_id.present().unwrap_or(&header.id).to_owned();
                header.cwd = value(data.context)["cwd"].as_str().map(Into::into);
            }
            "session.resume" => moved(&value(data.context), sink),
            "session.context_changed" => moved(&value(row.data), sink),
            "session.usage_record" => {
                sink.usage(data.usage.unwrap_or_default().tokens_less_cache());
            }
            "session.error" if is_main => sink.push(EventKind::ApiError(data.message.to_string())),
            "session.compaction_complete" if is_main => sink.push(EventKind::Compaction),
            "hook.end" if is_main && &*data.hook_type == "agentStop" => {
                self.reason = value(data.output)["reason"].as_str().map(str::to_owned);
            }
            "user.message" if is_main => self.prompt(&data, sink),
            "assistant.message" if has_calls => reply(&data, is_main, sink),
            "tool.execution_complete" if has_calls => end_call(&data, sink),
            "subagent.started" => sink.clue(Clue::Inlined {
                call: data.tool_call_id.to_string(),
            }),
            "system.notification" => {
                if let Some(task) = value(data.kind)["shellId"].as_str().map(str::to_owned) {
                    sink.clue(Clue::Ended { task });
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn reads(&self, kind: &str) -> bool {
        matches!(
            kind,
            "session.start"
                | "session.resume"
                | "session.usage_record"
                | "session.error"
                | "hook.end"
                | "user.message"
                | "assistant.message"
                | "tool.execution_complete"
                | "subagent.started"
                | "system.notification"
        )
    }
}

impl Copilot {
    fn prompt(&mut self, data: &Data, sink: &mut Sink) {
        let text = data.content.to_string();
        if self.reason.take_if(|reason| *reason == text).is_some() {
            sink.continuation(text);
        } else if matches!(&*data.source, "" | "user")
            && data.is_autopilot_continuation != Some(true)
        {
            sink.prompt(text);
        }
    }
}

fn value(raw: Raw) -> Value {
    parse(raw).unwrap_or_default()
}

fn moved(context: &Value, sink: &mut Sink) {
    if let Some(dir) = context["cwd"].as_str() {
        sink.clue(Clue::Moved(dir.into()));
    }
}

fn reply(data: &Data, is_main: bool, sink: &mut Sink) {
    let requests = data.tool_requests.as_deref().unwrap_or_default();
    if is_main {
        sink.assistant_text(data.content.to_string());
        if requests.is_empty() {
            sink.clue(Clue::TurnOver);
        }
    }
    for request in requests {
        sink.call(&request.tool_call_id, &request.name, request.arguments);
    }
}

/// A command that fails counts as a success, and one that has no exit code is still running.
fn end_call(data: &Data, sink: &mut Sink) {
    let text = |raw, key| value(raw)[key].as_str().unwrap_or_default().to_owned();
    let exit_code = value(data.shell_execution)["exitCode"].as_i64();
    let error = match (data.success, exit_code) {
        (Some(false), _) => Some(text(data.error, "message")),
        (_, Some(code)) if code != 0 => Some(text(data.result, "content")),
        _ => None,
    };
    if exit_code.is_none() && sink.wants_clues() {
        follow_shell(&data.tool_call_id, &text(data.result, "content"), sink);
    }
    sink.result(&data.tool_call_id, error, None);
}

/// Copilot ends a shell's output with a line such as `<shellId: 0 completed with exit code 0>`.
fn follow_shell(call: &str, output: &str, sink: &mut Sink) {
    let status = output
        .lines()
        .next_back()
        .filter(|line| line.starts_with('<'));
    let Some((_, rest)) = status.and_then(|line| line.split_once("shellId: ")) else {
        return;
    };
    let (task, state) = rest.split_once([' ', '>']).unwrap_or((rest, ""));
    let (call, task) = (call.to_owned(), task.to_owned());
    if state.starts_with("completed") || state.starts_with("stopped") {
        sink.clue(Clue::Ended { task });
    } else {
        sink.clue(Clue::Backgrounded { call, task });
    }
}
