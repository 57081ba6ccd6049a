//! What has happened since the latest prompt.

use serde::{Deserialize, Serialize};

use crate::transcripts::EventKind;

/// The tools with which agents keep their lists of to-dos.
const TODO_TOOLS: [&str; 7] = [
    "TodoWrite",
    "TaskCreate",
    "TaskUpdate",
    "update_plan",
    "write_todos",
    "todo_write",
    "todowrite",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// How many prompts the log holds. A continuation is none.
    pub number: u64,
    /// How many tools the main agent has called.
    pub calls: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_todos: bool,
}

impl Task {
    pub(super) fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn take(&mut self, event: &EventKind) {
        match event {
            EventKind::Human(_) | EventKind::Command => {
                *self = Self {
                    number: self.number + 1,
                    ..Self::default()
                };
            }
            EventKind::ToolCall(call) => {
                self.calls += 1;
                self.has_todos |= TODO_TOOLS.contains(&call.name.as_str());
            }
            _ => {}
        }
    }
}
