//! Inside a GitHub Actions job.

use serde_json::json;

use crate::project::Project;
use crate::support::github::REPOSITORY;
use crate::support::github::nodes::{MAINTAINER, RUN, With, changes_requested, job, suite};
use crate::support::hook::maestro;

pub fn enter_workflow(project: &mut Project) {
    for (name, value) in [
        ("GITHUB_ACTIONS", "true".into()),
        ("GITHUB_SERVER_URL", "https://github.com".into()),
        ("GITHUB_REPOSITORY", REPOSITORY.into()),
        ("GITHUB_RUN_ID", (RUN + 1).to_string()),
        (
            "GITHUB_OUTPUT",
            project.sandbox.path("output").display().to_string(),
        ),
        (
            "GITHUB_STEP_SUMMARY",
            project.sandbox.path("summary").display().to_string(),
        ),
    ] {
        project.sandbox.set(name, value);
    }
}

/// What `actions/checkout` makes on `pull_request`: the test merge alone, detached.
fn check_out_test_merge(from: &str) -> Project {
    let mut project = Project::with_pull();
    let merge = project.sandbox.sh(
        "",
        "merge=$(git -C work commit-tree -p main -p topic -m merge topic^{tree})
        git -C work push -q origin $merge:refs/pull/42/merge
        rm -rf work; git init -q work; cd work
        git remote add origin https://github.com/acme/widgets.git
        git fetch -q --depth 1 origin refs/pull/42/merge; git switch -q --detach FETCH_HEAD; echo $merge",
    );
    let event = json!({"pull_request": {"number": 42, "head": {"sha": project.head, "repo": {"full_name": from}}}});
    let event = project
        .sandbox
        .write("event.json", format!("\u{feff}{event}\r\n"));
    enter_workflow(&mut project);
    project.sandbox.set("GITHUB_EVENT_PATH", event);
    project.sandbox.set("GITHUB_SHA", merge);
    project.sandbox.set("GITHUB_REF", "refs/pull/42/merge");
    project.sandbox.set(
        "GITHUB_HEAD_REF",
        if from == REPOSITORY { "topic" } else { "main" },
    );
    project
}

#[test]
fn a_test_merge_is_judged_as_the_pull_requests_head() {
    for from in [REPOSITORY, "contributor/widgets"] {
        let project = check_out_test_merge(from);
        project.check().is("done");
        project
            .github
            .hub()
            .reports_on(REPOSITORY, &project.head)
            .push(job("test", "FAILURE"));
        let review = changes_requested(MAINTAINER, &project.head, "Add a test.");
        project.github.hub().reviews.push(review);
        assert_eq!(
            project.check().summaries(),
            ["CI is failing: test", "PR #42 has changes requested."]
        );
    }
}

#[test]
fn a_commit_on_top_of_the_test_merge_must_be_pushed() {
    let project = check_out_test_merge(REPOSITORY);
    project
        .sandbox
        .sh("work", "echo fix >> README; git commit -qam fix");
    project.check().says("1 commit").says("refs/heads/topic");
    project
        .sandbox
        .sh("work", "git fetch -q --deepen 1 origin refs/pull/42/merge; git push -q origin HEAD:refs/heads/topic");
    project.check().is("done");
}

#[test]
fn a_new_branch_pushed_from_a_shallow_clone_is_pushed() {
    let mut project = Project::new();
    project.sandbox.sh(
        "",
        "rm -rf work; git clone -q --depth 1 file://$ORIGIN work; cd work
        git remote set-url origin https://github.com/acme/widgets.git; git switch -qc fix",
    );
    enter_workflow(&mut project);
    project.push("echo fix >> README");
    assert_eq!(
        project.ci([job("test", "FAILURE")]).check().summaries(),
        ["CI is failing: test"]
    );
}

#[test]
fn our_own_run_is_neither_waited_for_nor_held_against_us() {
    let mut project = Project::new();
    project.add_workflow();
    enter_workflow(&mut project);
    project.sandbox.set("GITHUB_RUN_ID", RUN.to_string());
    // Without `actions: read`, only the job's address tells its run.
    let unseen = job("agent 2", "IN_PROGRESS").with("/checkSuite/workflowRun", ());
    project.ci([
        suite("IN_PROGRESS"),
        job("agent", "IN_PROGRESS"),
        job("sibling", "FAILURE"),
        unseen,
    ]);
    project.check_with(&["--wait"]).is("done");
    assert_eq!(project.github.requests().len(), 1);
}

#[test]
fn a_push_that_starts_no_workflow_is_reported_without_a_wait() {
    let mut project = Project::new();
    project.add_workflow();
    enter_workflow(&mut project);
    project
        .check_with(&["--wait"])
        .is("done")
        .says("GITHUB_TOKEN starts no workflow");
    project
        .ci([suite("ACTION_REQUIRED")])
        .check_with(&["--wait"])
        .is("needs_human");
    project.ci([]).require(&["test"]);
    let checked = project.check_with(&["--wait"]);
    checked
        .is("unverified")
        .says("required checks: test. A push made with GITHUB_TOKEN");
    assert_eq!(project.github.requests().len(), 3);
}

#[test]
fn a_checkout_of_another_user_is_unverified_with_the_mend() {
    let mut project = Project::new();
    enter_workflow(&mut project);
    project.sandbox.set("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    assert_eq!(project.stop(), None);
    project.check().is("unverified").says("safe.directory");
}

#[test]
fn check_adds_to_the_summary_and_sets_the_outcome() {
    let mut project = Project::new();
    enter_workflow(&mut project);
    project.sandbox.write("output", "earlier=1\n");
    project.check();
    project
        .ci([
            job("deploy", "WAITING"),
            job("test", "FAILURE").with("/detailsUrl", ()),
        ])
        .check();
    assert_eq!(
        project.sandbox.read("output"),
        "earlier=1\noutcome=done\noutcome=work_remains\n"
    );
    insta::assert_snapshot!(project.sandbox.read("summary"));
}

#[test]
fn a_summary_that_cannot_be_written_changes_no_outcome() {
    let mut project = Project::new();
    enter_workflow(&mut project);
    project.sandbox.set(
        "GITHUB_STEP_SUMMARY",
        project.sandbox.path("missing/summary"),
    );
    let ran = maestro(&project.sandbox, &["check"]);
    assert_eq!(ran.code, Some(0));
    assert!(
        ran.stderr.contains("cannot write GITHUB_STEP_SUMMARY"),
        "{ran:#?}"
    );
}

#[test]
fn a_token_other_than_the_workflows_is_expected_to_start_ci() {
    let mut project = Project::new();
    project.add_workflow();
    enter_workflow(&mut project);
    project
        .sandbox
        .set("GH_TOKEN", crate::support::github::TOKEN);
    project.sandbox.set("GITHUB_TOKEN", "the-workflows-own");
    let checked = project.check();
    checked.is("unverified").omits("starts no workflow");

    project
        .sandbox
        .set("GITHUB_TOKEN", crate::support::github::TOKEN);
    project.check().is("done");
    project.sandbox.set("MAESTRO_PUSH_STARTS_CI", "1");
    project.check().is("unverified").says("No CI ran");
}

#[test]
fn an_apps_token_that_has_run_out_is_named_as_that() {
    let mut project = Project::new();
    enter_workflow(&mut project);
    project.sandbox.set("GITHUB_TOKEN", "ghs_of-an-hour-ago");
    project
        .check()
        .is("unverified")
        .says("an app's token lasts an hour");
}
