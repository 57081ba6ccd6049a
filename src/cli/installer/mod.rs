//! `maestro-install`: wires the executables beside it into the coding agents on this machine.

mod actions;
mod firstmate;
mod placement;
mod project;
mod report;
mod user;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};

use crate::Env;
use crate::hosts::{self, HOSTS, HostInfo};
use crate::install;

#[derive(Parser)]
#[command(name = "maestro-install", version, about = about())]
#[command(after_help = "Exits 1 if anything was left undone, or if --status finds broken wiring.")]
struct Cli {
    #[command(flatten)]
    mode: Mode,
    /// Only this agent, even if it is not installed yet [default: every agent found]
    #[arg(long = "host", value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = host_names())]
    hosts: Vec<String>,
    /// Use this repository's hooks, which a team can commit, in place of your own settings
    #[arg(long, conflicts_with_all = ["maestri", "firstmate"])]
    project: bool,
    /// First copy the executables to DIR, and wire those [default: ~/.local/bin, if run from npm]
    #[arg(long, value_name = "DIR", overrides_with = "bin_dir")]
    bin_dir: Option<PathBuf>,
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

impl Cli {
    fn names(&self, host: &HostInfo) -> bool {
        let mut named = self.hosts.iter().map(String::as_str);
        named.any(|name| name == host.name || host.aliases.contains(&name))
    }

    fn is_installing(&self) -> bool {
        !self.mode.uninstall && !self.mode.status
    }
}

fn about() -> String {
    let hosts = hosts::titles();
    format!("Wires Maestro into {hosts}, keeping the rest of their settings")
}

fn host_names() -> PossibleValuesParser {
    PossibleValuesParser::new(HOSTS.iter().map(|host| {
        let info = host.info();
        PossibleValue::new(info.name).aliases(info.aliases.iter().copied())
    }))
}

#[must_use]
pub fn main() -> ExitCode {
    crate::sys::use_builtin_lookups();
    let env = Env::current();
    super::debug_log::start_or_warn("maestro-install", &env);
    let cli = Cli::parse();
    run(&cli, &env).unwrap_or_else(|error| {
        anstream::eprintln!("maestro-install: {error}");
        ExitCode::FAILURE
    })
}

fn run(cli: &Cli, env: &Env) -> std::io::Result<ExitCode> {
    let writes_settings = !cli.dry_run && !cli.mode.status && cli.mode.firstmate.is_none();
    let _turn = writes_settings.then(|| install::take_turn(env));
    let report = match &cli.mode.firstmate {
        Some(dir) => firstmate::package(dir, cli.dry_run)?,
        None if cli.project => project::run(cli, env)?,
        None => user::run(cli, env)?,
    };
    report.print(cli.json)?;
    if report.failed() {
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
