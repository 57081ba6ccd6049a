//! What the agent is told about a failed job.

use std::fs;

use serde_json::{Value, json};

use crate::project::Project;
use crate::support::github::nodes::{With, id_of, job, job_log, status};
use crate::support::github::{REPOSITORY, refusal};
use crate::support::http::Response;
use crate::support::sandbox::{fixture, run};

/// What each tool printed, and what an agent needs from it.
const TOOLS: [(&str, &[&str]); 6] = [
    (
        "cargo-test",
        &[
            "tests::adds_every_price",
            "src/lib.rs:11:9",
            "left: 5",
            "right: 6",
        ],
    ),
    (
        "cargo-build",
        &[
            "error[E0308]: mismatched types",
            "src/lib.rs:2:5",
            "expected `u32`, found `usize`",
        ],
    ),
    (
        "pytest",
        &[
            "test_adds_every_price",
            "tests/test_basket.py:10",
            "assert 5 == 6",
        ],
    ),
    (
        "jest",
        &[
            "basket › adds every price",
            "src/basket.test.js:5:30",
            "Expected: 6",
            "Received: 5",
        ],
    ),
    (
        "go-test",
        &[
            "--- FAIL: TestAddsEveryPrice",
            "basket_test.go:12: total = 3, want 6",
        ],
    ),
    (
        "tsc",
        &["src/basket.ts(2,3): error TS2322", "src/basket.ts(4,8)"],
    ),
];

fn printed_by(tool: &str) -> String {
    fs::read_to_string(fixture(&format!("ci-logs/{tool}.txt"))).unwrap()
}

fn annotate(project: &Project, job: u64, annotations: Value) {
    let path = format!("{REPOSITORY}/check-runs/{job}/annotations");
    project.github.hub().resources.insert(path, annotations);
}

#[test]
fn each_tools_failure_is_quoted_without_the_noise() {
    let project = Project::new();
    let mut shown = Vec::new();
    for (tool, _) in TOOLS {
        project.ci([]).fail(tool, &printed_by(tool));
        let text = project.check().text();
        shown.push(format!(
            "{tool}\n{}",
            &text[text.find("From its log").unwrap()..]
        ));
    }
    insta::assert_snapshot!(shown.join("\n\n"));
}

#[test]
fn the_failure_is_found_in_the_middle_of_a_talkative_step_with_little_room() {
    let project = Project::new();
    let chatter = "INFO the server handled one more request\n".repeat(200);
    for tools in TOOLS.chunks(3) {
        project.ci([]);
        for (tool, _) in tools {
            project.fail(tool, &format!("{chatter}{}{chatter}", printed_by(tool)));
        }
        let checked = project.check();
        for words in tools.iter().flat_map(|(_, needed)| *needed) {
            checked.says(words);
        }
    }
}

#[test]
fn many_failed_jobs_share_five_kilobytes() {
    let project = Project::new();
    for shard in 0..12 {
        project.fail(&format!("shard {shard}"), &printed_by("pytest").repeat(20));
    }
    let checked = project.check();
    checked
        .says("shard 10, shard 11")
        .says("tests/test_basket.py:10");
    assert!(checked.text().len() < 5000, "{}", checked.text().len());
    assert_eq!(project.github.storage.requests().len(), 5);
}

#[test]
fn annotations_come_with_their_place() {
    let project = Project::new();
    let annotation = |level, path, message| json!({"annotation_level": level, "path": path, "start_line": 7, "message": message});
    let annotations = json!([
        annotation("warning", "src/old.rs", "deprecated"),
        annotation("failure", "src/lib.rs", "unused variable"),
        annotation("failure", ".github", "Process completed with exit code 1."),
    ]);
    annotate(&project, project.fail("lint", "1 problem"), annotations);
    project
        .check()
        .says("| src/lib.rs:7: unused variable")
        .omits("deprecated")
        .omits(".github");
}

#[test]
fn a_billing_failure_is_for_a_human() {
    let project = Project::new();
    let message = "The job was not started because recent account payments have failed or your spending limit needs to be increased.";
    for shard in 0..7 {
        let unstarted = job(&format!("shard {shard}"), "FAILURE");
        annotate(
            &project,
            id_of(&unstarted),
            json!([{"path": ".github", "message": message}]),
        );
        project.github.report("HEAD", unstarted);
    }
    project.check().is("needs_human").says("billing problem");

    project.ci([]);
    annotate(
        &project,
        project.fail("test", ""),
        json!([{"message": "billing: payment failed"}]),
    );
    project.check().is("work_remains");
}

#[test]
fn another_services_address_is_shown_and_never_fetched() {
    let project = Project::new();
    let address = format!("{}/build/1", project.github.storage.url());
    let theirs = job("build", "FAILURE")
        .with("/checkSuite", json!({"app": {"slug": "other"}}))
        .with("/detailsUrl", address.as_str());
    let described = status("deploy", "ERROR").with("/description", "disk full");
    project
        .ci([theirs, described])
        .check()
        .says(&address)
        .says("| disk full");
    assert!(project.github.storage.requests().is_empty());
    assert!(
        project
            .github
            .requests()
            .iter()
            .all(|request| !request.path.ends_with("/logs"))
    );
}

#[test]
fn a_failure_stands_when_every_follow_up_fails() {
    let project = Project::new();
    project.fail("test", "boom");
    project.github.hub().intercept = Some(Box::new(|request| {
        let is_gate = request.json()["query"]
            .as_str()
            .is_some_and(|query| query.contains("query Gate("));
        (!is_gate).then(|| refusal(500, "Server Error"))
    }));
    project
        .check()
        .is("work_remains")
        .says("Its log could not be read. GitHub answered HTTP 500");
}

#[test]
fn the_logs_redirect_is_followed_without_the_token_and_never_shown() {
    let project = Project::new();
    project.fail("test", "boom");
    project.check().says("| boom").omits("sig=");
    assert_eq!(
        project.github.storage.requests()[0].header("authorization"),
        None
    );

    // Not even on the API's own host.
    project.github.hub().intercept = Some(Box::new(|request| {
        let redirect = Response::new(302, "text/html", "").header("location", "/blob?sig=signed");
        request.path.ends_with("/logs").then_some(redirect)
    }));
    project.check().says("could not be read").omits("sig=");
    let last = project.github.requests().pop().unwrap();
    assert_eq!(
        (last.path.as_str(), last.header("authorization")),
        ("/blob?sig=signed", None)
    );
}

#[test]
fn a_log_of_200_mb_is_read_in_64_mb_of_memory() {
    let project = Project::new();
    let megabyte = format!("2026-01-01T12:00:00.0000000Z {}\n", "-".repeat(970)).repeat(1000);
    let id = project.fail("test", "");
    let failure = job_log(&printed_by("go-test")).remove(0);
    project
        .github
        .hub()
        .logs
        .insert(id, vec![(megabyte.clone(), 190), failure, (megabyte, 10)]);
    let mut capped = project.sandbox.command("sh");
    capped.args([
        "-c",
        "ulimit -d 65536; exec \"$0\" check",
        env!("CARGO_BIN_EXE_maestro"),
    ]);
    let ran = run(&mut capped);
    assert!(
        ran.stdout.contains("basket_test.go:12: total = 3, want 6"),
        "{ran:#?}"
    );
}
