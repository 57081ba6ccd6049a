//! Bash.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::background::{Background, GRACE};
use super::files::existing_dir;
use super::{Tool, ToolOutput};
use crate::agent::{Agent, BoxError};
use crate::process::{Capture, Ending, Finished, Job, Leftovers, Limits, Output};
use crate::{Cancel, Env, vars};

const DESCRIPTION: &str = "Runs a command in a fresh `bash -c`, with no input. Nothing carries over \
    between calls, not even `cd`. Long output keeps its start and its end. Redirect the output of \
    anything that you leave running in the background. For files, prefer Read, Edit, Glob and Grep.";
const DEFAULT_TIMEOUT_MS: u64 = 30_000;
const MAX_TIMEOUT_MS: u64 = 600_000;
const DEFAULT_OUTPUT_BYTES: usize = 50_000;
const MAX_OUTPUT_BYTES: usize = 100_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// The command.
    command: String,
    /// What it does, in a few words, for whoever is watching.
    #[serde(rename = "description")]
    _description: Option<String>,
    /// Milliseconds until it is stopped. Default 30000, at most 600000.
    timeout: Option<u64>,
    /// How much of stdout is kept, and how much of stderr. Default 50000, at most 100000.
    max_output_bytes: Option<usize>,
    /// An absolute directory to run in, if not the working directory.
    cwd: Option<String>,
    /// More environment variables.
    env: Option<BTreeMap<String, String>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    exit_code: Option<i32>,
    stdout: String,
    stderr: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    output_stats: OutputStats,
}

#[derive(Serialize)]
struct OutputStats {
    stdout: Stats,
    stderr: Stats,
}

#[derive(Serialize)]
struct Stats {
    #[serde(rename = "totalBytes")]
    total: u64,
    #[serde(rename = "retainedBytes")]
    retained: u64,
    #[serde(rename = "omittedBytes")]
    omitted: u64,
}

struct Shell {
    env: Env,
    cwd: PathBuf,
    background: Background,
}

pub fn tool(agent: &Agent) -> Tool {
    let shell = Shell {
        env: agent.child_env(),
        cwd: agent.cwd.clone(),
        background: agent.background.clone(),
    };
    Tool::blocking("Bash", DESCRIPTION, move |input, cancel| {
        run(input, &shell, cancel)
    })
    .with_paths(&["cwd"])
}

fn run(input: Input, shell: &Shell, cancel: &Cancel) -> Result<ToolOutput, BoxError> {
    let Shell {
        env,
        cwd,
        background,
    } = shell;
    let cwd = existing_dir(input.cwd.as_deref(), cwd)?;
    let extra = input.env.unwrap_or_default();
    if let Some(name) = extra
        .keys()
        .find(|name| name.is_empty() || name.contains('='))
    {
        return Err(format!("{name:?} cannot name an environment variable").into());
    }
    // Looked up first, since the call may bring a PATH of its own.
    let bash = which::which_in("bash", env.get(vars::PATH), cwd);
    let mut command = env.command(bash.unwrap_or_else(|_| "/bin/bash".into()));
    command.args(["-c", "--", &input.command]).envs(extra);
    // With a directory to change to, a static build forks, which costs more than a short command.
    if !std::env::current_dir().is_ok_and(|here| here == cwd) {
        command.current_dir(cwd);
    }
    let timeout = input
        .timeout
        .unwrap_or(DEFAULT_TIMEOUT_MS)
        .min(MAX_TIMEOUT_MS);
    let kept = input
        .max_output_bytes
        .unwrap_or(DEFAULT_OUTPUT_BYTES)
        .min(MAX_OUTPUT_BYTES);
    let limits = Limits {
        timeout: Duration::from_millis(timeout),
        grace: GRACE,
        output: Output::Ends(kept),
        leftovers: Leftovers::Keep,
    };
    if cancel.is_cancelled() {
        return Err("interrupted before it started".into());
    }
    let job = Job::start(&mut command, &[], limits).map_err(|error| match error.kind() {
        io::ErrorKind::ArgumentListTooLong => {
            "the command is too long: Write it to a file, and run that".into()
        }
        _ => format!("cannot start bash: {error}"),
    })?;
    let group = job.id();
    let report = Report::new(job.wait(cancel), timeout);
    background.track(group);
    let mut output = ToolOutput::from(serde_json::to_string(&report)?);
    output.is_error = report.error.is_some();
    Ok(output)
}

impl Report {
    fn new(finished: Finished, timeout: u64) -> Self {
        let (exit_code, error) = match finished.ending {
            Ending::Exited(status) => (
                status.code().or(status.signal().map(|signal| 128 + signal)),
                None,
            ),
            Ending::TimedOut => (
                None,
                Some(format!("timed out after {timeout} ms, and was stopped")),
            ),
            Ending::Cancelled => (None, Some("interrupted, and stopped".into())),
            Ending::OutputLimit | Ending::Lost => {
                (None, Some("lost track of it, and stopped it".into()))
            }
        };
        let ((stdout, out), (stderr, err)) = (
            text_and_stats(finished.stdout),
            text_and_stats(finished.stderr),
        );
        Self {
            error,
            exit_code,
            stdout,
            stderr,
            truncated: out.omitted > 0 || err.omitted > 0,
            output_stats: OutputStats {
                stdout: out,
                stderr: err,
            },
        }
    }
}

/// What was kept of a stream, without the halves of characters at its gap.
fn text_and_stats(capture: Capture) -> (String, Stats) {
    let total = capture.total();
    if capture.omitted() == 0 {
        return (
            capture.into_text(),
            Stats {
                total,
                retained: total,
                omitted: 0,
            },
        );
    }
    let (head, tail) = capture.into_ends();
    let torn_end = head
        .utf8_chunks()
        .last()
        .map_or(0, |chunk| chunk.invalid().len());
    let torn_start = tail
        .iter()
        .take(3)
        .take_while(|byte| **byte & 0xc0 == 0x80)
        .count();
    let (head, tail) = (&head[..head.len() - torn_end], &tail[torn_start..]);
    let retained = (head.len() + tail.len()) as u64;
    let omitted = total - retained;
    let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
    (
        format!("{head}\n[{omitted} bytes left out]\n{tail}"),
        Stats {
            total,
            retained,
            omitted,
        },
    )
}
