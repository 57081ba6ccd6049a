//! Reading a PDF in a second process, whose memory and time are capped.
//!
//! The helper is the executable itself, started with [`ARGUMENT`] and what is [`Wanted`]. It gets
//! the file on stdin, and prints the result as JSON.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use nix::sys::resource::{Resource, setrlimit};

use super::{Pages, Wanted, extract};
use crate::Cancel;
use crate::agent::BoxError;
use crate::process::{self, Ending, Leftovers, Limits, Output};

const ARGUMENT: &str = "--read-pdf-from-stdin";
const MAX_MEMORY_BYTES: u64 = 512 << 20;
const LIMITS: Limits = Limits {
    timeout: Duration::from_mins(2),
    grace: Duration::ZERO,
    output: Output::UpTo(16 << 20),
    leftovers: Leftovers::Stop,
};
const TOO_COSTLY: &str =
    "the PDF needs more than 512 MiB or two minutes to be read. Try pdftotext on it, with Bash";

/// Unset in a library's host, which gets no process behind its back.
static EXECUTABLE: OnceLock<PathBuf> = OnceLock::new();

/// An executable calls this first. If it was started as the helper, this returns what it is to
/// print before it exits. Otherwise it will be the helper for its own PDFs.
#[cfg_attr(
    not(all(feature = "gate", feature = "maestri", feature = "cli")),
    allow(dead_code)
)]
pub fn serve_or_enable() -> Option<String> {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_some_and(|first| first == ARGUMENT) {
        let wanted = arguments.next().unwrap_or_default();
        let result = serve(wanted.as_encoded_bytes()).map_err(|error| error.to_string());
        return Some(serde_json::json!(result).to_string());
    }
    if let Ok(path) = std::env::current_exe() {
        EXECUTABLE.get_or_init(|| path);
    }
    None
}

pub(super) fn executable() -> Option<&'static Path> {
    EXECUTABLE.get().map(PathBuf::as_path)
}

pub(super) fn ask(
    executable: &Path,
    file: &[u8],
    wanted: Wanted,
    cancel: &Cancel,
) -> Result<Pages, BoxError> {
    let mut command = Command::new(executable);
    command
        .env_clear()
        .arg(ARGUMENT)
        .arg(serde_json::to_string(&wanted)?);
    let finished = process::run(&mut command, file, LIMITS, cancel)?;
    if finished.ending == Ending::Cancelled {
        return Err("interrupted".into());
    }
    if !finished.succeeded() {
        return Err(TOO_COSTLY.into());
    }
    // The extractor prints its warnings before the result.
    let output = finished.stdout.into_text();
    let result: Result<Pages, String> = serde_json::from_str(output.lines().last().unwrap_or(""))?;
    Ok(result?)
}

fn serve(wanted: &[u8]) -> Result<Pages, BoxError> {
    // Each fails only under a lower limit.
    let _ = setrlimit(Resource::RLIMIT_DATA, MAX_MEMORY_BYTES, MAX_MEMORY_BYTES);
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    let wanted = serde_json::from_slice(wanted)?;
    let mut file = Vec::new();
    std::io::stdin().read_to_end(&mut file)?;
    extract(&file, wanted, &Cancel::default())
}
