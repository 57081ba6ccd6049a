//! The waiter beside a terminal. `tests/hosts/typing` has the main stories, under the real agents.

use crate::support::github::GitHub;
use crate::support::github::nodes::{With, job, pull};
use crate::support::hook::{Hook, log};
use crate::support::sandbox::{Sandbox, wait_until};
use crate::support::tasks::{Tasks, WAKE};

const PUSH: &str = "echo x >> README; git commit -qam work; git push -qu origin HEAD";

fn project(branch: &str) -> (Sandbox, GitHub) {
    let mut sandbox = Sandbox::new().with_repo();
    let github = GitHub::attach(&mut sandbox);
    sandbox.sh("work", &format!("git switch -qC {branch}"));
    (sandbox, github)
}

/// A terminal whose agent has pushed, and has stopped while CI runs.
fn pushed<'a>(sandbox: &'a Sandbox, github: &GitHub) -> Tasks<'a> {
    let tasks = Tasks::at_level(sandbox, "watch");
    tasks.prompt("push it");
    tasks.run(PUSH);
    github.report("HEAD", job("test", "IN_PROGRESS"));
    tasks.stop().assert_only_person_hears("waiting for CI");
    tasks
}

fn end_ci(github: &GitHub, conclusion: &str) {
    for reports in github.hub().reports.values_mut() {
        *reports = vec![job("test", conclusion)];
    }
}

#[test]
fn a_woken_agent_has_to_push_its_fix_and_is_not_woken_twice_for_one_failure() {
    let (sandbox, github) = project("topic");
    let tasks = pushed(&sandbox, &github);
    end_ci(&github, "FAILURE");
    assert!(tasks.wait().unwrap().contains("CI is failing: test"));
    let told = tasks.wake();
    assert!(
        !told.is_withheld && told.person.contains("woken (1 of 5)"),
        "{told:#?}"
    );
    assert!(tasks.steer(WAKE).is_withheld, "an offer is taken once");

    tasks.run("echo fix >> README; git commit -qam fix");
    tasks.stop().assert_model_hears("check 2 of 5");
}

#[test]
fn a_conflict_wakes_it() {
    let (sandbox, github) = project("topic");
    github.hub().pull = Some(pull());
    let tasks = pushed(&sandbox, &github);
    github.hub().pull = Some(pull().with("/mergeable", "CONFLICTING"));
    assert!(tasks.wait().unwrap().contains("conflict"));
    assert!(!tasks.wake().is_withheld);
}

#[test]
fn where_a_fix_could_publish_more_only_the_person_is_told() {
    for (branch, meanwhile, why) in [
        ("main", "", "that is the default branch"),
        ("topic", "git switch -q main", "HEAD has moved"),
        (
            "topic",
            "git commit -qm mine --allow-empty",
            "HEAD has moved",
        ),
    ] {
        let (sandbox, github) = project(branch);
        let tasks = pushed(&sandbox, &github);
        // git dates commits in whole seconds.
        sandbox.sh("work", &format!("sleep 1.1; {meanwhile}"));
        end_ci(&github, "FAILURE");
        assert!(tasks.wait().is_some(), "{meanwhile}");
        let told = tasks.wake();
        assert!(told.is_withheld && told.person.contains(why), "{told:#?}");
    }
}

#[test]
fn news_that_a_prompt_overtakes_is_dropped_and_found_again() {
    let (sandbox, github) = project("topic");
    let tasks = pushed(&sandbox, &github);
    end_ci(&github, "FAILURE");
    assert!(tasks.wait().is_some());
    tasks.prompt("a question");
    assert!(tasks.steer(WAKE).is_withheld);
    tasks.stop().assert_nothing();

    assert!(tasks.wait().unwrap().contains("check 1 of 5"));
    assert!(!tasks.wake().is_withheld);
}

#[test]
fn a_second_waiter_ends_the_first_and_the_sessions_end_the_second() {
    let (sandbox, github) = project("topic");
    let tasks = pushed(&sandbox, &github);
    let polls = || github.hub().exchanges.len();
    let mut first = tasks.start_waiter();
    wait_until("its poll", || polls() == 2);
    let mut second = tasks.start_waiter();
    assert_eq!(first.wait().unwrap().code(), Some(0));
    wait_until("its poll", || polls() == 3);
    wait_until("its line in the log", || {
        log(&sandbox)
            .iter()
            .any(|entry| entry["event"] == "waiting")
    });
    tasks.hook().send("SessionEnd");
    assert_eq!(second.wait().unwrap().code(), Some(0));
}

#[test]
fn a_watch_ends_at_its_deadline_and_says_so() {
    let (mut sandbox, github) = project("topic");
    sandbox.set("MAESTRO_WATCH_SECONDS", "1");
    let tasks = pushed(&sandbox, &github);
    assert!(tasks.wait().is_some());
    tasks
        .wake()
        .assert_only_person_hears("no longer watching topic");
    assert_eq!(tasks.wait(), None);
}

#[test]
fn turning_the_level_off_ends_a_watch() {
    let (sandbox, github) = project("topic");
    let tasks = pushed(&sandbox, &github);
    sandbox.write("home/.maestro/maestro.toml", "interactive_level = 'off'");
    end_ci(&github, "FAILURE");
    assert_eq!(tasks.wait(), None);
}

#[test]
fn a_headless_run_is_not_held_by_a_waiter() {
    let (sandbox, github) = project("topic");
    pushed(&sandbox, &github);
    end_ci(&github, "FAILURE");
    let ran = Hook::new(&sandbox).args(&["--wait"]).stop();
    assert_eq!((ran.code, github.hub().exchanges.len()), (Some(0), 1));
}

#[test]
fn without_a_token_the_person_hears_that_ci_is_not_watched() {
    let (mut sandbox, _github) = project("topic");
    sandbox.set("GITHUB_TOKEN", "");
    let tasks = Tasks::at_level(&sandbox, "watch");
    tasks
        .task("push it", PUSH)
        .assert_only_person_hears("CI on topic is not watched");
    assert_eq!(tasks.wait(), None);
}

#[test]
fn the_forge_knows_a_default_branch_that_the_clone_does_not() {
    let (sandbox, github) = project("topic");
    github.hub().tamper = Some(Box::new(|answer| {
        answer["data"]["repository"]["defaultBranchRef"]["name"] = "topic".into();
    }));
    let tasks = pushed(&sandbox, &github);
    end_ci(&github, "FAILURE");
    tasks.wait().unwrap();
    tasks
        .wake()
        .assert_only_person_hears("that is the default branch");
}

#[test]
fn a_wake_names_the_files_that_hold_the_persons_edits() {
    let (sandbox, github) = project("topic");
    let tasks = pushed(&sandbox, &github);
    sandbox.sh("work", "echo mine >> README");
    end_ci(&github, "FAILURE");
    let wake = tasks.wait().unwrap();
    assert!(
        wake.contains("Somebody else has uncommitted changes in: README\n"),
        "{wake}"
    );
}

#[test]
fn a_fix_is_not_asked_for_a_pull_request_that_the_level_would_not_ask_for() {
    let (mut sandbox, github) = project("topic");
    sandbox.set("MAESTRO_PULL_REQUEST_BLOCK", "1");
    let tasks = pushed(&sandbox, &github);
    end_ci(&github, "FAILURE");
    tasks.wait().unwrap();
    tasks.wake();
    tasks.run(PUSH);
    assert_eq!(tasks.stop().model, "");
}

#[test]
fn a_push_is_still_watched_when_the_next_task_has_a_branch_of_its_own() {
    let (sandbox, github) = project("topic");
    let tasks = pushed(&sandbox, &github);
    tasks.task(
        "the next",
        "git switch -qc next; echo x >> README; git commit -qam next",
    );
    end_ci(&github, "FAILURE");
    tasks.wait().unwrap();
    tasks
        .wake()
        .assert_only_person_hears("on topic, CI is failing: test. The agent is not woken");
}

#[test]
fn a_push_is_watched_though_a_new_server_defers_the_stop() {
    let (sandbox, github) = project("topic");
    let tasks = Tasks::at_level(&sandbox, "off");
    tasks.prompt("start the server +ship");
    tasks.run(PUSH);
    github.report("HEAD", job("test", "IN_PROGRESS"));
    let server = serde_json::json!([{"id": "b1", "type": "shell", "status": "running"}]);
    let told = tasks.stop_with(&tasks.hook().with("background_tasks", server));
    told.assert_only_person_hears("waiting for CI on topic");
    end_ci(&github, "FAILURE");
    assert!(tasks.wait().unwrap().contains("check 1 of 5"));
}

#[test]
fn a_rerun_that_fails_again_goes_to_the_person_and_drafts_are_still_asked_for() {
    let (sandbox, github) = project("topic");
    let tasks = pushed(&sandbox, &github);
    end_ci(&github, "FAILURE");
    tasks.wait().unwrap();
    tasks.wake();
    tasks
        .stop()
        .assert_only_person_hears("nothing changed after the agent was sent back");
    end_ci(&github, "FAILURE");
    tasks.wait().unwrap();
    tasks
        .wake()
        .assert_only_person_hears("it was woken for this commit, and pushed no fix");

    sandbox.write("home/.maestro/maestro.toml", "interactive_level = 'commit'");
    tasks
        .task("a feature", "echo x > new")
        .assert_model_hears("uncommitted work: new");
}

#[test]
fn a_resumed_session_is_not_woken_for_what_it_pushed_before_it_ended() {
    let (sandbox, github) = project("topic");
    let tasks = pushed(&sandbox, &github);
    tasks.task("draft", "echo x > draft");
    tasks.hook().send("SessionEnd");
    sandbox.sh("work", "rm draft");
    tasks.hook().with("source", "resume").start();
    end_ci(&github, "FAILURE");
    assert_eq!(tasks.task("a question", "cat README").model, "");
    assert_eq!(tasks.wait(), None);
}
