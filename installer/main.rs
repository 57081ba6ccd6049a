//! `maestro-install`: wires Maestro into the coding agents on this machine.

fn main() -> std::process::ExitCode {
    maestro::cli::installer::main()
}
