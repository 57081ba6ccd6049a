//! `maestro`: the command for people and CI.

fn main() -> std::process::ExitCode {
    maestro::cli::maestro::main()
}
