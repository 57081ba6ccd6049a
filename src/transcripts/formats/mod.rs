//! A reader for each agent's format. Each takes a line, and tells a [`Sink`] what it means.

mod claude;
mod clue;
mod codex;
mod content;
mod copilot;
mod droid;
mod gemini;
mod maestro;
mod opencode;
mod parts;
mod pi;
mod qwen;
mod record;
mod sink;

use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::Agent;
use super::lines::has_too_many_values;
use crate::untrusted::{from_json, repair_json};
pub use clue::{Bookmark, Clue};
pub use sink::{Sink, holds_gate_reason};

pub trait Format: Send {
    /// Reads one line. It must leave everything as it was when it fails.
    fn read(&mut self, line: &str, sink: &mut Sink) -> serde_json::Result<()>;

    /// Whether records of this `type` matter. Others may have any shape.
    fn reads(&self, kind: &str) -> bool;

    /// Called after the last line.
    fn finish(&mut self, _sink: &mut Sink) {}

    /// Notes what [`Self::resume`] needs.
    #[cfg_attr(not(feature = "gate"), allow(dead_code))]
    fn mark(&self, _bookmark: &mut Bookmark) {}

    /// Goes on where another reader left off. Calls and their times then come out as if the log
    /// had been read from its start. Tokens and task lists do not.
    #[cfg_attr(not(feature = "gate"), allow(dead_code))]
    fn resume(&mut self, _bookmark: &Bookmark) {}
}

pub fn of(agent: Agent, path: &Path) -> Box<dyn Format> {
    match agent {
        Agent::Claude => Box::<claude::Claude>::default(),
        Agent::Codex => Box::<codex::Codex>::default(),
        Agent::Droid => Box::new(droid::Droid::new(path)),
        Agent::Pi => Box::<pi::Pi>::default(),
        Agent::Maestro => Box::new(maestro::Maestro::new(path)),
        Agent::Gemini => Box::new(gemini::Gemini::new(path)),
        Agent::Copilot => Box::<copilot::Copilot>::default(),
        Agent::Qwen => Box::<qwen::Qwen>::default(),
        Agent::OpenCode => Box::<opencode::OpenCode>::default(),
    }
}

/// The keys that tell the formats apart.
#[derive(Deserialize)]
struct Shape {
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(rename = "_meta")]
    meta: Option<IgnoredAny>,
    #[serde(rename = "_seq")]
    seq: Option<IgnoredAny>,
    #[serde(rename = "sessionId")]
    session_id: Option<IgnoredAny>,
    uuid: Option<IgnoredAny>,
    cwd: Option<IgnoredAny>,
    payload: Option<IgnoredAny>,
    data: Option<IgnoredAny>,
    #[serde(rename = "projectHash")]
    project_hash: Option<IgnoredAny>,
    #[serde(rename = "systemPayload")]
    system_payload: Option<IgnoredAny>,
    message: Option<Box<RawValue>>,
}

impl Shape {
    /// Qwen Code's rows have the keys of Claude Code's, around messages of another kind.
    fn is_of_qwen(&self) -> bool {
        #[derive(Deserialize)]
        struct WithParts {
            #[serde(rename = "parts")]
            _parts: IgnoredAny,
        }
        let has_parts = |message: &RawValue| {
            message.get().starts_with('{')
                && from_json::<WithParts>(message.get().as_bytes()).is_ok()
        };
        self.system_payload.is_some() || self.message.as_deref().is_some_and(has_parts)
    }
}

/// The agent that writes such a line, if only one does.
pub fn recognise(line: &[u8]) -> serde_json::Result<Option<Agent>> {
    let shape: Shape = from_json(line)?;
    let (agent, has_its_keys) = match shape.kind.as_str() {
        "session_meta" | "event_msg" | "response_item" => (Agent::Codex, shape.payload.is_some()),
        "session_start" => (Agent::Droid, shape.cwd.is_some()),
        "session" => (Agent::Pi, shape.cwd.is_some()),
        "session.start" => (Agent::Copilot, shape.data.is_some()),
        "opencode.session" => (Agent::OpenCode, true),
        "" if shape.project_hash.is_some() => (Agent::Gemini, shape.session_id.is_some()),
        "user" | "assistant" | "tool_result" | "system" if shape.is_of_qwen() => {
            (Agent::Qwen, shape.session_id.is_some())
        }
        "" => (Agent::Maestro, shape.meta.is_some() || shape.seq.is_some()),
        kind if claude::Claude::default().reads(kind) => (
            Agent::Claude,
            shape.session_id.is_some() || shape.uuid.is_some(),
        ),
        _ => return Ok(None),
    };
    if has_its_keys {
        Ok(Some(agent))
    } else {
        Ok(None)
    }
}

/// Gives `line` to `format`, and says whether nothing was lost.
pub fn read(format: &mut dyn Format, line: &[u8], sink: &mut Sink) -> bool {
    // serde would also fill a struct from an array.
    if !line.starts_with(b"{") {
        return false;
    }
    let mut parse =
        |bytes: &[u8]| str::from_utf8(bytes).is_ok_and(|l| format.read(l, sink).is_ok());
    if !has_too_many_values(line) && (parse(line) || parse(&repair_json(line))) {
        return true;
    }
    // A record of a kind that the format has no use for may have any shape.
    from_json::<Shape>(line).is_ok_and(|shape| !format.reads(&shape.kind))
}
