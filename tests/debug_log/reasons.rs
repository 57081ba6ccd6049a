//! The log answers "why did my hook do nothing?", and shows what a hook ran and decided.

use serde_json::{Value, json};

use crate::support::hook::Hook;
use crate::support::sandbox::{Sandbox, fixture, run, run_with_input};
use crate::{assert_logged, assert_whole_lines, logged, logging};

fn notify(sandbox: &Sandbox, event: &str) {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_notify-handler"));
    assert_eq!(run(command.arg(event)).stdout, "");
}

fn codex_event(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("codex/{name}.json"))).unwrap()
}

#[test]
fn a_block_shows_the_event_each_child_and_the_answer() {
    let sandbox = logging();
    let hook = Hook::new(&sandbox);
    hook.start();
    sandbox.sh("work", "echo x >> README");
    hook.stop();
    assert_whole_lines(&logged(&sandbox));
    for words in [
        &[
            "stop-validator[",
            "read the event",
            r#""hook_event_name":"Stop""#,
        ][..],
        &["started a child", "git", " status "],
        &["the child ended", "exit status: 0", " ms="],
        &["answered", "code=2", "uncommitted work: README"],
    ] {
        assert_logged(&sandbox, words);
    }
}

#[test]
fn an_interactive_session() {
    let sandbox = logging();
    let hook = Hook::new(&sandbox);
    let mut command = hook.command();
    command.env("CLAUDE_CODE_SESSION_ATTENDED", "1");
    run_with_input(&mut command, hook.payload("Stop"));
    assert_logged(
        &sandbox,
        &["left alone", "interactive", "level for those is off"],
    );
}

#[test]
fn an_event_that_is_not_judged() {
    let sandbox = logging();
    for event in ["SubagentStop", "Unheard"] {
        Hook::new(&sandbox).send(event);
        assert_logged(&sandbox, &["read the event", event]);
    }
    assert_eq!(
        logged(&sandbox).matches("left alone: this is not").count(),
        2
    );
}

#[test]
fn a_pause_for_a_plan() {
    let sandbox = logging();
    Hook::new(&sandbox).with("permission_mode", "plan").stop();
    assert_logged(&sandbox, &["only pauses"]);
    assert!(!crate::logged(&sandbox).contains("not the main agent"));
}

#[test]
fn a_gate_that_only_logs() {
    let mut sandbox = logging();
    sandbox.set("MAESTRO_MAX_CONTINUATIONS", "0");
    Hook::new(&sandbox).start();
    sandbox.sh("work", "echo x >> README");
    Hook::new(&sandbox).stop();
    assert_logged(&sandbox, &["answered", "code=0", "max_continuations is 0"]);
}

#[test]
fn a_check_that_is_switched_off() {
    let mut sandbox = logging();
    sandbox.set("MAESTRO_UNCOMMITTED_CHANGES_BLOCK", "0");
    Hook::new(&sandbox).stop();
    assert_logged(&sandbox, &[r#""uncommitted_changes_block":false"#]);
    assert_logged(&sandbox, &["decided", r#"outcome="done""#]);
}

#[test]
fn a_folder_that_is_no_repository() {
    let sandbox = logging();
    Hook::new(&sandbox).in_dir("home").stop();
    assert_logged(&sandbox, &["checked", "not a git repository"]);
}

#[test]
fn a_bad_payload_or_flag() {
    let sandbox = logging();
    run_with_input(&mut Hook::new(&sandbox).command(), "junk");
    assert_logged(&sandbox, &["read the event", r#"payload="junk""#]);
    assert_logged(&sandbox, &["answered", "does not hold a JSON object"]);
    Hook::new(&sandbox).args(&["--host", "nobody"]).stop();
    assert_logged(&sandbox, &["answered", "invalid value 'nobody'"]);
}

#[test]
fn each_notification_that_is_left_alone() {
    let outside = Sandbox::new();
    let mut elsewhere: Value = serde_json::from_str(&codex_event("notify-exec")).unwrap();
    elsewhere["cwd"] = json!(outside.root());
    let other_type = json!({"type": "approval-requested"});
    for (event, words) in [
        (codex_event("notify-tui"), ["left alone", "interactive"]),
        (codex_event("notify-subagent"), ["left alone", "sub-agent"]),
        (other_type.to_string(), ["left alone", "approval-requested"]),
        (
            elsewhere.to_string(),
            ["left alone", "not a git repository"],
        ),
        ("junk".to_owned(), ["failed", "not a Codex event"]),
    ] {
        let sandbox = logging();
        notify(&sandbox, &event);
        assert_logged(&sandbox, &["notify-handler[", "read the event"]);
        assert_logged(&sandbox, &words);
    }
}

#[test]
fn a_turn_that_the_native_hook_has_judged() {
    let mut sandbox = logging();
    sandbox.set("CI", "1");
    let mut event: Value = serde_json::from_str(&codex_event("notify-exec")).unwrap();
    event["cwd"] = json!(sandbox.path("work"));
    Hook::new(&sandbox)
        .args(&["--host", "codex"])
        .with("session_id", event["thread-id"].clone())
        .with("turn_id", event["turn-id"].clone())
        .stop();
    notify(&sandbox, &event.to_string());
    assert_logged(&sandbox, &["notify-handler[", "left alone", "has judged"]);
}
