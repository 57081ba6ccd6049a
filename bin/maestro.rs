//! `maestro`: the command for people and CI.

use maestro::cli;

fn main() -> std::process::ExitCode {
    if cli::alias::is_started_as("maestro-install") {
        return cli::installer::main();
    }
    cli::maestro::main()
}
