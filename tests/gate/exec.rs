//! `maestro exec` with commands that it does not know. `tests/hosts/exec` has the real agents.

use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::headless::states;
use crate::support::hook::{Hook, maestro};
use crate::support::process::is_alive;
use crate::support::sandbox::{Ran, Sandbox, run, run_with_input, wait_until};

fn exec(sandbox: &Sandbox, flags: &[&str], script: &str) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    command
        .arg("exec")
        .args(flags)
        .args(["--", "bash", "-c", script]);
    command
}

#[track_caller]
fn assert_ends(ran: &Ran, code: i32, words: &str) {
    assert!(
        ran.code == Some(code) && ran.stderr.contains(words),
        "{ran:#?}"
    );
}

#[test]
fn the_status_is_the_verdict_on_what_the_command_changed() {
    let ship = "echo x >> README; git commit -qm work README; git push -q";
    for (script, code, words) in [
        (ship, 0, "maestro: done"),
        ("echo x >> README", 1, "uncommitted work: README\n"),
        ("echo x >> README; exit 7", 1, "exited with status 7"),
        ("exit 7", 5, "failed: bash exited with status 7"),
        ("kill -9 $$", 5, "was ended by SIGKILL"),
    ] {
        let sandbox = Sandbox::new().with_repo();
        sandbox.write("work/notes", "the person's");
        let ran = run(&mut exec(
            &sandbox,
            &[],
            &format!("echo run >> $TMP/runs; {script}"),
        ));
        assert_ends(&ran, code, words);
        assert_ends(&ran, code, "run once and judged");
        assert_eq!(sandbox.read("runs"), "run\n");
        let check = maestro(&sandbox, &["check", "--session", "last"]);
        assert_eq!(
            check.code,
            Some(if code == 5 { 4 } else { code }),
            "{check:#?}"
        );
    }
}

#[test]
fn input_and_output_pass_unchanged_and_a_file_for_them_is_nobodys_work() {
    let sandbox = Sandbox::new().with_repo();
    let ran = run_with_input(&mut exec(&sandbox, &[], "cat"), "\x1b[1mno line end");
    assert_eq!(ran.stdout, "\x1b[1mno line end");
    let line = format!(
        "{} exec -- echo hello >out.log",
        env!("CARGO_BIN_EXE_maestro")
    );
    sandbox.sh("work", &line);
    assert_eq!(sandbox.read("work/out.log"), "hello\n");
}

#[test]
fn a_mistake_runs_nothing() {
    let mut sandbox = Sandbox::new().with_repo();
    assert_ends(
        &maestro(&sandbox, &["exec", "--", "no-such"]),
        2,
        "put it on PATH",
    );
    assert_ends(
        &maestro(&sandbox, &["exec", "--", "/no/claude", "-p"]),
        2,
        "put it on PATH",
    );
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "last"]).code,
        Some(4)
    );
    assert_ends(
        &run(&mut exec(&sandbox, &["--timeout", "soon"], "touch ran")),
        2,
        "30m",
    );
    sandbox.set("MAESTRO_MAX_CONTINUATIONS", "many");
    assert_ends(
        &run(&mut exec(&sandbox, &[], "touch ran")),
        2,
        "MAESTRO_MAX_CONTINUATIONS",
    );
    assert!(!sandbox.path("work/ran").exists());
}

#[test]
fn what_is_left_running_is_ended_and_a_daemon_is_not() {
    let sandbox = Sandbox::new().with_repo();
    let script = "exec >/dev/null 2>&1
        (trap '' TERM; exec sleep 600) & echo $! > $TMP/in-group
        setsid -w bash -c 'sleep 600 & echo $! > $TMP/left-behind'
        setsid sleep 600 & echo $! > $TMP/daemon";
    assert_ends(&run(&mut exec(&sandbox, &[], script)), 0, "done");
    let alive = ["in-group", "left-behind", "daemon"].map(|name| is_alive(&sandbox.read(name)));
    sandbox.sh("", "kill $(cat daemon)");
    assert_eq!(alive, [false, false, true]);
}

#[test]
fn each_signal_reaches_the_command_and_leaves_no_process() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let sandbox = Sandbox::new().with_repo();
        let script = format!(
            "echo x >> README; trap 'touch $TMP/heard; exit' {signal}
            setsid bash -c 'echo $$ > $TMP/id; mv $TMP/id $TMP/tool; exec sleep 600' & wait"
        );
        let mut command = exec(&sandbox, &[], &script);
        let child = command.stderr(Stdio::piped()).spawn().unwrap();
        wait_until("the command runs", || sandbox.path("tool").exists());
        kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
        assert_ends(&child.wait_with_output().unwrap().into(), 5, "interrupted");
        assert!(sandbox.path("heard").exists() && !is_alive(&sandbox.read("tool")));
        assert_eq!(states(&sandbox).len(), 1);
    }
}

#[test]
fn under_nohup_a_hang_up_ends_nothing() {
    let sandbox = Sandbox::new().with_repo();
    let maestro = env!("CARGO_BIN_EXE_maestro");
    sandbox.sh(
        "work",
        &format!("nohup {maestro} exec -- sh -c 'kill -HUP $PPID; sleep 0.3'"),
    );
}

#[test]
fn the_timeout_ends_a_command_that_ignores_signals() {
    let sandbox = Sandbox::new().with_repo();
    let script = "trap '' TERM; echo $$ > $TMP/id; exec sleep 600";
    assert_ends(
        &run(&mut exec(&sandbox, &["--timeout", "3s"], script)),
        5,
        "timed_out",
    );
    assert!(!is_alive(&sandbox.read("id")));
}

#[test]
fn what_the_hooks_of_an_agent_in_a_script_found_counts() {
    let sandbox = Sandbox::new().with_repo();
    let hook = Hook::new(&sandbox).with("last_assistant_message", "Shall I publish it?");
    sandbox.write("start", hook.payload("SessionStart"));
    sandbox.write("stop", hook.payload("Stop"));
    let validator = env!("CARGO_BIN_EXE_stop-validator");
    let script = format!(
        "export CLAUDE_CODE_HEADLESS=1; {validator} < $TMP/start
        echo x >> README; git commit -qam work; git push -q; {validator} < $TMP/stop"
    );
    assert_ends(
        &run(&mut exec(&sandbox, &[], &script)),
        3,
        "maestro: needs_human",
    );
    assert_eq!(states(&sandbox), ["s1 needs_human"]);
}
