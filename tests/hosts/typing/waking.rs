//! CI and reviews wake an idle terminal, and nothing stale does. A waiter's first pause between two
//! polls is 15 s, and these tests sit through it.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::desk::{Desk, PUSH_A_BUG, PUSH_A_FIX, Seat};
use crate::agents::Agent;
use crate::support::github::nodes::{MAINTAINER, comment, thread};
use crate::support::sandbox::wait_until;

/// The stop finds CI running, and the waiter's first poll finds it failed.
const FAILS_AFTER_THE_STOP: &[&str] = &["IN_PROGRESS", "FAILURE"];

for_agents!([claude: Claude, pi: Pi]:
    red_ci_and_then_a_review_wake_it,
    a_cleared_session_is_not_woken,
    a_newer_push_replaces_the_watch,
    news_waits_for_the_end_of_another_task,
    news_goes_to_the_person_if_there_are_drafts,
    the_waiter_ends_with_a_host_that_is_killed,
    an_agent_that_never_fixes_ci_is_woken_within_the_budget,
);

/// Has the agent push, and returns once the one waiter has found CI running.
fn push_and_rest(desk: &Desk) -> Seat<'_> {
    desk.set_ci(&["IN_PROGRESS"]);
    let seat = desk.open();
    seat.task("push it", [desk.shell(PUSH_A_BUG)]);
    seat.wait_for_line("Maestro: waiting for CI on topic (test-suite).");
    wait_until("the waiter's first poll", || desk.polls() >= 2);
    desk.wait_for_waiters(1);
    seat
}

fn red_ci_and_then_a_review_wake_it(agent: Agent) {
    let desk = Desk::at_level(agent, "watch");
    desk.set_ci(&["IN_PROGRESS"]);
    let seat = desk.open();
    seat.task("draft it", [desk.shell("echo draft >> README")]);
    seat.wait_for_line("Maestro: not committed: README.");
    seat.task("push it", [desk.shell(PUSH_A_BUG)]);
    seat.wait_for_line("Maestro: waiting for CI on topic (test-suite).");
    seat.task("is the prompt free", []);
    assert_eq!(desk.blocks(), [""; 0]);

    let fixed = seat.script([desk.shell(PUSH_A_FIX)]);
    let bug = desk.sandbox.sh("work", "git rev-parse HEAD");
    desk.fail_ci_on(bug);
    seat.wait_for_rest(&fixed);
    let wake = &desk.blocks()[0];
    for words in ["CI is failing: test-suite", "src/lib.rs:11:9"] {
        assert!(wake.contains(words), "{wake}");
    }
    let turns = desk.model.turns().len();
    seat.wait_for_line("Maestro: CI passed on topic.");
    assert_eq!(desk.logged("notice"), ["CI passed on topic."]);
    assert_eq!(desk.model.turns().len(), turns, "good news needs no turn");

    let answered = seat.script([desk.shell(PUSH_A_FIX)]);
    let review = thread(&[comment(MAINTAINER, "Rename this.")]);
    desk.github.hub().threads.push(review);
    seat.wait_for_rest(&answered);
    let blocks = desk.blocks();
    assert_eq!(blocks.len(), 2, "{blocks:#?}");
    assert!(blocks[1].contains("Rename this."), "{blocks:#?}");
    assert!(!seat.shows("hook problem"));
}

fn a_cleared_session_is_not_woken(agent: Agent) {
    let desk = Desk::at_level(agent, "watch");
    let seat = push_and_rest(&desk);
    seat.terminal
        .submit(if agent == Agent::Pi { "/new" } else { "/clear" });
    desk.wait_for_waiters(0);
    desk.set_ci(&["FAILURE"]);
    seat.task("what does the README say", [desk.shell("cat README")]);
    desk.wait_for_waiters(0);
    assert_eq!((desk.blocks(), desk.logged("wake")), (vec![], vec![]));
}

fn a_newer_push_replaces_the_watch(agent: Agent) {
    let desk = Desk::at_level(agent, "watch");
    let seat = push_and_rest(&desk);
    let first_waiter = desk.waiters()[0].id;
    let bug = desk.sandbox.sh("work", "git rev-parse HEAD");
    // The first push fails only once the second is there.
    let script =
        format!("{PUSH_A_FIX} && touch $TMP/pushed && until [ -e $TMP/go ]; do sleep 0.1; done");
    let answer = seat.script([desk.shell(&script)]);
    seat.terminal.submit("push again");
    wait_until("the push", || desk.sandbox.path("pushed").exists());
    desk.fail_ci_on(bug);
    desk.sandbox.write("go", "");
    seat.wait_for_rest(&answer);
    seat.wait_for_line("Maestro: CI passed on topic.");
    desk.wait_for_waiters(1);
    assert_ne!(desk.waiters()[0].id, first_waiter);

    // Nor is it woken for its own push once the person has pushed over that.
    desk.sandbox.sh("work", PUSH_A_FIX);
    desk.set_ci(&["FAILURE"]);
    desk.wait_for_waiters(0);
    assert_eq!((desk.blocks(), desk.logged("wake")), (vec![], vec![]));
}

fn news_waits_for_the_end_of_another_task(agent: Agent) {
    let desk = Desk::at_level(agent, "watch");
    let seat = push_and_rest(&desk);
    let slow = "touch $TMP/begun; until [ -e $TMP/go ]; do sleep 0.1; done";
    seat.script([desk.shell(slow)]);
    seat.terminal.submit("look into something else");
    wait_until("the task", || desk.sandbox.path("begun").exists());
    desk.set_ci(&["FAILURE"]);
    // With no waiter, nothing can wake it.
    desk.wait_for_waiters(0);

    let woken = seat.script([]);
    desk.sandbox.write("go", "");
    seat.wait_for_rest(&woken);
    let heard = desk.model.heard();
    let wakes: Vec<bool> = heard
        .iter()
        .map(|text| text.contains("CI is failing"))
        .collect();
    assert_eq!(wakes, [false, false, false, false, true], "{heard:#?}");
}

fn news_goes_to_the_person_if_there_are_drafts(agent: Agent) {
    let desk = Desk::at_level(agent, "watch");
    let seat = push_and_rest(&desk);
    seat.task("draft something", [desk.shell("echo x > draft")]);
    desk.set_ci(&["FAILURE"]);
    seat.wait_for_line("The agent is not woken: the session has uncommitted or unpushed work.");
    assert!(seat.shows("Maestro: on topic, CI is failing: test-suite"));
    assert_eq!((desk.blocks(), desk.logged("wake")), (vec![], vec![]));
    wait_until("the bell", || seat.terminal.has_rung());
}

fn the_waiter_ends_with_a_host_that_is_killed(agent: Agent) {
    let desk = Desk::at_level(agent, "watch");
    let seat = push_and_rest(&desk);
    for question in ["one question", "another question"] {
        seat.task(question, []);
        desk.wait_for_waiters(1);
    }
    let host = desk.sandbox.read("agent.pid").trim().parse().unwrap();
    kill(Pid::from_raw(host), Signal::SIGKILL).unwrap();
    desk.wait_for_waiters(0);
}

fn an_agent_that_never_fixes_ci_is_woken_within_the_budget(agent: Agent) {
    let mut desk = Desk::at_level(agent, "watch");
    desk.sandbox.set("MAESTRO_MAX_CONTINUATIONS", "2");
    desk.set_ci(FAILS_AFTER_THE_STOP);
    let seat = desk.open();
    seat.script([desk.shell(PUSH_A_BUG)]);
    for _ in 0..4 {
        seat.script([desk.shell(PUSH_A_FIX)]);
    }
    seat.terminal.submit("push it");
    seat.wait_for_line("The agent is not woken: the task has used up its continuations.");
    assert_eq!((desk.blocks().len(), desk.logged("wake").len()), (2, 2));
}
