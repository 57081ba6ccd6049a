//! From `/proc`.

use std::fs;
use std::path::PathBuf;

use nix::libc::{ENOENT, ESRCH};
use nix::unistd::Pid;

use super::Process;

pub fn cwd(id: Pid) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{id}/cwd")).ok()
}

pub fn command_line(id: Pid) -> Vec<u8> {
    fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default()
}

pub fn is_alive(id: Pid) -> bool {
    assert_proc_is_usable();
    find(id).is_some()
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
