//! What a commit's statuses come to.

use serde_json::json;

use crate::project::Project;
use crate::support::gitea::{AGENT, OWNER, SERVER, STRANGER, WORKFLOW};
use crate::support::http::{Response, Server};
use crate::support::sandbox::wait_until;

#[test]
fn each_state_has_its_outcome() {
    let project = Project::new();
    project.check().is("done");
    for (state, outcome, words) in [
        ("pending", "unverified", "CI is still running: outside"),
        ("failure", "work_remains", "| 2 of 9"),
        ("error", "work_remains", "CI is failing: outside"),
        ("warning", "done", "passed with a warning: outside"),
        ("hibernating", "unverified", "does not know (hibernating)"),
        ("skipped", "done", ""),
        ("success", "done", ""),
    ] {
        project.gitea.report(&project.head, "outside", state);
        project.check().is(outcome).says(words);
    }
}

#[test]
fn a_red_status_on_the_second_page_is_found() {
    let project = Project::new();
    project.gitea.report(&project.head, "oldest", "failure");
    for number in 0..55 {
        project
            .gitea
            .report(&project.head, &format!("green {number}"), "success");
    }
    let first_page = project
        .gitea
        .get(&format!("/commits/{}/status?limit=50", project.head));
    assert_eq!(
        (&first_page["state"], &first_page["total_count"]),
        (&json!("success"), &json!(50))
    );
    assert_eq!(project.check().summaries(), ["CI is failing: oldest"]);
}

#[test]
fn a_cancelled_job_is_not_green_and_not_the_agents_to_fix() {
    let project = Project::with_workflow(Some(WORKFLOW));
    project.gitea.run_test(&project.head, "CANCELLED", "");
    project.check().is("unverified").says("CI was cancelled");
}

#[test]
fn the_pending_statuses_of_a_superseded_commit_are_not_waited_for() {
    let mut project = Project::with_workflow(Some(WORKFLOW));
    project.await_statuses(1);
    project.push("echo later >> README");
    project.sandbox.sh("work", "git reset -q --hard HEAD~");
    project.check().is("unverified").omits("still running");
}

#[test]
fn an_unpushed_commit_is_only_unpushed() {
    let project = Project::new();
    project
        .sandbox
        .sh("work", "git commit -qm more --allow-empty");
    project.check().is("work_remains").omits("HTTP");
}

#[test]
fn a_workflow_that_makes_no_status_is_unverified_unless_it_does_not_apply() {
    let mut project = Project::with_workflow(Some("on: [push"));
    project
        .check()
        .is("unverified")
        .says(".gitea/workflows/ci.yml is not valid YAML");
    // Gitea reads only the first of its two folders, and never Forgejo's.
    for folder in [".github", ".forgejo"] {
        project
            .sandbox
            .write(format!("work/{folder}/workflows/ci.yml"), WORKFLOW);
    }
    project.push("echo 'on: workflow_dispatch' > .gitea/workflows/ci.yml");
    project.check().is("done").says("no workflow applies");
    project
        .gitea
        .call(OWNER, "PATCH ", &json!({"has_actions": false}));
    project.push("git rm -rq .gitea");
    project.check().is("done");
    project.push("echo 'steps: []' > .woodpecker.yml");
    project.check().is("unverified").says("No CI ran");
}

#[test]
fn a_required_check_is_a_pattern_that_must_be_met() {
    let project = Project::with_pull();
    let rule = json!({"rule_name": "main", "enable_status_check": true, "status_check_contexts": ["ci/te*"]});
    project.gitea.call(OWNER, "POST /branch_protections", &rule);
    project.gitea.report(&project.head, "ci/lint", "success");
    project
        .check()
        .is("unverified")
        .says("required checks")
        .says("ci/te*");
    project
        .gitea
        .report(&project.head, "ci/test/linux", "success");
    project.check().is("done");
}

const TWO_STAGES: &str = "name: CI\non: pull_request\njobs:
  test: {runs-on: host, steps: [{run: make}]}
  deploy: {needs: test, runs-on: host, steps: [{run: make}]}\n";

#[test]
fn a_forks_statuses_are_upstream_and_a_job_that_needs_another_is_running() {
    let mut project = Project::with_workflow(Some(TWO_STAGES));
    project.push(&format!(
        "git remote set-url origin {}; echo fork >> README",
        project.fork(AGENT)
    ));
    project.check().is("done");
    project.gitea.open_pull(AGENT, "agent:topic", "Forked");
    project.await_statuses(2);
    project
        .check()
        .is("unverified")
        .says("still running")
        .omits("approval");
    let mut runner = project.gitea.runner();
    let test = runner.take(&project.head, "pull_request", "test");
    runner.finish(&test, "FAILURE", "error: bent");
    project.check().is("work_remains").says("| error: bent");
}

#[test]
fn a_strangers_run_that_awaits_approval_needs_a_person() {
    let mut project = Project::with_workflow(Some(TWO_STAGES));
    project.become_user(STRANGER);
    project.push(&format!(
        "git remote set-url origin {}; echo fork >> README",
        project.fork(STRANGER)
    ));
    project
        .gitea
        .open_pull(STRANGER, "stranger:topic", "Theirs");
    project.await_statuses(2);
    project.check().is("needs_human").says("approval");

    let approve = format!("{}/actions/runs/1/approve", project.gitea.repository);
    SERVER.submit(OWNER, &approve, "");
    project
        .gitea
        .runner()
        .take(&project.head, "pull_request", "test");
    project.check().is("unverified").says("still running");
}

#[test]
fn a_workflow_that_the_work_has_broken_is_not_hidden_by_a_green_one() {
    let mut project = Project::with_workflow(Some(WORKFLOW));
    project.push("echo 'on: [push' > .gitea/workflows/more.yml");
    project.gitea.run_test(&project.head, "SUCCESS", "ok");
    project
        .check()
        .is("unverified")
        .says("more.yml is not valid YAML");
}

#[test]
fn the_pull_requests_jobs_are_awaited_though_those_of_the_push_have_passed() {
    let mut project =
        Project::with_workflow(Some(&WORKFLOW.replace("push", "[push, pull_request]")));
    project.gitea.run_test(&project.head, "SUCCESS", "ok");
    let early = SERVER.relay(&format!(
        "/api/v1/repos/{}/commits/{}/status",
        project.gitea.repository, project.head
    ));
    project.gitea.open_pull(AGENT, "topic", "Topic");
    let slow = Server::start(move |request| {
        if request.path.ends_with("/status?limit=50&page=1") {
            return Response::new(200, "application/json", &*early.body)
                .header("x-total-count", "1");
        }
        let answer = SERVER.relay(&request.path);
        Response::new(answer.status, "application/json", answer.body)
    });
    project.move_to(&slow);
    project
        .check()
        .is("unverified")
        .says("still running: pull_request");
}

#[test]
fn a_server_with_forgejos_version_reads_its_own_folder() {
    let mut project = Project::new();
    project
        .sandbox
        .write("work/.forgejo/workflows/ci.yml", WORKFLOW);
    project.push("true");
    project.check().is("done");
    let forgejo = Server::start(|request| {
        let mut answer = SERVER.relay(&request.path);
        if request.path.ends_with("/version") {
            answer.body = json!({"version": "16.0.0+gitea-1.22.0"}).to_string();
        }
        Response::new(answer.status, "application/json", answer.body)
    });
    project.move_to(&forgejo);
    project
        .check()
        .is("unverified")
        .says("a workflow seems to apply");
}

#[test]
fn a_failed_job_is_not_hidden_by_another_workflows_of_the_same_name() {
    let mut project = Project::with_workflow(Some(WORKFLOW));
    project.push("cp .gitea/workflows/ci.yml .gitea/workflows/copy.yml");
    let mut runner = project.gitea.runner();
    let tasks = [(); 2].map(|()| runner.take(&project.head, "push", "test"));
    runner.finish(&tasks[0], "FAILURE", "bent");
    runner.finish(&tasks[1], "SUCCESS", "ok");
    // A job has its file's name only where no status shows it. The server writes both jobs'
    // statuses again for a few seconds, and ends on the green one.
    let file = tasks[0].context["workflow"].as_str().unwrap();
    let hidden = format!("CI is failing: {file} / test");
    wait_until("the hidden failure is found", || {
        project.check().summaries() == [&hidden]
    });
}
