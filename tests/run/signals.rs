//! Ctrl-C and SIGTERM.

use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::hooks::{command, on};
use crate::job::with_ci;
use crate::support::chat::Turn;
use crate::support::process::is_alive;
use crate::support::sandbox::{Ran, wait_until};
use crate::{DELIVER, EDIT, Job, assert_has, bash, session_of};

/// Writes its id, and stays.
const LINGER: &str = "echo $$ > $TMP/new && mv $TMP/new $TMP/pid && exec sleep 300";

fn interrupt(job: &Job, arguments: &[&str], signal: Signal, ready: impl Fn() -> bool) -> Ran {
    let mut command = job.command(arguments);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    wait_until("the moment for the signal", ready);
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!(ran.code, Some(5), "{ran:#?}");
    assert_has(&ran.stderr, "a signal ended the run");
    ran
}

fn interrupt_lingering(job: &Job, arguments: &[&str], signal: Signal) -> Ran {
    let ran = interrupt(job, arguments, signal, || job.sandbox.path("pid").exists());
    assert_is_gone(job, "pid");
    ran
}

#[track_caller]
fn assert_is_gone(job: &Job, file: &str) {
    assert!(!is_alive(&job.sandbox.read(file)), "{file} lives");
}

#[test]
fn a_signal_ends_the_children_and_the_session_resumes() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let job = Job::new([
            bash(EDIT),
            bash("sleep 300 >/dev/null 2>&1 & echo $! > $TMP/server"),
            bash(&format!("trap '' TERM; {LINGER}")),
            Turn::text("Back."),
            bash(DELIVER),
        ]);
        let first = interrupt_lingering(&job, &["go"], signal);
        assert_is_gone(&job, "server");
        assert_has(&first.stderr, "✗ Bash: interrupted, and stopped\n");
        let id = session_of(&first);
        assert_has(&first.stderr, &format!("--resume {id}"));
        job.exits(0, &["--resume", id]);
        assert_has(&job.api.results()[2], "interrupted");
        assert_has(&job.told(), "You have uncommitted work: README");
    }
}

#[test]
fn a_signal_ends_a_reply_that_hangs() {
    let job = Job::new([Turn::text("Hm").hanging()]);
    let first = interrupt(&job, &["go"], Signal::SIGINT, || job.api.turn_count() == 1);
    job.exits(0, &["--resume", session_of(&first)]);
}

#[test]
fn a_signal_ends_any_hook_and_session_end_still_runs() {
    for event in ["SessionStart", "PreToolUse", "PostToolUse", "Stop"] {
        let job = Job::new([bash("true")]);
        let hooks =
            json!({event: on(command(LINGER)), "SessionEnd": on(command("touch $TMP/end"))});
        job.sandbox
            .write("hooks.json", json!({"hooks": hooks}).to_string());
        interrupt_lingering(&job, &["--hooks", "../hooks.json", "go"], Signal::SIGTERM);
        assert!(job.sandbox.path("end").exists(), "{event}");
    }
}

#[test]
fn a_signal_ends_an_mcp_server_that_is_starting() {
    let job = Job::new([]);
    let servers = json!({"mcpServers": {"slow": {"command": "sh", "args": ["-c", LINGER]}}});
    job.sandbox.write("mcp.json", servers.to_string());
    interrupt_lingering(
        &job,
        &["--mcp-config", "../mcp.json", "go"],
        Signal::SIGTERM,
    );
}

#[test]
fn a_signal_ends_a_verify_command() {
    let mut job = Job::new([bash(EDIT), bash(DELIVER)]);
    let settings = format!("[[verify]]\nname = 'slow'\nrun = '{LINGER}'");
    job.sandbox.write("work/.maestro.toml", settings);
    job.sandbox.set("MAESTRO_TRUST_PROJECT", "1");
    interrupt_lingering(&job, &["go"], Signal::SIGTERM);
}

#[test]
fn a_signal_ends_the_wait_for_ci_and_a_resume_takes_it_up() {
    let (job, github) = with_ci(&["IN_PROGRESS", "FAILURE"], |_| {
        vec![bash(EDIT), bash(DELIVER)]
    });
    let has_polled = || !github.hub().exchanges.is_empty();
    let first = interrupt(&job, &["go"], Signal::SIGINT, has_polled);
    job.exits(1, &["--resume", session_of(&first)]);
    assert_has(&job.told(), "CI is failing: test");
}

#[test]
fn a_command_does_not_outlive_a_run_that_is_killed() {
    let job = Job::new([bash(&format!("trap '' TERM; bash -c '{LINGER}' | cat"))]);
    let mut child = job.command(&["go"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the command runs", || job.sandbox.path("pid").exists());
    child.kill().and_then(|()| child.wait()).unwrap();
    wait_until("the command has ended", || {
        !is_alive(&job.sandbox.read("pid"))
    });
}
