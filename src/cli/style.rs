//! The colours and the spinner that the subcommands share.

use std::io::IsTerminal;
use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style};
use indicatif::ProgressBar;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const UNSURE: Style = AnsiColor::Yellow.on_default();
pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();

/// Progress on stderr: one line that is redrawn on a terminal, and a line for each step elsewhere.
#[derive(Clone)]
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new() -> Self {
        Self(ProgressBar::new_spinner())
    }

    pub fn show(&self, step: &str) {
        if std::io::stderr().is_terminal() && !self.0.is_hidden() {
            self.0.enable_steady_tick(Duration::from_millis(100));
            self.0.set_message(step.to_owned());
        } else {
            anstream::eprintln!("{step}");
        }
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}
