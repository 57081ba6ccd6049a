//! Outages, limits and partial answers allow the stop, say why, and are never green.

use std::io::Read;

use serde_json::{Value, json};

use crate::project::Project;
use crate::support::github::nodes::{MAINTAINER, With, comment, job, job_log, pull, suite, thread};
use crate::support::github::{REPOSITORY, refusal};
use crate::support::http::Response;

fn answering(response: fn() -> Response) -> Project {
    let project = Project::new();
    project.github.hub().intercept = Some(Box::new(move |_| Some(response())));
    project
}

/// Nulls the part of each answer at `path`, with the error that GitHub gives for it.
fn withhold(project: &Project, path: &'static str, kind: &'static str) {
    project.github.hub().tamper = Some(Box::new(move |answer| {
        *answer["data"].pointer_mut(path).unwrap() = Value::Null;
        let steps: Vec<_> = path.split('/').skip(1).collect();
        answer["errors"] = json!([{"type": kind, "path": steps, "message": "Withheld"}]);
    }));
}

#[test]
fn each_way_of_failing_is_unverified_after_one_request_where_there_is_no_wait() {
    type Case = (fn() -> Response, &'static str);
    let cases: [Case; 9] = [
        (
            || Response::new(502, "text/html", "<h1>Unicorn</h1>"),
            "HTTP 502",
        ),
        (
            || refusal(504, "We couldn't respond in time"),
            "HTTP 504: We couldn't",
        ),
        (
            || refusal(401, "Bad credentials"),
            "refused the token from GITHUB_TOKEN",
        ),
        (
            || refusal(403, "Resource protected by SAML"),
            "HTTP 403: Resource protected",
        ),
        (
            || refusal(403, "You have exceeded a secondary rate limit"),
            "rate limit is used up",
        ),
        (
            || refusal(429, "").header("retry-after", "900"),
            "rate limit is used up",
        ),
        (
            || Response::new(200, "text/html", "<h1>Sign in to the network</h1>"),
            "not JSON",
        ),
        (
            || Response::json(200, &json!({"data": {}})),
            "holds no repository",
        ),
        (
            || Response::json(200, &json!({"data": {"repository": {"ref": 7}}})),
            "cannot be read",
        ),
    ];
    for (response, words) in cases {
        let mut project = answering(response);
        project.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "0");
        assert_eq!(project.stop(), None, "{words}");
        assert_eq!(project.github.requests().len(), 1, "{words}");
        project.check().is("unverified").says(words);
    }
}

#[test]
fn a_spent_primary_limit_comes_as_http_200() {
    let project = answering(|| {
        Response::json(
            200,
            &json!({"errors": [{"type": "RATE_LIMITED", "message": "Slow down"}]}),
        )
        .header("x-ratelimit-remaining", "0")
        .header("x-ratelimit-reset", "99999999999")
    });
    assert_eq!(project.stop(), None);
    project.check().is("unverified").says("rate limit");
}

#[test]
fn an_endless_answer_and_a_silent_server_are_given_up() {
    let endless = answering(|| {
        Response::streamed("application/json", |stream| {
            std::io::copy(&mut std::io::repeat(b' '), stream).map(drop)
        })
    });
    endless.check().is("unverified").says("larger than 16 MB");
    let silent = answering(|| {
        Response::streamed("application/json", |stream| stream.read(&mut [0]).map(drop))
    });
    silent
        .check_with(&["--deadline", "5"])
        .is("unverified")
        .says("in time");
}

#[test]
fn a_repository_that_the_token_cannot_see_is_unverified() {
    let project = Project::new();
    let url = "git@github.com:acme/private";
    project.sandbox.sh(
        "work",
        &format!("git remote set-url origin {url}; git config url.$ORIGIN.insteadOf {url}"),
    );
    project
        .check()
        .is("unverified")
        .says("Could not resolve to a Repository");
}

#[test]
fn an_outage_does_not_hide_what_git_proves() {
    let project = answering(|| refusal(500, ""));
    project.sandbox.write("work/new.txt", "new");
    assert!(project.stop().unwrap().contains("new.txt"));
}

#[test]
fn a_partial_answer_keeps_its_data_and_marks_the_rest_unknown() {
    let mut project = Project::with_pull();
    project.sandbox.set("MAESTRO_PULL_REQUEST_BLOCK", "1");
    withhold(
        &project,
        "/repository/ref/associatedPullRequests",
        "INTERNAL",
    );
    project
        .check()
        .is("unverified")
        .says("The pull request was not fully checked");
    assert_eq!(
        project.ci([job("test", "FAILURE")]).check().summaries(),
        ["CI is failing: test"]
    );

    withhold(&project, "/repository/object", "INTERNAL");
    project
        .check()
        .is("unverified")
        .says("CI was not fully checked: GitHub said: Withheld");
    project
        .github
        .hub()
        .threads
        .push(thread(&[comment(MAINTAINER, "Rename this.")]));
    project.check().says("Rename this.");
}

#[test]
fn a_list_that_is_cut_short_is_never_clear() {
    let project = Project::new();
    project
        .github
        .hub()
        .reports_on(REPOSITORY, &project.head)
        .extend(vec![job("test", "SUCCESS"); 101]);
    project.github.hub().intercept = Some(Box::new(|request| {
        request.json()["variables"]["checks"]
            .is_string()
            .then(|| refusal(502, ""))
    }));
    project.check().is("unverified").says("cut short");
}

#[test]
fn a_list_without_an_end_is_left_after_twenty_pages() {
    let project = Project::new();
    project.ci([job("test", "SUCCESS")]).github.hub().tamper = Some(Box::new(|answer| {
        let cursor = job("", "SUCCESS")["databaseId"].to_string();
        answer["data"]["repository"]["object"]["statusCheckRollup"]["contexts"] = json!({"pageInfo": {"hasNextPage": true, "endCursor": cursor}, "nodes": [job("test", "SUCCESS")]});
    }));
    project.check().is("unverified").says("cut short");
    assert_eq!(project.github.requests().len(), 20);
}

#[test]
fn a_token_that_cannot_read_check_runs_falls_back_to_workflow_runs() {
    let project = Project::new();
    project.ci([job("test", "SUCCESS")]);
    withhold(
        &project,
        "/repository/object/statusCheckRollup/contexts/nodes/0",
        "FORBIDDEN",
    );
    project.github.hub().forbidden = vec!["runs"];
    project
        .check()
        .is("unverified")
        .says("cannot read some of the checks");

    project.github.hub().forbidden.clear();
    let run = |id, conclusion| json!({"id": id, "workflow_id": 7, "event": "push", "name": "CI", "status": "completed", "conclusion": conclusion});
    let set = |path: &str, value| {
        project
            .github
            .hub()
            .resources
            .insert(format!("{REPOSITORY}/actions/{path}"), value)
    };
    set(
        "runs",
        json!({"total_count": 1, "workflow_runs": [run(1, "failure")]}),
    );
    set(
        "runs/1/jobs",
        json!({"jobs": [{"id": 4, "conclusion": "success"}, {"id": 5, "conclusion": "failure"}]}),
    );
    project.github.hub().logs.insert(5, job_log("boom"));
    project.check().says("CI is failing: CI").says("| boom");
    let by_commit = format!("head_sha={}", project.head);
    assert!(
        project
            .github
            .requests()
            .iter()
            .any(|request| request.path.contains(&by_commit))
    );

    set(
        "runs",
        json!({"total_count": 2, "workflow_runs": [run(2, "success"), run(1, "failure")]}),
    );
    project
        .check()
        .is("done")
        .says("only workflow runs and statuses were judged");
}

#[test]
fn a_field_that_the_gate_can_do_without_costs_only_a_note() {
    let project = Project::with_pull();
    project.github.hub().parent = Some("upstream/widgets");
    for (field, words) in [
        (
            "rules",
            "The base branch's rules could not be taken into account",
        ),
        ("refUpdateRule", "The base branch's protection"),
        ("baseRef", "The base branch could not"),
        ("parent", "is a fork of could not be taken into account"),
        ("workflowRun", "The workflow runs"),
        ("defaultBranchRef", "The default branch's name"),
    ] {
        project.github.hub().withheld = vec![field];
        project
            .ci([job("test", "SUCCESS")])
            .check()
            .is("done")
            .says(words);
        let failed = project.ci([job("test", "FAILURE")]).check();
        assert_eq!(failed.summaries(), ["CI is failing: test"], "{field}");
    }
}

#[test]
fn a_field_that_could_hide_work_is_never_done_without() {
    let project = Project::new();
    project.ci([job("test", "SUCCESS"), suite("QUEUED")]);
    let upstream = || pull().with("/baseRepository/nameWithOwner", "upstream/widgets");
    for field in [
        "workflowRun",
        "statusCheckRollup",
        "checkSuites",
        "timelineItems",
        "comments",
    ] {
        let mut hub = project.github.hub();
        (hub.withheld, hub.parent, hub.pull) =
            (vec![field], Some("upstream/widgets"), Some(upstream()));
        drop(hub);
        project.check().is("unverified").says("not fully checked");
    }
}
