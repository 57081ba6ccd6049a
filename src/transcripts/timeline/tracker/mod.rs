//! Follows the calls of one log from their beginning to their end.

mod codex;
mod open;
mod pi;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::call::{Call, CallKind, merge_oldest};
use super::tools::{self, Role};
use crate::transcripts::formats::Clue;
use crate::transcripts::{Agent, EventKind, ToolCall, ToolResult};
use codex::Script;
use open::Open;
use pi::Batch;

/// While a log is read, more calls than this are merged down to half as many.
const MAX_CALLS: usize = 20_000;
/// The limit on each list of things that have not ended.
const MAX_OPEN: usize = 200;

/// What one line of a log holds.
pub struct Line<'a> {
    pub agent: Agent,
    pub at: Option<Timestamp>,
    pub home: Option<&'a Path>,
    pub clues: Vec<Clue>,
    pub events: Vec<EventKind>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracker {
    pub cwd: Option<PathBuf>,
    /// The time of the latest line.
    pub latest: Option<Timestamp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    open: Vec<Open>,
    /// Calls that ended on a line without a time. The next time is their end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    undated: Vec<Call>,
    /// The time before a line that could not be read, until any call on it must have ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub delegations: Vec<Delegation>,
    /// When tasks ended that are not this log's own commands: sub-agents, and their commands.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub ended_tasks: BTreeMap<String, Timestamp>,
    /// When the model last asked for a call.
    last_request: Option<Timestamp>,
    /// When Codex's latest script began.
    #[serde(skip_serializing_if = "Option::is_none")]
    script_began: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch: Option<Batch>,
}

/// A call that started a sub-agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delegation {
    /// The sub-agent's id, if the log names it.
    pub task: Option<String>,
    /// What stands for the sub-agent's calls if its log is not found. It runs git if the host
    /// makes a worktree for the sub-agent.
    pub call: Call,
}

/// What a line's clues say about the call that ends on it.
#[derive(Default)]
struct Ending {
    span: Option<(Timestamp, Timestamp)>,
    was_refused: bool,
}

impl Tracker {
    /// The calls that later lines may still change. `task_end` tells when another log saw a task
    /// end, and `own_end` is when this log's agent ended.
    pub fn unsettled(
        &self,
        task_end: impl Fn(&str) -> Option<Timestamp>,
        own_end: Option<Timestamp>,
    ) -> Vec<Call> {
        let end_after = |began| own_end.filter(|&end| end >= began);
        let mut calls = self.undated.clone();
        calls.extend(self.batch.iter().flat_map(Batch::calls));
        for open in &self.open {
            calls.push(open.unfinished(match &open.task {
                Some(task) => task_end(task),
                None => end_after(open.began),
            }));
        }
        if let Some(since) = self.lost_since {
            calls.push(Call::unknown(since, end_after(since)));
        }
        calls
    }

    /// Whether a call has had no result yet.
    pub fn is_waiting(&self) -> bool {
        self.open.iter().any(|open| open.task.is_none())
    }

    pub fn lose_line(&mut self) {
        self.lost_since = self.lost_since.or(Some(self.latest.unwrap_or_default()));
    }

    pub fn take(&mut self, line: Line, calls: &mut Vec<Call>) {
        let Line {
            agent,
            at,
            home,
            clues,
            events,
        } = line;
        self.latest = self.latest.max(at);
        if at.is_some() {
            let dated = |call| Call {
                ended: self.latest,
                ..call
            };
            calls.extend(self.undated.drain(..).map(dated));
        }
        let mut moved_to = None;
        for clue in &clues {
            match clue {
                Clue::Moved(dir) => moved_to = Some(dir.clone()),
                Clue::Started(call) => self.start(call, at, home),
                _ => {}
            }
        }
        let has_moved = moved_to.is_some() && moved_to != self.cwd;
        self.cwd = moved_to.or(self.cwd.take());
        let mut results = Vec::new();
        for event in events {
            match event {
                EventKind::ToolCall(call) => {
                    self.last_request = at;
                    self.request(&call, at, home);
                }
                EventKind::ToolResult(result) => results.push(result),
                EventKind::Assistant(_) => self.close_reply(at, calls),
                EventKind::Human(_) | EventKind::Continuation { .. } | EventKind::ApiError(_) => {
                    self.close_reply(at, calls);
                    self.abandon(at, calls);
                }
                _ => {}
            }
        }
        let mut endings = BTreeMap::new();
        for clue in clues {
            self.apply(clue, at, &mut endings, calls);
        }
        for result in &results {
            let ending = endings.remove(&result.id).unwrap_or_default();
            self.finish(result, &ending, (agent, at), calls);
        }
        if has_moved && !results.is_empty() {
            // The calls of one reply run in turn, each where the last one left the shell.
            for open in self.open.iter_mut().filter(|open| open.task.is_none()) {
                open.base.clone_from(&self.cwd);
            }
        }
        self.bound(calls);
    }

    fn place(&self, id: &str) -> Option<usize> {
        self.open.iter().rposition(|open| open.id == id)
    }

    fn get(&mut self, id: &str) -> Option<&mut Open> {
        self.open.iter_mut().rfind(|open| open.id == id)
    }

    /// The model asks for a call. The host may have logged its start already.
    fn request(&mut self, call: &ToolCall, at: Option<Timestamp>, home: Option<&Path>) {
        let cwd = self.cwd.clone();
        if let Some(open) = self.get(&call.id).filter(|open| open.task.is_none()) {
            open.base = cwd;
            return;
        }
        let Some((role, reach)) = tools::describe(call, home) else {
            if call.nested {
                self.count_step(call);
            }
            return;
        };
        let began = at.or(self.latest).unwrap_or_default();
        let mut open = Open {
            id: call.id.clone(),
            role,
            began,
            is_undated: at.is_none(),
            base: cwd,
            reach,
            ..Open::default()
        };
        if call.name == "exec" {
            self.script_began = Some(began);
            open.script = Some(Script::new(&call.input));
        } else if call.nested {
            self.count_step(call);
            // Its line is written at its end, so only a clue can tell when it began.
            open.began = self.script_began.unwrap_or_default();
            open.is_undated = true;
        }
        self.open.push(open);
    }

    /// Claude Code writes this line at once, and so often before earlier ones, such as the request.
    fn start(&mut self, call: &ToolCall, at: Option<Timestamp>, home: Option<&Path>) {
        match (self.get(&call.id), at) {
            (Some(open), Some(at)) => (open.began, open.is_undated) = (at, false),
            _ => self.request(call, at, home),
        }
    }

    /// What the model asked for is now only a hint, and a command that only read may have written.
    fn rewrite(&mut self, id: String, name: String) {
        if let Some(open) = self.get(&id) {
            open.reach.doubt_written();
            if open.role == Role::Edit {
                open.role = Role::Command;
            }
            return;
        }
        let call = ToolCall {
            id,
            name,
            input: String::new(),
            nested: false,
        };
        self.request(&call, self.last_request, None);
    }

    fn apply(
        &mut self,
        clue: Clue,
        at: Option<Timestamp>,
        endings: &mut BTreeMap<String, Ending>,
        calls: &mut Vec<Call>,
    ) {
        match clue {
            Clue::Timed { call, began, ended } => {
                let span = began.try_into().ok().zip(ended.try_into().ok());
                endings.entry(call).or_default().span = span;
            }
            Clue::Refused { call } => endings.entry(call).or_default().was_refused = true,
            Clue::Ended { task } => self.end_task(task, at, calls),
            Clue::Delegated {
                call,
                task,
                goes_on,
            } => self.delegate(&call, task, goes_on, at),
            Clue::Rewritten { call, tool } => self.rewrite(call, tool),
            Clue::Inlined { call } => self.open.retain(|open| open.id != call),
            Clue::Itemized { call } => {
                if let Some(open) = self.get(&call) {
                    open.role = Role::Script;
                }
            }
            Clue::Backgrounded { call, task } => {
                if let Some(open) = self.get(&call) {
                    open.task = Some(task);
                }
            }
            Clue::Wrote { call, files } => {
                if let Some(open) = self.get(&call) {
                    open.reach.written.extend(files);
                }
            }
            Clue::Changed { call, files } => {
                if let Some(open) = self.get(&call) {
                    open.reach.mentioned.extend(files);
                }
            }
            Clue::Worktree { call, dir } => {
                if let Some(open) = self.get(&call) {
                    open.reach.dirs.add(dir);
                }
            }
            // A call that the model made directly names its directory in its input.
            Clue::RanIn { call, dir } => {
                if let Some(open) = self.get(&call).filter(|open| open.is_undated) {
                    open.base = Some(dir);
                }
            }
            Clue::Started(_) | Clue::Moved(_) | Clue::CutOff | Clue::TurnOver => {}
        }
    }

    fn delegate(&mut self, id: &str, task: String, goes_on: bool, at: Option<Timestamp>) {
        let ended = if goes_on { None } else { at };
        let call = match self.place(id) {
            Some(place) => self.open.remove(place).call(CallKind::Unknown, ended),
            None => Call::unknown(self.latest.unwrap_or_default(), ended),
        };
        if let Some(ended) = ended {
            self.ended_tasks.insert(task.clone(), ended);
        }
        let task = Some(task);
        self.delegations.push(Delegation { task, call });
    }

    fn end_task(&mut self, task: String, at: Option<Timestamp>, calls: &mut Vec<Call>) {
        let Some(at) = at else { return };
        let is_it = |open: &Open| open.task.as_ref() == Some(&task);
        if let Some(place) = self.open.iter().position(is_it) {
            calls.push(self.open.remove(place).unfinished(Some(at)));
        } else {
            self.ended_tasks.insert(task, at);
        }
    }

    fn finish(
        &mut self,
        result: &ToolResult,
        ending: &Ending,
        (agent, at): (Agent, Option<Timestamp>),
        calls: &mut Vec<Call>,
    ) {
        let in_batch = self.join_batch(agent, at, result.duration, calls);
        let Some(place) = self.place(&result.id) else {
            return;
        };
        // The result of a background command only says that it has started.
        if self.open[place].task.is_some() && ending.span.is_none() {
            return;
        }
        let mut open = self.open.remove(place);
        let failed = result.error.is_some();
        if ending.was_refused || (failed && open.role == Role::Edit) {
            return;
        }
        let mut ended = at;
        if let Some((began, measured_end)) = ending.span {
            open.began = self.true_beginning(&open, agent, began);
            open.is_undated = false;
            ended = Some(measured_end);
        }
        let kind = match open.role {
            Role::Script => return self.finish_script(open, failed),
            Role::Delegate => {
                let call = open.call(CallKind::Unknown, ended);
                return self.delegations.push(Delegation { task: None, call });
            }
            _ if open.is_undated || ended.is_none() => CallKind::Unknown,
            _ if open.task.is_some() => CallKind::Background,
            Role::Edit => CallKind::Edit,
            Role::Command => CallKind::Command,
        };
        let call = open.call(kind, ended);
        if open.reach.detaches {
            open.began = ended.unwrap_or(open.began);
            calls.push(open.call(CallKind::Background, None));
        }
        match (&mut self.batch, in_batch) {
            _ if ended.is_none() => self.undated.push(call),
            (Some(batch), Some(duration_ms)) => batch.add(call, duration_ms),
            _ => calls.push(call),
        }
    }

    /// Somebody speaks, so the calls of the reply before have been answered.
    fn close_reply(&mut self, at: Option<Timestamp>, calls: &mut Vec<Call>) {
        if let Some(batch) = self.batch.take() {
            calls.extend(batch.calls());
        }
        if at.is_some()
            && let Some(since) = self.lost_since.take()
        {
            calls.push(Call::unknown(since, self.latest));
        }
    }

    /// A turn has ended or a new one begins, so the calls without a result will never have one.
    fn abandon(&mut self, at: Option<Timestamp>, calls: &mut Vec<Call>) {
        // The start of a later call may have been written before this line.
        let is_abandoned = |open: &mut Open| open.task.is_none() && Some(open.began) < at;
        let abandoned = self.open.extract_if(.., is_abandoned);
        calls.extend(abandoned.map(|open| open.unfinished(at)));
    }

    fn bound(&mut self, calls: &mut Vec<Call>) {
        let excess = self.open.len().saturating_sub(MAX_OPEN);
        calls.extend(self.open.drain(..excess).map(|open| open.unfinished(None)));
        if self.undated.len() > 2 * MAX_OPEN {
            merge_oldest(&mut self.undated, MAX_OPEN);
        }
        if self.delegations.len() > MAX_CALLS {
            calls.extend(self.delegations.drain(..).map(|delegation| delegation.call));
        }
        if self.ended_tasks.len() > 2 * MAX_OPEN {
            let mut times: Vec<Timestamp> = self.ended_tasks.values().copied().collect();
            times.sort_unstable();
            self.ended_tasks.retain(|_, ended| *ended > times[MAX_OPEN]);
        }
        if calls.len() > MAX_CALLS {
            merge_oldest(calls, MAX_CALLS / 2);
        }
    }
}
