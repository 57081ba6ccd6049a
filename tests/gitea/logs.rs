//! Finding the log behind a status.

use serde_json::json;

use crate::project::Project;
use crate::support::gitea::{OWNER, SERVER};
use crate::support::http::{Response, Server};

const TWO_JOBS: &str = "name: CI\non: push\njobs:
  lint: {runs-on: host, steps: [{run: make}]}
  test: {runs-on: host, steps: [{run: make}]}\n";

/// In a second repository at least, so that no run's number is its id.
fn failed() -> Project {
    Project::with_workflow(Some(TWO_JOBS)).await_statuses(2);
    let project = Project::with_workflow(Some(TWO_JOBS));
    let mut runner = project.gitea.runner();
    for (job, result, output) in [
        ("lint", "SUCCESS", "error: not this"),
        ("test", "FAILURE", "error: bent"),
    ] {
        let task = runner.take(&project.head, "push", job);
        assert_ne!(task.context["run_id"], task.context["run_number"]);
        runner.finish(&task, result, output);
    }
    drop(runner);
    project
}

#[test]
fn a_writer_gets_a_public_log_and_only_the_owner_a_private_one() {
    let mut project = failed();
    let link = format!(
        "| {}/{}/actions/runs/2/jobs/1",
        SERVER.url(),
        project.gitea.repository
    );
    project
        .check()
        .says("\n| error: bent\n")
        .says(&link)
        .omits("not this");
    project
        .gitea
        .call(OWNER, "PATCH ", &json!({"private": true}));
    let checked = project.check();
    checked
        .is("work_remains")
        .says("CI is failing: CI / test")
        .says("only to an owner's token");
    project.become_user(OWNER);
    project.check().says("\n| error: bent\n").omits("not this");
}

/// Forgejo cannot be run here. This puts the fields that its source has in place of Gitea's.
#[test]
fn forgejos_lists_of_runs_and_jobs_lead_to_the_log_too() {
    let mut project = failed();
    let forgejo = Server::start(|request| {
        let answer = SERVER.relay(&request.path);
        let mut body = answer.body.replace("\"run_number\"", "\"index_in_repo\"");
        if request.path.contains("/jobs?") {
            let listed: serde_json::Value = serde_json::from_str(&body).unwrap();
            let jobs = listed["jobs"].as_array().unwrap().iter();
            body = json!(jobs.map(|job| json!({"id": job["id"]})).collect::<Vec<_>>()).to_string();
        }
        Response::new(answer.status, "application/json", body)
    });
    project.move_to(&forgejo);
    project.check().says("\n| error: bent\n").omits("not this");
}
