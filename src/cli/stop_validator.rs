//! `stop-validator`: the hook that Claude Code, Codex, Droid and the Pi extension call.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::signals;
use crate::Env;
use crate::gate::Gate;
use crate::hosts::{self, Answer, HOSTS, Host, PAYLOAD_LIMIT};
use crate::{files, untrusted};

/// Decides whether a coding agent may stop.
///
/// Reads one hook event as JSON on stdin: SessionStart, Stop (the default) or SessionEnd. Exits 2,
/// with the reason on stderr and as JSON on stdout, to send the agent back. Exits 0 in every other
/// case, its own failures included. `maestro-install` wires it in.
#[derive(Parser)]
#[command(name = "stop-validator", version)]
struct Cli {
    /// The agent that calls
    #[arg(long, default_value = "claude", value_parser = host_parser())]
    host: Host,

    /// Answer within this many seconds, waits included
    #[arg(long, value_name = "SECONDS", default_value_t = 570, value_parser = clap::value_parser!(u32).range(1..))]
    deadline: u32,
}

fn host_parser() -> impl TypedValueParser<Value = Host> {
    PossibleValuesParser::new(HOSTS.map(|host| host.name)).try_map(|name| {
        HOSTS
            .into_iter()
            .find(|host| host.name == name)
            .ok_or("no such host")
    })
}

#[must_use]
pub fn main() -> ExitCode {
    let crashed = |_| Answer::failure(&"it crashed. Please report this, with the message above");
    let answer = std::panic::catch_unwind(run).unwrap_or_else(crashed);
    // The host may have gone, and then there is nobody to tell.
    let _ = std::io::stdout().write_all(answer.stdout.as_bytes());
    let _ = std::io::stderr().write_all(answer.stderr.as_bytes());
    ExitCode::from(answer.code)
}

fn run() -> Answer {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // The usual status of a usage error is 2, which would block.
        Err(error) if error.use_stderr() => {
            return Answer::failure(&untrusted::one_line(&error.to_string(), 300));
        }
        Err(help) => {
            return Answer {
                stdout: help.to_string(),
                ..Answer::default()
            };
        }
    };
    if std::io::stdin().is_terminal() {
        return Answer::failure(
            &"an agent gives it an event on stdin. To check by hand, run: maestro check",
        );
    }
    allow_after(cli.deadline);
    match files::read_limited(std::io::stdin().lock(), PAYLOAD_LIMIT) {
        Ok(input) => {
            let env = Env::current();
            let time_limit = Duration::from_secs(cli.deadline.into());
            let gate = Gate::new(env.clone())
                .time_limit(time_limit)
                .cancel(signals::cancel_on_signal());
            hosts::answer(cli.host, &input, gate, &env)
        }
        Err(error) => Answer::failure(&format!("the event on stdin is {error}")),
    }
}

/// The last resort against a stdin that stays open or a file system that hangs.
fn allow_after(seconds: u32) {
    let always = std::sync::Arc::new(true.into());
    if signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGALRM, 0, always)
        .is_ok()
    {
        nix::unistd::alarm::set(seconds);
    }
}
