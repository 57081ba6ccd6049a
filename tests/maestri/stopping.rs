//! Timeouts and cancels: nothing of ours is left, and nothing of anyone else's is signalled.

use std::os::unix::process::CommandExt;
use std::process::Command;

use maestro::Cancel;
use maestro::maestri::Tools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::maestri::{FINISHED, running_receipt};
use crate::support::sandbox::{Sandbox, run_with_input, wait_until};
use crate::terminal::{answer, ask_arguments, assert_refused, outcome, terminal};

/// A CLI that ignores TERM, as its child does.
const STUBBORN: &str = r#"trap '' TERM; echo partial; sleep 900 & : >"$canvas/stuck"; wait"#;

fn wait_until_stuck(terminal: &Sandbox) {
    wait_until("the CLI is stuck", || {
        terminal.path("canvas/stuck").exists()
    });
}

fn signal_runner(terminal: &Sandbox, id: &str, signal: Signal) {
    let pid = terminal.receipt(id)["runner"]["pid"].as_i64().unwrap();
    kill(Pid::from_raw(pid.try_into().unwrap()), signal).unwrap();
}

#[test]
fn a_call_that_is_stopped_leaves_no_process_and_no_output() {
    for (script, termination) in [
        ("echo partial; sleep 900 & sleep 900", "timeout"),
        ("echo partial; sleep 900 & exit", "descendant"),
        ("yes partial", "output-limit"),
    ] {
        let terminal = terminal();
        terminal.on("list", script);
        let output = terminal.call("list", &json!({}));
        assert_refused(&output, termination);
        assert_eq!(output.details["termination"], termination);
        assert!(!output.text.contains("partial"));
        assert!(terminal.processes().is_empty());
    }
}

#[test]
fn sigterm_ends_a_call_and_its_stubborn_children() {
    let terminal = terminal();
    terminal.on("ask", STUBBORN);
    let call = terminal.spawn_call("ask", &json!({"agent": "Reviewer", "prompt": "Hi"}));
    wait_until_stuck(&terminal);
    kill(Pid::from_raw(call.id().cast_signed()), Signal::SIGTERM).unwrap();
    let result: Value = serde_json::from_slice(&call.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(result["details"]["termination"], "abort");
    assert!(
        result["content"][0]["text"]
            .as_str()
            .unwrap()
            .contains("do not repeat")
    );
    assert!(terminal.processes().is_empty());
}

#[test]
fn a_call_that_is_already_cancelled_starts_nothing() {
    let (terminal, cancel) = (terminal(), Cancel::new());
    cancel.cancel();
    assert_refused(
        &terminal.tools().call("maestri_list", &json!({}), &cancel),
        "not started",
    );
    assert!(terminal.maestri_calls().is_empty());
}

#[test]
fn a_cancel_ends_the_runner_and_frees_the_agent() {
    let terminal = terminal();
    let id = terminal.send_and_hold("k");
    let cancelled = answer(&terminal.request("cancel", &id));
    assert_eq!(outcome(&cancelled), "unknown cancelled cancelled");
    assert!(terminal.processes().is_empty());
    assert_eq!(answer(&terminal.request("cancel", &id)), cancelled);
    terminal.release();
    assert_eq!(terminal.ended(&terminal.send("next"))["reply"], "received");
}

#[test]
fn a_cancel_outlasts_a_frozen_runner_and_a_stubborn_cli() {
    let terminal = terminal();
    terminal.on("ask", STUBBORN);
    let id = terminal.send("k");
    wait_until_stuck(&terminal);
    signal_runner(&terminal, &id, Signal::SIGSTOP);
    assert_eq!(
        outcome(&answer(&terminal.request("cancel", &id))),
        "unknown cancelled cancelled"
    );
    assert!(terminal.processes().is_empty());
}

#[test]
fn a_cancel_on_record_beats_a_late_reply() {
    let terminal = terminal();
    let id = terminal.send_and_hold("k");
    let mut receipt = terminal.receipt(&id);
    receipt["cancel_requested_at"] = receipt["created_at"].clone();
    terminal.plant_receipt(&receipt);
    terminal.release();
    assert_eq!(outcome(&terminal.ended(&id)), "unknown cancelled cancelled");
    assert_eq!(terminal.read(terminal.stored(&format!("{id}.out"))), "");
}

#[test]
fn a_request_that_is_cancelled_before_its_runner_starts_is_never_typed() {
    let terminal = terminal();
    let runner = terminal.program(
        "runner",
        r#"cat >"$TMP/job.part"; mv "$TMP/job.part" "$TMP/job"; exec sleep 900"#,
    );
    let tools = Tools::new(&terminal.env, terminal.root(), runner).unwrap();
    let arguments = ask_arguments("Reviewer", "k");
    std::thread::scope(|scope| {
        scope.spawn(|| tools.call("maestri_ask_async", &arguments, &Cancel::new()));
        wait_until("the job is sent", || terminal.path("job").exists());
        let mut job: Value = serde_json::from_str(&terminal.read("job")).unwrap();
        let id = job["id"].as_str().unwrap().to_owned();
        let run =
            |job: &Value| run_with_input(&mut terminal.mpo(&["run-ask"]), job.to_string()).code;
        let token = std::mem::replace(&mut job["token"], "wrong".into());
        assert_eq!(run(&job), Some(4));

        let cancelled = answer(&terminal.request("cancel", &id));
        assert_eq!(
            outcome(&cancelled),
            "not-attempted cancelled cancelled-before-handshake"
        );
        job["token"] = token;
        assert_eq!(run(&job), Some(4));
    });
    assert!(terminal.prompts().is_empty());
}

#[test]
fn what_a_killed_runner_started_is_ended_by_the_next_look() {
    let terminal = terminal();
    terminal.on("ask", STUBBORN);
    let id = terminal.send("k");
    wait_until_stuck(&terminal);
    signal_runner(&terminal, &id, Signal::SIGKILL);
    assert_eq!(terminal.ended(&id)["termination"], "process-error");
    assert!(terminal.processes().is_empty());
}

#[test]
fn a_process_that_has_a_dead_runners_id_is_never_signalled() {
    let terminal = terminal();
    let mut stranger = Command::new("sleep")
        .arg("900")
        .process_group(0)
        .spawn()
        .unwrap();
    let mut receipt = running_receipt(FINISHED);
    receipt["runner"]["pid"] = stranger.id().into();
    receipt["runner"]["pgid"] = stranger.id().into();
    terminal.plant_receipt(&receipt);

    let refused = answer(&terminal.request("cancel", FINISHED));
    let taken = terminal.ask("k");
    let mut orphan = terminal.receipt(FINISHED);
    orphan["cleanup_deadline_ms"] = 1.into();
    terminal.plant_receipt(&orphan);
    let expired = answer(&terminal.request("status", FINISHED));
    let survived = stranger.try_wait().unwrap().is_none();
    stranger.kill().unwrap();
    stranger.wait().unwrap();

    assert!(survived && refused["refusal"].is_string(), "{refused}");
    assert_eq!(orphan["custody"], "orphan");
    assert_refused(&taken, FINISHED);
    assert_eq!(outcome(&expired), "unknown unknown orphan-expired");
    terminal.plant_receipt(&orphan);
    assert_eq!(
        terminal.ended(FINISHED)["reason"],
        "orphan-process-group-gone"
    );
}

#[test]
#[ignore = "waits out the ten minutes that an ask may take"]
fn an_async_ask_times_out() {
    let terminal = terminal();
    terminal.on("ask", STUBBORN);
    let id = terminal.send("k");
    std::thread::sleep(std::time::Duration::from_mins(10));
    assert_eq!(outcome(&terminal.ended(&id)), "unknown unknown timeout");
    wait_until("the runner exits", || terminal.processes().is_empty());
}
