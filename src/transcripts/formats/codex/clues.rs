//! What Codex's items tell about when and where its calls ran.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::{Item, Payload};
use crate::transcripts::formats::content::{parse, text_of, time};
use crate::transcripts::formats::{Clue, Sink};

/// What a patch did to one file.
#[derive(Deserialize)]
struct Change {
    move_path: Option<PathBuf>,
}

pub(super) fn item_clues(item: &Item, payload: &Payload, sink: &mut Sink) {
    let call = || item.id.to_string();
    if let (Some(began), Some(ended)) = (time(payload.started_at_ms), time(payload.completed_at_ms))
    {
        let call = call();
        sink.clue(Clue::Timed { call, began, ended });
    }
    if &*item.status == "declined" {
        sink.clue(Clue::Refused { call: call() });
    }
    if let Some(dir) = local_path(&text_of(item.cwd)) {
        sink.clue(Clue::RanIn { call: call(), dir });
    }
    if let Some(changes) = parse::<BTreeMap<PathBuf, Change>>(item.changes) {
        let both_names = |(path, change): (PathBuf, Change)| [Some(path), change.move_path];
        let files = changes.into_iter().flat_map(both_names).flatten().collect();
        sink.clue(Clue::Wrote {
            call: call(),
            files,
        });
    }
    subagent_clues(item, sink);
}

fn subagent_clues(item: &Item, sink: &mut Sink) {
    let (mut started, mut ended) = (Vec::new(), Vec::new());
    if text_of(item.tool) == "spawn_agent" {
        started = parse(item.receiver_thread_ids).unwrap_or_default();
    }
    match text_of(item.activity).as_str() {
        "started" => started.extend(parse::<String>(item.agent_thread_id)),
        "completed" | "interrupted" => ended.extend(parse::<String>(item.agent_thread_id)),
        _ => {}
    }
    for (task, state) in parse::<BTreeMap<String, Value>>(item.agents_states).unwrap_or_default() {
        if state != "pending_init" && state != "running" {
            ended.push(task);
        }
    }
    for task in started {
        let (call, goes_on) = (item.id.to_string(), true);
        sink.clue(Clue::Delegated {
            call,
            task,
            goes_on,
        });
    }
    for task in ended {
        sink.clue(Clue::Ended { task });
    }
}

/// A directory that is given as a path or as a `file:` URL.
fn local_path(text: &str) -> Option<PathBuf> {
    let Some(encoded) = text.strip_prefix("file://") else {
        return text.starts_with('/').then(|| text.into());
    };
    let mut parts = encoded.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    String::from_utf8(bytes).ok().map(Into::into)
}
