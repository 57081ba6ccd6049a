//! Where the readers put what they find, and the rules that hold for every agent.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::Clue;
use super::content::{Content, Raw, text_of};
use crate::transcripts::{
    Agent, Event, EventKind, Header, Todo, Tokens, ToolCall, ToolResult, locate,
};

/// How each of the gate's reasons begins.
const GATE_REASON: &str = "Maestro (automatic check ";

/// Whether a message that passes for a person's is the gate's. A host may join it to the reasons of
/// other hooks.
pub fn holds_gate_reason(text: &str) -> bool {
    text.lines().any(|line| line.starts_with(GATE_REASON))
}

pub struct Sink {
    pub header: Header,
    pub latest: Option<SystemTime>,
    /// The agent's tasks, by their place in its list.
    pub todos: BTreeMap<usize, Todo>,
    /// Whether the log's format is a later one than ours.
    pub newer: bool,
    /// Whether the lines now being read are a fork's copy.
    pub inherited: bool,
    /// The time of the last line that had one.
    pub now: Option<SystemTime>,
    /// The time on the line now being read.
    pub line_time: Option<SystemTime>,
    /// Collected only for a caller that sets it, and empties it after each line.
    pub clues: Option<Vec<Clue>>,
    /// That of the next event of this line.
    fingerprint: Option<u64>,
    events: VecDeque<(Event, Option<u64>)>,
}

impl Sink {
    pub fn new(agent: Agent, path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self {
            header: Header {
                agent,
                id: locate::stem(path).unwrap_or(&name).to_owned(),
                cwd: None,
                started_at: None,
                parent: None,
                subagent: false,
            },
            latest: None,
            todos: BTreeMap::new(),
            newer: false,
            inherited: false,
            now: None,
            line_time: None,
            clues: None,
            fingerprint: None,
            events: VecDeque::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn pop(&mut self) -> Option<(Event, Option<u64>)> {
        self.events.pop_front()
    }

    /// Begins a line. `id` is what a fork's unmarked copy would share with it.
    pub fn begin_line(&mut self, at: Option<SystemTime>, id: Option<&str>) {
        self.line_time = at;
        self.now = at.or(self.now);
        self.latest = self.latest.max(at);
        self.header.started_at = self.header.started_at.or(at);
        self.fingerprint = id.map(|id| hash((id, at)));
    }

    /// Takes the first lines for a copy, for as long as they are older than the session.
    pub fn inherit_while_older(&mut self) {
        if self.now >= self.header.started_at {
            self.inherited = false;
        }
    }

    pub fn push(&mut self, kind: EventKind) {
        // One line can hold several events, and each needs a fingerprint of its own.
        let fingerprint = self.fingerprint;
        self.fingerprint = fingerprint.map(|this| this.wrapping_add(1));
        let event = Event {
            at: self.now,
            inherited: self.inherited,
            kind,
            command: None,
        };
        self.events.push_back((event, fingerprint));
    }

    pub fn wants_clues(&self) -> bool {
        self.clues.is_some()
    }

    pub fn clue(&mut self, clue: Clue) {
        if let Some(clues) = &mut self.clues {
            clues.push(clue);
        }
    }

    /// Records a message that the log shows as a person's. The gate's reasons can look like that.
    pub fn prompt(&mut self, text: String) {
        if text.starts_with(GATE_REASON) {
            self.continuation(text);
        } else if !self.header.subagent && !text.trim().is_empty() {
            self.push(EventKind::Human(text));
        }
    }

    pub fn command(&mut self, text: String) {
        self.push(EventKind::Command);
        if let Some((event, _)) = self.events.back_mut() {
            event.command = Some(text);
        }
    }

    pub fn continuation(&mut self, reason: String) {
        let by_maestro = reason.contains(GATE_REASON);
        self.push(EventKind::Continuation { reason, by_maestro });
    }

    /// Records the text and the tool calls of one of the model's replies.
    pub fn reply(&mut self, content: &Content) {
        self.assistant_text(content.text());
        for block in content.calls() {
            self.call(&block.id, &block.name, block.input);
        }
    }

    pub fn call(&mut self, id: &str, name: &str, input: Raw) {
        self.push(EventKind::ToolCall(ToolCall {
            id: id.to_owned(),
            name: name.to_owned(),
            input: input.map_or("", |input| input.get()).to_owned(),
            nested: false,
        }));
    }

    pub fn assistant_text(&mut self, text: String) {
        if !text.is_empty() {
            self.push(EventKind::Assistant(text));
        }
    }

    /// Records the `tool_result` blocks of a message, and returns whether there were any.
    pub fn results(
        &mut self,
        content: &Content,
        mut duration: impl FnMut(&str) -> Option<Duration>,
    ) -> bool {
        let before = self.events.len();
        for block in content.results() {
            let error = if block.failed() {
                Some(text_of(block.content))
            } else {
                None
            };
            self.result(&block.tool_use_id, error, duration(&block.tool_use_id));
        }
        self.events.len() > before
    }

    /// The result of a call whose start and end the log may give. If the call has started a
    /// sub-agent, `delegated` says so, and that agent's own calls tell when it wrote.
    pub fn timed_result(
        &mut self,
        id: &str,
        error: Option<String>,
        span: Option<(SystemTime, SystemTime)>,
        delegated: Option<Clue>,
    ) {
        if let Some(clue) = delegated {
            self.clue(clue);
        } else if let Some((began, ended)) = span {
            let call = id.to_owned();
            self.clue(Clue::Timed { call, began, ended });
        }
        let duration = span.and_then(|(began, ended)| ended.duration_since(began).ok());
        self.result(id, error, duration);
    }

    pub fn result(&mut self, id: &str, error: Option<String>, duration: Option<Duration>) {
        self.push(EventKind::ToolResult(ToolResult {
            id: id.to_owned(),
            error,
            duration,
        }));
    }

    pub fn usage(&mut self, tokens: Tokens) {
        if tokens != Tokens::default() {
            self.push(EventKind::Usage(tokens));
        }
    }

    pub fn replace_todos(&mut self, todos: Vec<Todo>) {
        self.todos = todos.into_iter().enumerate().collect();
    }
}

pub fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
