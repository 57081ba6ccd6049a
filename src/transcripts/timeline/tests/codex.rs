use serde_json::{Value, json};

use super::{Logs, fixture, lines, second};

fn row(kind: &str, at: i64, payload: &Value) -> Value {
    json!({"type": kind, "timestamp": second(at), "payload": payload})
}

fn meta(id: &str, mode: &str) -> Value {
    let meta = json!({"id": id, "cwd": "/w", "history_mode": mode});
    row("session_meta", 0, &meta)
}

fn call(at: i64, id: &str, name: &str, input: &impl ToString) -> Value {
    let call = json!({"type": "function_call", "call_id": id, "name": name,
        "arguments": input.to_string()});
    row("response_item", at, &call)
}

fn output(at: i64, id: &str, text: &str) -> Value {
    let output = json!({"type": "function_call_output", "call_id": id, "output": text});
    row("response_item", at, &output)
}

fn item(began: i64, ended: i64, item: &Value) -> Value {
    let event = json!({"type": "item_completed", "item": item,
        "started_at_ms": second(began).as_millisecond(),
        "completed_at_ms": second(ended).as_millisecond()});
    row("event_msg", ended, &event)
}

fn command(began: i64, ended: i64, id: &str, script: &str) -> Value {
    let command = json!({"type": "CommandExecution", "id": id, "cwd": "file:///w/a%20b",
        "command": ["/bin/bash", "-c", script], "exit_code": 0});
    item(began, ended, &command)
}

fn calls(rows: &[Value]) -> Vec<String> {
    Logs::with(&lines(rows)).calls()
}

const RUNNING: &str = "Process running with session ID 7\nOutput:\n";

#[test]
fn real_rollouts() {
    let calls = |name| Logs::with(&fixture(name)).calls();
    assert_eq!(
        calls("codex/rollout-writes.jsonl"),
        [
            "43.254..43.255 Edit +/home/dev/app/w.txt",
            "43.396.. Unknown"
        ]
    );
    assert_eq!(
        calls("codex/rollout-code-mode-stop-hook.jsonl"),
        ["6.101..6.598 Edit +/home/dev/project/b.txt"]
    );
    assert_eq!(
        calls("codex/rollout-direct-tools-resume-compaction.jsonl"),
        [""; 0]
    );
}

#[test]
fn the_persons_own_command_and_a_declined_one_are_left_out() {
    let mut own = command(1, 2, "a", "touch a");
    own["payload"]["item"]["source"] = "user_shell".into();
    let mut declined = command(3, 4, "b", "touch b");
    declined["payload"]["item"]["status"] = "declined".into();
    assert_eq!(calls(&[meta("s", "paginated"), own, declined]), [""; 0]);
}

#[test]
fn a_command_that_yields_is_in_the_background_until_it_ends() {
    let input = json!({"cmd": "make > log", "workdir": "a b"});
    let rows = [
        meta("s", "paginated"),
        call(1, "a", "exec_command", &input),
        output(3, "a", RUNNING),
        command(2, 9, "a", "make > log"),
    ];
    assert_eq!(calls(&rows[..3]), ["1.. Background +/w/a b/log @/w/a b"]);
    assert_eq!(calls(&rows), ["1..9 Background +/w/a b/log @/w/a b"]);
}

#[test]
fn without_items_a_poll_shows_the_end_and_a_script_stands_for_its_commands() {
    let rows = [
        meta("s", "legacy"),
        call(1, "a", "exec_command", &json!({"cmd": "make"})),
        output(3, "a", RUNNING),
        call(4, "b", "write_stdin", &json!({"session_id": 7})),
        output(5, "b", "Process exited with code 0\nOutput:\n"),
        call(6, "c", "exec", &"await tools.exec_command({cmd: 'make'})"),
        output(7, "c", "Script completed"),
    ];
    assert_eq!(calls(&rows), ["1..5 Background @/w", "6..7 Command @/w"]);
}

#[test]
fn a_scripts_commands_count_and_one_that_is_missing_may_be_running() {
    let script = "await tools.exec_command({cmd: a}); await tools.exec_command({cmd: b})";
    let rows = [
        meta("s", "paginated"),
        call(1, "a", "exec", &script),
        command(2, 5, "x", "touch x"),
        output(15, "a", "Script completed"),
        command(6, 30, "y", "make"),
    ];
    let first = "1..5 Command +/w/a b/x @/w/a b";
    assert_eq!(calls(&rows[..4]), [first, "1.. Background @/w"]);
    assert_eq!(calls(&rows), [first, "4..30 Command @/w/a b"]);
}

#[test]
fn a_subagents_rollout_is_read_without_what_it_copied() {
    reads_the_subagent(
        &json!({"type": "CollabAgentToolCall", "id": "a", "tool": "spawn_agent",
        "receiver_thread_ids": ["child"], "agents_states": {"child": "pending_init"}}),
    );
    reads_the_subagent(
        &json!({"type": "SubAgentActivity", "id": "a", "kind": "started",
        "agent_thread_id": "child"}),
    );
}

fn reads_the_subagent(spawned: &Value) {
    let logs = Logs::at("sessions/2027/01/14/rollout-s.jsonl");
    logs.append(&lines(&[
        meta("s", "paginated"),
        call(1, "a", "spawn_agent", &json!({})),
        item(1, 2, spawned),
        output(2, "a", "{}"),
    ]));
    let mut rows = [
        meta("child", "paginated"),
        command(2, 2, "copied", "touch old"),
        row("turn_context", 3, &json!({"cwd": "/w"})),
        command(3, 4, "own", "touch new"),
    ];
    rows[0]["payload"]["subagent_history_start_ordinal"] = 2.into();
    for (ordinal, row) in rows.iter_mut().enumerate() {
        row["ordinal"] = ordinal.into();
    }
    logs.append_to("sessions/2027/01/15/rollout-child.jsonl", &lines(&rows));
    assert_eq!(logs.calls(), ["3..4 Command +/w/a b/new @/w/a b"]);
}
