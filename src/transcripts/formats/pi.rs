//! Pi's sessions. The lines form a tree, and every branch counts: it was typed and paid for.

use std::path::Path;
use std::time::Duration;

use super::content::{Content, Raw, RowTime, Str, Usage, text_of};
use super::record::{Record, record};
use super::{Clue, Format, Sink};
use crate::transcripts::{EventKind, locate};

const GATE_MESSAGE: &str = "maestro.stop-gate";

record! {
    struct Row<'a> {
        "type" => kind: Str<'a>,
        "id" => id: Str<'a>,
        "timestamp" => timestamp: RowTime,
        "cwd" => cwd: Str<'a>,
        "parentSession" => parent_session: Str<'a>,
        "customType" => custom_type: Str<'a>,
        "content" => content: Raw<'a>,
        "usage" => usage: Option<Usage>,
        "message" => message: Message<'a>,
    }
}

record! {
    struct Message<'a> {
        "role" => role: Str<'a>,
        "content" => content: Content<'a>,
        "usage" => usage: Option<Usage>,
        "stopReason" => stop_reason: Str<'a>,
        "errorMessage" => error: Str<'a>,
        "toolCallId" => tool_call_id: Str<'a>,
        "isError" => is_error: Option<bool>,
        "durationMs" => duration_ms: Option<f64>,
    }
}

#[derive(Default)]
pub struct Pi;

impl Format for Pi {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let mut row = Row::default();
        row.read(line)?;
        sink.begin_line(row.timestamp.0, row.id.present());
        sink.inherit_while_older();
        match &*row.kind {
            "session" => start(&row, sink),
            "message" => message(&row.message, sink),
            "custom_message" if &*row.custom_type == GATE_MESSAGE => {
                sink.push(EventKind::Continuation {
                    reason: text_of(row.content),
                    by_maestro: true,
                });
            }
            "compaction" => sink.push(EventKind::Compaction),
            _ => {}
        }
        sink.usage(row.usage.or(row.message.usage).unwrap_or_default().tokens());
        Ok(())
    }

    fn reads(&self, kind: &str) -> bool {
        matches!(
            kind,
            "session" | "message" | "custom_message" | "compaction" | "branch_summary"
        )
    }
}

fn start(row: &Row, sink: &mut Sink) {
    let header = &mut sink.header;
    header.id = row.id.present().unwrap_or(&header.id).to_owned();
    header.cwd = row.cwd.present().map(Into::into);
    // The parent is given as its file, `TIME_ID.jsonl`.
    header.parent = row.parent_session.present().map(|path| {
        let stem = locate::stem(Path::new(path)).unwrap_or(path);
        stem.split_once('_').map_or(stem, |(_, id)| id).to_owned()
    });
    sink.inherited = header.parent.is_some();
}

fn message(message: &Message, sink: &mut Sink) {
    let content = &message.content;
    match &*message.role {
        "user" => sink.prompt(content.typed(&[])),
        "assistant" => {
            sink.reply(content);
            match &*message.stop_reason {
                "error" => sink.push(EventKind::ApiError(message.error.to_string())),
                "aborted" => sink.push(EventKind::Interrupt),
                "length" => sink.clue(Clue::CutOff),
                "stop" if content.calls().next().is_none() => sink.clue(Clue::TurnOver),
                _ => {}
            }
        }
        "toolResult" => {
            let error = match message.is_error {
                Some(true) => Some(content.text()),
                _ => None,
            };
            let seconds = message.duration_ms.map(|ms| ms / 1000.0);
            let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            sink.result(&message.tool_call_id, error, duration);
        }
        _ => {}
    }
}
