//! Codex, by its native hooks. [`notify`] is the other route into the same session.

pub(super) mod notify;
mod resume;
mod rollout;

use std::path::Path;

use rollout::Rollout;

use super::{Circumstances, Host, Payload};
use crate::{Env, sys};

pub(super) const HOST: Host = Host {
    name: "codex",
    continues_after_exit: true,
    describe,
};

fn describe(payload: &Payload, _: &Env) -> Circumstances {
    let rollout = payload
        .transcript_path
        .as_deref()
        .and_then(|path| Rollout::read(path, payload.turn_id.as_deref()));
    let mut circumstances = circumstances(rollout.as_ref());
    // Before its first turn a rollout tells only how the thread was created, not how it runs now.
    if rollout.is_none() || payload.turn_id.is_none() {
        circumstances.headless = parent_is_exec().or(circumstances.headless);
    }
    Circumstances {
        start: payload.start(),
        ..circumstances
    }
}

fn circumstances(rollout: Option<&Rollout>) -> Circumstances {
    Circumstances {
        headless: rollout.map(Rollout::is_headless),
        sandboxed: rollout.is_none_or(Rollout::is_sandboxed),
        turn_started: rollout.and_then(|rollout| rollout.turn_started),
        start: None,
    }
}

/// Whether the Codex that runs this hook is `codex exec`.
fn parent_is_exec() -> Option<bool> {
    let is_codex = |arguments: &Vec<String>| {
        let program = arguments
            .first()
            .and_then(|program| Path::new(program).file_name());
        program.is_some_and(|name| name.as_encoded_bytes().starts_with(b"codex"))
    };
    let arguments = sys::ancestors()
        .take(2)
        .map(sys::Process::arguments)
        .find(is_codex)?;
    Some(
        arguments
            .iter()
            .any(|argument| matches!(argument.as_str(), "exec" | "e")),
    )
}

#[cfg(fuzzing)]
pub fn resume_flags(rollout: &Path) -> Option<Result<Vec<String>, String>> {
    Rollout::read(rollout, Some("turn")).map(|rollout| resume::pinning_flags(&rollout))
}
