//! The fakes of Messages and Responses refuse what they say that they refuse.

use serde_json::{Value, json};

use crate::support::chat::{Api, Dialect, KEY, Turn};
use crate::support::http::send;
use crate::support::sandbox::Sandbox;
use crate::{agent, assert_has, echo};

/// Takes a request that the fake has accepted, puts each value at its pointer, and expects the
/// refusal. A null removes what is there.
async fn refuses(dialect: Dialect, headers: &[(&str, &str)], cases: &[(&str, Value, &str)]) {
    let turn = Turn::text("Hm").and_raw_call("c", "Echo", r#"{"text":"a"}"#);
    let (sandbox, api) = (Sandbox::new(), Api::start(dialect, [turn]));
    agent(&sandbox, &api)
        .tool(echo())
        .query("Go")
        .await
        .unwrap();
    let (good, line) = (api.last_body(), format!("POST {}", api.requests()[0].path));
    let post = |body: &Value, headers: &[(&str, &str)]| {
        send(
            &api.origin()["http://".len()..],
            &line,
            headers,
            &body.to_string(),
        )
        .unwrap();
        api.refusals().concat()
    };
    assert_eq!(post(&good, headers), "");
    for at in 0..headers.len() {
        assert_ne!(
            post(&good, &[&headers[..at], &headers[at + 1..]].concat()),
            "",
            "{:?}",
            headers[at]
        );
    }
    for (pointer, value, cause) in cases {
        let mut body = good.clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match (body.pointer_mut(parent).unwrap(), value.clone()) {
            (Value::Array(items), Value::Null) => drop(items.remove(key.parse().unwrap())),
            (Value::Array(items), value) => items.insert(key.parse().unwrap(), value),
            (object, Value::Null) => drop(object.as_object_mut().unwrap().remove(key)),
            (object, value) => object[key] = value,
        }
        assert_has(&format!("{pointer}: {}", post(&body, headers)), cause);
    }
}

#[tokio::test]
async fn messages() {
    let text = json!({"type": "text", "text": "x"});
    let mark = json!({"type": "ephemeral"});
    let headers = [
        ("x-api-key", KEY),
        ("anthropic-version", "2023-06-01"),
        ("anthropic-beta", "thinking-binding-controls-2026-08-01"),
    ];
    let cases = [
        ("/temperature", json!(1), "Extra inputs"),
        ("/max_tokens", json!(128_001), "out of range"),
        ("/output_config/effort", json!("huge"), "effort level"),
        ("/thinking/type", json!("enabled"), "not supported"),
        ("/tools/0/name", json!("a.b"), "should match"),
        ("/tools/0/input_schema/anyOf", json!([]), "top level"),
        ("/tools/0/cache_control", mark, "maximum of 4"),
        ("/messages/2/content/0", text.clone(), "immediately after"),
        (
            "/messages/1/content/2",
            Value::Null,
            "unexpected `tool_use_id`",
        ),
        ("/messages/1/content/2/id", json!("a:0"), "should match"),
        ("/messages/1/content/1/text", json!(" "), "non-whitespace"),
        (
            "/messages/3",
            json!({"role": "assistant", "content": [text]}),
            "prefill",
        ),
        (
            "/messages/1/content/0/thinking",
            json!("Other."),
            "cannot be modified",
        ),
        ("/model", json!("claude-opus-5-5"), "Invalid `signature`"),
    ];
    refuses(Dialect::Anthropic, &headers, &cases).await;
}

#[tokio::test]
async fn a_changed_prefix_is_refused_without_drop_block() {
    let no_beta = || Turn::error(400, "invalid_request_error", "invalid beta flag");
    let (sandbox, api) = (
        Sandbox::new(),
        Api::start(Dialect::Anthropic, [Turn::text("One"), no_beta()]),
    );
    let agent = agent(&sandbox, &api);
    agent.query("Go").session_id("s").await.unwrap();
    agent
        .system_prompt("Another.")
        .query("Again")
        .session_id("s")
        .await
        .unwrap();
    assert_eq!(api.dropped_reasoning(), 1);
    assert_eq!(
        api.refusals(),
        ["The block is bound to a different conversation"]
    );
}

#[tokio::test]
async fn responses() {
    let user = json!({"type": "message", "role": "user", "content": "x"});
    let cases = [
        ("/temperature", json!(1), "Extra inputs"),
        ("/store", Value::Null, "store must be false"),
        ("/max_output_tokens", json!(15), "max_output_tokens'"),
        ("/prompt_cache_key", json!("k".repeat(65)), "too long"),
        ("/reasoning/effort", json!("huge"), "not supported"),
        ("/tools/0/strict", Value::Null, "optional arguments"),
        ("/input/4", Value::Null, "No tool output found"),
        ("/input/3", Value::Null, "No tool call found"),
        ("/input/3/id", json!("call_1"), "begins with 'fc'"),
        (
            "/input/1/encrypted_content",
            Value::Null,
            "Items are not persisted",
        ),
        (
            "/input/1/encrypted_content",
            json!("x"),
            "invalid_encrypted_content",
        ),
        ("/input/2", user, "its required following item"),
        ("/input/1", Value::Null, "its required 'reasoning' item"),
    ];
    refuses(
        Dialect::OpenAi,
        &[("authorization", &format!("Bearer {KEY}"))],
        &cases,
    )
    .await;
}
