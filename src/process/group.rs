//! The living processes, as Linux's `/proc` lists them.

use std::{fs, io};

use nix::errno::Errno;
use nix::sys::signal::killpg;
use nix::unistd::Pid;

/// A living process. Zombies, which linger in containers whose first process reaps nothing, are
/// not among them.
#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub id: Pid,
    pub group: Pid,
    pub session: Pid,
    /// In clock ticks since boot. It tells this process from a later one with the same id.
    pub start_time: u64,
}

impl Process {
    #[must_use]
    pub fn find(id: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name, which may hold anything, is the second field.
        let fields: Vec<_> = stat.rsplit(')').next()?.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3);
        (*field(3)? != "Z").then_some(Self {
            id,
            group: Pid::from_raw(field(5)?.parse().ok()?),
            session: Pid::from_raw(field(6)?.parse().ok()?),
            start_time: field(22)?.parse().ok()?,
        })
    }

    /// Fails on a system without `/proc`.
    pub fn all() -> io::Result<impl Iterator<Item = Self>> {
        let entries = fs::read_dir("/proc")?.flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        Ok(ids.map(Pid::from_raw).filter_map(Self::find))
    }
}

/// Whether any process in the group `id` is alive.
#[must_use]
pub fn group_is_alive(id: Pid) -> bool {
    killpg(id, None) != Err(Errno::ESRCH)
        && Process::all().map_or(true, |mut all| all.any(|process| process.group == id))
}
