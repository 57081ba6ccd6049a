//! Whether any workflow applies to a push, by the repository's own files.

use crate::project::Project;
use crate::support::github::nodes::{
    LONG_AGO, MAINTAINER, With, changes_requested, job, pull, status,
};
use crate::support::github::refusal;

const FOR_PULLS_AND_MAIN: &str =
    "on:\n  push:\n    branches: [main]\n  pull_request:\n    branches: [main]\n";
const FOR_SOURCE: &str = "on:\n  push:\n    paths: ['src/**']\n";

#[track_caller]
fn assert_none_applies(project: &Project) {
    let before = project.github.requests().len();
    project
        .check_with(&["--wait"])
        .is("done")
        .says("no workflow applies");
    assert_eq!(project.github.requests().len(), before + 1);
}

#[test]
fn ci_for_pull_requests_and_main_is_not_waited_for_on_a_bare_branch() {
    let mut project = Project::new();
    project.set_workflow(FOR_PULLS_AND_MAIN);
    assert_none_applies(&project);
    project.github.hub().pull = Some(pull().with("/baseRef/name", "release"));
    assert_none_applies(&project);
    project.github.hub().pull = Some(pull());
    project.check().is("unverified").says("No CI ran");
    project.push("git switch -q main; git merge -q topic; echo more >> README");
    project.check().is("unverified");
}

#[test]
fn a_push_is_filtered_by_its_own_paths() {
    let mut project = Project::new();
    project.set_workflow(FOR_SOURCE);
    project.push("echo a >> src/lib.txt; git commit -qam source; echo a >> README");
    project.check().is("unverified");
    project.push("echo b >> README");
    assert_none_applies(&project);
    project.push("git mv src/lib.txt lib.txt");
    project.check().is("unverified");
}

#[test]
fn a_new_branch_and_a_pull_request_are_filtered_by_all_their_commits() {
    let mut project = Project::new();
    project.set_workflow(FOR_SOURCE);
    project.push("git switch -qc docs; echo a >> README");
    assert_none_applies(&project);
    project.push(
        "git switch -qc code; echo a >> src/lib.txt; git commit -qam source; echo a >> README",
    );
    project.check().is("unverified");

    project.sandbox.sh("work", "git switch -q topic");
    project.github.hub().pull = Some(pull());
    project.set_workflow("on:\n  pull_request:\n    paths-ignore: [README, .github/**]");
    assert_none_applies(&project);
    project.push("echo a >> src/lib.txt");
    project.push("echo a >> README");
    project.check().is("unverified");
}

#[test]
fn a_push_that_starts_nothing_does_not_hide_the_sessions_red_one() {
    let mut project = Project::new();
    project.set_workflow(FOR_SOURCE);
    project.hook().start();
    for (conclusion, outcome) in [
        ("FAILURE", "work_remains"),
        ("IN_PROGRESS", "unverified"),
        ("SUCCESS", "done"),
    ] {
        project.push("echo a >> src/lib.txt");
        project.ci([job("test", conclusion)]);
        project.push("echo a >> README");
        project.push("echo a >> README");
        project.ci([status("preview", "SUCCESS")]);
        project.check_with(&["--session", "s1"]).is(outcome);
    }
    project.github.hub().intercept = Some(Box::new(|request| {
        request.json()["query"]
            .as_str()?
            .contains("query Base")
            .then(|| refusal(502, ""))
    }));
    project.check_with(&["--session", "s1"]).is("unverified");
}

#[test]
fn a_workflow_for_new_pull_requests_applies_to_a_new_one() {
    let mut project = Project::new();
    project.set_workflow("on: {pull_request: {types: [opened, reopened]}}");
    project.github.hub().pull = Some(pull());
    project.check().is("unverified");
    project.github.hub().pull = Some(pull().with("/createdAt", LONG_AGO));
    assert_none_applies(&project);
}

#[test]
fn a_push_under_another_name_is_judged_by_that_name() {
    let mut project = Project::new();
    project.set_workflow(FOR_PULLS_AND_MAIN);
    let commit = "echo a >> README; git commit -qam more";
    project.sandbox.sh(
        "work",
        &format!("git switch -qc work; {commit}; git push -q origin HEAD:main"),
    );
    project.check().is("unverified").says("No CI ran");
    let head = project.sandbox.sh(
        "work",
        &format!("{commit}; git push -q origin HEAD:topic; git rev-parse HEAD"),
    );
    assert_none_applies(&project);
    project.github.hub().pull = Some(pull());
    project.github.hub().reviews = vec![changes_requested(MAINTAINER, &head, "Add a test.")];
    project.check().says("Add a test.");
}

#[test]
fn the_files_of_the_commit_count_and_one_that_cannot_be_read_may_apply() {
    let mut project = Project::new();
    project.set_workflow("on: [push");
    project
        .check()
        .is("unverified")
        .says(".github/workflows/ci.yml is not valid YAML");
    project.add_workflow();
    project
        .sandbox
        .sh("work", "git sparse-checkout set src; test ! -e .github");
    project.check().is("unverified").says("No CI ran");
}
