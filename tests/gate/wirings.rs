//! One event is served once, though the user, the project and a plugin each have a hook for it.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use crate::support::hook::{Hook, log, outcomes};
use crate::support::sandbox::{Ran, Sandbox, fixture};
use crate::{after, assert_blocks, assert_silent};

const WIRINGS: [&str; 3] = ["user", "project", "plugin"];
const EVENTS: &str = "home/.maestro/gate/events/s1.json";

/// Gives `event` to the hook of each wiring at once, and returns the answers that say something.
fn send_to_all(hook: &Hook, event: &str) -> Vec<Ran> {
    std::thread::scope(|scope| {
        let threads =
            WIRINGS.map(|wiring| scope.spawn(move || hook.args(&["--wiring", wiring]).send(event)));
        let answers = threads.into_iter().map(|thread| thread.join().unwrap());
        answers
            .filter(|ran| ran.code != Some(0) || !ran.stdout.is_empty())
            .collect()
    })
}

#[test]
fn hooks_that_run_together_charge_a_stop_once_and_an_equal_stop_again() {
    let sandbox = after("true");
    for number in 1..=3 {
        sandbox.write(format!("work/file{number}"), "x");
        let answers = send_to_all(&Hook::new(&sandbox), "Stop");
        assert_eq!(answers.len(), 1, "{answers:#?}");
        assert_blocks(&answers[0], &format!("check {number} of"));
    }
    assert_eq!(outcomes(&sandbox), ["work_remains"; 3]);
}

#[test]
fn whichever_wiring_comes_first_judges_and_one_that_has_gone_is_not_missed() {
    let sandbox = after("echo x > a");
    let stop = |wiring| Hook::new(&sandbox).args(&["--wiring", wiring]).stop();
    assert_blocks(&stop("plugin"), "check 1 of");
    assert_silent(&stop("user"));
    for number in 2..=3 {
        sandbox.write(format!("work/file{number}"), "x");
        assert_blocks(&stop("user"), &format!("check {number} of"));
    }
}

#[test]
fn a_marker_is_briefed_once_and_a_terminal_that_is_left_alone_stores_nothing() {
    let sandbox = Sandbox::new().with_repo();
    let hook = Hook::new(&sandbox).in_terminal();
    for event in ["SessionStart", "UserPromptSubmit", "Stop"] {
        assert_eq!(send_to_all(&hook.with("prompt", "look"), event), []);
    }
    assert!(!sandbox.path("home/.maestro").exists());

    let briefings = send_to_all(&hook.with("prompt", "fix it +ship"), "UserPromptSubmit");
    assert_eq!(briefings.len(), 1, "{briefings:#?}");
    sandbox.write("work/README", "changed");
    assert_eq!(send_to_all(&hook, "Stop").len(), 1);
    send_to_all(&hook.with("session_id", "idle"), "SessionEnd");
    assert_eq!(log(&sandbox).len(), 2);
}

#[test]
fn a_record_of_version_1_is_understood_and_no_other_keeps_a_stop_from_being_judged() {
    let sandbox = after("echo x > a");
    // The digest in the sample is that of this payload, which names no folder of this machine.
    let hook = Hook::new(&sandbox)
        .with("cwd", ".")
        .args(&["--wiring", "project"]);
    let sample = std::fs::read_to_string(fixture("formats/gate-events-v1.json")).unwrap();
    sandbox.write(EVENTS, &sample);
    assert_silent(&hook.stop());

    let newer = sample.replace(r#""schema":1"#, r#""schema":2"#);
    for (number, text) in [&sample[..20], "", &newer].into_iter().enumerate() {
        sandbox.write(EVENTS, text);
        sandbox.write(format!("work/file{number}"), "x");
        assert_blocks(&hook.stop(), "uncommitted work");
    }
    assert_eq!(sandbox.read(EVENTS), newer);
}

#[test]
fn a_hook_that_the_person_has_adapted_goes_before_the_projects() {
    let sandbox = Sandbox::new().with_repo();
    let own = Hook::new(&sandbox).attended();
    let shared = own.in_terminal().args(&["--wiring", "project"]);
    own.start();
    sandbox.write("work/a", "x");
    let mut early = shared.command().stdin(Stdio::piped()).spawn().unwrap();
    let payload = shared.payload("Stop");
    early
        .stdin
        .take()
        .unwrap()
        .write_all(payload.as_bytes())
        .unwrap();
    std::thread::sleep(Duration::from_millis(100));
    assert_blocks(&own.stop(), "uncommitted work");
    assert!(early.wait().unwrap().success());
}

#[test]
fn an_equal_payload_by_another_wiring_is_a_new_event_when_it_comes_much_later() {
    let sandbox = after("echo x > a");
    assert_blocks(&Hook::new(&sandbox).stop(), "check 1 of");
    sandbox.sh("", &format!("touch -t 202001010000 {EVENTS}; touch work/b"));
    assert_blocks(
        &Hook::new(&sandbox).args(&["--wiring", "plugin"]).stop(),
        "check 2 of",
    );
}
