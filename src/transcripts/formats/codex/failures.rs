//! Whether a call has failed. Codex's outputs have no flag for that.

use serde::Deserialize;
use serde_json::Value;

use super::Item;
use crate::transcripts::formats::content::{Raw, parse, text_of};
use crate::untrusted::{from_json, head};

/// How the outputs begin that are a failure's only trace.
const FAILURES: [&str; 10] = [
    "Script failed",
    "apply_patch verification failed",
    "collab spawn failed",
    "exec_command failed",
    "execution error:",
    "failed in sandbox",
    "failed to parse function arguments",
    "unsupported call",
    "unsupported custom tool call",
    "write_stdin failed",
];

/// How the outputs of calls begin that were never run.
pub(super) const REFUSALS: [&str; 3] = [
    "Command blocked by PreToolUse hook",
    "failed to parse function arguments",
    "unsupported call",
];

/// The error of a command, patch or MCP call that has ended, if it failed.
pub(super) fn failure(item: &Item) -> Option<String> {
    let output = || text_of(item.aggregated_output.or(item.stderr));
    match item.exit_code {
        Some(code) if code != 0 => Some(format!("Exit code {code}\n{}", output())),
        _ if matches!(&*item.status, "failed" | "declined") => {
            Some(error_message(item.error).unwrap_or_else(output))
        }
        _ => None,
    }
}

pub(super) fn error_message(error: Raw) -> Option<String> {
    let error: Value = parse(error)?;
    let message = error["message"].as_str().or(error.as_str());
    Some(message.map_or_else(|| error.to_string(), str::to_owned))
}

/// What Codex writes above a command's own output.
pub(super) fn preamble(output: &str) -> &str {
    // Some versions first repeat the command, which may be long and hold any text.
    let after_command = output
        .strip_prefix("Command: ")
        .and_then(|rest| rest.split_once("\nChunk ID: "));
    let rest = after_command.map_or(output, |(_, rest)| rest);
    let preamble = head(rest, 300).split_once("Output:");
    preamble.map_or("", |(preamble, _)| preamble)
}

pub(super) fn has_failed(output: &str) -> bool {
    /// Older versions wrap a command's output in JSON.
    #[derive(Deserialize)]
    struct Wrapped {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        exit_code: i64,
    }
    let exit_code = preamble(output).lines().find_map(|line| {
        line.strip_prefix("Process exited with code ")
            .or_else(|| line.strip_prefix("Exit code: "))
    });
    let wraps_failure = || {
        from_json::<Wrapped>(output.as_bytes()).is_ok_and(|wrapped| wrapped.metadata.exit_code != 0)
    };
    exit_code.is_some_and(|code| code != "0")
        || FAILURES.iter().any(|start| output.starts_with(start))
        || (output.starts_with(r#"{"output":"#) && wraps_failure())
}
