//! The sessions of Maestro's own loop. How long each call ran is in a file beside the log.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::content::{Content, Raw, Str, Usage, parse, time};
use super::{Bookmark, Clue, Format, Sink};
use crate::transcripts::EventKind;
use crate::transcripts::lines::Lines;
use crate::untrusted::from_json;

const VERSION: u64 = 1;
/// How far ahead in the trajectory a call's step is looked for. Steps and results have one order,
/// but a crash can leave either without the other.
const STEPS_AHEAD: usize = 256;
const COMPACTION: &str = "\0maestro-compaction\0";

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Row<'a> {
    #[serde(rename = "_meta")]
    meta: Raw<'a>,
    #[serde(rename = "_seq")]
    seq: Option<u64>,
    m: Option<Message<'a>>,
    ts: Raw<'a>,
    origin: Str<'a>,
    usage: Option<Usage>,
    // A message may also stand alone on its line.
    role: Str<'a>,
    content: Content<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Meta<'a> {
    cwd: Str<'a>,
    created_at: Raw<'a>,
    parent_session_id: Str<'a>,
    forked_at_message_index: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    role: Str<'a>,
    content: Content<'a>,
}

#[derive(Deserialize)]
struct Version {
    version: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    call_id: String,
    duration_ms: u64,
    #[serde(default)]
    name: String,
    started_at: Option<u64>,
    #[serde(default)]
    rewritten: bool,
    #[serde(default)]
    refused: bool,
}

/// The trajectory, read in step with the log.
struct Trajectory {
    path: PathBuf,
    /// Where the first step that has not been used begins.
    offset: u64,
    lines: Option<Lines>,
    /// Each with the offset of its end.
    ahead: VecDeque<(Step, u64)>,
}

impl Trajectory {
    fn take(&mut self, call_id: &str) -> Option<Step> {
        if self.lines.is_none() {
            self.lines = Lines::open_at(&self.path, self.offset).ok();
        }
        let lines = self.lines.as_mut()?;
        let mut found = self
            .ahead
            .iter()
            .position(|(step, _)| step.call_id == call_id);
        while found.is_none() && self.ahead.len() < STEPS_AHEAD {
            if let Ok(step) = from_json::<Step>(lines.next_line()?) {
                if step.call_id == call_id {
                    found = Some(self.ahead.len());
                }
                self.ahead.push_back((step, lines.offset()));
            }
        }
        let (step, end) = self.ahead.drain(..=found?).next_back()?;
        self.offset = end;
        Some(step)
    }
}

impl Step {
    fn tell(self, sink: &mut Sink) {
        let call = self.call_id;
        if self.refused {
            return sink.clue(Clue::Refused { call });
        }
        if self.rewritten {
            let (call, tool) = (call.clone(), self.name);
            sink.clue(Clue::Rewritten { call, tool });
        }
        let after = |time: SystemTime, ms| time.checked_add(Duration::from_millis(ms));
        // Both numbers are rounded down.
        if let Some(began) = self
            .started_at
            .and_then(|ms| after(SystemTime::UNIX_EPOCH, ms))
            && let Some(ended) = after(began, self.duration_ms.saturating_add(2))
        {
            sink.clue(Clue::Timed { call, began, ended });
        }
    }
}

pub struct Maestro {
    trajectory: Trajectory,
    /// How many messages a fork copied.
    copied: u64,
    next_seq: u64,
}

impl Format for Maestro {
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()> {
        let row: Row = serde_json::from_str(line)?;
        if let Some(meta) = row.meta {
            if parse(row.meta).is_some_and(|Version { version }| version > VERSION) {
                sink.newer = true;
            }
            self.meta(&serde_json::from_str(meta.get())?, sink);
            return Ok(());
        }
        let Message { role, content } = row.m.unwrap_or(Message {
            role: row.role,
            content: row.content,
        });
        if role.is_empty() {
            return Ok(());
        }
        let seq = row.seq.unwrap_or(self.next_seq);
        self.next_seq = seq.saturating_add(1);
        sink.begin_line(time(row.ts), None);
        sink.inherited = seq < self.copied;
        if &*role == "assistant" {
            sink.reply(&content);
            sink.usage(row.usage.unwrap_or_default().tokens_less_cache());
        } else if !self.results(&content, sink) {
            match (&*row.origin, content.typed(&["<system-reminder>"])) {
                (_, text) if text == COMPACTION => sink.push(EventKind::Compaction),
                ("hook", reason) => sink.continuation(reason),
                ("human" | "", text) => sink.prompt(text),
                _ => {}
            }
        }
        Ok(())
    }

    fn reads(&self, kind: &str) -> bool {
        kind.is_empty()
    }

    fn mark(&self, bookmark: &mut Bookmark) {
        bookmark.own_from = Some(self.copied);
        bookmark.trajectory_offset = Some(self.trajectory.offset);
    }

    fn resume(&mut self, bookmark: &Bookmark) {
        self.copied = bookmark.own_from.unwrap_or(0);
        self.trajectory.offset = bookmark.trajectory_offset.unwrap_or(0);
    }
}

impl Maestro {
    pub fn new(log: &Path) -> Self {
        Self {
            trajectory: Trajectory {
                path: log.with_extension("trajectory.jsonl"),
                offset: 0,
                lines: None,
                ahead: VecDeque::new(),
            },
            copied: 0,
            next_seq: 0,
        }
    }

    fn meta(&mut self, meta: &Meta, sink: &mut Sink) {
        sink.begin_line(time(meta.created_at), None);
        sink.header.cwd = meta.cwd.present().map(Into::into);
        if let Some(cwd) = meta.cwd.present() {
            sink.clue(Clue::Moved(cwd.into()));
        }
        sink.header.parent = meta.parent_session_id.present().map(str::to_owned);
        self.copied = meta.forked_at_message_index.unwrap_or(0);
    }

    /// Records the results in a message, and returns whether there were any.
    fn results(&mut self, content: &Content, sink: &mut Sink) -> bool {
        let mut durations = HashMap::new();
        for result in content.results() {
            if let Some(step) = self.trajectory.take(&result.tool_use_id) {
                let duration = Duration::from_millis(step.duration_ms);
                durations.insert(&*result.tool_use_id, duration);
                step.tell(sink);
            }
        }
        sink.results(content, |id| durations.get(id).copied())
    }
}
