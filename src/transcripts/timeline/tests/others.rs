//! Every format but Claude Code's and Codex's.

use serde_json::{Value, json};

use super::{Logs, fixture, lines, second};

fn tool_use(id: &str, name: &str, input: &Value) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": input})
}

fn tool_result(id: &str) -> Value {
    json!({"type": "tool_result", "tool_use_id": id})
}

#[test]
fn pis_parallel_calls_end_by_their_own_durations() {
    let header = lines(&[json!({"type": "session", "cwd": "/w"})]);
    let logs = Logs::with(&(header + &fixture("pi/session-writes.jsonl")));
    let expected = [
        "19.465..19.996 Edit +/w/w.txt",
        "19.465..19.997 Edit +/w/a.txt",
    ];
    assert_eq!(logs.calls(), expected);
}

#[test]
fn pis_calls_in_turn_keep_their_ends_and_the_persons_command_is_left_out() {
    let row = |at, message| json!({"type": "message", "timestamp": second(at), "message": message});
    let make = |id| tool_use(id, "bash", &json!({"command": "make"}));
    let result = |id, ms| json!({"role": "toolResult", "toolCallId": id, "durationMs": ms});
    let logs = Logs::with(&lines(&[
        json!({"type": "session", "cwd": "/w"}),
        row(0, json!({"role": "bashExecution", "command": "touch mine"})),
        row(
            1,
            json!({"role": "assistant", "content": [make("a"), make("b")]}),
        ),
        row(21, result("a", 20_000)),
        row(22, result("b", 1000)),
    ]));
    assert_eq!(logs.calls(), ["1..21 Command @/w", "1..22 Command @/w"]);
}

#[test]
fn droid_and_its_subagent() {
    assert_eq!(Logs::with(&fixture("droid/session.jsonl")).calls(), [""; 0]);
    // A sub-agent's log is looked for among those written since the call.
    let long_ago = |at| jiff::Timestamp::from_second(at).unwrap();
    let row = |at, role, block| {
        json!({"type": "message", "timestamp": long_ago(at),
            "message": {"role": role, "content": [block]}})
    };
    let logs = Logs::with(&lines(&[
        json!({"type": "session_start", "id": "s", "cwd": "/w"}),
        row(
            1,
            "assistant",
            tool_use("a", "Create", &json!({"file_path": "a"})),
        ),
        row(2, "user", tool_result("a")),
        row(3, "assistant", tool_use("b", "Task", &json!({}))),
        row(9, "user", tool_result("b")),
    ]));
    assert_eq!(logs.calls(), ["1..2 Edit +/w/a", "3..9 Unknown"]);
    let theirs = [
        json!({"type": "session_start", "id": "t", "cwd": "/w", "callingSessionId": "s"}),
        row(
            4,
            "assistant",
            tool_use("c", "Execute", &json!({"command": "make"})),
        ),
        row(5, "user", tool_result("c")),
    ];
    logs.append_to("t.jsonl", &lines(&theirs));
    assert_eq!(logs.calls(), ["1..2 Edit +/w/a", "4..5 Command @/w"]);
}

#[test]
fn maestros_calls_are_timed_by_its_trajectory() {
    let row = |at, role, blocks| json!({"ts": second(at), "m": {"role": role, "content": blocks}});
    let bash = |id, command| tool_use(id, "Bash", &json!({"command": command, "cwd": "/w/s"}));
    let logs = Logs::with(&lines(&[
        json!({"_meta": {"version": 1, "cwd": "/w"}}),
        row(
            1,
            "assistant",
            json!([bash("a", "rm a"), bash("b", "ls"), bash("c", "rm c")]),
        ),
        row(9, "user", json!(["a", "b", "c"].map(tool_result))),
        row(
            10,
            "assistant",
            json!([bash("a", "rm d"), bash("e", "rm e")]),
        ),
        row(19, "user", json!(["a", "e"].map(tool_result))),
    ]));
    let step = |id, at, flag: &str| {
        json!({"callId": id, "name": "Bash", "startedAt": second(at).as_millisecond(),
            "durationMs": 498, flag: true})
    };
    let steps = [
        step("a", 2, "isError"),
        step("b", 3, "rewritten"),
        step("c", 4, "refused"),
        step("a", 11, "isError"),
    ];
    logs.append_to("s.trajectory.jsonl", &lines(&steps));
    let expected = [
        "2..2.5 Command +/w/s/a @/w/s",
        "3..3.5 Command @/w",
        "10..19 Command +/w/s/e @/w/s",
        "11..11.5 Command +/w/s/d @/w/s",
    ];
    assert_eq!(logs.calls(), expected);
}

#[test]
fn geminis_relative_path_starts_at_the_root_that_is_named_beside_its_logs() {
    let logs = Logs::at("p/chats/s.jsonl");
    logs.append_to("p/.project_root", "/w\n");
    logs.append(&fixture("gemini/session.jsonl"));
    assert_eq!(logs.calls(), ["18.923..19.111 Edit +/w/a.txt"]);
}

#[test]
fn qwen_copilot_and_opencode() {
    let calls = |name| Logs::with(&fixture(name)).calls();
    assert_eq!(
        calls("qwen/session.jsonl"),
        ["27.685..28.496 Command +/home/dev/project/a.txt @/home/dev/project"]
    );
    let copilot = [
        "48.974..49.4 Command @/home/dev/project",
        "49.506..49.916 Command +/home/dev/project/a.txt @/home/dev/project",
    ];
    assert_eq!(calls("copilot/events.jsonl"), copilot);
    // The second call is a sub-agent's, whose log is not there.
    let opencode = [
        "6.09..6.446 Command +/home/dev/project/hello.txt @/home/dev/project",
        "6.86..7.31 Unknown",
    ];
    assert_eq!(calls("formats/gate-transcript-v1.jsonl"), opencode);
}
