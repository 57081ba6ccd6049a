use serde_json::{Value, json};

use super::{Logs, Timeline, fixture, lines, second, shown};
use crate::transcripts::timeline::Reading;

fn row(kind: &str, at: i64, content: &Value) -> Value {
    json!({"type": kind, "sessionId": "s", "cwd": "/w", "timestamp": second(at),
        "message": {"content": content}})
}

fn with(mut row: Value, key: &str, value: impl Into<Value>) -> Value {
    row[key] = value.into();
    row
}

pub fn prompt(at: i64, text: &str) -> Value {
    row("user", at, &text.into())
}

pub fn said(at: i64, text: &str) -> Value {
    row("assistant", at, &json!([{"type": "text", "text": text}]))
}

fn call(at: i64, id: &str, name: &str, input: &Value) -> Value {
    let block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
    row("assistant", at, &json!([block]))
}

pub fn bash(at: i64, id: &str, command: &str) -> Value {
    call(at, id, "Bash", &json!({"command": command}))
}

pub fn result(at: i64, id: &str) -> Value {
    row(
        "user",
        at,
        &json!([{"type": "tool_result", "tool_use_id": id}]),
    )
}

fn outcome(at: i64, id: &str, outcome: Value) -> Value {
    with(result(at, id), "toolUseResult", outcome)
}

fn failure(at: i64, id: &str) -> Value {
    let block = json!({"type": "tool_result", "tool_use_id": id, "is_error": true});
    row("user", at, &json!([block]))
}

fn notice(at: i64, task: &str) -> Value {
    let text =
        format!("<task-notification>\n<task-id>{task}</task-id>\n<status>completed</status>");
    prompt(at, &text)
}

fn calls(rows: &[Value]) -> Vec<String> {
    Logs::with(&lines(rows)).calls()
}

#[test]
fn a_real_transcript_and_its_subagent() {
    let logs = Logs::at(".claude/projects/app/s.jsonl");
    logs.append(&fixture("claude-code/transcript-writes.jsonl"));
    logs.append_to(
        ".claude/projects/app/s/subagents/agent-a41ae14d2a7a87b3e.jsonl",
        &fixture("claude-code/transcript-subagent-writes.jsonl"),
    );
    let calls = logs.calls().join("\n").replace("/home/dev/", "");
    assert_eq!(
        calls.replace(logs.home.path().to_str().unwrap(), "HOME"),
        "19.969..26.257 Command +HOME/env.bash @app\n\
         29.6.. Background +app/bg.txt @app\n\
         45.67..45.741 Edit +app/w.txt\n\
         45.827..46.932 Command +app/a.txt +app/new.txt @app\n\
         47.006..47.081 Edit +app/w.txt\n\
         47.196..47.303 Command +app/fail.txt @app\n\
         47.753..48.358 Edit +app/sub.txt"
    );
}

#[test]
fn what_was_not_run_or_is_not_the_agents_is_left_out() {
    let denied = json!({"decision": "reject"});
    let rows = [
        prompt(0, "<bash-input>touch mine</bash-input>"),
        call(1, "a", "Edit", &json!({"file_path": "/w/a"})),
        failure(2, "a"),
        bash(3, "b", "touch b"),
        with(failure(4, "b"), "permissionDecision", denied),
        bash(5, "c", "git log"),
        result(6, "c"),
        call(7, "d", "Read", &json!({"file_path": "/w/d"})),
    ];
    assert_eq!(calls(&rows), [""; 0]);
}

#[test]
fn a_command_that_a_hook_rewrote_may_have_written_anywhere() {
    let rewriting = |at, id| {
        let hook = json!({"type": "hook_success", "hookEvent": "PreToolUse", "toolUseID": id,
            "hookName": "PreToolUse:Bash", "stdout": r#"{"hookSpecificOutput":{"updatedInput":{}}}"#});
        with(row("attachment", at, &Value::Null), "attachment", hook)
    };
    let changed = json!({"bashEditDiff": {"changedFiles": ["/w/gen.c"]}});
    let rows = [
        bash(1, "a", "ls"),
        rewriting(2, "a"),
        outcome(3, "a", changed),
        bash(4, "b", "touch b"),
        rewriting(5, "b"),
        result(6, "b"),
    ];
    assert_eq!(
        calls(&rows),
        ["1..3 Command ?/w/gen.c @/w", "4..6 Command ?/w/b @/w"]
    );
}

#[test]
fn the_start_of_a_call_may_be_written_before_the_prompt_that_led_to_it() {
    let started = json!({"type": "call-started", "timestamp": second(4), "toolUseId": "a",
        "sessionId": "s", "name": "Bash", "input": {"command": "make"}});
    let rows = [
        said(1, "Done."),
        started,
        prompt(2, "Go on."),
        bash(3, "a", "make"),
        result(5, "a"),
    ];
    assert_eq!(calls(&rows), ["4..5 Command @/w"]);
    let logs = Logs::with(&lines(&rows[..2]));
    let reading = Timeline::default().read_on(&logs.path, Some("Done."));
    assert_eq!(reading, Reading::Lagging);
    assert_eq!(calls(&rows[1..2]), ["4.. Unknown"]);
}

#[test]
fn a_call_starts_where_the_one_before_left_the_shell() {
    let rows = [
        bash(1, "a", "cd sub && touch a"),
        bash(1, "b", "touch b"),
        with(result(2, "a"), "cwd", "/w/sub"),
        with(result(3, "b"), "cwd", "/w/sub"),
    ];
    let expected = [
        "1..2 Command +/w/sub/a @/w @/w/sub",
        "1..3 Command +/w/sub/b @/w/sub",
    ];
    assert_eq!(calls(&rows), expected);
}

#[test]
fn a_background_shell_is_open_until_its_end_is_logged() {
    let rows = [
        bash(1, "a", "make"),
        outcome(2, "a", json!({"backgroundTaskId": "x"})),
        bash(3, "b", "make"),
        outcome(4, "b", json!({"backgroundTaskId": "y"})),
        prompt(5, "Go on."),
        notice(6, "x"),
        call(7, "c", "TaskStop", &json!({"task_id": "y"})),
        outcome(8, "c", json!({"task_id": "y"})),
        bash(9, "d", "make &"),
        result(10, "d"),
    ];
    assert_eq!(
        calls(&rows[..5]),
        ["1.. Background @/w", "3.. Background @/w"]
    );
    let expected = [
        "1..6 Background @/w",
        "3..8 Background @/w",
        "9..10 Command @/w",
        "10.. Background @/w",
    ];
    assert_eq!(calls(&rows), expected);
}

#[test]
fn a_call_without_a_result_or_a_time_is_unknown() {
    let rows = [bash(1, "a", "touch a"), prompt(9, "Again.")];
    assert_eq!(calls(&rows[..1]), ["1.. Unknown +/w/a @/w"]);
    assert_eq!(calls(&rows), ["1..9 Unknown +/w/a @/w"]);
    let undated = |row| with(row, "timestamp", Value::Null);
    let rows = [
        prompt(1, "Go."),
        undated(bash(2, "a", "touch a")),
        undated(result(3, "a")),
        said(4, "Done."),
    ];
    assert_eq!(calls(&rows), ["1..4 Unknown +/w/a @/w"]);
}

#[test]
fn a_subagent_whose_log_is_missing_or_behind_is_unknown() {
    let logs = Logs::with(&lines(&[
        call(1, "a", "Agent", &json!({})),
        outcome(2, "a", json!({"agentId": "x", "isAsync": true})),
    ]));
    let mut timeline = Timeline::default();
    let mut read = || {
        timeline.read_on(&logs.path, None);
        shown(&timeline)
    };
    assert_eq!(read(), ["1.. Unknown"]);
    logs.append(&lines(&[notice(9, "x")]));
    assert_eq!(read(), ["1..9 Unknown"]);
    let log = "s/subagents/agent-x.jsonl";
    logs.append_to(log, &lines(&[bash(3, "b", "make"), result(4, "b")]));
    assert_eq!(read(), ["3..4 Command @/w", "4..9 Unknown"]);
    logs.append_to(log, &lines(&[said(8, "Made.")]));
    assert_eq!(read(), ["3..4 Command @/w"]);
}

#[test]
fn a_subagent_that_has_only_spoken_is_read_on_while_the_session_waits() {
    let logs = Logs::with(&lines(&[
        call(1, "a", "Agent", &json!({})),
        outcome(2, "a", json!({"agentId": "x", "isAsync": true})),
    ]));
    let (log, mut timeline) = ("s/subagents/agent-x.jsonl", Timeline::default());
    logs.append_to(log, &lines(&[prompt(2, "Make it."), said(3, "I will.")]));
    timeline.read_on(&logs.path, None);
    logs.append_to(log, &lines(&[bash(4, "b", "make"), result(5, "b")]));
    timeline.read_on(&logs.path, None);
    assert_eq!(shown(&timeline), ["4..5 Command @/w"]);
}

#[test]
fn worktrees_that_the_host_makes_are_among_the_dirs() {
    let logs = Logs::with(&lines(&[
        call(1, "a", "Agent", &json!({"isolation": "worktree"})),
        outcome(5, "a", json!({"agentId": "x"})),
        call(6, "b", "EnterWorktree", &json!({"name": "own"})),
        outcome(7, "b", json!({"worktreePath": "/w/own"})),
    ]));
    let theirs = [prompt(2, "Look."), said(4, "Seen.")].map(|row| with(row, "cwd", "/w/x"));
    logs.append_to("s/subagents/agent-x.jsonl", &lines(&theirs));
    let expected = ["1..4 Command git @/w/x", "6..7 Command git @/w @/w/own"];
    assert_eq!(logs.calls(), expected);
}

#[test]
fn what_a_fork_copied_is_left_out() {
    let copied = |row| with(row, "forkedFrom", json!({"sessionId": "old"}));
    let rows = [
        copied(bash(1, "a", "make")),
        copied(result(2, "a")),
        bash(3, "b", "make"),
        result(4, "b"),
    ];
    assert_eq!(calls(&rows), ["3..4 Command @/w"]);
}
