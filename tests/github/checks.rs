//! Each status and conclusion, and which checks count.

use serde_json::{Value, json};

use crate::project::Project;
use crate::support::github::REPOSITORY;
use crate::support::github::nodes::{RUN, With, job, pull, status, suite};

const JOBS_RUN: &str = "/checkSuite/workflowRun/databaseId";

#[test]
fn each_value_of_a_check_run_has_its_outcome() {
    let project = Project::new();
    for (values, outcome, words) in [
        ("SUCCESS NEUTRAL SKIPPED", "done", ""),
        (
            "FAILURE TIMED_OUT STARTUP_FAILURE",
            "work_remains",
            "CI is failing: test",
        ),
        (
            "QUEUED IN_PROGRESS PENDING REQUESTED",
            "unverified",
            "CI is still running: test",
        ),
        (
            "WAITING ACTION_REQUIRED",
            "needs_human",
            "approval or action: test",
        ),
        ("CANCELLED STALE", "unverified", "has not run again: test"),
        (
            "TELEPORTED",
            "unverified",
            "does not know (TELEPORTED): test",
        ),
    ] {
        for value in values.split(' ') {
            project
                .ci([job("test", value)])
                .check()
                .is(outcome)
                .says(words);
        }
    }
}

#[test]
fn each_state_of_a_status_has_its_outcome() {
    let project = Project::new();
    for (state, outcome) in [
        ("SUCCESS", "done"),
        ("FAILURE", "work_remains"),
        ("ERROR", "work_remains"),
        ("PENDING", "unverified"),
        ("EXPECTED", "unverified"),
    ] {
        project.ci([status("ci/build", state)]).check().is(outcome);
    }
}

#[test]
fn failing_checks_block_a_stop_with_their_names() {
    let project = Project::new();
    project.ci([
        job("test-suite", "FAILURE"),
        job("docs", "SUCCESS"),
        job("lint", "FAILURE"),
    ]);
    assert!(
        project
            .stop()
            .unwrap()
            .contains("CI is failing: test-suite, lint\n")
    );
}

#[test]
fn a_stop_with_nothing_running_makes_one_request_of_one_point() {
    let mut project = Project::with_pull();
    project.add_workflow();
    project.sandbox.set("MAESTRO_OPEN_ISSUES_BLOCK", "1");
    assert_eq!(
        project
            .ci([job("test", "SUCCESS"), suite("SUCCESS")])
            .stop(),
        None
    );
    assert_eq!(project.github.requests().len(), 1);
    assert_eq!(project.github.hub().limits.points_used, 1);

    project
        .sandbox
        .sh("work", "git config branch.topic.merge refs/pull/42/head");
    project.check().is("done");
    assert_eq!(project.github.hub().limits.points_used, 2);
}

#[test]
fn a_newer_run_of_a_workflow_replaces_all_of_an_older_one() {
    let newer = |node: Value| node.with(JOBS_RUN, RUN + 1);
    let project = Project::new();
    let older = [
        job("test", "CANCELLED"),
        job("always", "FAILURE"),
        suite("CANCELLED"),
    ];
    project
        .ci([newer(job("test", "SUCCESS"))]
            .into_iter()
            .chain(older.clone()))
        .check()
        .is("done");

    let queued = suite("QUEUED").with("/workflowRun/databaseId", RUN + 1);
    project
        .ci(older.into_iter().chain([queued]))
        .check()
        .is("unverified")
        .says("still running: CI");
}

#[test]
fn a_rerun_job_and_a_newer_status_replace_the_old_ones() {
    let project = Project::new();
    let first = job("test", "FAILURE").with("/is_replaced", true);
    let second = job("test", "SUCCESS");
    let later = status("ci", "SUCCESS").with("/createdAt", "2026-01-02T00:00:00Z");
    project
        .ci([second, first, later, status("ci", "FAILURE")])
        .check()
        .is("done");
}

#[test]
fn a_namesake_of_another_event_workflow_app_or_kind_replaces_nothing() {
    let project = Project::new();
    let passing = || job("test", "SUCCESS").with(JOBS_RUN, RUN + 1);
    let (failed, other_app) = (job("test", "FAILURE"), json!({"app": {"slug": "other"}}));
    for namesake in [
        passing().with("/checkSuite/workflowRun/event", "pull_request"),
        passing().with("/checkSuite/workflowRun/workflow/databaseId", 8),
        passing().with("/checkSuite", other_app),
        status("test", "SUCCESS"),
    ] {
        assert_eq!(
            project.ci([failed.clone(), namesake]).check().summaries(),
            ["CI is failing: test"]
        );
    }
}

#[test]
fn a_workflow_run_without_jobs_speaks_for_itself() {
    let project = Project::new();
    project
        .ci([suite("QUEUED")])
        .check()
        .is("unverified")
        .says("still running: CI");
    project
        .ci([suite("ACTION_REQUIRED")])
        .check()
        .is("needs_human");
    project
        .ci([suite("STARTUP_FAILURE")])
        .check()
        .says("CI is failing: CI");
    project
        .ci([suite("IN_PROGRESS"), job("first", "SUCCESS")])
        .check()
        .is("unverified");
    project
        .ci([suite("IN_PROGRESS"), job("deploy", "WAITING")])
        .check()
        .omits("still running");
    let both = project
        .ci([suite("FAILURE"), job("test", "FAILURE")])
        .check();
    assert_eq!(both.summaries(), ["CI is failing: test"]);
}

#[test]
fn another_apps_empty_suite_is_ignored() {
    let idle = suite("QUEUED")
        .with("/workflowRun", ())
        .with("/app/slug", "other");
    Project::new().ci([idle]).check().is("done");
}

#[test]
fn no_checks_is_done_only_where_none_are_expected() {
    let mut project = Project::new();
    project.check().is("done");
    project.add_workflow();
    project
        .check()
        .is("unverified")
        .says("No CI ran on this commit");
    project
        .ci([status("cla", "SUCCESS")])
        .check()
        .is("done")
        .says("No workflow ran");
}

#[test]
fn ci_is_not_judged_before_head_is_pushed_or_when_it_is_switched_off() {
    let mut project = Project::new();
    project.add_workflow();
    project.ci([job("test", "FAILURE")]);
    project.sandbox.set("MAESTRO_CI_CHECK_BLOCK", "0");
    project.check().is("done");
    project.sandbox.set("MAESTRO_CI_CHECK_BLOCK", "1");
    project
        .sandbox
        .sh("work", "git commit -qm fix --allow-empty");
    project.check().says("not pushed").omits("CI");
}

#[test]
fn a_failure_on_the_third_page_is_found() {
    let project = Project::new();
    let passing = (0..250).map(|n| job(&format!("shard {n}"), "SUCCESS"));
    project
        .github
        .hub()
        .reports_on(REPOSITORY, &project.head)
        .extend(passing);
    project.check().is("done");
    assert_eq!(project.github.requests().len(), 3);
    project.github.report("HEAD", job("last", "FAILURE"));
    assert_eq!(project.check().summaries(), ["CI is failing: last"]);
}

#[test]
fn a_forks_checks_are_found_upstream_or_in_a_third_repository() {
    for base in ["upstream/widgets", "sibling/widgets"] {
        let project = Project::new();
        let mut hub = project.github.hub();
        hub.parent = Some("upstream/widgets");
        hub.pull = Some(pull().with("/baseRepository/nameWithOwner", base));
        let passing = (0..100).map(|n| job(&format!("shard {n}"), "SUCCESS"));
        hub.reports_on(base, &project.head)
            .extend(passing.chain([job("test", "FAILURE")]));
        drop(hub);
        assert_eq!(project.check().summaries(), ["CI is failing: test"]);
        let asked = project.github.requests().pop().unwrap().path;
        assert!(
            asked.starts_with(&format!("/repos/{base}/actions/jobs/")),
            "{asked}"
        );
    }
}

#[test]
fn a_failure_that_the_base_has_too_is_for_a_human_under_session_scope() {
    let mut project = Project::with_pull();
    project.github.report("main", job("flaky", "FAILURE"));
    project.github.report("main", job("lint", "SUCCESS"));
    let checked = project.ci([job("flaky", "FAILURE")]).check();
    checked
        .is("needs_human")
        .says("the base branch fails these too: flaky");
    assert_eq!(project.stop(), None);

    project.github.report("HEAD", job("lint", "FAILURE"));
    assert_eq!(project.check().summaries(), ["CI is failing: lint"]);
    project.sandbox.set("MAESTRO_SCOPE", "repository");
    assert_eq!(project.check().summaries(), ["CI is failing: flaky, lint"]);
}

#[test]
fn on_the_default_branch_the_base_is_where_the_session_began() {
    let mut project = Project::new();
    project.sandbox.sh("work", "git switch -q main");
    project.github.report("main", job("flaky", "FAILURE"));
    project.hook().start();
    project.push("echo more >> README");
    project.ci([job("flaky", "FAILURE"), job("lint", "FAILURE")]);
    assert!(project.stop().unwrap().contains("CI is failing: lint\n"));
}

#[test]
fn a_run_that_failed_without_a_failing_job_is_not_green() {
    let project = Project::new();
    let checked = project
        .ci([suite("FAILURE"), job("plan", "SUCCESS")])
        .check();
    assert_eq!(checked.summaries(), ["CI is failing: CI"]);
}

/// A session has started on a green `main`, and somebody has broken it since.
fn with_main_broken_by_a_peer() -> Project {
    let project = Project::new();
    project.sandbox.sh("work", "git switch -q main");
    project.hook().start();
    project.sandbox.sh(
        "",
        "git clone -q $ORIGIN peer; cd peer; git commit -qm broken --allow-empty; git push -q
        cd ../work; git pull -q",
    );
    project.github.report("HEAD", job("test", "FAILURE"));
    project
}

#[test]
fn a_failure_that_was_only_pulled_is_not_the_sessions() {
    let mut project = with_main_broken_by_a_peer();
    project.sandbox.write("work/new", "x");
    assert!(!project.stop().unwrap().contains("CI"));

    project.push("true");
    project.ci([job("test", "FAILURE")]);
    project.check_with(&["--session", "s1"]).is("needs_human");
    project.ci([job("test", "FAILURE"), job("lint", "FAILURE")]);
    assert!(project.stop().unwrap().contains("CI is failing: lint\n"));
}

#[test]
fn a_branch_that_was_pushed_and_left_is_judged_in_place_of_head() {
    let mut project = with_main_broken_by_a_peer();
    project.push("git switch -qc fix; echo fix >> README");
    project.sandbox.sh("work", "git switch -q main");
    project.ci([job("test", "SUCCESS")]);
    project.check_with(&["--session", "s1"]).is("done");
    assert_eq!(project.github.requests().len(), 1);
    let reason = project.ci([job("lint", "FAILURE")]).stop().unwrap();
    assert!(
        reason.contains("On fix: CI is failing: lint\n  Go back to it first: git switch fix\n"),
        "{reason}"
    );
}

#[test]
fn a_preview_that_needs_somebodys_leave_is_for_a_human() {
    let project = Project::new();
    let refused =
        status("preview", "FAILURE").with("/description", "Authorization required to deploy.");
    let checked = project
        .ci([refused.clone(), job("test", "SUCCESS")])
        .check();
    checked
        .is("needs_human")
        .says("approval or action: preview");
    let broken = refused.with("/description", "Deployment has failed");
    project.ci([broken]).check().is("work_remains");
}

#[test]
fn checks_can_be_left_out_by_name() {
    let project = Project::new();
    project
        .require(&["sign-off", "coverage/patch"])
        .sandbox
        .write(
            "home/.maestro/maestro.toml",
            "ignore_checks = ['audit (linux) [beta]', 'coverage/*', '*-off', 'a*b*c']",
        );
    let left_out = [
        job("audit (linux) [beta]", "FAILURE"),
        status("sign-off", "PENDING"),
    ];
    let checked = project.ci(left_out.clone()).check_with(&["--wait"]);
    checked
        .is("done")
        .says("`ignore_checks` leaves them out")
        .says("sign-off");
    assert_eq!(project.github.requests().len(), 1);

    let near = ["audit", "abc", "a-b-c", "ac", "x/coverage/y"].map(|name| status(name, "FAILURE"));
    let checked = project.ci(left_out.into_iter().chain(near)).check();
    assert_eq!(
        checked.summaries(),
        ["CI is failing: audit, ac, x/coverage/y"]
    );
}
