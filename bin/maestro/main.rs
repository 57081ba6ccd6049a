//! `maestro`: the command for people and CI.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Keeps coding agents going until the job is done.
#[derive(Parser)]
#[command(name = "maestro", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    maestro::internal::use_builtin_lookups();
    match Cli::parse().command {
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "maestro", &mut script);
            anstream::print!("{}", String::from_utf8_lossy(&script));
            ExitCode::SUCCESS
        }
    }
}
