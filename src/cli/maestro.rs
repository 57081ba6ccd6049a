//! `maestro`: the command for people and CI.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use super::{check, completions, doctor, exec, level, log, run, sessions, status, trust};
use crate::Env;

/// What a subcommand ends with. An error is printed, and exits with 2.
pub(super) type Exit = Result<ExitCode, Box<dyn std::error::Error>>;

/// Keeps coding agents going until the job is done.
#[derive(Parser)]
#[command(name = "maestro", version)]
pub(super) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Exec(exec::Args),
    Run(run::Args),
    Status(status::Args),
    Check(check::Args),
    Level(level::Args),
    Log(log::Args),
    Sessions(sessions::Args),
    Doctor(doctor::Args),
    Trust(trust::Args),
    Completions(completions::Args),
}

#[must_use]
pub fn main() -> ExitCode {
    if let Some(result) = crate::agent::pdf_helper::serve_or_enable() {
        println!("\n{result}");
        return ExitCode::SUCCESS;
    }
    crate::sys::use_builtin_lookups();
    let env = Env::current();
    super::debug_log::start_or_warn("maestro", &env);
    let exit = match Cli::parse().command {
        Command::Exec(args) => exec::run(&args, &env),
        Command::Status(args) => status::run(&args, &env),
        Command::Run(args) => run::run(&args, &env),
        Command::Check(args) => check::run(&args, &env),
        Command::Level(args) => level::run(&args, &env),
        Command::Log(args) => log::run(&args, &env),
        Command::Sessions(args) => sessions::run(&args, &env),
        Command::Doctor(args) => doctor::run(&args, &env),
        Command::Trust(args) => trust::run(&args, &env),
        Command::Completions(args) => completions::run(&args),
    };
    exit.unwrap_or_else(|error| {
        anstream::eprintln!("maestro: {error}");
        ExitCode::from(2)
    })
}
