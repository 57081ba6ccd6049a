//! `notify-handler`: the program for Codex's `notify` setting.

use std::ffi::OsString;

use anstream::eprintln;
use clap::Parser;
use tracing::debug;

use super::crash::on_panic;
use super::{debug_log, signals};
use crate::Env;
use crate::hosts;

/// Resumes a `codex exec` session that stopped with work left.
///
/// Codex runs it after each turn, with the event as the last argument. It does nothing for a turn
/// that the native hook has judged, and always exits 0. `maestro-install` wires it in.
#[derive(Parser)]
#[command(
    name = "notify-handler",
    version,
    override_usage = "notify-handler [--then PROGRAM [ARGUMENT]...] EVENT"
)]
struct Cli {
    /// Another notify program, which gets every event too
    #[arg(long, value_name = "PROGRAM")]
    then: Option<OsString>,

    /// That program's arguments, then the event as JSON
    #[arg(required = true, value_name = "EVENT")]
    rest: Vec<OsString>,
}

pub fn main() {
    crate::sys::use_builtin_lookups();
    let env = Env::current();
    debug_log::start_or_warn("notify-handler", &env);
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == "--then") && arguments.len() > 3 {
        // Whatever follows the other program's name is its own, flags included.
        arguments.insert(3, "--".into());
    }
    match Cli::try_parse_from(arguments) {
        Ok(cli) => {
            on_panic(|| 0);
            run(cli, &env);
        }
        Err(error) => {
            debug!(%error, "did not get an event");
            let _ = error.print();
        }
    }
}

fn run(mut cli: Cli, env: &Env) {
    let event = cli.rest.pop().unwrap_or_default();
    debug!(payload = event.as_encoded_bytes(), "read the event");
    if let Some(program) = cli.then {
        // It is left to run as Codex would leave it.
        match env.command(&program).args(cli.rest).arg(&event).spawn() {
            Ok(child) => debug!(child = child.id(), "started the other notify program"),
            Err(error) => fail(&format!("cannot start {}: {error}", program.display())),
        }
    }
    let cancel = signals::cancel_on_signal();
    if let Err(cause) = hosts::handle_notification(event.as_encoded_bytes(), env, &cancel) {
        fail(&cause);
    }
}

/// Codex throws a notify program's stderr away, so the cause goes to the debug log too.
fn fail(cause: &str) {
    debug!(cause, "failed");
    eprintln!("notify-handler: {cause}");
}
