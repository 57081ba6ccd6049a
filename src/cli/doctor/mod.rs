//! `maestro doctor`: whether the gate can work on this machine, and how to mend what cannot.

mod agents;
mod check;
mod claude;
mod codex;
mod system;

use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use crate::cli::Exit;
use crate::cli::output::print;
use crate::install::Host;
use crate::process::{self, Leftovers, Limits, Output};
use crate::untrusted;
use crate::{Cancel, Env};
use check::{Check, Section};

/// How long another program may take to answer.
const PATIENCE: Duration = Duration::from_secs(30);

/// Check that the gate can work here, and say how to mend what cannot
///
/// Exits 1 if there is a problem. Warnings alone exit 0.
#[derive(clap::Args)]
pub struct Args {
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, env: &Env) -> Exit {
    let cwd = std::env::current_dir().unwrap_or_else(|_| ".".into());
    let sections = examine(env, &cwd);
    if args.json {
        print(&check::json(&sections).to_string())?;
    } else {
        check::text(&sections).lines().try_for_each(print)?;
    }
    Ok(ExitCode::from(u8::from(check::has_problem(&sections))))
}

fn examine(env: &Env, cwd: &Path) -> Vec<Section> {
    let hosts = Host::ALL.into_iter().filter(|host| host.is_present(env));
    let mut sections: Vec<_> = hosts
        .map(|host| Section::new(host.name(), agents::examine(host, env, cwd)))
        .collect();
    if sections.is_empty() {
        let none = Check::warning(
            "found",
            "none of Claude Code, Codex, Droid and Pi",
            "maestro-install --host NAME",
        );
        sections.push(Section::new("agents", vec![none]));
    }
    sections.push(Section::new("system", system::examine(env, cwd)));
    sections
}

/// What `command` prints, if it succeeds.
fn ask(command: &mut Command) -> io::Result<String> {
    let limits = Limits {
        timeout: PATIENCE,
        grace: Duration::from_secs(1),
        output: Output::UpTo(64 << 10),
        leftovers: Leftovers::Stop,
    };
    let finished = process::run(command, b"", limits, &Cancel::new())?;
    if finished.succeeded() {
        return Ok(finished.stdout.into_text().trim_end().to_owned());
    }
    let said = untrusted::one_line(&finished.stderr.into_text(), 1000);
    Err(io::Error::other(if said.is_empty() {
        "it gave no answer".into()
    } else {
        said
    }))
}
