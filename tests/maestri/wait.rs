//! `mpo-extension wait` and `config-ref`.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::maestri::{FINISHED, SCOPE, finished_receipt, running_receipt};
use crate::support::sandbox::{Ran, fixture, run};
use crate::terminal::terminal;

const WAIT: [&str; 3] = ["wait", "--request", FINISHED];

fn success(stdout: String) -> Ran {
    Ran {
        code: Some(0),
        stdout,
        stderr: String::new(),
    }
}

#[test]
fn wait_reproduces_the_event_and_changes_nothing() {
    let terminal = terminal();
    terminal.plant_receipt(&finished_receipt());
    let before = terminal.disk();
    let event = fs::read_to_string(fixture("firstmate/ask-terminal.json")).unwrap();
    assert_eq!(run(&mut terminal.mpo(&WAIT)), success(event));
    assert_eq!(terminal.disk(), before);
}

#[test]
fn a_timeout_is_silent_and_reconciles_nothing() {
    let terminal = terminal();
    terminal.plant_receipt(&running_receipt(FINISHED));
    let before = terminal.disk();
    let ran = run(terminal
        .mpo(&WAIT)
        .args(["--timeout", "55", "--timeout", "1"]));
    assert_eq!(ran, success(String::new()));
    assert_eq!(terminal.disk(), before);
}

#[test]
fn wait_wakes_with_the_digest_of_the_notice() {
    let terminal = terminal();
    let id = terminal.send_and_hold("k");
    let waiter = terminal
        .mpo(&["wait", "--request", &id])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    terminal.release();
    let event: Value = serde_json::from_slice(&waiter.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(event["output"]["extracted"], true);
    assert_eq!(
        event["digest"],
        terminal.receipt(&id)["notification"]["digest"]
    );
}

#[test]
fn each_failure_has_its_exit_code() {
    let terminal = terminal();
    let fails = |arguments: &[&str], variable: (&str, &str), code, cause| {
        let before = terminal.disk();
        let ran = run(terminal.mpo(arguments).env(variable.0, variable.1));
        assert_eq!((ran.code, &*ran.stdout), (Some(code), ""), "{ran:#?}");
        assert!(ran.stderr.contains(cause), "{ran:#?}");
        assert_eq!(terminal.disk(), before);
    };
    let own = ("MAESTRI_TERMINAL_ID", "terminal-1");
    fails(&WAIT, own, 2, "there is no request");
    fails(
        &["wait", "--request", "4f1c2a9e-7b3d-1e58-9a60-2c8d5e7f1b34"],
        own,
        2,
        "version 4",
    );
    fails(
        &["wait", "--request", FINISHED, "--timeout", "56"],
        own,
        2,
        "1..=55",
    );
    terminal.plant_receipt(&finished_receipt());
    for command in ["wait", "config-ref"] {
        let arguments = [command, "--request", FINISHED];
        fails(
            &arguments,
            ("MAESTRI_TERMINAL_ID", ""),
            2,
            "MAESTRI_TERMINAL_ID",
        );
        fails(
            &arguments,
            ("MAESTRI_TERMINAL_ID", "terminal-2"),
            3,
            "another scope",
        );
        fails(&arguments, ("HOME", ""), 4, "XDG_STATE_HOME");
    }
    terminal.plant(&format!("{FINISHED}.json"), "{");
    fails(&WAIT, own, 3, "not a valid receipt");
}

#[test]
fn config_ref_carries_the_scope() {
    let terminal = terminal();
    terminal.plant_receipt(&finished_receipt());
    let ran = run(&mut terminal.mpo(&["config-ref", "--request", FINISHED, "--timeout", "9"]));
    assert_eq!(
        ran,
        success(format!("ask:{FINISHED}?scope={SCOPE}&timeout=9\n"))
    );
    let ran = run(&mut terminal.mpo(&["config-ref", "--request", FINISHED, "--json"]));
    assert_eq!(
        ran.stdout,
        format!("{{\"config_ref\":\"ask:{FINISHED}?scope={SCOPE}\"}}\n")
    );
}
