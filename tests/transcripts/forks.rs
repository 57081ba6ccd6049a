//! Nothing is counted twice: not a repeated row, a fork's copy, or a sub-agent's.

use serde_json::{Value, json};

use crate::logs::{self, Claude, analysed, each, json_of, jsonl, machine, pick, real};
use crate::support::sandbox::Sandbox;

const OWN: [&str; 4] = ["human_messages", "nudges", "tool_calls", "tokens/total"];

fn original() -> Claude {
    Claude::new("original", "2026-12-01T10:00:00Z")
        .person("Add a greeting")
        .calls("Bash", &json!({"command": "ls"}), Ok(json!({})))
        .after(1)
        .person("keep going")
        .says("Done.")
}

fn fork_of(mut log: Claude) -> Claude {
    log.id = "fork";
    log.after(5).person("push it").says("Pushed.")
}

#[test]
fn the_last_usage_of_a_reply_is_the_one_that_counts() {
    let row = |output: u64| {
        json!({"type": "assistant", "message": {"id": "m", "content": [],
            "usage": {"input_tokens": 100, "output_tokens": output}}})
    };
    let log = Claude::new("s", "2026-12-01T10:00:00Z")
        .row(row(1))
        .row(row(1))
        .row(row(25));
    assert_eq!(
        pick(&analysed(log.text()), &["tokens/input", "tokens/output"]),
        json!([100, 25])
    );
}

#[test]
fn an_unmarked_claude_fork_keeps_only_its_own_part() {
    let sandbox = Sandbox::new();
    original().save(&sandbox);
    fork_of(original()).save(&sandbox);

    let list = json_of(&sandbox, &["--list"]);
    for (index, id, own) in [(0, "fork", [1, 1, 0, 110]), (1, "original", [2, 1, 1, 220])] {
        assert_eq!(pick(&list[index], &OWN), json!(own));
        assert_eq!(pick(&json_of(&sandbox, &[id]), &OWN), json!(own));
    }
    assert_eq!(list[0]["started_at"], "2026-12-01T10:06:00Z");
    assert_eq!(json_of(&sandbox, &["--nudges"])["nudges"], 2);
}

#[test]
fn a_fork_that_begins_midway_through_its_original_is_found_too() {
    let sandbox = Sandbox::new();
    original().save(&sandbox);
    let mut fork = fork_of(original());
    fork.rows.drain(..3);
    fork.save(&sandbox);
    assert_eq!(
        pick(&json_of(&sandbox, &["fork"]), &OWN),
        json!([1, 1, 0, 110])
    );
}

#[test]
fn a_headless_claude_fork_is_known_without_its_original() {
    let mut fork = fork_of(original());
    let queued = json!({"type": "queue-operation", "timestamp": "2026-12-01T10:05:59Z"});
    fork.rows.insert(0, queued);
    assert_eq!(pick(&analysed(fork.text()), &OWN), json!([1, 1, 0, 110]));
}

#[test]
fn a_pi_clone_keeps_only_its_own_part() {
    let header = json!({"type": "session", "id": "clone", "timestamp": "2026-12-25T17:00:00Z",
        "cwd": "/p", "parentSession": "/s/2026_01a2ae15.jsonl"});
    let own = json!({"type": "message", "id": "1", "timestamp": "2026-12-25T17:00:01Z",
        "message": {"role": "user", "content": "continue"}});
    let log = real(logs::PI_HEADLESS);
    let clone = analysed(format!(
        "{header}\n{}{own}\n",
        log.split_once('\n').unwrap().1
    ));
    assert_eq!(pick(&clone, &OWN), json!([1, 1, 0, 0]));
    assert_eq!(
        pick(&clone, &["parent", "continuations"]),
        json!(["01a2ae15", 0])
    );
}

#[test]
fn a_droid_fork_keeps_only_what_follows_the_message_it_names() {
    let marks =
        r#""parent":"p","forkedAtMessageId":"c7303069-a86b-486a-a65d-a1c2a73c7e82","version""#;
    let fork = analysed(real(logs::DROID).replace(r#""version""#, marks));
    assert_eq!(pick(&fork, &OWN), json!([0, 0, 0, 0]));
    assert_eq!(fork["continuations"], 1);
}

/// A Codex thread that begins with `copy`, is told to go on, and spends 110 tokens of its own.
fn codex_child(mut meta: Value, copy: &str, total_before: u64) -> Value {
    meta["id"] = json!("01a2ae99-0000-7000-8000-000000000000");
    meta["forked_from_id"] = json!("01a2ae12-ec7c-7233-9544-57095c42fefb");
    let count = |total: u64| {
        json!({"type": "token_count", "info": {
            "total_token_usage": {"input_tokens": total},
            "last_token_usage": {"input_tokens": 110}}})
    };
    let item = |kind, text| json!({"type": "item_completed", "item": {"type": kind, "content": [{"text": text}]}});
    let events = [
        json!({"type": "task_started", "turn_id": "01a2ae99-1111-7000-8000-000000000000"}),
        count(total_before),
        item("UserMessage", "go on"),
        item("AgentMessage", "Done."),
        count(total_before + 110),
    ];
    let own = events.map(|payload| json!({"type": "event_msg", "ordinal": 99, "payload": payload}));
    let first = json!({"type": "session_meta", "payload": meta});
    analysed(format!("{first}\n{copy}{}", jsonl(own)))
}

#[test]
fn a_codex_fork_does_not_take_over_its_parents_running_total() {
    for copy in [String::new(), real(logs::CODEX_SCRIPT)] {
        assert_eq!(
            pick(&codex_child(json!({}), &copy, 440), &OWN),
            json!([1, 1, 0, 110])
        );
    }
}

#[test]
fn a_codex_subagent_has_no_person_and_none_of_its_parents_history() {
    let meta = json!({"source": {"subagent": {}}, "subagent_history_start_ordinal": 99});
    let child = codex_child(meta, &real(logs::CODEX_SCRIPT), 0);
    assert_eq!(pick(&child, &OWN), json!([0, 0, 0, 110]));
    assert_eq!(
        pick(&child, &["subagent", "continuations"]),
        json!([true, 0])
    );
}

#[test]
fn a_subagent_is_no_session_and_its_tokens_go_to_its_parent() {
    let sandbox = machine();
    let list = json_of(&sandbox, &["--agent", "claude"]);
    assert_eq!(each(&list, "human_messages"), json!([5, 2]));
    for session in [&list[0], &json_of(&sandbox, &["7f529d54"])] {
        assert_eq!(
            pick(session, &["tokens/total", "subagent_tokens/total"]),
            json!([1620, 180])
        );
    }
}

#[test]
fn the_tokens_of_a_subagents_subagent_go_to_the_session_too() {
    let sandbox = Sandbox::new();
    for (id, parent) in [("lead", None), ("a", Some("lead")), ("b", Some("a"))] {
        let source = parent.map(|_| json!({"subagent": {}}));
        let meta = json!({"id": id, "parent_thread_id": parent, "source": source});
        let count =
            json!({"type": "token_count", "info": {"total_token_usage": {"input_tokens": 110}}});
        let rows = [("session_meta", meta), ("event_msg", count)]
            .map(|(kind, payload)| json!({"type": kind, "payload": payload}));
        sandbox.write(format!("home/.codex/sessions/{id}.jsonl"), jsonl(rows));
    }
    for session in [&json_of(&sandbox, &[])[0], &json_of(&sandbox, &["lead"])] {
        assert_eq!(
            pick(session, &["tokens/total", "subagent_tokens/total"]),
            json!([110, 220])
        );
    }
}
