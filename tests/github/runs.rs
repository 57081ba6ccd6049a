//! What a workflow run and its jobs say together.

use serde_json::Value;

use crate::project::Project;
use crate::support::github::REPOSITORY;
use crate::support::github::nodes::{RUN, With, id_of, job, job_log, pull, suite};

const OVERRAN: &str = "The job running on runner GitHub Actions 2 has exceeded the maximum execution time of 10 minutes.";

/// A run with no job in the rollup, of a workflow of its own.
fn run_of(event: &str, value: &str, number: u64) -> Value {
    suite(value)
        .with("/workflowRun/databaseId", RUN + number)
        .with("/workflowRun/event", event)
        .with("/workflowRun/workflow/databaseId", 100 + number)
}

fn tolerated(name: &str) -> Value {
    job(name, "FAILURE").with("/continues_on_error", true)
}

#[test]
fn a_later_namesake_in_the_same_run_hides_no_failure() {
    let project = Project::new();
    for later in ["SKIPPED", "SUCCESS", "CANCELLED"] {
        project.ci([]).fail("test", "error: bent");
        project.github.report("HEAD", job("test", later));
        let checked = project.check();
        assert_eq!(checked.summaries(), ["CI is failing: test"], "{later}");
        checked.says("| error: bent");
    }
}

#[test]
fn a_failed_run_stands_beside_jobs_that_ended_otherwise() {
    let project = Project::new();
    for other in ["CANCELLED", "SKIPPED", "ACTION_REQUIRED"] {
        let checked = project.ci([suite("FAILURE"), job("test", other)]).check();
        assert_eq!(checked.summaries(), ["CI is failing: CI"], "{other}");
    }
}

#[test]
fn a_job_that_overran_its_time_blocks_with_the_end_of_its_log() {
    let project = Project::new();
    let hung = job("test", "CANCELLED");
    let log = format!(
        "{}waiting for the lock\n##[error]The operation was canceled.\n",
        "busy\n".repeat(5000)
    );
    project
        .github
        .hub()
        .logs
        .insert(id_of(&hung), vec![(log, 1)]);
    project.github.hub().annotate(id_of(&hung), OVERRAN);
    let reason = project.ci([hung.clone()]).stop().unwrap();
    for words in [
        "CI is failing: test\n",
        "maximum execution time",
        "| waiting for the lock",
    ] {
        assert!(reason.contains(words), "{reason}");
    }
    project.check().omits("cancelled or went stale");

    // Its matrix is cancelled with it, and it is the one that ran longest.
    let hung = hung
        .with("/startedAt", "2026-01-01T00:00:00Z")
        .with("/completedAt", "2026-01-01T00:10:00Z");
    let others = (0..30).map(|n| job(&format!("shard {n}"), "CANCELLED"));
    assert_eq!(
        project.ci(others.chain([hung])).check().summaries(),
        ["CI is failing: test"]
    );
}

#[test]
fn a_job_that_somebody_cancelled_is_still_unverified() {
    let project = Project::new();
    let cancelled = job("test", "CANCELLED");
    project
        .github
        .hub()
        .annotate(id_of(&cancelled), "The run was canceled by @dev.");
    project.ci([cancelled]).check().is("unverified");
}

#[test]
fn a_lost_runner_is_to_be_run_again() {
    let project = Project::new();
    let shutdown = "The runner has received a shutdown signal. This can happen when the runner service is stopped.";
    for (value, annotation, printed) in [
        (
            "FAILURE",
            "The hosted runner: GitHub Actions 9 lost communication with the server.",
            "",
        ),
        (
            "FAILURE",
            "The self-hosted runner lost communication with the server.",
            "",
        ),
        ("CANCELLED", shutdown, ""),
        (
            "CANCELLED",
            "The job was not acquired by Runner of type hosted even after multiple attempts",
            "",
        ),
        (
            "FAILURE",
            "The operation was canceled.",
            &format!("##[error]{shutdown}"),
        ),
    ] {
        let lost = job("test", value);
        project.github.hub().annotate(id_of(&lost), annotation);
        project
            .github
            .hub()
            .logs
            .insert(id_of(&lost), job_log(printed));
        let checked = project.ci([lost]).check();
        assert_eq!(
            checked.summaries(),
            ["CI lost its runner: test"],
            "{annotation}"
        );
        checked
            .says(&format!("gh run rerun {RUN} --failed --repo {REPOSITORY}"))
            .omits("Fix the cause");
    }
    let matrix = [0; 8].map(|_| job("", "FAILURE")).map(|lost| {
        project.github.hub().annotate(id_of(&lost), shutdown);
        let name = format!("shard {}", id_of(&lost));
        lost.with("/name", name)
    });
    project.ci(matrix).check().omits("Fix the cause");
    project
        .ci([])
        .fail("test", &format!("assertion failed: {shutdown}"));
    project.check().says("Fix the cause").omits("rerun");
}

#[test]
fn a_run_without_jobs_counts_only_for_the_events_of_a_commits_ci() {
    let project = Project::new();
    for (events, outcome) in [
        ("issue_comment schedule workflow_run dynamic issues", "done"),
        (
            "push pull_request pull_request_review pull_request_target",
            "work_remains",
        ),
        (
            "deployment deployment_status merge_group workflow_dispatch",
            "work_remains",
        ),
    ] {
        for event in events.split(' ') {
            project
                .ci([job("test", "SUCCESS"), run_of(event, "FAILURE", 1)])
                .check()
                .is(outcome);
        }
    }
    let checked = project
        .ci([job("test", "SUCCESS"), run_of("schedule", "IN_PROGRESS", 1)])
        .check();
    checked.is("done");
    let analysis = job("Analyze", "FAILURE").with("/checkSuite/workflowRun/event", "dynamic");
    project.ci([analysis]).check().is("work_remains");
}

#[test]
fn a_failed_run_is_found_among_hundreds_of_others() {
    let project = Project::new();
    for place in [0, 250] {
        let mut runs: Vec<Value> = (1..=250)
            .map(|n| run_of("schedule", "SUCCESS", n))
            .collect();
        runs.insert(place, suite("STARTUP_FAILURE"));
        *project.github.hub().reports_on(REPOSITORY, &project.head) = runs;
        assert_eq!(project.check().summaries(), ["CI is failing: CI"]);
    }
}

#[test]
fn a_run_of_another_event_is_no_sign_that_ci_ran() {
    let mut project = Project::new();
    project.add_workflow();
    for (event, value) in [
        ("issue_comment", "SKIPPED"),
        ("schedule", "SUCCESS"),
        ("pull_request_review", "SKIPPED"),
    ] {
        project
            .ci([run_of(event, value, 1)])
            .check()
            .is("unverified")
            .says("No CI ran");
    }
}

#[test]
fn a_job_that_may_fail_is_a_note_unless_it_is_required() {
    let project = Project::new();
    project.ci([tolerated("nightly"), job("test", "SUCCESS")]);
    project.check().is("done").says("allowed to: nightly");
    project.require(&["test"]).check().is("done");
    assert_eq!(
        project.require(&["nightly"]).check().summaries(),
        ["CI is failing: nightly"]
    );
}

#[test]
fn before_its_run_has_passed_the_workflow_file_says_which_job_may_fail() {
    let mut project = Project::new();
    project.set_workflow(
        "on: push\njobs:\n  audit: {continue-on-error: true}\n  test: {continue-on-error: '${{ matrix.next }}'}",
    );
    let running = || job("build", "IN_PROGRESS");
    let checked = project
        .ci([tolerated("audit"), tolerated("test (next)"), running()])
        .check();
    checked.is("unverified").says("allowed to: audit");
    project
        .ci([job("lint", "FAILURE"), running()])
        .check()
        .is("work_remains");
    let checked = project
        .ci([tolerated("audit"), job("test (stable)", "FAILURE")])
        .check();
    assert_eq!(checked.summaries(), ["CI is failing: test (stable)"]);
}

#[test]
fn ci_that_skipped_every_job_of_a_draft_is_noted() {
    let project = Project::new();
    project.github.hub().pull = Some(pull().with("/isDraft", true));
    let checked = project
        .ci([job("test", "SKIPPED"), job("lint", "SKIPPED")])
        .check();
    checked
        .is("done")
        .says("Every CI job was skipped")
        .says("PR #42 is a draft");
    project
        .ci([job("test", "SKIPPED"), job("lint", "SUCCESS")])
        .check()
        .omits("skipped");
}

#[test]
fn a_namesake_hides_no_failure_behind_one_that_is_excused() {
    let mut project = Project::new();
    project.sandbox.set("MAESTRO_IGNORE_CHECKS", "audit");
    let from_to = |job: Value, start: u8, end: u8| {
        job.with("/startedAt", format!("2026-01-01T00:0{start}:00Z"))
            .with("/completedAt", format!("2026-01-01T00:0{end}:00Z"))
    };
    let failed = from_to(job("test", "FAILURE"), 0, 2);
    for (later, outcome) in [
        (job("test", "SKIPPED"), "work_remains"),
        (from_to(job("test", "SUCCESS"), 1, 3), "work_remains"),
        (from_to(job("test", "SUCCESS"), 3, 5), "done"),
    ] {
        project
            .ci([job("audit", "FAILURE"), failed.clone(), later])
            .check()
            .is(outcome);
    }
}

#[test]
fn a_later_run_that_skips_a_job_does_not_settle_it() {
    let project = Project::new();
    let later = |name, value| job(name, value).with("/checkSuite/workflowRun/databaseId", RUN + 1);
    for (first, outcome) in [
        ("FAILURE", "work_remains"),
        ("IN_PROGRESS", "unverified"),
        ("SUCCESS", "done"),
    ] {
        for other in ["SKIPPED", "SUCCESS"] {
            let jobs = [
                job("test", first),
                later("test", "SKIPPED"),
                later("preview", other),
            ];
            project.ci(jobs).check().is(outcome).omits("Every CI job");
        }
    }
    let superseded = [suite("CANCELLED"), job("report", "FAILURE")];
    let jobs = [later("report", "SKIPPED"), later("test", "SUCCESS")];
    project
        .ci(superseded.into_iter().chain(jobs))
        .check()
        .is("done");
}

#[test]
fn a_job_that_overran_is_found_beside_an_excused_failure_and_after_an_outage() {
    let mut project = Project::new();
    project.sandbox.set("MAESTRO_IGNORE_CHECKS", "audit");
    let hung = job("test", "CANCELLED");
    project.github.hub().annotate(id_of(&hung), OVERRAN);
    project
        .ci([job("audit", "FAILURE"), hung])
        .fail_once("/annotations");
    assert_eq!(project.check().summaries(), ["CI is failing: test"]);
}

#[test]
fn a_job_may_fail_only_in_the_workflow_that_says_so() {
    let mut project = Project::new();
    let nightly = "on: schedule\njobs: {test: {continue-on-error: true}}";
    project
        .sandbox
        .write("work/.github/workflows/nightly.yml", nightly);
    project.add_workflow();
    let checked = project
        .ci([job("test", "FAILURE"), job("build", "IN_PROGRESS")])
        .check();
    assert_eq!(checked.summaries(), ["CI is failing: test"]);
}

#[test]
fn a_lost_runner_says_nothing_of_its_namesake_in_another_run() {
    let project = Project::new();
    let lost = job("test", "FAILURE")
        .with("/checkSuite/workflowRun/databaseId", RUN + 1)
        .with("/checkSuite/workflowRun/event", "pull_request");
    project.github.hub().annotate(
        id_of(&lost),
        "The hosted runner lost communication with the server.",
    );
    project.ci([lost]).fail("test", "error: bent");
    project
        .check()
        .says("CI lost its runner: test")
        .says("| error: bent");
}
