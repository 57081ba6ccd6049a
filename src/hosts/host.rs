//! What the hooks need to know about a coding agent.

use std::io;
use std::path::PathBuf;

use super::{Borrowing, HookEvent, HookOutput, PayloadError, Reply};
use crate::Env;
use crate::transcripts::Agent;

/// The fixed facts about a host.
pub struct HostInfo {
    /// Its name in flags, in installed hook commands and in the log. It can never change.
    pub name: &'static str,
    /// Other names that the installer accepts.
    pub aliases: &'static [&'static str],
    /// Its name in messages.
    pub title: &'static str,
    /// The name of its executable.
    pub program: &'static str,
    /// The arguments that make it run one prompt with nobody watching.
    pub headless_args: &'static str,
    /// The format of its session logs, if Maestro can read them.
    pub log_format: Option<Agent>,
    /// Whether a session may be sent back after the host's process has exited.
    pub continues_after_exit: bool,
    /// Whether its wiring starts a waiter, which can begin a turn in an idle terminal.
    pub can_wake: bool,
}

/// A coding agent that calls the gate through hooks.
pub trait Host: Sync {
    fn info(&self) -> &'static HostInfo;

    /// The folder of its user settings, which need not exist.
    ///
    /// # Errors
    /// When the folder lies in the home folder, and `HOME` is not set.
    fn dir(&self, env: &Env) -> io::Result<PathBuf>;

    /// The folders or databases that hold its session logs, which need not exist.
    fn log_dirs(&self, _env: &Env) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Reads what the host wrote to a hook's stdin.
    ///
    /// # Errors
    /// When `input` is not one of the host's events.
    fn decode(&self, input: &[u8], env: &Env) -> Result<HookEvent, PayloadError>;

    /// `Some` if it is this host that has called a hook of Claude Code's with `input`.
    fn borrowing(&self, _input: &[u8], _env: &Env) -> Option<Borrowing> {
        None
    }

    /// Puts `reply` in the form that the host acts on.
    fn encode(&self, reply: &Reply) -> HookOutput;
}
