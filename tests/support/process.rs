//! Whether a process is alive, found out without the product's own code.
//!
//! A zombie counts as dead: it runs nothing, and stays for good in a container whose first process
//! reaps no orphans. Only `/proc` tells a zombie from a living process, so without it every
//! function here panics, and none reports a death that it has not seen.

use std::fs;
use std::path::PathBuf;

use nix::libc::{ENOENT, ESRCH};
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
        fs::read_link(format!("/proc/{}/cwd", self.id)).ok()
    }

    /// The arguments, each ended by a NUL. They are empty once the process has ended.
    pub fn command_line(self) -> Vec<u8> {
        fs::read(format!("/proc/{}/cmdline", self.id)).unwrap_or_default()
    }
}

/// Whether the process whose id a script has printed is alive.
pub fn is_alive(id: &str) -> bool {
    let id = id.trim().parse().expect("not a process id");
    assert_proc_is_usable();
    find(Pid::from_raw(id)).is_some()
}

pub fn group_is_alive(group: Pid) -> bool {
    living().iter().any(|process| process.group == group)
}

pub fn living() -> Vec<Process> {
    assert_proc_is_usable();
    let mut processes = Vec::new();
    for entry in fs::read_dir("/proc").unwrap() {
        if let Ok(id) = entry.unwrap().file_name().to_string_lossy().parse() {
            processes.extend(find(Pid::from_raw(id)));
        }
    }
    processes
}

/// A `/proc` that belongs to another PID namespace is as useless as none.
fn assert_proc_is_usable() {
    assert_eq!(
        fs::read_link("/proc/self").ok(),
        Some(std::process::id().to_string().into()),
        "cannot tell which processes are alive: this test needs /proc"
    );
}

fn find(id: Pid) -> Option<Process> {
    let stat = match fs::read(format!("/proc/{id}/stat")) {
        Ok(stat) => String::from_utf8_lossy(&stat).into_owned(),
        Err(error) if matches!(error.raw_os_error(), Some(ENOENT | ESRCH)) => return None,
        Err(error) => panic!("cannot tell whether process {id} is alive: {error}"),
    };
    // The state, the parent and the group follow the name, which may hold anything.
    let fields: Vec<_> = stat.rsplit_once(") ").unwrap().1.split(' ').collect();
    if matches!(fields[0], "Z" | "X") {
        return None;
    }
    let group = Pid::from_raw(fields[2].parse().unwrap());
    Some(Process { id, group })
}
