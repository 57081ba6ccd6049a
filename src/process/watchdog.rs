//! Ending this process's jobs if it is killed, when none of its own code can run.
//!
//! A shell holds the other end of a pipe, on which it is told the groups of the running jobs. The
//! pipe closes however this process ends, and the shell then stops the groups that it heard last.
//! Linux's parent-death signal would reach only a job's leader, and not a pipeline below it.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use nix::unistd::Pid;

const SCRIPT: &str = r#"
groups=
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s TERM -- "-$group"; done
sleep 2
for group in $groups; do kill -s KILL -- "-$group"; done
"#;

/// `None` unless the executable has asked for it. A library's host gets no process behind its back.
static WATCHDOG: Mutex<Option<Watchdog>> = Mutex::new(None);

#[derive(Default)]
struct Watchdog {
    groups: Vec<Pid>,
    /// Started with the first job.
    shell: Option<Child>,
}

/// From now on, a [`Job`](super::Job) that is running when this process is killed is stopped.
pub fn end_jobs_when_killed() {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    watchdog.get_or_insert_default();
}

pub(super) fn watch(group: Pid) {
    update(|groups| groups.push(group));
}

pub(super) fn forget(group: Pid) {
    update(|groups| groups.retain(|watched| *watched != group));
}

fn update(change: impl FnOnce(&mut Vec<Pid>)) {
    let mut watchdog = WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(Watchdog { groups, shell }) = watchdog.as_mut() else {
        return;
    };
    change(groups);
    if shell.is_none() {
        *shell = start_shell();
    }
    // Without the shell the jobs still run, and only lose this protection.
    if let Some(pipe) = shell.as_mut().and_then(|shell| shell.stdin.as_mut()) {
        let ids: Vec<_> = groups.iter().map(Pid::to_string).collect();
        let _ = pipe.write_all(format!("{}\n", ids.join(" ")).as_bytes());
    }
}

fn start_shell() -> Option<Child> {
    Command::new("/bin/sh")
        .args(["-c", SCRIPT, "maestro-watchdog"])
        .env_clear()
        // A signal to our whole group must not end it too.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()
}
