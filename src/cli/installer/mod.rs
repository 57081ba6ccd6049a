//! `maestro-install`: wires the executables beside it into the coding agents on this machine.

mod actions;
mod firstmate;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::Env;
use crate::install::Host;

/// Wires Maestro into Claude Code, Codex, Droid and Pi, keeping the rest of their settings.
#[derive(Parser)]
#[command(name = "maestro-install", version)]
#[command(after_help = "Exits 1 if anything was left undone, or if --status finds broken wiring.")]
struct Cli {
    #[command(flatten)]
    mode: Mode,
    /// Only this agent, even if it is not installed yet [default: every agent found]
    #[arg(long = "host", value_name = "NAME", value_delimiter = ',')]
    hosts: Vec<Host>,
    /// Show the changes as a diff, and make none
    #[arg(long, conflicts_with = "status")]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Mode {
    /// Show what is wired
    #[arg(long)]
    status: bool,
    /// Take Maestro out of the agents' settings
    #[arg(long)]
    uninstall: bool,
    /// Also give Claude Code and Codex the Maestri tools, as an MCP server
    #[arg(long)]
    maestri: bool,
    /// Wire nothing, and write the Firstmate package of the maestri-ask adapter to DIR
    #[arg(long, value_name = "DIR", conflicts_with = "hosts")]
    firstmate: Option<PathBuf>,
}

#[must_use]
pub fn main() -> ExitCode {
    crate::sys::use_builtin_lookups();
    let cli = Cli::parse();
    let report = match &cli.mode.firstmate {
        Some(dir) => firstmate::package(dir, cli.dry_run),
        None => actions::run(&cli, &Env::current()),
    };
    match report.and_then(|report| report.print(cli.json).map(|()| report.failed())) {
        Ok(failed) => ExitCode::from(u8::from(failed)),
        Err(error) => {
            anstream::eprintln!("maestro-install: {error}");
            ExitCode::FAILURE
        }
    }
}
