//! What happens in a session, in words that fit every agent.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::lines::has_too_many_values;
use crate::untrusted::from_json;

/// The program that wrote a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Agent {
    /// Claude Code.
    Claude,
    /// The Codex CLI.
    Codex,
    /// Factory's Droid.
    Droid,
    /// Pi.
    Pi,
    /// `maestro run`, or another embedder of Maestro's loop.
    Maestro,
    /// Gemini CLI.
    Gemini,
    /// GitHub Copilot CLI.
    Copilot,
    /// Qwen Code.
    Qwen,
    /// OpenCode.
    OpenCode,
}

impl Agent {
    /// Every agent whose logs can be read.
    pub const ALL: &[Self] = &[
        Self::Claude,
        Self::Codex,
        Self::Droid,
        Self::Pi,
        Self::Maestro,
        Self::Gemini,
        Self::Copilot,
        Self::Qwen,
        Self::OpenCode,
    ];

    /// The name used in flags and in JSON.
    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Droid => "droid",
            Self::Pi => "pi",
            Self::Maestro => "maestro",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Qwen => "qwen",
            Self::OpenCode => "opencode",
        }
    }

    /// Whether its logs have an [`EventKind::Continuation`] when a hook sends it back.
    #[cfg(feature = "cli")]
    pub(crate) fn logs_blocks(self) -> bool {
        self != Self::Qwen
    }
}

/// What the start of a log says about its session.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// Who wrote the log.
    pub agent: Agent,
    /// The id that the agent gives its hooks, or else the file's name.
    pub id: String,
    /// Where the session started.
    pub cwd: Option<PathBuf>,
    /// When it started.
    pub started_at: Option<SystemTime>,
    /// The session that this one was forked from or works for, if the log names it.
    pub parent: Option<String>,
    /// Whether another agent gave the orders. Such a log has no [`EventKind::Human`].
    pub subagent: bool,
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The time of its line, or of the nearest line before it that has one.
    pub at: Option<SystemTime>,
    /// Whether it happened in another session, and a fork copied it here.
    pub inherited: bool,
    /// What it was.
    pub kind: EventKind,
    /// For [`EventKind::Command`], the command with its arguments, or the plan.
    pub command: Option<String>,
}

/// What an [`Event`] was. Its text is as the log has it: clean it before you show it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A message from a person, typed in the agent or given on its command line.
    Human(String),
    /// A person ran one of Claude Code's slash commands or approved its plan, which may set the
    /// agent to work.
    Command,
    /// A stop hook sent the agent back to work.
    #[non_exhaustive]
    Continuation {
        /// What the agent was told.
        reason: String,
        /// Whether the hook was Maestro's gate.
        by_maestro: bool,
    },
    /// What the model said.
    Assistant(String),
    /// The model called a tool.
    ToolCall(ToolCall),
    /// A call ended.
    ToolResult(ToolResult),
    /// A request to the model failed.
    ApiError(String),
    /// The history was replaced by a summary.
    Compaction,
    /// Tokens that no earlier event has reported.
    Usage(Tokens),
    /// The person stopped the turn, under Claude Code, Codex, OpenCode or Pi.
    Interrupt,
}

/// A call of a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs it with its [`ToolResult`].
    pub id: String,
    /// The agent's own name for the tool.
    pub name: String,
    /// The arguments as JSON, or the text given to a free-form tool such as `apply_patch`.
    pub input: String,
    /// Whether a script made the call. Codex's `exec` tool runs such scripts.
    pub nested: bool,
}

impl ToolCall {
    /// The command line, if this is a call of the agent's shell tool.
    #[must_use]
    pub fn command(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Input {
            #[serde(alias = "cmd")]
            command: Command,
        }
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Command {
            Line(String),
            Words(Vec<String>),
        }
        const SHELLS: [&str; 7] = [
            "Bash",
            "bash",
            "Execute",
            "exec_command",
            "run_shell_command",
            "shell",
            "shell_command",
        ];

        if !SHELLS.contains(&self.name.as_str()) || has_too_many_values(self.input.as_bytes()) {
            return None;
        }
        match from_json::<Input>(self.input.as_bytes()).ok()?.command {
            Command::Line(line) => Some(line),
            Command::Words(words) => Some(match &words[..] {
                [shell, flag, script] if shell.ends_with("sh") && flag.ends_with('c') => {
                    script.clone()
                }
                _ => words.join(" "),
            }),
        }
    }
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The [`ToolCall::id`] that it answers.
    pub id: String,
    /// The tool's output, if it failed.
    pub error: Option<String>,
    /// How long it ran, where the agent measures that.
    pub duration: Option<Duration>,
}

/// Token counts. No token is in two of the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tokens {
    /// Input that did not touch the cache.
    pub input: u64,
    /// Output, with any reasoning.
    pub output: u64,
    /// Input read from the cache.
    pub cache_read: u64,
    /// Input written to the cache.
    pub cache_write: u64,
}

impl Tokens {
    /// All four together.
    #[must_use]
    pub fn total(self) -> u64 {
        [self.input, self.output, self.cache_read, self.cache_write]
            .into_iter()
            .fold(0, u64::saturating_add)
    }

    pub(super) fn combine(self, other: Self, each: fn(u64, u64) -> u64) -> Self {
        Self {
            input: each(self.input, other.input),
            output: each(self.output, other.output),
            cache_read: each(self.cache_read, other.cache_read),
            cache_write: each(self.cache_write, other.cache_write),
        }
    }
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        *self = self.combine(other, u64::saturating_add);
    }
}

/// An item of the agent's own task list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Todo {
    /// What is to be done.
    #[serde(alias = "content", alias = "step")]
    pub text: String,
    /// How far it has come.
    #[serde(default)]
    pub status: TodoStatus,
}

/// How far a [`Todo`] has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TodoStatus {
    /// Being worked on.
    InProgress,
    /// Done.
    Completed,
    /// Not begun, or in a state that Maestro does not know.
    #[default]
    #[serde(other)]
    Pending,
}

impl TodoStatus {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "in_progress" => Self::InProgress,
            "completed" => Self::Completed,
            _ => Self::Pending,
        }
    }
}
