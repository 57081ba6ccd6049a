//! Qwen Code's sessions. They leave out a stop hook's reason, and tell of a failed request only in
//! a row that is meant for statistics.

use serde::Deserialize;

use super::content::{Raw, Str, Usage, parse, time, todo_list};
use super::parts::{self, Part, parts};
use super::{Clue, Format, Sink};
use crate::transcripts::EventKind;

const HOST_TEXT: [&str; 2] = ["<qwen:", "<system-reminder>"];
/// It stands between the session's id and the number of a prompt, in the main agent's requests.
const MAIN_PROMPT: &str = "########";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    subtype: Str<'a>,
    provenance: Str<'a>,
    timestamp: Raw<'a>,
    session_id: Str<'a>,
    agent_id: Str<'a>,
    cwd: Str<'a>,
    forked_from: Raw<'a>,
    message: Option<Message<'a>>,
    usage_metadata: Option<Usage>,
    system_payload: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    parts: Raw<'a>,
}

#[derive(Default)]
pub struct Qwen {
    /// The id of the latest call that sets the to-dos, and its arguments.
    todo_call: Option<(String, serde_json::Value)>,
}

impl Format for Qwen {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let row: Row = serde_json::from_str(line)?;
        let content = parts(row.message.as_ref().and_then(|message| message.parts))?;
        if sink.header.started_at.is_none() {
            start(&row, sink);
        }
        sink.begin_line(time(row.timestamp), None);
        sink.inherited = row.forked_from.is_some();
        if let Some(dir) = row.cwd.present().filter(|_| sink.wants_clues()) {
            sink.clue(Clue::Moved(dir.into()));
        }
        match (&*row.kind, &*row.subtype) {
            ("user", "" | "mid_turn_user_message") => prompt(&row, &content, sink),
            ("assistant", _) => self.reply(&content, sink),
            ("tool_result", _) => self.results(&content, sink),
            ("system", "chat_compression") => sink.push(EventKind::Compaction),
            ("system", "ui_telemetry") if line.contains("qwen-code.api_error") => {
                failure(row.system_payload, sink);
            }
            _ => {}
        }
        sink.usage(row.usage_metadata.unwrap_or_default().tokens_by_total());
        Ok(())
    }

    fn reads(&self, kind: &str) -> bool {
        matches!(kind, "user" | "assistant" | "tool_result")
    }
}

impl Qwen {
    fn reply(&mut self, content: &[Part], sink: &mut Sink) {
        sink.assistant_text(parts::said(content));
        for call in content
            .iter()
            .filter_map(|part| part.function_call.as_ref())
        {
            if &*call.name == "todo_write" {
                self.todo_call = parse(call.args).map(|args| (call.id.to_string(), args));
            }
            sink.call(&call.id, &call.name, call.args);
        }
    }

    fn results(&mut self, content: &[Part], sink: &mut Sink) {
        for result in content
            .iter()
            .filter_map(|part| part.function_response.as_ref())
        {
            let error = result.response().error;
            if let Some((_, args)) = self.todo_call.take_if(|(id, _)| *id == *result.id)
                && error.is_none()
            {
                sink.replace_todos(todo_list(&args));
            }
            sink.result(&result.id, error, None);
        }
    }
}

/// There is no header, and a sub-agent's rows bear the id of the session that it works for.
fn start(row: &Row, sink: &mut Sink) {
    let header = &mut sink.header;
    let session = row.session_id.present().unwrap_or(&header.id).to_owned();
    header.cwd = row.cwd.present().map(Into::into);
    header.subagent = !row.agent_id.is_empty();
    if header.subagent {
        header.id = row.agent_id.to_string();
        header.parent = Some(session);
    } else {
        let original: serde_json::Value = parse(row.forked_from).unwrap_or_default();
        header.id = session;
        header.parent = original["sessionId"].as_str().map(str::to_owned);
    }
}

fn prompt(row: &Row, content: &[Part], sink: &mut Sink) {
    if !matches!(&*row.provenance, "" | "real_user") {
        return;
    }
    // Where the host has added to a message, it keeps what was typed too.
    let extras: serde_json::Value = parse(row.system_payload).unwrap_or_default();
    sink.prompt(match extras["displayText"].as_str() {
        Some(typed) => typed.to_owned(),
        None => parts::typed(content, &HOST_TEXT),
    });
}

/// The requests of sub-agents and of the host's own chores are logged here too.
fn failure(payload: Raw, sink: &mut Sink) {
    let payload: serde_json::Value = parse(payload).unwrap_or_default();
    let event = &payload["uiEvent"];
    let prompt = event["prompt_id"].as_str().unwrap_or_default();
    let number = prompt.split_once(MAIN_PROMPT).map(|(_, number)| number);
    if event["event.name"] == "qwen-code.api_error"
        && event["subagent_name"].is_null()
        && number.is_some_and(|number| number.parse::<u64>().is_ok())
    {
        let message = event["error_message"].as_str().unwrap_or_default();
        sink.push(EventKind::ApiError(message.to_owned()));
    }
}
