//! Reading the JSON on a hook's stdin, and the fields that most hosts have in common.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{EventKind, HookEvent, Mode, Turn};
use crate::gate::settings::Level;
use crate::gate::terminal::Prompt;
use crate::gate::{Pause, Start};
use crate::transcripts::holds_gate_reason;
use crate::untrusted::{from_json, one_line};

/// The most that a payload may hold.
pub const PAYLOAD_LIMIT: u64 = 16 << 20;

const EXPECTED: &str = r#"It expects one JSON object, such as {"session_id":"1","cwd":"."}"#;

/// Why a hook's input is not an event.
#[derive(Debug, thiserror::Error)]
pub enum PayloadError {
    #[error("stdin is empty. {EXPECTED}")]
    Empty,
    #[error("stdin does not hold a JSON object. {EXPECTED}")]
    NotAnObject,
    #[error("the JSON on stdin is not a hook event ({}). {EXPECTED}", one_line(&.0.to_string(), 200))]
    Invalid(serde_json::Error),
}

/// Reads a payload as a `T`: [`Payload`], or a struct of the fields that only one host sends.
pub(super) fn parse<T: DeserializeOwned>(input: &[u8]) -> Result<T, PayloadError> {
    let without_bom = input.strip_prefix(b"\xef\xbb\xbf").unwrap_or(input);
    let json = without_bom.trim_ascii();
    match json.first() {
        None => Err(PayloadError::Empty),
        Some(b'{') => from_json(json).map_err(PayloadError::Invalid),
        Some(_) => Err(PayloadError::NotAnObject),
    }
}

/// The payload that Claude Code defined and most hosts follow.
#[derive(Debug, Deserialize)]
pub(super) struct Payload {
    hook_event_name: Option<String>,
    pub session_id: Option<String>,
    cwd: Option<PathBuf>,
    pub turn_id: Option<String>,
    /// Claude Code's name for the same.
    prompt_id: Option<String>,
    /// Only a sub-agent's events have it.
    pub agent_id: Option<String>,
    pub prompt: Option<String>,
    pub transcript_path: Option<PathBuf>,
    stop_hook_active: Option<bool>,
    pub last_assistant_message: Option<String>,
    /// The kind of error that ended a turn.
    pub error: Option<serde_json::Value>,
    permission_mode: Option<String>,
    /// Why a session starts, or where a prompt comes from.
    pub source: Option<String>,
    background_tasks: Option<Vec<BackgroundTask>>,
}

#[derive(Debug, Deserialize)]
struct BackgroundTask {
    id: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    status: Option<String>,
}

impl BackgroundTask {
    fn is_running(&self) -> bool {
        !matches!(
            self.status.as_deref(),
            Some("completed" | "failed" | "killed" | "cancelled")
        )
    }
}

impl Payload {
    /// A payload that names no event is a stop, so that one is easy to write by hand.
    pub fn event_name(&self) -> &str {
        self.hook_event_name.as_deref().unwrap_or("Stop")
    }

    pub fn dir(&self) -> &Path {
        match &self.cwd {
            Some(dir) if !dir.as_os_str().is_empty() => dir,
            _ => Path::new("."),
        }
    }

    fn pause(&self) -> Option<Pause> {
        if matches!(self.permission_mode.as_deref(), Some("plan" | "spec")) {
            return Some(Pause::Plan);
        }
        let tasks = self.background_tasks.iter().flatten();
        let mut shells = Vec::new();
        for task in tasks.filter(|task| task.is_running()) {
            match (task.kind.as_deref(), &task.id) {
                (Some("shell" | "monitor"), Some(id)) => shells.push(id.clone()),
                _ => return Some(Pause::Tasks),
            }
        }
        (!shells.is_empty()).then_some(Pause::Shells(shells))
    }

    pub fn turn_name(&self) -> Option<String> {
        self.turn_id.clone().or_else(|| self.prompt_id.clone())
    }

    /// The prompt, for a host that has made sure that a person typed it.
    pub fn typed_prompt(&self) -> Prompt {
        Prompt {
            marker: self.prompt.as_deref().and_then(Level::marked_in),
            turn: self.turn_name(),
            ..Prompt::default()
        }
    }

    /// Whether the prompt is the gate's own reason, which some hosts announce like any other.
    pub fn repeats_block(&self) -> bool {
        self.prompt.as_deref().is_some_and(holds_gate_reason)
    }

    /// What SessionStart means, for a host whose `source` tells a resume from a new session.
    pub fn start(&self) -> Option<Start> {
        match self.source.as_deref() {
            Some("compact") => None,
            None | Some("startup" | "clear" | "fork") => Some(Start::New),
            Some(_) => Some(Start::Resume),
        }
    }

    /// What the payload alone tells about the turn.
    pub fn turn(&self) -> Turn {
        Turn {
            id: self.turn_name(),
            continued: self.stop_hook_active.unwrap_or(false),
            pause: self.pause(),
            last_message: self.last_assistant_message.clone(),
            ..Turn::default()
        }
    }

    pub fn into_event(self, mode: Mode, kind: EventKind) -> HookEvent {
        HookEvent {
            dir: self.dir().to_owned(),
            session_id: self.session_id.filter(|id| !id.is_empty()),
            transcript: self.transcript_path,
            mode,
            host_process: None,
            kind,
        }
    }
}
