//! Running in a job of Gitea's Actions, with the variables and the token that the server gives it.

use crate::project::Project;
use crate::support::gitea::{AGENT, MAINTAINER, SERVER};
use crate::support::hook::maestro;

const WORKFLOW: &str =
    "name: CI\non: pull_request\njobs:\n  agent: {runs-on: host, steps: [{run: make}]}\n";

fn in_job() -> Project {
    Project::with_workflow(Some(WORKFLOW))
        .gitea
        .open_pull(AGENT, "topic", "Another run, first");
    let mut project = Project::with_workflow(Some(WORKFLOW));
    project.gitea.open_pull(AGENT, "topic", "Topic");
    let task = project
        .gitea
        .runner()
        .take(&project.head, "pull_request", "agent");
    let sandbox = &mut project.sandbox;
    for field in "api_url server_url repository ref sha head_ref run_id run_number token".split(' ')
    {
        sandbox.set(
            &format!("GITHUB_{}", field.to_uppercase()),
            task.context[field].as_str().unwrap(),
        );
    }
    let event = sandbox.write("event.json", task.context["event"].to_string());
    sandbox.set("GITHUB_EVENT_PATH", event);
    sandbox.set("GIT_PASSWORD", task.context["token"].as_str().unwrap());
    for (name, value) in [
        ("GITHUB_ACTIONS", "true"),
        ("GITEA_INSTANCE_URL", ""),
        ("GITEA_TOKEN", ""),
    ] {
        sandbox.set(name, value);
    }
    sandbox.sh("work", "git switch -q --detach; git branch -qD main topic");
    project
}

#[test]
fn the_jobs_token_reads_the_pull_request_and_its_own_run_is_left_out() {
    let project = in_job();
    project.check().is("done").omits("HTTP");
    let doctor = maestro(&project.sandbox, &["doctor"]).stdout;
    assert!(doctor.contains("from GITHUB_TOKEN, for Gitea"), "{doctor}");
    project.gitea.report(&project.head, "outside", "failure");
    project
        .gitea
        .review(MAINTAINER, "COMMENT", "", &[(2, "Why?")]);
    project
        .check()
        .says("CI is failing: outside")
        .says("| Why?")
        .omits("agent");
}

#[test]
fn a_push_with_the_jobs_token_starts_nothing_and_a_persons_does() {
    let mut project = in_job();
    project
        .sandbox
        .sh("work", "echo more >> README; git commit -qam more");
    project
        .check()
        .is("work_remains")
        .says("HEAD:refs/heads/topic");
    project
        .sandbox
        .sh("work", "git push -q origin HEAD:refs/heads/topic");
    project
        .check()
        .is("done")
        .says("own token starts no workflow");
    project.sandbox.set("GITEA_TOKEN", SERVER.token(AGENT));
    project.check().is("unverified").says("No CI ran");
}
