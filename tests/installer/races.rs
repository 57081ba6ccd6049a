//! Other programs that write the same files while the installer runs.

use std::fs;

use nix::sys::ptrace;
use nix::sys::wait::{WaitStatus, waitpid};

use crate::killed::start_traced;
use crate::machine::{ALL_HOSTS, CLAUDE, Machine};
use crate::support::sandbox::run;

/// Runs the installer, and calls `meanwhile` at the installer's stop number `when`. It stops before and after
/// each system call. Returns `false` if it had fewer stops.
fn run_with(machine: &Machine, arguments: &str, when: usize, meanwhile: impl Fn()) -> bool {
    let id = start_traced(machine, arguments);
    let mut stops = 0;
    loop {
        ptrace::syscall(id, None).unwrap();
        match waitpid(id, None).unwrap() {
            WaitStatus::PtraceSyscall(_) if stops == when => meanwhile(),
            WaitStatus::PtraceSyscall(_) => {}
            WaitStatus::Exited(_, 0) => return stops > when,
            other => panic!("after a write at stop {when}: {other:?}"),
        }
        stops += 1;
    }
}

/// The agent adds a key to what the file holds at that moment, and renames its copy into place.
fn agent_writes(machine: &Machine) {
    let text = fs::read_to_string(machine.path(CLAUDE)).unwrap_or("{}".into());
    let mut settings: serde_json::Value = serde_json::from_str(&text).unwrap();
    settings["theme"] = "dark".into();
    let copy = machine.write("home/.claude/agent.tmp", settings.to_string());
    fs::rename(copy, machine.path(CLAUDE)).unwrap();
}

#[test]
fn an_agents_write_between_any_two_system_calls_is_kept() {
    let machine = Machine::new();
    for before in [Some(r#"{"model": "opus"}"#), None] {
        for when in (0..).step_by(2) {
            let _ = fs::remove_file(machine.path(CLAUDE));
            if let Some(text) = before {
                machine.write(CLAUDE, text);
            }
            if !run_with(&machine, "--host claude", when, || agent_writes(&machine)) {
                assert!(when > 100, "only {when} stops");
                break;
            }
            let settings = machine.json(CLAUDE);
            assert_eq!(settings["theme"], "dark", "written at stop {when}");
            assert!(
                settings["hooks"]["Stop"].is_array(),
                "written at stop {when}"
            );
        }
    }
}

#[test]
fn an_agents_write_is_not_deleted_with_a_file_that_held_only_maestros_hooks() {
    let machine = Machine::new();
    // So that the folder stays for the agent to write in.
    machine.write("home/.claude/history.jsonl", "");
    for when in (0..).step_by(2) {
        let _ = fs::remove_file(machine.path(CLAUDE));
        machine.ok("--host claude");
        if !run_with(&machine, "--uninstall --host claude", when, || {
            agent_writes(&machine);
        }) {
            assert!(when > 100, "only {when} stops");
            break;
        }
        assert_eq!(
            machine.json(CLAUDE),
            serde_json::json!({"theme": "dark"}),
            "written at stop {when}"
        );
    }
}

#[test]
fn six_installers_at_once_take_turns() {
    let machine = Machine::new();
    machine.write(CLAUDE, "{}\n");
    let original = machine.home();
    for (arguments, word) in [(ALL_HOSTS, "installed"), ("--uninstall", "removed")] {
        let runs = std::thread::scope(|scope| {
            let threads = [(); 6].map(|()| scope.spawn(|| run(&mut machine.installer(arguments))));
            threads.map(|thread| thread.join().unwrap())
        });
        assert!(runs.iter().all(|ran| ran.code == Some(0)), "{runs:#?}");
        let writers = runs.iter().filter(|ran| ran.stdout.contains(word));
        assert_eq!(writers.count(), 1, "{runs:#?}");
    }
    assert_eq!(machine.home(), original);
}
