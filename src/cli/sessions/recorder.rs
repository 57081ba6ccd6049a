//! Making a session's figures and entries from a transcript's events.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use super::advice::Tally;
use super::counts::Counts;
use super::replay::Replay;
use super::report::{Call, Detail, Entry, Failure, Message, SessionReport, Timed, between};
use super::trend::Calendar;
use crate::transcripts::nudge::{Request, Situation};
use crate::transcripts::{
    Event, EventKind, Header, Nudge, Tokens, ToolCall, ToolResult, Transcript,
};
use crate::untrusted::{self, Redactor};

/// A longer silence is a permission prompt or a closed laptop, and counts as this much work.
const MAX_SILENCE: Duration = Duration::from_mins(30);

const MESSAGE_BYTES: usize = 4000;
const QUOTE_BYTES: usize = 1000;
const LINE_CHARS: usize = 200;
const MAX_SCRUBBED_BYTES: usize = 128 << 10;
/// A larger input is shown by its start, and not parsed.
const MAX_PARSED_BYTES: usize = 1 << 20;

pub struct Recorder<'a> {
    session: SessionReport,
    redactor: &'a Redactor,
    calendar: Calendar,
    replay: Option<Replay>,
    situation: Situation,
    /// Whether the session has its task: from a message, a slash command, or before a fork.
    has_task: bool,
    /// Whether any event so far was copied from another session.
    has_copied_events: bool,
    has_own_events: bool,
    last_activity: Option<Timestamp>,
    /// Where each call that has not ended stands in the events.
    open_calls: HashMap<String, usize>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        header: &Header,
        path: &Path,
        detailed: bool,
        redactor: &'a Redactor,
        calendar: Calendar,
        replay: Option<Replay>,
    ) -> Self {
        let shown = |path: &Path| untrusted::name(&path.to_string_lossy());
        let session = SessionReport {
            agent: header.agent,
            id: untrusted::name(&header.id),
            path: shown(path),
            cwd: header.cwd.as_deref().map(shown),
            parent: header.parent.as_deref().map(untrusted::name),
            subagent: header.subagent,
            title: None,
            started_at: timestamp(header.started_at),
            ended_at: None,
            counts: Counts::default(),
            tool_calls: 0,
            tool_errors: 0,
            tokens: Tokens::default(),
            subagent_tokens: Tokens::default(),
            skipped_lines: 0,
            outcome: None,
            detail: if detailed {
                Some(Detail::default())
            } else {
                None
            },
            weeks: BTreeMap::new(),
            tally: Tally::default(),
        };
        Self {
            session,
            redactor,
            calendar,
            replay,
            situation: Situation::default(),
            has_task: header.parent.is_some(),
            has_copied_events: false,
            has_own_events: false,
            last_activity: None,
            open_calls: HashMap::new(),
        }
    }

    pub fn record(&mut self, event: Event) {
        let at = timestamp(event.at);
        let request = self.request_in(&event);
        self.follow(&event, at, request);
        if event.inherited {
            self.has_copied_events = true;
            return;
        }
        // A fork starts with its first event that is not a copy.
        if self.has_copied_events && !self.has_own_events {
            self.session.started_at = self.session.started_at.max(at);
        }
        self.has_own_events = true;
        let mut counts = Counts::default();
        let nudge = request.map(|request| request.kind);
        match &event.kind {
            EventKind::Usage(tokens) => {
                self.session.tokens += *tokens;
                return;
            }
            EventKind::Interrupt => return,
            EventKind::Human(text) => {
                self.note_human_message(text);
                counts = Counts::message(nudge);
            }
            EventKind::Continuation { by_maestro, .. } => {
                counts = Counts::continuation(*by_maestro);
            }
            EventKind::Command => {
                self.last_activity = None;
                if let Some(plan) = approved_plan(&event) {
                    self.note_human_message(plan);
                }
                counts = Counts::command(nudge);
            }
            EventKind::ToolCall(call) if !call.nested => self.session.tool_calls += 1,
            EventKind::ToolResult(result) if result.error.is_some() => {
                self.session.tool_errors += 1;
            }
            _ => {}
        }
        // A person may compact a session that has long been idle.
        if event.kind != EventKind::Compaction {
            counts.active = self.active_until(at);
        }
        self.session.counts += &counts;
        if let Some(week) = self.calendar.week_of(at) {
            *self.session.weeks.entry(week).or_default() += &counts;
        }
        if let Some(mut detail) = self.session.detail.take() {
            let kind = match event.command {
                Some(text) if nudge.is_some() => EventKind::Human(text),
                _ => event.kind,
            };
            self.describe(at, kind, nudge, &mut detail);
            self.session.detail = Some(detail);
        }
    }

    pub fn finish(mut self, transcript: &Transcript) -> SessionReport {
        let mut todos = transcript.todos();
        for todo in &mut todos {
            todo.text = self.line(&todo.text);
        }
        if let Some(detail) = &mut self.session.detail {
            detail.todos = todos;
        }
        self.session.ended_at = timestamp(transcript.ended_at()).max(self.session.started_at);
        self.session.skipped_lines = transcript.skipped_lines();
        self.session
    }

    /// The nudge that `event` is. A session's first message is its task, whatever it says.
    fn request_in(&self, event: &Event) -> Option<Request> {
        if !self.has_task {
            return None;
        }
        match (&event.kind, &event.command) {
            (EventKind::Human(text), _) => Request::in_message(text, &self.situation),
            (_, Some(line)) if line.starts_with('/') => Request::in_command(line),
            _ => None,
        }
    }

    /// Notes what later events depend on. A fork's copy counts for that too.
    fn follow(&mut self, event: &Event, at: Option<Timestamp>, request: Option<Request>) {
        let shows_task = matches!(
            event.kind,
            EventKind::Human(_) | EventKind::Assistant(_) | EventKind::ToolCall(_)
        );
        if shows_task || approved_plan(event).is_some() {
            self.has_task = true;
        }
        self.situation.follow(&event.kind);
        if let Some(replay) = &mut self.replay
            && let Some(tally) = replay.follow(&event.kind, request)
            && !event.inherited
            && self.calendar.week_of(at).is_some()
        {
            self.session.tally += &tally;
        }
    }

    fn note_human_message(&mut self, text: &str) {
        // Until now the agent was waiting.
        self.last_activity = None;
        if self.session.title.is_none() {
            self.session.title = Some(self.line(text));
        }
    }

    fn active_until(&mut self, at: Option<Timestamp>) -> Duration {
        let before = self.last_activity;
        self.last_activity = before.max(at);
        between(before, at).unwrap_or_default().min(MAX_SILENCE)
    }

    fn describe(
        &mut self,
        at: Option<Timestamp>,
        kind: EventKind,
        nudge: Option<Nudge>,
        detail: &mut Detail,
    ) {
        let what = match kind {
            EventKind::Human(text) => {
                let text = self.quote(&text, MESSAGE_BYTES);
                let what = Message { text, nudge };
                let entry = Entry::Human(what.clone());
                detail.timeline.push(Timed { at, what });
                entry
            }
            EventKind::Assistant(text) => Entry::Assistant {
                text: self.line(&text),
            },
            EventKind::Continuation {
                reason, by_maestro, ..
            } => Entry::Continuation {
                text: self.quote(&reason, QUOTE_BYTES),
                by_maestro,
            },
            EventKind::ApiError(text) => {
                let text = self.quote(&text, QUOTE_BYTES);
                detail.add_error(at, None, text.clone());
                Entry::ApiError { text }
            }
            EventKind::ToolCall(call) => {
                self.open_calls.insert(call.id.clone(), detail.events.len());
                Entry::ToolCall(Call {
                    tool: self.line(&call.name),
                    input: self.line(&main_argument(call)),
                    duration_ms: None,
                    error: None,
                })
            }
            EventKind::ToolResult(result) => return self.end_call(at, &result, detail),
            EventKind::Compaction => Entry::Compaction,
            _ => return,
        };
        detail.events.push(Timed { at, what });
    }

    fn end_call(&mut self, at: Option<Timestamp>, result: &ToolResult, detail: &mut Detail) {
        let error = result
            .error
            .as_ref()
            .map(|text| self.quote(text, QUOTE_BYTES));
        let mut tool_and_input = ("unknown tool".to_owned(), String::new());
        if let Some(place) = self.open_calls.remove(&result.id)
            && let Timed {
                at: start,
                what: Entry::ToolCall(call),
            } = &mut detail.events[place]
        {
            let duration = result.duration.or_else(|| between(*start, at));
            call.duration_ms = duration.map(|duration| duration.as_millis());
            call.error.clone_from(&error);
            tool_and_input = (call.tool.clone(), call.input.clone());
        }
        if let Some(error) = error {
            detail.add_error(at, Some(tool_and_input), error);
        }
    }

    /// About `max_bytes` of `text`. Both ends stay, since a command's output ends with its verdict.
    fn quote(&self, text: &str, max_bytes: usize) -> String {
        // A cut could halve a secret, so this one is far from what is shown.
        let scrubbed = self.redactor.scrub(&both_ends(text, MAX_SCRUBBED_BYTES));
        both_ends(scrubbed.trim(), max_bytes)
    }

    fn line(&self, text: &str) -> String {
        let start = untrusted::head(text.trim_start(), QUOTE_BYTES);
        self.redactor.line(start, LINE_CHARS)
    }
}

impl Detail {
    fn add_error(&mut self, at: Option<Timestamp>, call: Option<(String, String)>, text: String) {
        let (tool, input) = call.unzip();
        let what = Failure { tool, input, text };
        self.errors.push(Timed { at, what });
    }
}

fn approved_plan(event: &Event) -> Option<&str> {
    let command = event.command.as_deref();
    command.filter(|text| !text.starts_with('/'))
}

fn both_ends(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let half = max_bytes / 2;
    format!(
        "{}\n…\n{}",
        untrusted::head(text, half),
        untrusted::tail(text, half)
    )
}

/// The argument that says most about a call.
fn main_argument(call: ToolCall) -> String {
    const KEYS: [&str; 7] = [
        "pattern",
        "file_path",
        "path",
        "url",
        "query",
        "subject",
        "description",
    ];
    if call.input.len() > MAX_PARSED_BYTES {
        return call.input;
    }
    let from_input = || {
        let input: serde_json::Value = untrusted::from_json(call.input.as_bytes()).ok()?;
        let argument = KEYS.iter().find_map(|key| input[key].as_str());
        argument.map(str::to_owned)
    };
    call.command().or_else(from_input).unwrap_or(call.input)
}

fn timestamp(time: Option<SystemTime>) -> Option<Timestamp> {
    time?.try_into().ok()
}
