//! Every call of the `maestri` CLI.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{fmt, io};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::pattern;
use crate::process::{self, Cleanup, Ending, Finished, Leftovers, Limits, Output};
use crate::untrusted::clean;
use crate::{Cancel, Env, vars};

pub const ASK_TIMEOUT: Duration = Duration::from_mins(10);
/// The time between TERM and KILL.
pub const GRACE: Duration = Duration::from_secs(5);
pub const MAX_OUTPUT: usize = 1024 * 1024;

/// With `MAESTRI_*` and `LC_*`, all that the CLI sees of the environment.
const PASSED_VARIABLES: &str = "HOME LANG LOGNAME PATH SHELL TEMP TMP TMPDIR USER \
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR";

static ERROR_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?ix) ^ (?: (?<generic> error: | usage: | unknown\x20 (?: command | option ) )
        | unknown\x20portal\x20action
        | android\x20sdk\x20not\x20found | this\x20terminal\x20is\x20not | timeout\x20waiting
        | (?: terminal | agent | note | role | stack | portal | device )
          (?: \x20 ['"] .* ['"] )? \x20 (?: not\x20found | is\x20not\x20connected | already\x20exists ) )"#,
    )
});

/// Text as the CLI must be given it, since it decodes backslash escapes.
pub fn escape(text: &str) -> String {
    text.replace('\\', r"\\")
}

/// Why a call did not end by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Termination {
    Abort,
    Timeout,
    OutputLimit,
    /// The CLI exited and left processes, which were stopped.
    Descendant,
    ProcessError,
    CleanupUnknown,
    /// An async ask's runner never reported.
    LaunchUnknown,
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a command prints when it has worked. The CLI prints some errors with exit 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    /// Only `ok`.
    Ack,
    /// A message of the CLI's own.
    Status,
    /// A screen or a prompt, which may start with any program's error, but is longer than one.
    Screen,
    /// Anything at all.
    Data,
}

/// A call that is over. Its text is cleaned, but still holds any secrets.
#[derive(Debug)]
pub struct CliResult {
    pub exit_code: Option<i32>,
    pub termination: Option<Termination>,
    pub raw_bytes: u64,
    pub stdout: String,
    stderr: String,
}

impl CliResult {
    /// Stdout, then any stderr under a line that says so.
    pub fn body(&self) -> String {
        let (stdout, stderr) = (self.stdout.trim_end(), self.stderr.trim_end());
        match (stdout, stderr) {
            (_, "") => stdout.to_owned(),
            ("", _) => format!("[stderr]\n{stderr}"),
            _ => format!("{stdout}\n[stderr]\n{stderr}"),
        }
    }

    /// Whether what was printed is an error, whatever the exit code.
    pub fn reports_error(&self, expect: Expect) -> bool {
        let printed = match self.stdout.trim() {
            "" => self.stderr.trim(),
            stdout => stdout,
        };
        match expect {
            Expect::Ack => !self.body().eq_ignore_ascii_case("ok"),
            Expect::Status => ERROR_MESSAGE.is_match(printed),
            Expect::Screen => ERROR_MESSAGE.captures(printed).is_some_and(|found| {
                found.name("generic").is_none() || self.stdout.lines().count() <= 3
            }),
            Expect::Data => false,
        }
    }
}

impl From<Finished> for CliResult {
    fn from(finished: Finished) -> Self {
        let exit_code = finished.code();
        let termination = match (finished.ending, finished.cleanup) {
            (_, Cleanup::Failed) => Some(Termination::CleanupUnknown),
            (Ending::Cancelled, _) => Some(Termination::Abort),
            (Ending::TimedOut, _) => Some(Termination::Timeout),
            (Ending::OutputLimit, _) => Some(Termination::OutputLimit),
            _ if exit_code.is_none() => Some(Termination::ProcessError),
            (_, Cleanup::Stopped) => Some(Termination::Descendant),
            (_, Cleanup::NotNeeded) => None,
        };
        Self {
            exit_code,
            termination,
            raw_bytes: finished.stdout.total() + finished.stderr.total(),
            stdout: clean(&finished.stdout.into_text()),
            stderr: clean(&finished.stderr.into_text()),
        }
    }
}

/// Runs the CLI once. After an error, it has certainly not run.
pub fn run(
    env: &Env,
    cwd: &Path,
    argv: &[impl AsRef<OsStr>],
    timeout: Duration,
    cancel: &Cancel,
) -> io::Result<CliResult> {
    let passed: Env = env.iter().filter(|(name, _)| is_passed(name)).collect();
    let mut command = passed.command(locate(env)?);
    let limits = Limits {
        timeout,
        grace: GRACE,
        output: Output::UpTo(MAX_OUTPUT),
        leftovers: Leftovers::Stop,
    };
    command.args(argv).current_dir(cwd);
    process::run_with_private_arguments(&mut command, limits, cancel).map(CliResult::from)
}

fn is_passed(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with("MAESTRI_")
        || name.starts_with("LC_")
        || PASSED_VARIABLES.split(' ').any(|passed| passed == name)
}

/// A relative path would let the repository that the agent works in supply the program.
fn locate(env: &Env) -> io::Result<PathBuf> {
    let path = env.path(vars::PATH).unwrap_or_default();
    let on_path = std::env::split_paths(&path).map(|dir| dir.join("maestri"));
    let mut candidates = env.path(vars::MAESTRI_CLI).into_iter().chain(on_path);
    candidates
        .find(|program| program.is_absolute() && which::which(program).is_ok())
        .ok_or_else(|| {
            let cause = "no `maestri` is on PATH: set MAESTRI_CLI to its absolute path";
            io::Error::new(io::ErrorKind::NotFound, cause)
        })
}
