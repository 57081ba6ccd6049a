//! OpenAI's Responses API.

use maestro::agent::Effort;
use serde_json::{Value, json};

use crate::support::chat::{Api, Dialect, Turn};
use crate::support::sandbox::Sandbox;
use crate::{agent, answer_of, assert_has, call_echo, contents, echo, events, statuses};

fn openai(script: impl IntoIterator<Item = Turn>) -> (Sandbox, Api) {
    (Sandbox::new(), Api::start(Dialect::OpenAi, script))
}

fn done(item: &Value) -> Value {
    json!({"type": "response.output_item.done", "item": item})
}

fn completed() -> Value {
    json!({"type": "response.completed", "response": {}})
}

#[tokio::test]
async fn items_go_back_with_their_ids_and_phases_under_the_sessions_cache_key() {
    let (sandbox, api) = openai([Turn::text("First").and_call("Echo", json!({"text": "a"}))]);
    let agent = agent(&sandbox, &api).tool(echo()).max_tokens(5);
    let usage = agent.query("Go").session_id("s").await.unwrap().usage;
    let body = api.last_body();
    let items = &body["input"];
    assert_eq!(
        json!([
            body["model"],
            body["prompt_cache_key"],
            body["max_output_tokens"],
            body["reasoning"]
        ]),
        json!(["gpt-6.2-sol", "s", 16, {"effort": "medium", "summary": "auto"}])
    );
    assert_eq!(
        json!([items[2]["phase"], items[3]["arguments"]]),
        json!(["commentary", r#"{"text":"a"}"#])
    );
    assert!(items[3]["id"].as_str().unwrap().starts_with("fc_"));
    let (read, written) = (
        usage.cache_read_input_tokens.unwrap(),
        usage.cache_creation_input_tokens.unwrap(),
    );
    assert!(
        read > 0 && read + written == usage.input_tokens,
        "{usage:?}"
    );
    agent.query("Go").session_id("s".repeat(128)).await.unwrap();
}

#[tokio::test]
async fn an_older_model_is_asked_for_less_and_only_refuses_at_first() {
    for (model, effort, refusals) in [("gpt-5", json!("high"), 1), ("gpt-4.1", Value::Null, 2)] {
        let (sandbox, api) = openai([call_echo("a"), call_echo("b")]);
        let agent = agent(&sandbox, &api).model(model).effort(Effort::Max);
        agent.tool(echo()).query("Go").await.unwrap();
        assert_eq!(api.last_body()["reasoning"]["effort"], effort);
        assert_eq!(api.refusals().len(), refusals);
    }
    let message = "Your organization must be verified to generate reasoning summaries.";
    let (sandbox, api) = openai([Turn::error(400, "invalid_request_error", message)]);
    agent(&sandbox, &api).query("Go").await.unwrap();
    assert_eq!(api.last_body()["reasoning"], json!({"effort": "medium"}));
}

#[tokio::test]
async fn a_failed_response_and_a_call_without_its_end_are_retried() {
    let call = json!({"type": "function_call", "call_id": "c", "name": "Echo", "arguments": r#"{"text":"a"}"#});
    let failure = json!({"code": "server_error", "message": "oops"});
    let (sandbox, api) = openai([
        Turn::frames(&[
            done(&call),
            json!({"type": "response.failed", "response": {"error": failure}}),
        ]),
        Turn::frames(&[json!({"type": "error", "code": "server_error", "message": "lost"})]),
        Turn::frames(&[
            json!({"type": "response.output_item.added", "item": call}),
            completed(),
        ]),
    ]);
    let events = events(agent(&sandbox, &api).tool(echo()).query("Go")).await;
    assert_eq!(contents("tool_result", &events), [""; 0]);
    for words in ["oops", "lost", "lacks the end of a call"] {
        assert_has(&statuses(&events).concat(), words);
    }
}

#[tokio::test]
async fn text_that_is_not_streamed_counts_and_reasoning_without_ciphertext_stays_behind() {
    let message = |part: Value| {
        done(&json!({"type": "message", "id": "msg_1_0", "role": "assistant", "content": [part]}))
    };
    let (sandbox, api) = openai([Turn::frames(&[
        done(&json!({"type": "reasoning", "id": "rs_1_0", "summary": []})),
        message(json!({"type": "output_text", "text": "One."})),
        message(json!({"type": "output_text", "text": "Two."})),
        completed(),
    ])]);
    let agent = agent(&sandbox, &api);
    let events = events(agent.query("Go").session_id("s")).await;
    assert_eq!(answer_of(&events).content, "One.\n\nTwo.");
    agent.query("Again").session_id("s").await.unwrap();
    assert_eq!(api.kept_reasoning(), 0);
}

#[tokio::test]
async fn a_refusal_is_no_answer() {
    let part = json!({"type": "refusal", "refusal": "No."});
    let (sandbox, api) = openai([Turn::frames(&[
        json!({"type": "response.refusal.delta", "delta": "No."}),
        done(&json!({"type": "message", "id": "msg_1_0", "role": "assistant", "content": [part]})),
        completed(),
    ])]);
    let error = agent(&sandbox, &api).query("Go").await.unwrap_err();
    assert_has(&error.message, "the model refused: No.");
    assert_eq!(api.turn_count(), 1);
}
