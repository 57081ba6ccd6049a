//! SIGKILL after each change that the installer makes to the disk.
//!
//! The installer runs under `ptrace`, which stops it at every system call. Each kill therefore
//! lands at a known point, and no state that a kill can leave is missed.

use std::process::Stdio;

use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::machine::{ALL_HOSTS, CLAUDE, CODEX_CONFIG, Machine, Tree};

/// Starts the installer under `ptrace`, stopped before its first instruction.
pub fn start_traced(machine: &Machine, arguments: &str) -> Pid {
    let script = format!("kill -STOP $$; exec tools/maestro-install {arguments}");
    let mut command = machine.command("bash");
    let child = command.args(["-c", &script]).stdout(Stdio::null()).spawn();
    let id = Pid::from_raw(child.unwrap().id().cast_signed());
    waitpid(id, Some(WaitPidFlag::WUNTRACED)).unwrap();
    let options =
        Options::PTRACE_O_TRACESYSGOOD | Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_EXITKILL;
    ptrace::seize(id, options).expect("this test needs ptrace");
    kill(id, Signal::SIGCONT).unwrap();
    loop {
        match waitpid(id, None).unwrap() {
            WaitStatus::PtraceEvent(_, _, nix::libc::PTRACE_EVENT_EXEC) => return id,
            _ => ptrace::cont(id, None).unwrap(),
        }
    }
}

/// Kills the installer once it has changed the disk `changes` times. Returns `false` if it ran to
/// its end with fewer.
fn kill_after(machine: &Machine, arguments: &str, changes: usize) -> bool {
    let id = start_traced(machine, arguments);
    let (mut disk, mut seen) = (machine.home_and_data(), 0);
    while seen < changes {
        ptrace::syscall(id, None).unwrap();
        match waitpid(id, None).unwrap() {
            WaitStatus::PtraceSyscall(_) => {}
            WaitStatus::Exited(_, 0) => return false,
            other => panic!("the installer should have gone on: {other:?}"),
        }
        let now = machine.home_and_data();
        if now != disk {
            (disk, seen) = (now, seen + 1);
        }
    }
    kill(id, Signal::SIGKILL).unwrap();
    let end = waitpid(id, None).unwrap();
    assert_eq!(end, WaitStatus::Signaled(id, Signal::SIGKILL, false));
    true
}

/// The agents' files, without the temporary one that a kill may leave.
fn files(machine: &Machine) -> Tree {
    let mut tree = machine.home();
    tree.retain(|path, text| text.is_some() && !path.to_str().unwrap().contains(".maestro-tmp-"));
    tree
}

/// Kills the run with `arguments` at each point in turn, on a machine that `prepare` has set up.
fn survives_every_kill(arguments: &str, prepare: impl Fn(&Machine)) {
    let machine = Machine::new();
    let reset = || {
        machine.sh("home", "rm -rf .claude .codex .factory .pi .maestro");
        machine.write(CLAUDE, "{\n  \"model\": \"opus\"\n}\n");
        machine.write(CODEX_CONFIG, "notify = [\"say\"]\n");
        let original = files(&machine);
        prepare(&machine);
        original
    };
    let original = reset();
    let before = files(&machine);
    machine.ok(arguments);
    let after = files(&machine);

    let mut states = Vec::new();
    for changes in 1.. {
        reset();
        if !kill_after(&machine, arguments, changes) {
            break;
        }
        let now = files(&machine);
        for path in before.keys().chain(after.keys()) {
            let is_whole = [before.get(path), after.get(path)].contains(&now.get(path));
            assert!(is_whole, "{} after {changes} changes", path.display());
        }
        machine.ok("--uninstall");
        assert_eq!(files(&machine), original, "killed after {changes} changes");
        states.push(now);
    }
    // Kills landed before the first of the five files had changed, and after each of them.
    states.dedup();
    assert_eq!(states.len(), 6);
}

#[test]
fn an_install_that_is_killed_at_any_moment_leaves_each_file_old_or_new() {
    survives_every_kill(ALL_HOSTS, |_| {});
}

#[test]
fn an_uninstall_that_is_killed_at_any_moment_leaves_each_file_old_or_new() {
    survives_every_kill("--uninstall", |machine| drop(machine.ok(ALL_HOSTS)));
}
