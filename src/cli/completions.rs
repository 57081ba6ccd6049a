//! `maestro completions`

use std::process::ExitCode;

use clap::CommandFactory;

use crate::cli::Exit;
use crate::cli::maestro::Cli;
use crate::cli::output::print;

/// Print a completion script for a shell
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "maestro", &mut script);
    print(String::from_utf8(script)?.trim_end())?;
    Ok(ExitCode::SUCCESS)
}
