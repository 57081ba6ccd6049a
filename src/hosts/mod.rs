//! The coding agents that call the gate.
//!
//! Each has a folder here, and implements three traits. [`Host`] turns its payloads into a
//! [`HookEvent`], and a [`Reply`] into what it expects back. [`Setup`] says what to put in its
//! settings and how to diagnose them, and [`Launch`] how to run and resume it. [`handle`] serves a
//! hook for any of them.

mod claude;
mod codex;
mod copilot;
mod droid;
mod gemini;
mod opencode;
mod pi;
mod qwen;

pub(crate) mod api_error;
mod arguments;
mod borrowed;
mod caller;
mod diagnostic;
mod dispatch;
mod event;
mod folder;
mod host;
mod launch;
mod payload;
mod reply;
mod setup;
mod waiting;

pub use borrowed::{Borrowing, real_caller};
pub use codex::notify::{find_rollout, handle_notification};
pub use diagnostic::{Diagnostic, Status};
pub use dispatch::handle;
pub use event::{EventKind, HookEvent, Mode, Turn};
pub use folder::home;
pub use host::{Host, HostInfo};
pub use launch::{Announcement, Identity, Launch, Past, Run, Stream};
pub use payload::{PAYLOAD_LIMIT, PayloadError};
pub use reply::{HookOutput, Reply};
pub use setup::{Action, ProjectWiring, Setup, Site};
pub use waiting::wait;

/// Makes the tables from one list. They are apart so that the hook executables, which use only
/// the first, link no code that edits or diagnoses settings, or that starts agents.
macro_rules! hosts {
    ($($host:path,)*) => {
        /// Every host, as the hooks see it.
        pub const HOSTS: &[&dyn Host] = &[$(&$host),*];
        /// Every host, as the installer and the doctor see it.
        pub const SETUPS: &[&dyn Setup] = &[$(&$host),*];
        /// Every host, as `maestro exec` and `maestro status` see it.
        pub const LAUNCHES: &[&dyn Launch] = &[$(&$host),*];
    };
}

hosts! {
    claude::Claude,
    codex::Codex,
    droid::Droid,
    pi::Pi,
    gemini::Gemini,
    copilot::Copilot,
    qwen::Qwen,
    opencode::OpenCode,
}

/// The host that `stop-validator` assumes when it is not told.
pub const DEFAULT_HOST: &dyn Host = &claude::Claude;

/// The host called `name` in flags and in the log.
#[must_use]
pub fn find(name: &str) -> Option<&'static dyn Host> {
    HOSTS.iter().copied().find(|host| host.info().name == name)
}

/// Whether a session of the host `name` may be sent back after the host's process has exited.
#[must_use]
pub fn continues_after_exit(name: &str) -> bool {
    find(name).is_some_and(|host| host.info().continues_after_exit)
}

/// The titles of all hosts, as in "A, B and C".
#[must_use]
pub fn titles() -> String {
    let titles: Vec<&str> = HOSTS.iter().map(|host| host.info().title).collect();
    match titles.as_slice() {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => titles.concat(),
    }
}

#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::codex::resume_flags;
    pub use crate::transcripts::writes::only_reads;

    pub fn payload(input: &[u8]) -> Result<String, String> {
        match super::payload::parse::<super::payload::Payload>(input) {
            Ok(payload) => Ok(format!("{payload:?}")),
            Err(error) => Err(error.to_string()),
        }
    }
}
