//! `maestro status` on what the forge says.

use crate::project::Project;
use crate::support::github::nodes::job;
use crate::support::headless::{Headless, open_tasks, states};
use crate::support::hook::maestro;

/// The session `s1` has pushed, and has stopped while CI ran.
fn pushed() -> Project {
    let mut project = Project::with_pull();
    project.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "0");
    let agent = Headless::start(&project.sandbox, "s1", "work", "Fix the pager");
    agent.run("echo x >> README; git commit -qam work; git push -q");
    let head = project.sandbox.sh("work", "git rev-parse HEAD");
    project.github.report(&head, job("test", "IN_PROGRESS"));
    assert_eq!(agent.say("Pushed.").code, Some(0));
    agent.end();
    project.head = head;
    project
}

#[test]
fn a_task_follows_its_ci_at_one_request_each_time() {
    let project = pushed();
    for (state, listed) in [
        ("IN_PROGRESS", &["s1 waiting_for_ci"][..]),
        ("FAILURE", &["s1 unfinished"]),
        ("SUCCESS", &[]),
    ] {
        project.ci([job("test", state)]);
        let before = project.github.requests().len();
        assert_eq!(states(&project.sandbox), listed);
        assert_eq!(project.github.requests().len(), before + 1);
    }
}

#[test]
fn a_forge_that_cannot_be_asked_mends_nothing() {
    let mut project = pushed();
    project.sandbox.set("GITHUB_TOKEN", "");
    let task = &open_tasks(&project.sandbox, &[])[0];
    assert_eq!(task["state"], "unverified");
    assert!(task["reason"].to_string().contains("not checked"), "{task}");
}

#[test]
fn a_finished_session_costs_no_git_and_no_request() {
    let project = Project::new();
    let agent = Headless::start(&project.sandbox, "s1", "work", "Fix the pager");
    agent.run("echo x >> README; git commit -qam work; git push -q");
    assert_eq!(agent.say("Pushed.").stderr, "");
    project.sandbox.program("git", "touch $TMP/ran-git");
    let before = project.github.requests().len();
    assert!(
        maestro(&project.sandbox, &["status"])
            .stdout
            .contains("No task needs you")
    );
    assert_eq!(project.github.requests().len(), before);
    assert!(!project.sandbox.path("ran-git").exists());
}

#[test]
fn an_agent_that_has_more_to_do_is_not_kept_waiting_for_ci() {
    let project = Project::new();
    let agent = Headless::start(&project.sandbox, "s1", "work", "Do the three steps");
    agent.run("echo x >> README; git commit -qam one; git push -q");
    project.github.report("HEAD", job("test", "IN_PROGRESS"));
    assert_eq!(agent.say("Shall I continue?").code, Some(2));
    assert_eq!(project.github.requests().len(), 1);
}
