//! `stop-validator`: the hook that coding agents call.

use std::process::ExitCode;

use maestro::cli;

fn main() -> ExitCode {
    if cli::alias::is_started_as("notify-handler") {
        cli::notify_handler::main();
        return ExitCode::SUCCESS;
    }
    cli::stop_validator::main()
}
