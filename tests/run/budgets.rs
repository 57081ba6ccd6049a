//! `--timeout`, `--max-tokens-total` and `--max-cost`.

use serde_json::json;

use crate::hooks::{command, on};
use crate::job::with_ci;
use crate::support::chat::{Api, Dialect, Turn, said_by};
use crate::support::hook::maestro;
use crate::support::sandbox::Sandbox;
use crate::{DELIVER, EDIT, Job, assert_has, assert_lacks, bash, json_lines, session_of};

/// Edits, and then goes on until it is told to wrap up. A resumed one delivers.
fn tireless() -> Job {
    let api = Api::answering(Dialect::Anthropic, |body| {
        let (told, results) = (said_by("user", body), said_by("tool", body));
        if told.last().unwrap().contains("Tools are now off") {
            Turn::text("Half is done.")
        } else if results.is_empty() {
            bash(EDIT)
        } else if !told.concat().contains("Go on with the task") {
            bash("seq 500")
        } else if results.concat().contains("delivered") {
            Turn::text("Pushed.")
        } else {
            bash(&format!("{DELIVER} && echo delivered"))
        }
    });
    Job::with_api(Sandbox::new().with_repo(), api)
}

#[test]
fn a_run_near_its_budget_wraps_up_exits_5_with_the_cause_and_resumes() {
    for (flag, amount) in [("--max-tokens-total", "60k"), ("--max-cost", "0.30")] {
        let job = tireless();
        let ran = job.exits(5, &[flag, amount, "go"]);
        assert_eq!(ran.stdout, "Half is done.\n");
        assert_has(&ran.stderr, "✗ You have uncommitted work: README");
        let last = ran.stderr.lines().last().unwrap();
        assert!(
            last.starts_with(&format!("out_of_budget: {flag}")) && last.contains("(cost: $0."),
            "{last}"
        );
        let check = maestro(&job.sandbox, &["check", "--session", "last"]);
        assert_ne!(check.code, Some(0));
        job.exits(0, &["--resume", session_of(&ran)]);
    }
}

#[test]
fn the_last_json_line_has_the_budget_and_the_cost() {
    let arguments = ["--json", "--max-cost", "$2", "--price", "100,100,10", "go"];
    let last = json_lines(&tireless().exits(5, &arguments).stdout)
        .pop()
        .unwrap();
    assert_eq!(
        json!([last["outcome"], last["budget"]]),
        json!(["out_of_budget", "cost"])
    );
    assert!(
        (0.5..=2.0).contains(&last["costUsd"].as_f64().unwrap()),
        "{last}"
    );
}

#[test]
fn the_time_ends_a_command_a_reply_an_overload_and_a_first_hook() {
    let endless = json!({"command": "sleep 300", "timeout": 600_000});
    for turn in [
        Turn::call("Bash", endless),
        Turn::text("Hm").hanging(),
        Turn::rate_limited("60"),
    ] {
        let ran = Job::new([turn]).exits(5, &["--timeout", "2s", "go"]);
        assert_has(&ran.stderr, "out_of_budget: the time of --timeout");
    }
    let hooks = json!({"SessionStart": on(command("sleep 300"))});
    let ran = Job::new([]).hooked(5, &hooks, &["--timeout", "1"]);
    assert_has(&ran.stderr, "--timeout");
}

#[test]
fn the_time_ends_a_wait_for_ci_and_that_is_not_done() {
    let (mut job, _github) = with_ci(&["IN_PROGRESS"], |_| {
        vec![bash(&format!("{EDIT} && {DELIVER}"))]
    });
    job.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "3000");
    assert_has(
        &job.exits(5, &["--timeout", "4", "go"]).stderr,
        "out_of_budget",
    );
    assert_ne!(
        maestro(&job.sandbox, &["check", "--session", "last"]).code,
        Some(0)
    );
}

#[test]
fn a_budget_that_cannot_be_kept_is_refused_before_the_model_is_paid() {
    let job = Job::with_api(Sandbox::new(), Api::start(Dialect::Generic, []));
    for (flag, value, cause) in [
        ("--max-cost", "1", "--price"),
        ("--max-cost", "0", "above 0"),
        ("--max-cost", "NaN", "above 0"),
        ("--max-tokens-total", "lots", "500k"),
        ("--timeout", "0", "30m"),
        ("--price", "3", "3,15"),
    ] {
        assert_has(&job.exits(2, &[flag, value, "go"]).stderr, cause);
    }
    assert_eq!(job.api.turn_count(), 0);
    assert_lacks(&job.exits(0, &["go"]).stderr, "cost");
}
