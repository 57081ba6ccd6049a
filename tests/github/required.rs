//! What the base branch requires.

use serde_json::{Value, json};

use crate::project::Project;
use crate::support::github::nodes::{RUN, With, foreign_job, job, pull, status, suite};

fn with_rule(kind: &str, mut parameters: Value) -> Project {
    let project = Project::new();
    parameters["__typename"] = kind.into();
    let rules = json!([{"parameters": parameters}, {"parameters": null}]);
    project.github.hub().pull = Some(pull().with("/baseRef/rules", rules));
    project
}

fn requiring_from(app: Option<u64>) -> Project {
    let checks = json!({"requiredStatusChecks": [{"context": "scan", "integrationId": app}]});
    with_rule("RequiredStatusChecksParameters", checks)
}

#[test]
fn a_check_that_protection_requires_is_missed_with_an_admins_token_too() {
    let project = Project::new();
    project.require(&["test", "lint"]);
    for is_admin in [false, true] {
        project.github.hub().is_admin = is_admin;
        let checked = project.ci([job("test", "SUCCESS")]).check();
        checked.is("unverified").says("required checks: lint.");
        let checked = project
            .ci([job("test", "SUCCESS"), status("lint", "SUCCESS")])
            .check();
        assert_eq!(checked.is("done").text(), "");
    }
}

#[test]
fn a_workflow_of_the_required_name_is_not_that_check() {
    let project = requiring_from(None);
    let namesake = suite("SUCCESS").with("/workflowRun/workflow/name", "scan");
    project
        .ci([namesake])
        .check()
        .is("unverified")
        .says("required checks: scan.");
    project.ci([job("scan", "SUCCESS")]).check().is("done");
}

#[test]
fn a_check_that_is_required_of_one_app_must_come_from_it() {
    let project = requiring_from(Some(77));
    let by = |kind| status("scan", "SUCCESS").with("/creator", json!({"__typename": kind}));
    for (check, outcome) in [
        (job("scan", "SUCCESS"), "unverified"),
        (by("User"), "unverified"),
        (foreign_job("scan", "SUCCESS", 77), "done"),
        (by("Bot"), "done"),
    ] {
        project.ci([check]).check().is(outcome);
    }
    project
        .ci([job("scan", "SUCCESS")])
        .check()
        .says("scan (from app 77)");
}

#[test]
fn a_required_workflow_must_have_run() {
    let path = ".github/workflows/audit.yml";
    let project = with_rule(
        "WorkflowsParameters",
        json!({"workflows": [{"path": path}]}),
    );
    project
        .ci([job("test", "SUCCESS")])
        .check()
        .is("unverified")
        .says(path);
    for seen_as in [
        path.to_owned(),
        format!("acme/policies/{path}@refs/heads/main"),
    ] {
        let audit = suite("SUCCESS")
            .with("/workflowRun/databaseId", RUN + 1)
            .with("/workflowRun/file/path", seen_as);
        project
            .ci([job("test", "SUCCESS"), audit])
            .check()
            .is("done");
    }
}

#[test]
fn a_forks_own_run_does_not_meet_what_upstream_requires() {
    let project = Project::new();
    project.require(&["test"]).ci([job("test", "SUCCESS")]);
    let mut hub = project.github.hub();
    hub.parent = Some("upstream/widgets");
    hub.pull = hub
        .pull
        .take()
        .map(|pull| pull.with("/baseRepository/nameWithOwner", "upstream/widgets"));
    drop(hub);
    project
        .check()
        .is("unverified")
        .says("required checks: test");
}
