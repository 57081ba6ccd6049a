//! What a call does to the state of the work, if it succeeds. The analyzer has no git to ask.

use std::path::Path;

pub use super::shell::Effect;
use super::{shell, tools};
use crate::transcripts::ToolCall;
use crate::transcripts::lines::has_too_many_values;

/// The edits in or below `dir`, the commits and the pushes of `call`, in their order.
pub fn of(call: &ToolCall, dir: &Path) -> Vec<Effect> {
    let mut effects = Vec::new();
    if has_too_many_values(call.input.as_bytes()) {
        return effects;
    }
    let is_work = |path: &Path| {
        let inner = path.strip_prefix(dir);
        inner.is_ok_and(|inner| !inner.iter().any(|part| part == ".." || part == ".git"))
    };
    let Some((_, reach)) = tools::describe(call, None) else {
        return effects;
    };
    if reach
        .written
        .absolute(Some(dir))
        .iter()
        .any(|path| is_work(path))
    {
        effects.push(Effect::Edit);
    }
    if let Some(command) = call.command() {
        effects.extend(shell::deliveries(&command));
    }
    effects
}
