//! What each format can hold beyond the real samples.

use maestro::transcripts::{EventKind, Transcript};
use serde_json::{Value, json};

use crate::logs::{self, Claude, REASON, analysed, each, json_of, jsonl, pick, real};
use crate::support::sandbox::{Sandbox, fixture};

fn claude() -> Claude {
    Claude::new("s", "2026-12-01T10:00:00Z").person("Start")
}

fn codex(history_mode: &str, payloads: &[(&str, Value)]) -> Value {
    let meta = [(
        "session_meta",
        json!({"id": "t", "history_mode": history_mode}),
    )];
    let row = |(kind, payload): &(&str, Value)| json!({"type": kind, "payload": payload});
    analysed(jsonl(meta.iter().chain(payloads).map(row)))
}

fn codex_call(id: &str, name: &str, output: &str) -> [(&'static str, Value); 2] {
    [
        json!({"type": "function_call", "call_id": id, "name": name, "arguments": "{}"}),
        json!({"type": "function_call_output", "call_id": id, "output": output}),
    ]
    .map(|payload| ("response_item", payload))
}

#[test]
fn the_command_of_each_agents_shell_is_found() {
    let commands = |name| -> Vec<String> {
        let events = Transcript::open(fixture(name)).unwrap();
        let command = |kind| match kind {
            EventKind::ToolCall(call) => call.command(),
            _ => None,
        };
        events.filter_map(|event| command(event.kind)).collect()
    };
    assert_eq!(commands(logs::CLAUDE_INTERACTIVE), ["sleep 4", "sleep 20"]);
    assert_eq!(
        commands(logs::PI_HEADLESS),
        ["echo failing; exit 3", "git status --short"]
    );
    for name in [logs::CODEX_SCRIPT, logs::CODEX_DIRECT, logs::DROID] {
        assert_eq!(commands(name), ["cat missing.txt"]);
    }
}

#[test]
fn claude_rows_without_an_origin_are_a_persons_unless_they_show_otherwise() {
    let user = |content: Value| json!({"type": "user", "message": {"content": content}});
    let reminder = json!({"type": "text", "text": "<system-reminder>x</system-reminder>"});
    let log = claude()
        .row(user(json!(
            "<task-notification>continue</task-notification>"
        )))
        .row(user(json!("Stop hook feedback:\ncontinue")))
        .row(json!({"type": "user", "isSidechain": true, "message": {"content": "continue"}}))
        .row(
            json!({"type": "attachment", "attachment": {"type": "queued_command",
            "commandMode": "task-notification", "prompt": "continue"}}),
        )
        .row(user(json!([reminder, {"type": "text", "text": "go on"}])))
        .row(user(json!([{"type": "image"}])));
    let session = analysed(log.text());
    assert_eq!(
        each(&session["timeline"], "text"),
        json!(["Start", "go on", "[image]"])
    );
    assert_eq!(pick(&session, &["nudges", "continuations"]), json!([1, 1]));
}

#[test]
fn claude_task_edits_are_replayed_unless_they_failed() {
    let create = |log: Claude, id: &str| {
        log.calls(
            "TaskCreate",
            &json!({"subject": id}),
            Ok(json!({"task": {"id": id}})),
        )
    };
    let update = |log: Claude, input: Value, outcome| log.calls("TaskUpdate", &input, outcome);
    let log = ["1", "2", "3"].into_iter().fold(claude(), create);
    let log = update(
        log,
        json!({"taskId": "1", "status": "deleted"}),
        Ok(json!({})),
    );
    let log = update(
        log,
        json!({"taskId": "2", "status": "completed"}),
        Err("refused"),
    );
    let log = update(
        log,
        json!({"taskId": "3", "status": "in_progress", "subject": "Three"}),
        Ok(json!({})),
    );
    let expected =
        json!([{"text": "2", "status": "pending"}, {"text": "Three", "status": "in_progress"}]);
    assert_eq!(analysed(log.text())["todos"], expected);
}

#[test]
fn the_last_whole_list_of_todos_wins() {
    let list = json!([{"content": "Add [two] tests", "status": "in_progress"}]);
    let expected = json!([{"text": "Add [two] tests", "status": "in_progress"}]);
    let log = claude()
        .calls(
            "TodoWrite",
            &json!({"todos": [{"content": "Old"}, {"content": "Older"}]}),
            Ok(json!({})),
        )
        .calls("TodoWrite", &json!({"todos": list}), Ok(json!({})));
    assert_eq!(analysed(log.text())["todos"], expected);

    for todos in [
        json!({"todos": "1. [in_progress] Add [two] tests"}),
        json!({"todos": list}),
        list,
    ] {
        let state = json!({"type": "todo_state", "todos": todos});
        assert_eq!(
            analysed(format!("{}{state}", real(logs::DROID)))["todos"],
            expected
        );
    }
}

#[test]
fn the_gates_reason_is_no_persons_even_as_a_prompt() {
    let session = analysed(real(logs::CODEX_DIRECT).replace("keep going", REASON));
    let counts = ["human_messages", "nudges", "maestro_continuations"];
    assert_eq!(pick(&session, &counts), json!([1, 0, 1]));
}

#[test]
fn a_droid_message_after_a_stop_record_is_a_persons_unless_it_repeats_the_reason() {
    let typed = real(logs::DROID).replace(
        r#""text":"You have uncommitted work.\n""#,
        r#""text":"push""#,
    );
    assert_eq!(
        pick(&analysed(typed), &["nudges", "continuations"]),
        json!([1, 0])
    );
}

#[test]
fn older_codex_rollouts_are_read() {
    let message = |text| {
        (
            "event_msg",
            json!({"type": "user_message", "message": text}),
        )
    };
    let rows = [
        [message("Start"), message("go on")],
        codex_call(
            "1",
            "shell",
            r#"{"output":"no","metadata":{"exit_code":2}}"#,
        ),
        codex_call("2", "shell_command", "Exit code: 1\nOutput:\nno"),
        codex_call(
            "3",
            "exec_command",
            "Process exited with code 0\nOutput:\nProcess exited with code 1",
        ),
    ];
    let session = codex("legacy", &rows.concat());
    assert_eq!(
        pick(&session, &["nudges", "tool_calls", "tool_errors"]),
        json!([1, 3, 2])
    );
}

#[test]
fn a_codex_command_that_outlives_its_call_fails_once() {
    let item = json!({"type": "CommandExecution", "id": "1", "exit_code": 1});
    let rows = [
        &codex_call(
            "1",
            "exec_command",
            "Process running with session ID 7\nOutput:\n",
        )[..],
        &[("event_msg", json!({"type": "item_completed", "item": item}))],
        &codex_call("2", "write_stdin", "Process exited with code 1\nOutput:\n"),
        &[(
            "event_msg",
            json!({"type": "task_complete", "error": {"message": "400"}}),
        )],
    ];
    let session = codex("paginated", &rows.concat());
    assert_eq!(
        each(&session["errors"], "tool"),
        json!(["exec_command", null])
    );
    assert_eq!(
        each(&session["errors"], "text"),
        json!(["Exit code 1", "400"])
    );
}

#[test]
fn a_fork_of_maestros_own_loop_is_read_with_its_trajectory() {
    let sandbox = Sandbox::new();
    let call = json!([{"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "ls"}}]);
    let result =
        json!([{"type": "tool_result", "tool_use_id": "c", "content": "no", "is_error": true}]);
    let usage = json!({"inputTokens": 100, "outputTokens": 10, "cacheReadInputTokens": 30});
    let rows = [
        json!({"_meta": {"version": 1, "cwd": "/p", "createdAt": "2026-12-25T16:00:00Z",
            "parentSessionId": "old", "forkedAtMessageIndex": 2}}),
        json!({"role": "user", "content": "Start"}),
        json!({"_seq": 1, "usage": usage, "m": {"role": "assistant", "content": "Done."}}),
        json!({"_seq": 2, "origin": "human", "m": {"role": "user", "content": "go on"}}),
        json!({"_seq": 3, "usage": usage, "m": {"role": "assistant", "content": call}}),
        json!({"_seq": 4, "origin": "tool", "m": {"role": "user", "content": result}}),
        json!({"_seq": 5, "ts": 1_798_216_800_000_u64, "origin": "hook", "m": {"role": "user", "content": REASON}}),
    ];
    for name in ["run.jsonl", "run.active.jsonl"] {
        sandbox.write(
            format!("home/.maestro/sessions/{name}"),
            jsonl(rows.clone()),
        );
    }
    sandbox.write(
        "home/.maestro/sessions/run.trajectory.jsonl",
        r#"{"callId":"c","durationMs":42}"#,
    );

    assert_eq!(each(&json_of(&sandbox, &[]), "id"), json!(["run"]));
    let session = json_of(&sandbox, &["run"]);
    let counts = [
        "human_messages",
        "nudges",
        "maestro_continuations",
        "tool_errors",
    ];
    assert_eq!(pick(&session, &counts), json!([1, 1, 1, 1]));
    let rest = [
        "tokens/input",
        "tokens/total",
        "events/1/duration_ms",
        "ended_at",
    ];
    assert_eq!(
        pick(&session, &rest),
        json!([70, 110, 42, "2026-12-25T16:40:00Z"])
    );
}

#[test]
fn each_way_in_which_codex_words_a_failure_is_an_error() {
    let long_command = format!("Command: /bin/sh -c 'just check {}'", "--flag ".repeat(60));
    let ended =
        |code| format!("{long_command}\nChunk ID: 7\nProcess exited with code {code}\nOutput:\n");
    let failures = [
        "failed in sandbox MacosSeatbelt with execution error: sandbox denied exec error",
        "execution error: Io(Os { code: 13, kind: PermissionDenied })",
        "write_stdin failed: Unknown process id 7",
        "collab spawn failed: agent thread limit reached (max 2)",
        &ended(101),
    ];
    let successes = [
        &ended(0),
        "Exit code: 0\nOutput:\nexecution error: quoted by grep",
    ];
    let errors = |output| codex("legacy", &codex_call("c", "shell", output))["tool_errors"].clone();
    assert_eq!(failures.map(errors), [1; 5]);
    assert_eq!(successes.map(errors), [0; 2]);
}

#[test]
fn a_review_in_codex_adds_its_own_tokens_and_no_others() {
    let count = |total: u32, last: u32| {
        let info = json!({"total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": last}});
        ("event_msg", json!({"type": "token_count", "info": info}))
    };
    let mark = |kind| ("event_msg", json!({"type": kind}));
    let review = |counts: &[_]| {
        [
            &[mark("entered_review_mode")],
            counts,
            &[mark("exited_review_mode")],
        ]
        .concat()
    };
    let (short, long) = (
        review(&[count(30, 30), count(70, 40)]),
        review(&[count(600, 600)]),
    );
    let (first, second) = ([count(400, 400)], [count(900, 500)]);
    let sessions = [
        ([&first[..], &short, &second].concat(), 970),
        ([&first[..], &short, &first, &second].concat(), 970),
        ([&first[..], &short, &long, &second].concat(), 1570),
        ([&short[..], &first].concat(), 470),
        // A review that shares the thread's total.
        (
            [&first[..], &review(&second), &[count(1000, 100)]].concat(),
            1000,
        ),
    ];
    for (rows, total) in sessions {
        assert_eq!(codex("legacy", &rows)["tokens"]["total"], total, "{rows:?}");
    }
}

#[test]
fn a_search_of_codex_is_a_call() {
    let search = |kind, status| {
        (
            "response_item",
            json!({"type": kind, "status": status, "action": {"query": "ISO weeks"}}),
        )
    };
    let rows = [
        search("web_search_call", "completed"),
        search("tool_search_call", "failed"),
    ];
    let figures = [
        "tool_calls",
        "tool_errors",
        "events/0/tool",
        "events/0/input",
    ];
    assert_eq!(
        pick(&codex("legacy", &rows), &figures),
        json!([2, 1, "web_search", "ISO weeks"])
    );
}
