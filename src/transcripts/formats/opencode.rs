//! OpenCode's sessions, in the lines that Maestro's plugin writes and that are made from its
//! database. `docs/maintainers/formats.md` describes them. The parts are OpenCode's own.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::content::{Raw, Str, parse, time, todo_list};
use super::{Bookmark, Clue, Format, Sink};
use crate::transcripts::{EventKind, Tokens, holds_gate_reason};

/// The newest version of these lines that this release reads.
const SCHEMA: u32 = 1;
/// It stands before a command that the person has run with `!`.
const PERSONS_COMMAND: &str = "The following tool was executed by the user";

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    time: Raw<'a>,
    schema: u32,
    id: Str<'a>,
    directory: Str<'a>,
    parent: Str<'a>,
    /// `user`, `assistant`, or `summary` for the reply that compacts the history.
    role: Str<'a>,
    part: Part<'a>,
    error: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Part<'a> {
    #[serde(rename = "type")]
    kind: Str<'a>,
    text: Str<'a>,
    synthetic: Option<bool>,
    tool: Str<'a>,
    #[serde(rename = "callID")]
    call_id: Str<'a>,
    state: State<'a>,
    reason: Str<'a>,
    tokens: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct State<'a> {
    status: Str<'a>,
    input: Raw<'a>,
    output: Str<'a>,
    error: Str<'a>,
    metadata: Raw<'a>,
    time: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Times<'a> {
    start: Raw<'a>,
    end: Raw<'a>,
}

#[derive(Default)]
pub struct OpenCode {
    /// The calls that have had a line as running, and will have another.
    open: BTreeSet<String>,
    /// Whether the calls that follow are the person's.
    is_persons_turn: bool,
}

impl Format for OpenCode {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let row: Row = serde_json::from_str(line)?;
        sink.begin_line(time(row.time), None);
        // What a fork has copied is older than the fork.
        sink.inherited = sink.now < sink.header.started_at;
        match &*row.kind {
            "opencode.session" => {
                sink.newer = row.schema > SCHEMA;
                let header = &mut sink.header;
                header.id = row.id.present().unwrap_or(&header.id).to_owned();
                header.cwd = row.directory.present().map(Into::into);
                header.parent = row.parent.present().map(str::to_owned);
                header.subagent = header.parent.is_some();
            }
            "opencode.part" => self.part(&row.role, &row.part, sink),
            "opencode.error" => failure(&parse(row.error).unwrap_or_default(), sink),
            _ => {}
        }
        Ok(())
    }

    fn reads(&self, kind: &str) -> bool {
        matches!(
            kind,
            "opencode.session" | "opencode.part" | "opencode.error"
        )
    }

    fn mark(&self, bookmark: &mut Bookmark) {
        bookmark.open = self.open.iter().cloned().collect();
    }

    fn resume(&mut self, bookmark: &Bookmark) {
        self.open = bookmark.open.iter().cloned().collect();
    }
}

impl OpenCode {
    fn part(&mut self, role: &str, part: &Part, sink: &mut Sink) {
        match (role, &*part.kind) {
            ("user", "text") => {
                let text = unquoted(&part.text);
                self.is_persons_turn = text == PERSONS_COMMAND;
                if part.synthetic != Some(true) || holds_gate_reason(&text) {
                    sink.prompt(text);
                }
            }
            ("user", "compaction") => sink.push(EventKind::Compaction),
            ("assistant", "text") => sink.assistant_text(part.text.to_string()),
            ("assistant", "tool") if !self.is_persons_turn => self.tool(part, sink),
            (_, "step-finish") => {
                match (role, &*part.reason) {
                    ("assistant", "stop") => sink.clue(Clue::TurnOver),
                    ("assistant", "length") => sink.clue(Clue::CutOff),
                    _ => {}
                }
                sink.usage(tokens(part.tokens));
            }
            _ => {}
        }
    }

    fn tool(&mut self, part: &Part, sink: &mut Sink) {
        let (id, state) = (part.call_id.to_string(), &part.state);
        if !self.open.remove(&id) {
            sink.call(&id, &part.tool, state.input);
        }
        if !matches!(&*state.status, "completed" | "error") {
            self.open.insert(id);
            return;
        }
        let metadata: Value = parse(state.metadata).unwrap_or_default();
        let error = match metadata["exit"].as_i64() {
            _ if &*state.status == "error" => Some(state.error.to_string()),
            Some(code) if code != 0 => Some(state.output.to_string()),
            _ => None,
        };
        if &*part.tool == "todowrite"
            && error.is_none()
            && let Some(args) = parse(state.input)
        {
            sink.replace_todos(todo_list(&args));
        }
        let times = state
            .time
            .and_then(|raw| serde_json::from_str(raw.get()).ok());
        let span = times.and_then(|times: Times| time(times.start).zip(time(times.end)));
        let delegated = metadata["sessionId"].as_str().map(|task| Clue::Delegated {
            call: id.clone(),
            task: task.to_owned(),
            goes_on: metadata["background"] == true,
        });
        sink.timed_result(&id, error, span, delegated);
    }
}

/// `opencode run` puts quotes around an argument that has a space, and its stdin after that.
fn unquoted(text: &str) -> String {
    let Some(rest) = text.strip_prefix('"') else {
        return text.to_owned();
    };
    let mut quotes = rest.match_indices('"').map(|(at, _)| at);
    let closing = quotes.find(|at| !rest[..*at].ends_with('\\'));
    match closing.map(|at| (&rest[..at], &rest[at + 1..])) {
        Some((argument, piped)) if piped.is_empty() || piped.starts_with('\n') => {
            argument.replace("\\\"", "\"") + piped
        }
        _ => text.to_owned(),
    }
}

fn tokens(raw: Raw) -> Tokens {
    let counts: Value = parse(raw).unwrap_or_default();
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    Tokens {
        input: count(&counts["input"]),
        output: count(&counts["output"]).saturating_add(count(&counts["reasoning"])),
        cache_read: count(&counts["cache"]["read"]),
        cache_write: count(&counts["cache"]["write"]),
    }
}

fn failure(error: &Value, sink: &mut Sink) {
    let name = error["name"].as_str().unwrap_or_default();
    let message = error["data"]["message"].as_str().unwrap_or(name);
    match (name, error["data"]["statusCode"].as_u64()) {
        ("MessageAbortedError", _) => sink.push(EventKind::Interrupt),
        ("MessageOutputLengthError", _) => sink.clue(Clue::CutOff),
        (_, Some(status)) => sink.push(EventKind::ApiError(format!("{status} {message}"))),
        (_, None) => sink.push(EventKind::ApiError(message.to_owned())),
    }
}
