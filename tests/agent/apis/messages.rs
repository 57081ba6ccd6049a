//! Anthropic's Messages API.

use maestro::agent::{Block, Effort, ErrorKind, Message, Role, Tools};
use serde_json::{Value, json};

use super::png;
use crate::compaction::round;
use crate::support::chat::{Api, Dialect, KEY, Turn, said_by};
use crate::support::sandbox::Sandbox;
use crate::{agent, answer_of, assert_has, call_echo, echo, events, statuses};

fn anthropic(script: impl IntoIterator<Item = Turn>) -> (Sandbox, Api) {
    (Sandbox::new(), Api::start(Dialect::Anthropic, script))
}

#[tokio::test]
async fn each_generation_is_asked_to_think_in_its_own_way() {
    let binding = json!({"prefix_mismatch_behavior": "drop_block"});
    let adaptive = json!({"type": "adaptive", "display": "summarized", "block_binding": binding});
    let enabled = json!({"type": "enabled", "budget_tokens": 16_000, "block_binding": binding});
    for (name, expected, refusals) in [
        ("opus", json!(["claude-opus-5-6", adaptive, "xhigh"]), 0),
        (
            "claude-haiku-5-5",
            json!(["claude-haiku-5-5", adaptive, "xhigh"]),
            0,
        ),
        (
            "claude-sonnet-4-6",
            json!(["claude-sonnet-4-6", adaptive, "high"]),
            1,
        ),
        (
            "claude-haiku-4-5-20251001",
            json!(["claude-haiku-4-5-20251001", enabled, null]),
            0,
        ),
    ] {
        let (sandbox, api) = anthropic([call_echo("a")]);
        let agent = agent(&sandbox, &api).model(name).effort(Effort::XHigh);
        agent.tool(echo()).query("Go").await.unwrap();
        let body = api.last_body();
        assert_eq!(
            json!([
                body["model"],
                body["thinking"],
                body["output_config"]["effort"]
            ]),
            expected
        );
        assert_eq!(api.refusals().len(), refusals, "{name}");
    }
    let (sandbox, api) = anthropic([]);
    let agent = agent(&sandbox, &api)
        .model("claude-haiku-4-5")
        .max_tokens(1500);
    agent.query("Go").await.unwrap();
    assert_eq!(api.last_body()["thinking"], Value::Null);
}

#[tokio::test]
async fn a_token_goes_as_a_bearer_and_a_subscriptions_token_goes_nowhere() {
    let (sandbox, api) = anthropic([]);
    let with_token = |token: &str| {
        let env = api.env(&sandbox.env).with("ANTHROPIC_API_KEY", "");
        agent(&sandbox, &api).env(env.with("ANTHROPIC_AUTH_TOKEN", token))
    };
    with_token(KEY).query("Go").await.unwrap();
    let error = with_token("sk-ant-oat01-private")
        .query("Go")
        .await
        .unwrap_err();
    assert_eq!(error.kind, ErrorKind::MissingKey);
    assert!(
        error.message.contains("subscription") && !error.message.contains("private"),
        "{error}"
    );
    let requests = api.requests();
    assert_eq!(requests.len(), 1);
    assert_eq!(
        ["authorization", "x-api-key"].map(|name| requests[0].header(name)),
        [Some(&*format!("Bearer {KEY}")), None]
    );
}

#[tokio::test]
async fn usage_adds_up_the_three_kinds_of_input_and_prices_each() {
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 200_000, "cache_creation_input_tokens": 4000, "output_tokens": 1});
    let frames = [
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "a_future_event"}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Hi"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1000}}),
        json!({"type": "message_stop"}),
    ];
    // Haiku 5.5 charges five times as much past 100,000 tokens.
    for (model, cost) in [("opus", 0.0804), ("haiku", 0.01505)] {
        let (sandbox, api) = anthropic([Turn::frames(&frames)]);
        let usage = json!(
            agent(&sandbox, &api)
                .model(model)
                .query("Go")
                .await
                .unwrap()
                .usage
        );
        let facts = [
            "inputTokens",
            "cacheReadInputTokens",
            "cacheCreationInputTokens",
            "outputTokens",
            "costUsd",
        ];
        assert_eq!(
            json!(facts.map(|fact| &usage[fact])),
            json!([204_100, 200_000, 4000, 1000, cost])
        );
    }
}

#[tokio::test]
async fn the_cache_outlasts_a_reply_of_more_blocks_than_it_looks_back() {
    let many = (0..30).fold(Turn::default(), |turn, _| {
        turn.and_call("Echo", json!({"text": "a"}))
    });
    let (sandbox, api) = anthropic([many]);
    let agent = agent(&sandbox, &api).tool(echo());
    let usage = agent.query("word ".repeat(40_000)).await.unwrap().usage;
    assert!(usage.cache_read_input_tokens.unwrap() > 45_000, "{usage:?}");
}

#[tokio::test]
async fn a_compaction_costs_the_old_thinking_and_no_error_and_a_summary_is_not_cached() {
    let (sandbox, api) = anthropic((0..20).map(|number| round(number, 3000)));
    let agent = agent(&sandbox, &api).tool(echo()).context_window(16_000);
    agent.query("Go").await.unwrap();
    assert!(api.dropped_reasoning() > 0);
    let bodies = api
        .requests()
        .into_iter()
        .map(|request| request.json().to_string());
    let summaries: Vec<_> = bodies.filter(|body| body.contains("<record>")).collect();
    assert!(!summaries.is_empty() && !summaries.concat().contains("cache_control"));
}

#[tokio::test]
async fn an_empty_reply_is_answered_with_a_message_and_not_the_same_request() {
    let (sandbox, api) = anthropic([call_echo("a"), Turn::text("")]);
    agent(&sandbox, &api)
        .tool(echo())
        .query("Go")
        .await
        .unwrap();
    assert_eq!(said_by("user", &api.last_turn()), ["Go", "Please go on."]);
}

#[tokio::test]
async fn errors_inside_a_stream_are_retried_or_compacted() {
    let error = |kind: &str| {
        Turn::frames(&[json!({"type": "error", "error": {"type": kind, "message": kind}})])
    };
    let (sandbox, api) = anthropic([
        error("overloaded_error"),
        error("api_error"),
        Turn::text("Hm").finish("pause_turn"),
        Turn::text("Hm").finish("model_context_window_exceeded"),
    ]);
    let mut list: Vec<_> = (0..9)
        .flat_map(|_| {
            [
                Message::user("word ".repeat(900)),
                Message::assistant("Noted."),
            ]
        })
        .collect();
    list.push(Message::user("Go"));
    let events = events(agent(&sandbox, &api).run(&Tools::new(), &mut list)).await;
    assert_eq!(answer_of(&events).content, "Done.");
    for words in ["overloaded_error", "api_error", "paused", "Compacted"] {
        assert_has(&statuses(&events).concat(), words);
    }
}

#[tokio::test]
async fn images_past_anthropics_limits_become_words() {
    let Block::Image { mut source } = png(10) else {
        unreachable!()
    };
    source.data.push_str(&"A".repeat(9_000_000));
    let heavy = Block::Image { source };
    for (images, sent, words) in [
        (vec![png(8001), png(8000)], 1, "too large"),
        (vec![png(2001); 25], 20, "left out"),
        (vec![png(2000); 101], 100, "left out"),
        (vec![heavy; 4], 2, "left out"),
    ] {
        let (sandbox, api) = anthropic([]);
        let mut list = vec![Message::new(Role::User, images)];
        let agent = agent(&sandbox, &api)
            .model("claude-haiku-4-5")
            .context_window(1_000_000);
        agent.run(&Tools::new(), &mut list).await.unwrap();
        let body = api.last_body();
        let parts = body["messages"][0]["content"].as_array().unwrap();
        assert_eq!(
            parts.iter().filter(|part| part["type"] == "image").count(),
            sent
        );
        assert_has(parts[0]["text"].as_str().unwrap(), words);
    }
}

#[tokio::test]
async fn a_gateway_that_refuses_the_beta_is_asked_without_it() {
    let refusal = Turn::error(400, "invalid_request_error", "invalid beta flag");
    let (sandbox, api) = anthropic([refusal]);
    agent(&sandbox, &api).query("Go").await.unwrap();
    assert_eq!(api.requests()[1].header("anthropic-beta"), None);
    assert_eq!(
        api.last_body()["thinking"],
        json!({"type": "adaptive", "display": "summarized"})
    );
}
