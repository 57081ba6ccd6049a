//! The programs that are asked about a remote: `ssh`, and the forges' own tools.

use std::process::Command;
use std::time::{Duration, Instant};

use super::server::Server;
use super::traits::Caller;
use crate::process::{self, Leftovers, Limits, Output};
use crate::vars;

/// A tool may wait on a locked keyring.
const TIMEOUT: Duration = Duration::from_secs(10);

/// What `command` printed, if it succeeded.
pub fn output_of(command: &mut Command, input: &str, caller: Caller) -> Option<String> {
    let limits = Limits {
        timeout: TIMEOUT.min(caller.deadline.saturating_duration_since(Instant::now())),
        grace: Duration::ZERO,
        output: Output::UpTo(1 << 20),
        leftovers: Leftovers::Keep,
    };
    let finished = process::run(command, input.as_bytes(), limits, caller.cancel).ok()?;
    if !finished.succeeded() {
        return None;
    }
    Some(finished.stdout.into_text())
}

/// The host behind an ssh alias. `ssh -G` only reads its configuration.
pub fn ssh_host(alias: &str, caller: Caller) -> Option<String> {
    let config = output_of(caller.env.command("ssh").args(["-G", alias]), "", caller)?;
    let host = config
        .lines()
        .find_map(|line| line.strip_prefix("hostname "));
    host.map(str::to_owned)
}

/// The token that a tool has stored for `server`, by git's protocol for credentials. The tool takes
/// it from the keyring, and renews it if it has expired.
pub fn stored_token(tool: &mut Command, server: &Server, caller: Caller) -> Option<String> {
    // Inside a repository, a tool may obey settings that it finds there.
    tool.current_dir("/").env_remove(vars::GIT_DIR);
    let (scheme, host) = (server.scheme(), server.authority());
    let answer = output_of(tool, &format!("protocol={scheme}\nhost={host}\n\n"), caller)?;
    let token = answer
        .lines()
        .find_map(|line| line.strip_prefix("password="));
    token.map(str::to_owned)
}
