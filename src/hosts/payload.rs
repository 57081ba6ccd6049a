//! A hook event, in the form that all four hosts share.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::gate::Start;
use crate::untrusted::{from_json, one_line};

#[derive(Debug, Default, Deserialize)]
pub(super) struct Payload {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub turn_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    pub stop_hook_active: Option<bool>,
    pub last_assistant_message: Option<String>,
    pub permission_mode: Option<String>,
    /// Why a session starts.
    pub source: Option<String>,
    /// How Pi was started.
    pub mode: Option<String>,
    pub background_tasks: Option<Vec<Task>>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Task {
    status: Option<String>,
}

impl Payload {
    pub fn parse(input: &[u8]) -> Result<Self, String> {
        const EXPECTED: &str =
            r#"It expects one JSON object, such as {"session_id":"1","cwd":"."}"#;
        let input = input
            .strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(input)
            .trim_ascii();
        match input.first() {
            None => Err(format!("stdin is empty. {EXPECTED}")),
            Some(b'{') => from_json(input).map_err(|error| {
                format!(
                    "the JSON on stdin is not a hook event ({}). {EXPECTED}",
                    one_line(&error.to_string(), 200)
                )
            }),
            Some(_) => Err(format!("stdin does not hold a JSON object. {EXPECTED}")),
        }
    }

    pub fn session_id(&self) -> Option<&str> {
        self.session_id.as_deref().filter(|id| !id.is_empty())
    }

    pub fn dir(&self) -> &Path {
        self.cwd
            .as_deref()
            .filter(|dir| !dir.as_os_str().is_empty())
            .unwrap_or(Path::new("."))
    }

    /// Whether the agent stops only to show a plan, or to wait for its background tasks.
    pub fn is_pause(&self) -> bool {
        let is_over = |task: &Task| {
            matches!(
                task.status.as_deref(),
                Some("completed" | "failed" | "killed")
            )
        };
        matches!(self.permission_mode.as_deref(), Some("plan" | "spec"))
            || !self.background_tasks.iter().flatten().all(is_over)
    }

    /// What SessionStart means, for a host whose `source` tells a resume from a new session.
    pub fn start(&self) -> Option<Start> {
        match self.source.as_deref() {
            Some("compact") => None,
            None | Some("startup" | "clear" | "fork") => Some(Start::New),
            Some(_) => Some(Start::Resume),
        }
    }
}
