//! Facts about running processes.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::sys::signal::killpg;
use nix::unistd::{Pid, getppid};

use super::{descriptors, os};

/// Far enough for a hook's shell, the agent, the agent's own launcher, and `maestro exec`.
const MAX_ANCESTORS: usize = 5;

/// A running process. Zombies, which linger in containers whose first process reaps nothing, do
/// not count as running.
#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub id: Pid,
    pub parent: Pid,
    pub group: Pid,
    pub session: Pid,
    /// In the system's own unit. It tells this process from a later one with the same id.
    pub start_time: u64,
}

impl Process {
    #[must_use]
    pub fn find(id: Pid) -> Option<Self> {
        os::process(id)
    }

    #[must_use]
    pub fn is_running(&self) -> bool {
        Self::find(self.id).is_some_and(|now| now.start_time == self.start_time)
    }

    /// The terminal that its output goes to, if it goes to one.
    #[must_use]
    pub fn terminal(&self) -> Option<File> {
        let path = descriptors::stdout_path(self.id).filter(|path| path.starts_with("/dev"))?;
        let flags = OFlag::O_NOCTTY | OFlag::O_NONBLOCK;
        let file = File::options()
            .append(true)
            .custom_flags(flags.bits())
            .open(path);
        file.ok().filter(IsTerminal::is_terminal)
    }

    /// Whether both its input and its output are a terminal.
    #[must_use]
    pub fn is_on_terminal(&self) -> bool {
        let input = descriptors::stdin_path(self.id);
        let reads_device =
            input.is_some_and(|path| path.starts_with("/dev") && !path.ends_with("null"));
        reads_device && self.terminal().is_some()
    }

    /// Fails where the system's list of processes is hidden, as in a bare chroot.
    pub fn all() -> io::Result<impl Iterator<Item = Self>> {
        Ok(os::process_ids()?.filter_map(Self::find))
    }

    /// The bytes of its arguments, each followed by a NUL.
    pub fn command_line(&self) -> io::Result<Vec<u8>> {
        os::command_line(self.id)
    }

    /// Its arguments, starting with the program's name. Empty if they cannot be read.
    #[must_use]
    pub fn arguments(self) -> Vec<String> {
        let line = self.command_line().unwrap_or_default();
        String::from_utf8_lossy(&line)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect()
    }

    /// Whether it was started with the variable `name` set to `value`.
    #[must_use]
    pub fn has_variable(&self, name: &str, value: &str) -> bool {
        let wanted = format!("{name}={value}");
        let environment = os::environment(self.id).unwrap_or_default();
        environment
            .split(|byte| *byte == 0)
            .any(|entry| entry == wanted.as_bytes())
    }
}

/// This process's parent, then that one's parent, and so on for a few steps.
pub fn ancestors() -> impl Iterator<Item = Process> {
    let parent = Process::find(getppid());
    std::iter::successors(parent, |process| Process::find(process.parent)).take(MAX_ANCESTORS)
}

/// The files that the output of this process and of its ancestors ends up in.
#[must_use]
pub fn output_files() -> Vec<PathBuf> {
    Process::find(Pid::this())
        .into_iter()
        .chain(ancestors())
        .flat_map(descriptors::output_paths)
        .filter(|path| !path.is_dir())
        .collect()
}

/// The running processes in `group`. Empty where processes cannot be listed.
#[must_use]
pub fn group_members(group: Pid) -> Vec<Process> {
    match Process::all() {
        Ok(all) => all.filter(|process| process.group == group).collect(),
        Err(_) => Vec::new(),
    }
}

/// Whether any process in `group` is running.
#[must_use]
pub fn group_is_alive(group: Pid) -> bool {
    if killpg(group, None) == Err(Errno::ESRCH) {
        return false;
    }
    // A group of zombies takes signals too, and only the list of processes tells the difference.
    match Process::all() {
        Ok(mut all) => all.any(|process| process.group == group),
        Err(_) => true,
    }
}
