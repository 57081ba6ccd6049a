//! Telling a process from a later one that has its id.

use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::sys::Process;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProcessIdentity {
    start_time: String,
    cmdline_hex: String,
}

impl ProcessIdentity {
    /// `None` once the process has ended.
    pub fn of(pid: i32) -> Option<Self> {
        let process = Process::find(Pid::from_raw(pid))?;
        Some(Self {
            start_time: process.start_time.to_string(),
            cmdline_hex: hex::encode(process.command_line().ok()?),
        })
    }

    pub fn is_alive_as(&self, pid: i32) -> bool {
        Self::of(pid).as_ref() == Some(self)
    }
}
