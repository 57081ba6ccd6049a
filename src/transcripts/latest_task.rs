//! The prompt and the to-dos of a session's latest task. Each takes a pass over the whole log.

use std::path::Path;

use super::{EventKind, Nudge, Todo, TodoStatus, Transcript};

/// The open to-dos that were added or changed since the latest prompt. Agents carry their lists from
/// task to task, and an item that this one has not touched may have been dropped long ago.
pub fn open_todos(log: &Path) -> Vec<String> {
    let Ok(mut transcript) = Transcript::open(log) else {
        return Vec::new();
    };
    let mut earlier: Vec<Todo> = Vec::new();
    while let Some(event) = transcript.next() {
        if matches!(event.kind, EventKind::Human(_) | EventKind::Command) {
            earlier = transcript.todos();
        }
    }
    let is_earlier = |todo: &Todo| earlier.contains(todo);
    let todos = transcript.todos().into_iter();
    let open = todos.filter(|todo| todo.status != TodoStatus::Completed && !is_earlier(todo));
    open.map(|todo| todo.text).collect()
}

/// Whether a hook has sent the agent back since the latest prompt.
pub fn was_continued(log: &Path) -> bool {
    let mut was_continued = false;
    for event in Transcript::open(log).into_iter().flatten() {
        match event.kind {
            EventKind::Continuation { .. } => was_continued = true,
            EventKind::Human(_) | EventKind::Command => was_continued = false,
            _ => {}
        }
    }
    was_continued
}

/// Whether a call of `tool` has succeeded since the latest prompt.
pub fn has_used(log: &Path, tool: &str) -> bool {
    let (mut call_id, mut has_used) = (None, false);
    for event in Transcript::open(log).into_iter().flatten() {
        match event.kind {
            EventKind::ToolCall(call) if call.name == tool => call_id = Some(call.id),
            EventKind::ToolResult(result) if result.error.is_none() => {
                has_used |= call_id.as_ref() == Some(&result.id);
            }
            EventKind::Human(_) | EventKind::Command => has_used = false,
            _ => {}
        }
    }
    has_used
}

/// The latest prompt that says what the work is, which a nudge or a bare "yes" does not.
pub fn prompt(log: &Path) -> Option<String> {
    let mut latest = None;
    for event in Transcript::open(log).ok()? {
        if let EventKind::Human(text) = event.kind {
            let says_something = text.split_whitespace().nth(1).is_some();
            if latest.is_none() || (says_something && Nudge::of(&text).is_none()) {
                latest = Some(text);
            }
        }
    }
    latest
}
