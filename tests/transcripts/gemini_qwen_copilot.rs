//! The logs of Gemini CLI, Qwen Code and Copilot CLI.

use serde_json::{Value, json};

use crate::logs::{REASON, analysed, each, events, json_of, jsonl, pick, real};
use crate::support::sandbox::Sandbox;

const GEMINI: &str = "gemini/session.jsonl";
const QWEN: &str = "qwen/session.jsonl";
const COPILOT: &str = "copilot/events.jsonl";

const COUNTS: [&str; 6] = [
    "human_messages",
    "continuations",
    "tool_calls",
    "tool_errors",
    "tokens/total",
    "skipped_lines",
];

/// The view of a real log to which `rows` have been added.
fn continued(name: &str, rows: impl IntoIterator<Item = Value>) -> Value {
    analysed(real(name) + &jsonl(rows))
}

fn typed(session: &Value) -> Value {
    each(&session["timeline"], "text")
}

#[test]
fn each_real_log_is_found_where_its_agent_keeps_it() {
    let sandbox = Sandbox::new();
    sandbox.write("home/.gemini/tmp/p/.project_root", "/home/dev/project\n");
    // In each, another tool's hook has blocked once. Only Copilot tells that from a person.
    let expected = [
        (
            GEMINI,
            ".gemini/tmp/p/chats/session-2026-12-29T02-41-f3b6fe9c.jsonl",
            "f3b6fe9c",
            json!([2, 0, 3, 1, 550, 0]),
        ),
        (
            QWEN,
            ".qwen/projects/-p/chats/5dc5f63a-3979-454f-a187-4af0a7e4bfc8.jsonl",
            "5dc5f63a",
            json!([1, 0, 3, 1, 550, 0]),
        ),
        (
            COPILOT,
            ".copilot/session-state/2c137272-652e-4905-b803-041dec7768a3/events.jsonl",
            "2c137272",
            json!([1, 1, 3, 1, 550, 0]),
        ),
    ];
    for (name, place, id, counts) in expected {
        sandbox.write(format!("home/{place}"), real(name));
        let session = json_of(&sandbox, &[id]);
        assert_eq!(pick(&session, &COUNTS), counts, "{name}");
        assert_eq!(session["cwd"], "/home/dev/project", "{name}");
        assert!(name.starts_with(session["agent"].as_str().unwrap()));
    }
    assert_eq!(json_of(&sandbox, &["--list"]).as_array().unwrap().len(), 3);
}

#[test]
fn gemini_and_qwen_keep_to_dos() {
    let expected = json!([
        {"text": "Write a.txt", "status": "in_progress"},
        {"text": "Commit", "status": "pending"},
    ]);
    for name in [GEMINI, QWEN] {
        assert_eq!(analysed(real(name))["todos"], expected, "{name}");
    }
}

#[test]
fn what_gemini_writes_in_a_persons_name_is_not_theirs() {
    let user =
        |id: &str, text: &str| json!({"id": id, "type": "user", "content": [{"text": text}]});
    let session = continued(
        GEMINI,
        [
            user("a", REASON),
            user("b", "System: Potential loop detected. Details: none"),
            json!({"id": "c", "type": "warning", "content": "Agent execution blocked: Lint."}),
            user("d", "Lint."),
            user("e", "<state_snapshot>So far</state_snapshot>"),
            user("copy of a message", "Write a.txt"),
            user("copy of a reason", REASON),
            json!({"$patch": {"removeIds": ["a", "b"]}}),
            user("g", "Please continue."),
            json!({"id": "f", "type": "user", "content": [{"text": "A long prompt"}],
                "displayContent": [{"text": "/tidy"}]}),
        ],
    );
    assert_eq!(
        typed(&session),
        json!([
            "Write a.txt",
            "Commit your work.",
            "Please continue.",
            "/tidy"
        ])
    );
    let counts = ["continuations", "maestro_continuations"];
    assert_eq!(pick(&session, &counts), json!([2, 1]));
    assert_eq!(events(&session, "compaction"), 1);
}

#[test]
fn cached_and_thinking_tokens_are_counted_once() {
    let gemini = json!({"id": "z", "type": "gemini", "model": "m", "content": "Hello.",
        "tokens": {"input": 1000, "cached": 900, "output": 10, "thoughts": 40, "total": 1050}});
    let qwen = json!({"type": "assistant", "usageMetadata": {"promptTokenCount": 1000,
        "cachedContentTokenCount": 900, "candidatesTokenCount": 50, "thoughtsTokenCount": 40,
        "totalTokenCount": 1050}});
    let copilot = json!({"type": "session.usage_record",
        "data": {"usage": {"inputTokens": 1000, "cacheReadTokens": 900, "outputTokens": 50}}});
    for (name, row) in [(GEMINI, gemini), (QWEN, qwen), (COPILOT, copilot)] {
        let tokens = &continued(name, [row])["tokens"];
        let counts = pick(tokens, &["input", "cache_read", "output"]);
        assert_eq!(counts, json!([600, 900, 100]), "{name}");
    }
}

#[test]
fn only_a_persons_messages_count_under_qwen_and_copilot() {
    let qwen = |provenance: &str, subtype: &str, text: &str| {
        json!({"type": "user", "provenance": provenance, "subtype": subtype,
            "message": {"parts": [{"text": text}]}})
    };
    let session = continued(
        QWEN,
        [
            qwen("system", "", "continue"),
            qwen("real_user", "notification", "continue"),
            qwen("real_user", "mid_turn_user_message", "and push"),
        ],
    );
    assert_eq!(typed(&session), json!(["Write a.txt", "and push"]));

    let copilot = |data: Value| json!({"type": "user.message", "data": data});
    let session = continued(
        COPILOT,
        [
            copilot(json!({"content": "continue", "source": "system"})),
            copilot(json!({"content": "continue", "isAutopilotContinuation": true})),
            json!({"type": "user.message", "agentId": "a", "data": {"content": "continue"}}),
            copilot(json!({"content": "Commit your work."})),
        ],
    );
    assert_eq!(typed(&session), json!(["Write a.txt", "Commit your work."]));
}
