//! `stop-validator`: the hook that coding agents call.

fn main() -> std::process::ExitCode {
    maestro::cli::stop_validator::main()
}
