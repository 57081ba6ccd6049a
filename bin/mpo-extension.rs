//! `mpo-extension`: Maestri's tools for agents.

fn main() -> std::process::ExitCode {
    maestro::cli::mpo_extension::main()
}
