//! Refusals, limits and outages, and what the doctor says of them.

use std::io::Write;

use serde_json::json;

use crate::project::Project;
use crate::support::gitlab::things::{MAINTAINER, job, note, thread};
use crate::support::hook::maestro;
use crate::support::http::{Response, Server};
use crate::support::report::check;

#[test]
fn retry_after_is_obeyed_though_the_body_is_plain_text() {
    let mut project = Project::new();
    project.jobs([job("test", "failed")]);
    let limit = |project: &Project, seconds: &'static str| {
        let mut pause = Some(seconds);
        project.lab().intercept = Some(Box::new(move |request| {
            let pause = pause.take_if(|_| request.path.contains("/pipelines?"))?;
            Some(Response::new(429, "text/plain", "Retry later\n").header("retry-after", pause))
        }));
    };
    project.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "2");
    limit(&project, "3600");
    check(&project.sandbox, &["--wait"])
        .is("unverified")
        .says("GitLab's rate limit is used up");
    assert!(
        project
            .gitlab
            .requests()
            .last()
            .unwrap()
            .path
            .contains("/pipelines?")
    );
    limit(&project, "1");
    check(&project.sandbox, &["--wait"]).is("work_remains");
}

#[test]
fn what_cannot_be_read_is_unverified_and_the_rest_still_counts() {
    let project = Project::with_request();
    project.jobs([job("test", "success")]);
    for part in [
        "pipelines",
        "jobs",
        "trigger_jobs",
        "statuses",
        "discussions",
        "reviewers",
        "merge_requests",
    ] {
        project.lab().forbidden = vec![part];
        project
            .check()
            .is("unverified")
            .says("GitLab answered HTTP 403");
    }
    project.jobs([job("test", "failed")]).lab().forbidden = vec!["discussions", "trace"];
    project
        .check()
        .is("work_remains")
        .says("Its log could not be read");
}

#[test]
fn an_answer_of_another_shape_never_passes_for_an_empty_one() {
    let project = Project::with_request();
    project.jobs([job("test", "success")]);
    for part in [
        "widgets",
        "/pipelines?",
        "/jobs?",
        "/merge_requests?",
        "/discussions?",
    ] {
        project.lab().intercept = Some(Box::new(move |request| {
            request
                .path
                .contains(part)
                .then(|| Response::json(200, &json!({})))
        }));
        project.check().is("unverified").says("cannot be read");
    }
}

#[test]
fn a_hidden_project_and_a_server_without_https_are_named_for_what_they_are() {
    let mut project = Project::new();
    project.lab().projects.clear();
    project
        .check()
        .is("unverified")
        .says("no such repository, or the token may not read it");

    let plain = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = plain.local_addr().unwrap().to_string();
    project
        .sandbox
        .pretend_origin_is("git@127.0.0.1:acme/widgets");
    project.sandbox.set("GITLAB_HOST", host);
    let server = std::thread::spawn(move || {
        let (mut stream, _) = plain.accept().unwrap();
        stream
            .write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            .unwrap();
        stream
    });
    project
        .check()
        .is("unverified")
        .says("start its address with http://");
    server.join().unwrap();
}

#[test]
fn a_redirect_takes_the_token_to_no_other_server() {
    let project = Project::new();
    let storage = Server::start(|_| Response::new(200, "text/plain", "error: stored"));
    let redirect = |part: &'static str| {
        let url = storage.url();
        project.lab().intercept = Some(Box::new(move |request| {
            let moved = Response::new(302, "text/plain", "").header("location", &url);
            request.path.contains(part).then_some(moved)
        }));
    };
    project.jobs([job("test", "failed")]);
    redirect("widgets");
    project
        .check()
        .is("unverified")
        .says("the token stays there");
    assert!(storage.requests().is_empty());
    redirect("/trace");
    project.check().says("| error: stored");
    assert_eq!(storage.requests()[0].header("authorization"), None);
}

#[test]
fn the_doctor_names_the_token_and_what_it_cannot_read() {
    let project = Project::with_request();
    project.jobs([project.failed("test", "a private line")]);
    project
        .lab()
        .discussions
        .push(thread(true, vec![note(MAINTAINER, "a private word")]));
    let report = maestro(&project.sandbox, &["doctor", "--live"]).stdout;
    for words in [
        "from GITLAB_TOKEN, for GitLab",
        "GET discussions",
        "GET trace",
        "read: bytes",
    ] {
        assert!(report.contains(words), "{report}");
    }
    assert!(
        !report.contains("private") && !report.contains("HTTP"),
        "{report}"
    );
    project.lab().forbidden = vec!["pipelines"];
    let ran = maestro(&project.sandbox, &["doctor", "--live"]);
    assert!(
        ran.stdout.contains("HTTP 403") && ran.stdout.contains("read_api"),
        "{ran:#?}"
    );
    assert_eq!(ran.code, Some(1));
}
