//! From `ps` and `lsof`.

use std::path::PathBuf;
use std::process::Command;

use nix::unistd::Pid;

use super::Process;

fn printed(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().unwrap();
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn cwd(id: Pid) -> Option<PathBuf> {
    let fields = printed(
        "/usr/sbin/lsof",
        &["-a", "-d", "cwd", "-Fn", "-p", &id.to_string()],
    );
    let path = fields.lines().find_map(|field| field.strip_prefix('n'))?;
    Some(path.into())
}

/// `ps` does not show where an argument ends, so each space counts as an end.
pub fn command_line(id: Pid) -> Vec<u8> {
    let line = printed("/bin/ps", &["-ww", "-o", "args=", "-p", &id.to_string()]);
    line.replace([' ', '\n'], "\0").into_bytes()
}

pub fn is_alive(id: Pid) -> bool {
    living().iter().any(|process| process.id == id)
}

pub fn living() -> Vec<Process> {
    let mut processes = Vec::new();
    for line in printed("/bin/ps", &["-A", "-o", "pid=,pgid=,state="]).lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        if !fields[2].starts_with('Z') {
            let [id, group] = [0, 1].map(|at| Pid::from_raw(fields[at].parse().unwrap()));
            processes.push(Process { id, group });
        }
    }
    let lists_us = processes.iter().any(|process| process.id == Pid::this());
    assert!(
        lists_us,
        "cannot tell which processes are alive: this test needs ps"
    );
    processes
}
