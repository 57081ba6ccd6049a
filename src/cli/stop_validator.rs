//! `stop-validator`: the hook that every host calls.

use std::fmt::Write as _;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tracing::debug;

use super::crash::on_panic;
use super::{debug_log, signals};
use crate::Env;
use crate::gate::Gate;
use crate::gate::hearing::{Delivery, OWN_WIRING};
use crate::hosts::{self, DEFAULT_HOST, HOSTS, HookOutput, Host, PAYLOAD_LIMIT, Reply};
use crate::{files, untrusted};

/// Decides whether a coding agent may stop.
///
/// Reads one hook event as JSON on stdin: SessionStart, UserPromptSubmit, Stop (the default) or
/// SessionEnd. To send the agent back, it prints the reason as JSON, and exits 2 for the hosts
/// that need that. Exits 0 in every other case, its own failures included. `maestro-install` wires it in.
#[derive(Parser)]
#[command(name = "stop-validator", version)]
struct Cli {
    /// The agent that calls
    #[arg(long, default_value = DEFAULT_HOST.info().name, value_parser = host_parser())]
    host: &'static dyn Host,

    /// Answer within this many seconds, waits included
    #[arg(long, value_name = "SECONDS", default_value_t = 570, value_parser = clap::value_parser!(u32).range(1..))]
    deadline: u32,

    /// Judge nothing, and wait beside an idle terminal until there is news to wake it with
    #[arg(long)]
    wait: bool,

    /// Where this hook is wired. An event that comes by several wirings is served once
    #[arg(long, value_name = "NAME", default_value = OWN_WIRING, value_parser = [OWN_WIRING, "project", "plugin"])]
    wiring: String,
}

fn host_parser() -> impl TypedValueParser<Value = &'static dyn Host> {
    let names = HOSTS.iter().map(|host| host.info().name);
    PossibleValuesParser::new(names).try_map(|name| hosts::find(&name).ok_or("no such host"))
}

#[must_use]
pub fn main() -> ExitCode {
    let env = Env::current().without_placeholders();
    let log = debug_log::start("stop-validator", &env);
    let mut output = match Cli::try_parse() {
        Ok(cli) => {
            let host = cli.host;
            on_panic(move || {
                let cause = "it crashed. Please report this, with the message above";
                print(&host.encode(&Reply::failure(&cause)))
            });
            match read_event(&cli) {
                Ok(input) => serve(&cli, &input, &env),
                Err(cause) => host.encode(&Reply::failure(&cause)),
            }
        }
        // The usual status of a usage error is 2, which would block.
        Err(error) if error.use_stderr() => {
            let cause = untrusted::one_line(&error.to_string(), 300);
            HookOutput::standard(&Reply::failure(&cause))
        }
        Err(help) => HookOutput {
            stdout: help.to_string(),
            ..HookOutput::default()
        },
    };
    debug!(
        code = output.code,
        stdout = output.stdout.as_bytes(),
        "answered"
    );
    // With any other code, the host passes stderr on to the agent.
    if let Err(warning) = log
        && output.code == 0
    {
        let _ = writeln!(output.stderr, "stop-validator: {warning}");
    }
    ExitCode::from(print(&output))
}

/// Returns the status to exit with.
fn print(output: &HookOutput) -> u8 {
    // The host may have gone, and then there is nobody to tell.
    let _ = std::io::stdout().write_all(output.stdout.as_bytes());
    let _ = std::io::stderr().write_all(output.stderr.as_bytes());
    output.code
}

fn read_event(cli: &Cli) -> Result<Vec<u8>, String> {
    if std::io::stdin().is_terminal() {
        return Err(
            "an agent gives it an event on stdin. To check by hand, run: maestro check".to_owned(),
        );
    }
    allow_after(cli.deadline);
    debug!(deadline = cli.deadline, "waiting for the event on stdin");
    let input = files::read_limited(std::io::stdin().lock(), PAYLOAD_LIMIT)
        .map_err(|error| format!("the event on stdin is {error}"))?;
    debug!(payload = input.as_slice(), "read the event");
    Ok(input)
}

fn serve(cli: &Cli, input: &[u8], env: &Env) -> HookOutput {
    let Some(host) = hosts::real_caller(cli.host, input, env) else {
        return HookOutput::default();
    };
    let gate = Gate::new(env.clone())
        .time_limit(Duration::from_secs(cli.deadline.into()))
        .cancel(signals::cancel_on_signal());
    let delivery = Delivery {
        payload: input,
        wiring: &cli.wiring,
    };
    host.encode(&if cli.wait {
        hosts::wait(host, delivery, gate, env)
    } else {
        hosts::handle(host, delivery, gate, env)
    })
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
