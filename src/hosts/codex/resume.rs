//! Resuming a thread with the model and the permissions of its last turn.

use std::path::Path;
use std::time::{Duration, Instant};

use toml_edit::{Array, InlineTable, Value};

use super::rollout::{Rollout, SandboxPolicy};
use crate::process::{self, Leftovers, Limits, Output};
use crate::untrusted::{Redactor, one_line, tail};
use crate::{Cancel, Env, vars};

/// How long the Codex that has just stopped may go on holding its thread.
const WRITER_TIMEOUT: Duration = Duration::from_mins(1);
const RETRY_PAUSE: Duration = Duration::from_millis(300);

const LIMITS: Limits = Limits {
    timeout: Duration::from_hours(24),
    grace: Duration::from_secs(5),
    output: Output::Ends(8 * 1024),
    // The resumed turn's own notification is handled by a process that outlives it.
    leftovers: Leftovers::Keep,
};

/// The flags that give a resumed turn the model and the permissions of the last one. A plain
/// resume takes both from the config, which may allow more.
pub(super) fn pinning_flags(rollout: &Rollout) -> Result<Vec<String>, String> {
    let context = rollout
        .context
        .as_ref()
        .ok_or("its rollout does not say which permissions the turn had")?;
    let mut flags = vec!["-m".to_owned(), context.model.clone()];
    let settings = [
        ("model_reasoning_effort", &context.effort),
        ("model_provider", &rollout.provider),
    ];
    for (key, value) in settings {
        if let Some(value) = value {
            flags.extend(["-c".to_owned(), format!("{key}={}", Value::from(value))]);
        }
    }
    // A named profile is kept by a resume, and `-s` would replace it.
    if context.active_permission_profile.is_some() {
        return Ok(flags);
    }
    let policy = &context.sandbox_policy;
    flags.extend(["-s".to_owned(), policy.kind.clone()]);
    match policy.kind.as_str() {
        "read-only" | "danger-full-access" => {}
        "workspace-write" => flags.extend([
            "-c".to_owned(),
            format!("sandbox_workspace_write={}", workspace_write(policy)),
        ]),
        other => {
            return Err(format!(
                "its sandbox, {}, cannot be asked for again",
                one_line(other, 40)
            ));
        }
    }
    Ok(flags)
}

fn workspace_write(policy: &SandboxPolicy) -> InlineTable {
    InlineTable::from_iter([
        ("network_access", Value::from(policy.network_access == true)),
        (
            "writable_roots",
            Array::from_iter(&policy.writable_roots).into(),
        ),
        ("exclude_slash_tmp", policy.exclude_slash_tmp.into()),
        (
            "exclude_tmpdir_env_var",
            policy.exclude_tmpdir_env_var.into(),
        ),
    ])
}

/// Sends `prompt` to the thread, and returns when that turn is over.
pub(super) fn run(
    thread: &str,
    flags: &[String],
    prompt: &str,
    dir: &Path,
    env: &Env,
    cancel: &Cancel,
) -> Result<(), String> {
    let began = Instant::now();
    loop {
        let mut codex = env.command("codex");
        codex
            .arg("exec")
            .args(flags)
            .args(["resume", thread, "--", prompt]);
        codex.current_dir(dir).env(vars::CONTINUATION, thread);
        let finished = process::run(&mut codex, &[], LIMITS, cancel)
            .map_err(|error| format!("codex could not be started ({error}): put it on PATH"))?;
        if finished.succeeded() {
            return Ok(());
        }
        // Only a refusal before the turn began is retried, so the prompt is never sent twice.
        let stderr = finished.stderr.into_text();
        let was_refused = stderr.contains("already has an active writer")
            && !stderr.contains(prompt.lines().next().unwrap_or(prompt));
        let may_retry = was_refused && began.elapsed() < WRITER_TIMEOUT;
        if !may_retry || !cancel.sleep(RETRY_PAUSE) {
            let redacted = Redactor::new(env).scrub(&stderr);
            return Err(format!(
                "codex exec resume failed: {}",
                one_line(tail(&redacted, 300), 300)
            ));
        }
    }
}
