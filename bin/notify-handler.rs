//! `notify-handler`: the program for Codex's `notify` setting.

fn main() {
    maestro::cli::notify_handler::main();
}
