//! The wait for CI. Its pauses are tested beside the schedule; a short limit here brings the last
//! poll forward.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::project::Project;
use crate::support::github::nodes::{MAINTAINER, comment, job, thread};
use crate::support::github::{REPOSITORY, refusal};
use crate::support::hook::{log, maestro};
use crate::support::http::{Request, Response};
use crate::support::sandbox::{Ran, run_with_input, wait_until};

/// Each poll shows the next of `polls`, and the second comes after five seconds.
fn in_turn(project: &mut Project, polls: [Vec<Value>; 2]) {
    project.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "5");
    let mut polls = polls.into_iter();
    project.github.hub().on_poll = Some(Box::new(move |hub, sha| {
        if let Some(reports) = polls.next() {
            *hub.reports_on(REPOSITORY, sha) = reports;
        }
    }));
}

fn running() -> Vec<Value> {
    vec![job("test", "IN_PROGRESS")]
}

#[test]
fn a_stop_waits_for_checks_to_appear_and_fail() {
    let mut project = Project::new();
    project.add_workflow();
    in_turn(&mut project, [vec![], vec![job("test", "FAILURE")]]);
    assert!(project.stop().unwrap().contains("CI is failing: test"));
    let entries = log(&project.sandbox);
    assert_eq!(
        [&entries[0]["event"], &entries[1]["event"]],
        ["waiting", "stop"]
    );
}

#[test]
fn check_waits_on_request_and_shows_its_progress() {
    let mut project = Project::new();
    in_turn(&mut project, [running(), vec![job("test", "SUCCESS")]]);
    let ran = maestro(&project.sandbox, &["check", "--wait"]);
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    assert!(ran.stderr.contains("Waiting for test"), "{ran:#?}");
}

#[test]
fn the_first_failure_ends_the_wait() {
    let project = Project::new();
    project.ci([job("slow", "IN_PROGRESS"), job("lint", "FAILURE")]);
    assert!(project.stop().unwrap().contains("CI is failing: lint"));
    let hub = project.github.hub();
    assert_eq!(hub.exchanges.len(), 2, "one poll, and the base branch");
}

#[test]
fn there_is_no_wait_with_work_left_with_a_person_present_or_at_zero() {
    let mut project = Project::new();
    project.ci(running());
    let mut attended = project
        .sandbox
        .command(env!("CARGO_BIN_EXE_stop-validator"));
    run_with_input(
        attended.env("MAESTRO_ENFORCE", "1"),
        project.hook().payload("Stop"),
    );
    project.sandbox.write("work/new.txt", "new");
    assert!(project.stop().is_some());
    project.sandbox.sh("work", "rm new.txt");
    project.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "0");
    assert_eq!(project.stop(), None);
    assert_eq!(project.github.requests().len(), 3);
}

#[test]
fn a_thread_that_was_delivered_does_not_end_the_wait() {
    let mut project = Project::with_pull();
    project
        .github
        .hub()
        .threads
        .push(thread(&[comment(MAINTAINER, "Rename this.")]));
    assert!(
        project
            .ci(running())
            .stop()
            .unwrap()
            .contains("Rename this.")
    );
    in_turn(&mut project, [running(), vec![job("test", "FAILURE")]]);
    assert!(project.stop().unwrap().contains("CI is failing: test"));
}

#[test]
fn the_deadline_ends_the_wait_with_an_answer() {
    let project = Project::new();
    let checked = project
        .ci(running())
        .check_with(&["--wait", "--deadline", "9"]);
    checked.is("unverified").says("CI is still running: test");
}

#[test]
fn an_outage_during_the_wait_keeps_what_was_known() {
    let mut project = Project::new();
    in_turn(&mut project, [running(), running()]);
    let mut requests = 0..;
    project.github.hub().intercept = Some(Box::new(move |_| {
        (requests.next() > Some(0)).then(|| refusal(502, ""))
    }));
    project
        .check_with(&["--wait"])
        .is("unverified")
        .says("HTTP 502")
        .says("still running: test");
}

/// A project whose first request is refused with this `Retry-After`.
fn rate_limited_once(retry_after: &'static str, wait_seconds: &str) -> Project {
    let mut project = Project::new();
    project.sandbox.set("MAESTRO_CI_WAIT_SECONDS", wait_seconds);
    let mut retry_after = Some(retry_after);
    project.github.hub().intercept = Some(Box::new(move |_| {
        let seconds = retry_after.take()?;
        Some(refusal(403, "").header("retry-after", seconds))
    }));
    project
}

#[test]
fn a_short_retry_after_is_obeyed() {
    // Without the header, the next poll would come after 15 seconds.
    let project = rate_limited_once("20", "600");
    project.check_with(&["--wait"]).is("done");
    let requests = project.github.requests();
    let pause = requests[1].received - requests[0].received;
    assert!(pause >= Duration::from_secs(20), "{pause:?}");
}

#[test]
fn a_first_request_that_fails_is_tried_again_within_the_wait() {
    let failures: [fn() -> Response; 3] = [
        || refusal(502, ""),
        || {
            Response::json(
                200,
                &json!({"errors": [{"message": "Something went wrong while executing your query."}]}),
            )
        },
        || refusal(403, "You have exceeded a secondary rate limit").header("retry-after", "1"),
    ];
    for failure in failures {
        let mut project = Project::new();
        project.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "3");
        let mut failure = Some(failure);
        project.github.hub().intercept = Some(Box::new(move |_| Some(failure.take()?())));
        let reason = project.ci([job("test", "FAILURE")]).stop().unwrap();
        assert!(reason.contains("CI is failing: test"), "{reason}");
    }
}

/// Takes a minute: two real pauses between probes.
#[test]
fn a_jobs_token_waits_by_conditional_requests() {
    let project = Project::with_pull();
    project.ci(running()).github.hub().limits.hourly = 1000;
    let is_conditional = |request: &Request| request.header("if-none-match").is_some();
    std::thread::scope(|scope| {
        let checking = scope.spawn(|| project.check_with(&["--wait"]));
        wait_until("the first probes", || project.github.requests().len() == 4);
        project.ci([job("test", "SUCCESS")]);
        checking.join().unwrap().is("done");
    });
    assert!(project.github.requests().iter().any(is_conditional));
    assert_eq!(project.github.hub().limits.points_used, 2);
}

#[test]
fn a_wait_leaves_the_last_two_hundred_points_to_others() {
    let project = Project::new();
    project.ci(running()).github.hub().limits.points_used = 4799;
    let checked = project.check_with(&["--wait"]);
    checked
        .is("unverified")
        .says("left to other jobs")
        .says("still running: test");
    assert_eq!(project.github.hub().limits.points_left(), 200);
}

#[test]
fn a_retry_after_that_outlasts_the_wait_ends_it() {
    let project = rate_limited_once("20", "5");
    let checked = project.check_with(&["--wait"]);
    checked.is("unverified").says("rate limit");
    assert_eq!(project.github.requests().len(), 1);
}

#[test]
fn sigterm_ends_the_wait_without_another_request() {
    let project = Project::new();
    let mut command = project.ci(running()).hook().command();
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut hook = command.spawn().unwrap();
    hook.stdin
        .take()
        .unwrap()
        .write_all(project.hook().payload("Stop").as_bytes())
        .unwrap();
    wait_until("the first poll", || !project.github.requests().is_empty());
    kill(Pid::from_raw(hook.id().cast_signed()), Signal::SIGTERM).unwrap();
    let ran = Ran::from(hook.wait_with_output().unwrap());
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    assert_eq!(project.github.requests().len(), 1);
}

#[test]
#[ignore = "takes ten minutes"]
fn a_real_ten_minute_wait_makes_thirteen_requests() {
    let project = Project::with_pull();
    let ran = project
        .ci(running())
        .hook()
        .args(&["--deadline", "3500"])
        .stop();
    assert!(ran.stderr.contains("CI is still running: test"), "{ran:#?}");
    assert_eq!((ran.code, project.github.requests().len()), (Some(0), 13));
}
