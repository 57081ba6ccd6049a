//! `maestro doctor`: whether the gate can work on this machine, and how to fix what cannot.

mod agents;
mod live;
mod report;
mod system;

use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use crate::cli::Exit;
use crate::cli::output::print;
use crate::hosts::{self, Diagnostic, SETUPS};
use crate::process::{self, Leftovers, Limits, Output};
use crate::untrusted;
use crate::{Cancel, Env};
use report::Section;

/// How long another program may take to answer.
const TIMEOUT: Duration = Duration::from_secs(30);

/// Check that the gate can work here, and say how to mend what cannot
///
/// Exits 1 if there is a problem. Warnings alone exit 0.
#[derive(clap::Args)]
pub struct Args {
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
    /// Also ask this repository's forge the gate's questions, and show what the token could read
    #[arg(long)]
    live: bool,
}

pub fn run(args: &Args, env: &Env) -> Exit {
    let cwd = std::env::current_dir().unwrap_or_else(|_| ".".into());
    let mut sections = examine(env, &cwd);
    if args.live {
        sections.push(live::examine(env, &cwd));
    }
    if args.json {
        print(&report::json(&sections).to_string())?;
    } else {
        report::text(&sections).lines().try_for_each(print)?;
    }
    if report::has_problem(&sections) {
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

fn examine(env: &Env, cwd: &Path) -> Vec<Section> {
    let mut sections = Vec::new();
    for &host in SETUPS {
        if host.is_present(env) {
            sections.push(Section {
                subject: host.info().name,
                rows: agents::examine(host, env, cwd),
            });
        }
    }
    if sections.is_empty() {
        let detail = format!("none of {}", hosts::titles());
        let none_found = Diagnostic::warning("found", detail, "maestro-install --host NAME");
        sections.push(Section {
            subject: "agents",
            rows: vec![none_found],
        });
    }
    sections.push(Section {
        subject: "system",
        rows: system::examine(env, cwd),
    });
    sections
}

/// What `command` prints, if it succeeds.
fn ask(command: &mut Command) -> io::Result<String> {
    let limits = Limits {
        timeout: TIMEOUT,
        grace: Duration::from_secs(1),
        output: Output::UpTo(64 << 10),
        leftovers: Leftovers::Stop,
    };
    let finished = process::run(command, b"", limits, &Cancel::new())?;
    if finished.succeeded() {
        return Ok(finished.stdout.into_text().trim_end().to_owned());
    }
    let stderr = untrusted::one_line(&finished.stderr.into_text(), 1000);
    Err(io::Error::other(if stderr.is_empty() {
        "it gave no answer".into()
    } else {
        stderr
    }))
}
