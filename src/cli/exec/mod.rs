//! `maestro exec`: runs an agent's own headless command, and sees it through.
//!
//! `attempt` runs the command once. `oversight` judges each attempt of a host that Maestro knows and
//! resumes it, with `recovery` for failed requests. `unknown` judges any other command.

mod attempt;
mod conclusion;
mod discovery;
mod halt;
mod oversight;
mod recovery;
mod relay;
mod unknown;

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use crate::cli::Exit;
use crate::gate::Gate;
use crate::hosts::{LAUNCHES, Launch, Run};
use crate::{Env, untrusted};
use halt::Halt;

/// Run an agent's own headless command, and see it through
///
/// Sends the agent back with what is left, and resumes it after a passing API failure. Needs no
/// install. Exits 0 when the work is done, 1 when work remains, 2 on a usage or settings error, 3
/// when a person is needed, 4 when it could not be verified, and 5 when the run was cut short.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  maestro exec -- claude -p --permission-mode acceptEdits --allowedTools Bash -- \"Fix the pager\"
  maestro exec --timeout 2h -- codex exec --sandbox danger-full-access \"Fix the pager\"
  maestro exec --wait-for-limit -- pi -p \"Fix the pager\"")]
pub struct Args {
    /// End the whole run after this long, in seconds or as 30m or 2h
    #[arg(long, value_name = "TIME", value_parser = crate::cli::selection::duration)]
    timeout: Option<Duration>,

    /// Wait for a plan's usage limit to reset, which may take hours
    #[arg(long)]
    wait_for_limit: bool,

    /// The agent's command, after --
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// What every part of one run needs.
struct Job<'a> {
    args: &'a Args,
    env: &'a Env,
    gate: Gate,
    halt: Halt,
}

pub fn run(args: &Args, env: &Env) -> Exit {
    let halt = Halt::watch(args.timeout);
    let gate = Gate::new(env.clone())
        .cancel(halt.cancel())
        .wait_for_ci(true)
        .on_progress(note);
    let recognised = recognise(&args.command);
    let variables = recognised.iter().flat_map(|(_, run)| run.variables(env));
    let job = Job {
        args,
        env: &variables.fold(env.clone(), |env, (name, value)| env.with(name, value)),
        gate,
        halt,
    };
    let conclusion = match recognised {
        Some((host, run)) => oversight::see_through(&job, host, &*run)?,
        None => unknown::run_once(&job)?,
    };
    for line in conclusion.lines() {
        note(&line);
    }
    Ok(conclusion.code().into())
}

/// Stdout is the agent's alone, and a stderr that is gone must not end the run.
fn note(line: &str) {
    use std::io::Write;
    let _ = writeln!(anstream::stderr(), "maestro: {line}");
}

impl Job<'_> {
    fn program(&self) -> &OsString {
        &self.args.command[0]
    }

    /// The program, as messages call it.
    fn name(&self) -> String {
        let name = Path::new(self.program()).file_name().unwrap_or_default();
        untrusted::one_line(&name.to_string_lossy(), 60)
    }
}

fn recognise(command: &[OsString]) -> Option<(&'static dyn Launch, Box<dyn Run>)> {
    let (program, args) = command.split_first()?;
    let name = Path::new(program).file_name()?;
    let host = *LAUNCHES.iter().find(|host| host.info().program == name)?;
    let args: Option<Vec<String>> = args
        .iter()
        .map(|arg| arg.to_str().map(str::to_owned))
        .collect();
    Some((host, host.headless_run(&args?)?))
}
