//! The sessions of Maestro's own loop. How long each call ran is in a file beside the log.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::content::{Content, Raw, Str, Usage, parse, time};
use super::{Format, Sink};
use crate::transcripts::EventKind;
use crate::transcripts::lines::Lines;
use crate::untrusted::from_json;

const VERSION: u64 = 1;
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
}

pub struct Maestro {
    trajectory: PathBuf,
    /// How long each call ran, by its id. The file is read when the first result is met.
    durations: Option<HashMap<String, Duration>>,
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
        } else if !sink.results(&content, |id| self.duration(id)) {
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
}

impl Maestro {
    pub fn new(log: &Path) -> Self {
        Self {
            trajectory: log.with_extension("trajectory.jsonl"),
            durations: None,
            copied: 0,
            next_seq: 0,
        }
    }

    fn meta(&mut self, meta: &Meta, sink: &mut Sink) {
        sink.begin_line(time(meta.created_at), None);
        sink.header.cwd = meta.cwd.present().map(Into::into);
        sink.header.parent = meta.parent_session_id.present().map(str::to_owned);
        self.copied = meta.forked_at_message_index.unwrap_or(0);
    }

    fn duration(&mut self, call_id: &str) -> Option<Duration> {
        let read = || durations(&self.trajectory).unwrap_or_default();
        self.durations.get_or_insert_with(read).remove(call_id)
    }
}

fn durations(trajectory: &Path) -> Option<HashMap<String, Duration>> {
    let mut lines = Lines::open(trajectory).ok()?;
    let mut durations = HashMap::new();
    while let Some(line) = lines.next_line() {
        if let Ok(step) = from_json::<Step>(line) {
            durations.insert(step.call_id, Duration::from_millis(step.duration_ms));
        }
    }
    Some(durations)
}
