//! Whether a process is alive, found out without the product's own code.
//!
//! A zombie counts as dead: it runs nothing, and stays for good in a container whose first process
//! reaps no orphans. Where the system cannot tell, every function here panics, and none reports a
//! death that it has not seen.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;

use std::path::PathBuf;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;
use nix::unistd::Pid;

/// A living process.
#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub id: Pid,
    pub group: Pid,
}

impl Process {
    /// `None` once the process has ended, or if it is another user's.
    pub fn cwd(self) -> Option<PathBuf> {
        os::cwd(self.id)
    }

    /// The arguments, each ended by a NUL. They are empty once the process has ended.
    pub fn command_line(self) -> Vec<u8> {
        os::command_line(self.id)
    }
}

/// Whether the process whose id a script has printed is alive.
pub fn is_alive(id: &str) -> bool {
    os::is_alive(Pid::from_raw(id.trim().parse().expect("not a process id")))
}

pub fn group_is_alive(group: Pid) -> bool {
    living().iter().any(|process| process.group == group)
}

pub fn living() -> Vec<Process> {
    os::living()
}
