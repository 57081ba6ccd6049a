//! Never a loop.

use serde_json::{Value, json};

use crate::support::hook::{Hook, log, outcomes};
use crate::support::sandbox::Sandbox;
use crate::{after, assert_allows, assert_blocks, assert_silent};

#[test]
fn the_sixth_stop_is_allowed() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/new.rs", "x");
    let hook = Hook::new(&sandbox);
    for number in 1..=5 {
        assert_blocks(&hook.stop(), &format!("check {number} of 5"));
    }
    assert_allows(&hook.stop(), "has used its 5 continuations");
    assert_blocks(&hook.with("session_id", "another").stop(), "check 1 of 5");
}

#[test]
fn twenty_stops_at_once_share_the_budget() {
    let sandbox = after("echo x >> README");
    let hook = Hook::new(&sandbox);
    let mut codes: Vec<_> = std::thread::scope(|scope| {
        let stops: Vec<_> = (0..20)
            .map(|_| scope.spawn(|| hook.stop().code.unwrap()))
            .collect();
        stops.into_iter().map(|stop| stop.join().unwrap()).collect()
    });
    codes.sort_unstable();
    assert_eq!(codes, [vec![0; 15], vec![2; 5]].concat());
    assert_eq!(log(&sandbox).len(), 20);
}

#[test]
fn an_agent_that_changes_nothing_is_sent_back_once() {
    let sandbox = after("echo x >> README");
    let hook = Hook::new(&sandbox);
    assert_blocks(&hook.stop(), "README");
    assert_allows(
        &hook.stop_again(),
        "nothing changed after the agent was sent back",
    );
    assert_silent(&hook.send("SessionEnd"));
    assert_eq!(outcomes(&sandbox), ["work_remains", "gave_up"]);
    let end = log(&sandbox).pop().unwrap();
    assert_eq!(
        json!([end["event"], end["outcome"], end["findings"][0]["kind"]]),
        json!(["session_end", "gave_up", "uncommitted"])
    );
}

#[test]
fn an_edit_a_commit_and_a_push_are_each_progress() {
    let sandbox = after("echo x >> README");
    let hook = Hook::new(&sandbox);
    assert_blocks(&hook.stop(), "README");
    sandbox.sh("work", "echo y >> README");
    assert_blocks(&hook.stop_again(), "check 2 of 5");
    sandbox.sh("work", "git commit -qam work");
    assert_blocks(&hook.stop_again(), "not pushed");
    sandbox.sh("work", "git push -q");
    assert_silent(&hook.stop_again());
}

#[test]
fn without_memory_the_hosts_flag_ends_it() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/new", "x");
    let hook = Hook::new(&sandbox).with("session_id", Value::Null);
    assert_blocks(&hook.stop(), "new");
    sandbox.write("work/newer", "x");
    assert_allows(&hook.stop_again(), "no memory");
}

#[test]
fn with_no_continuations_it_only_logs() {
    let mut sandbox = after("echo x >> README");
    sandbox.set("MAESTRO_MAX_CONTINUATIONS", "0");
    assert_allows(&Hook::new(&sandbox).stop(), "only logs");
    assert_eq!(
        log(&sandbox)[0]["findings"][0]["summary"],
        "You have uncommitted work: README"
    );
}
