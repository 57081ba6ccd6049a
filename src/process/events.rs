//! What the debug log says about a child. Its input and output are left out: `gh` prints a token.

use std::io;
use std::process::Command;
use std::time::Duration;

use nix::unistd::Pid;
use tracing::debug;

use super::{Cleanup, Ending};
use crate::untrusted::Redactor;

/// How much of a command line goes into the log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Logged {
    AllArguments,
    FirstArgument,
}

pub(super) fn started(command: &Command, logged: Logged, id: u32) {
    debug!(
        child = id,
        command = command_line(command, logged),
        directory = command
            .get_current_dir()
            .map(|dir| dir.to_string_lossy())
            .as_deref(),
        "started a child"
    );
}

pub(super) fn not_started(command: &Command, logged: Logged, error: &io::Error) {
    debug!(command = command_line(command, logged), %error, "could not start a child");
}

pub(super) fn ended(id: Pid, ending: Ending, cleanup: Cleanup, took: Duration) {
    let (child, ms) = (id.as_raw(), took.as_millis());
    match ending {
        Ending::Exited(status) => debug!(child, %status, ms, "the child ended"),
        cause => debug!(child, ?cause, ms, "the child was stopped"),
    }
    if cleanup == Cleanup::Failed {
        debug!(child, "a process in the child's group outlived SIGKILL");
    }
}

/// It is redacted here too, since a program that embeds the library may have a subscriber of its own.
fn command_line(command: &Command, logged: Logged) -> String {
    let variables = command.get_envs();
    let variables = variables.filter_map(|(name, value)| Some((name, value?)));
    let redactor = Redactor::new(&variables.collect());
    let mut words = vec![command.get_program().display().to_string()];
    for (index, argument) in command.get_args().enumerate() {
        if index > 0 && logged == Logged::FirstArgument {
            words.push("…".to_owned());
            break;
        }
        let word = redactor.redact(&argument.to_string_lossy());
        if word.is_empty() || word.contains(char::is_whitespace) {
            words.push(format!("'{word}'"));
        } else {
            words.push(word);
        }
    }
    words.join(" ")
}
