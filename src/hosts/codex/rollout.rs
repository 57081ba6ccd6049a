//! How a Codex turn was run, from its rollout.

use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::transcripts::lines::Lines;
use crate::untrusted::from_json;

#[derive(Debug, Default)]
pub(super) struct Rollout {
    /// `exec` for a thread that `codex exec` created, and an object for a sub-agent's.
    source: Value,
    pub provider: Option<String>,
    trigger: Option<String>,
    pub turn_started: Option<Timestamp>,
    /// The settings of the newest turn.
    pub context: Option<TurnContext>,
}

#[derive(Debug, Deserialize)]
pub(super) struct TurnContext {
    pub model: String,
    pub effort: Option<String>,
    pub sandbox_policy: SandboxPolicy,
    pub active_permission_profile: Option<Value>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct SandboxPolicy {
    #[serde(rename = "type")]
    pub kind: String,
    /// A boolean in workspace-write, and a word in some other kinds.
    pub network_access: Value,
    pub writable_roots: Vec<String>,
    pub exclude_slash_tmp: bool,
    pub exclude_tmpdir_env_var: bool,
}

#[derive(Deserialize)]
struct Record {
    timestamp: Option<Timestamp>,
    #[serde(rename = "type")]
    kind: String,
    payload: Value,
}

impl Rollout {
    /// Reads what the rollout at `path` says of `turn`. `None` if it has no header yet.
    pub fn read(path: &Path, turn: Option<&str>) -> Option<Self> {
        let mut lines = Lines::open(path).ok()?;
        let header: Record = from_json(lines.next_line()?)
            .ok()
            .filter(|first: &Record| first.kind == "session_meta")?;
        let mut rollout = Self {
            source: header.payload["source"].clone(),
            provider: header.payload["model_provider"].as_str().map(str::to_owned),
            ..Self::default()
        };
        let wanted =
            [&b"\"turn_context\""[..], b"\"task_started\""].map(memchr::memmem::Finder::new);
        while let Some(line) = lines.next_line() {
            if wanted.iter().any(|name| name.find(line).is_some())
                && let Ok(record) = from_json(line)
            {
                rollout.apply(record, turn);
            }
        }
        Some(rollout)
    }

    fn apply(
        &mut self,
        Record {
            timestamp,
            kind,
            payload,
        }: Record,
        turn: Option<&str>,
    ) {
        if kind == "turn_context" {
            // One that cannot be read must not leave an older, perhaps wider, one standing.
            self.context = TurnContext::deserialize(payload).ok();
        } else if payload["type"] == "task_started"
            && turn.is_some_and(|turn| payload["turn_id"] == turn)
        {
            self.trigger = payload["turn_attribution"]["turn_trigger"]
                .as_str()
                .map(str::to_owned);
            self.turn_started = timestamp;
        }
    }

    pub fn is_headless(&self) -> bool {
        match &self.trigger {
            Some(trigger) => trigger == "exec",
            None => self.source == "exec",
        }
    }

    /// Whether `codex queue` began the turn.
    pub fn is_queued(&self) -> bool {
        self.trigger.as_deref() == Some("queue")
    }

    pub fn is_subagent(&self) -> bool {
        self.source.is_object()
    }

    pub fn is_sandboxed(&self) -> bool {
        self.context
            .as_ref()
            .is_none_or(|context| context.sandbox_policy.kind != "danger-full-access")
    }
}
