//! Other people's servers that speak chat completions.

use maestro::agent::{Effort, Message, Tool, Tools};
use serde_json::{Value, json};

use super::on_server;
use crate::support::chat::{Api, Dialect, Turn};
use crate::support::http::{Response, Server};
use crate::support::sandbox::Sandbox;
use crate::{agent, assert_has, echo};

/// Makes one call, with `extras` in its deltas, and then answers. `refuse` sees each body first.
fn server(extras: Vec<Value>, refuse: fn(&Value) -> Option<&'static str>) -> Server {
    Server::start(move |request| {
        let body = request.json();
        if let Some(message) = refuse(&body) {
            return Response::json(400, &json!([{"error": {"message": message}}]));
        }
        let call = json!({"index": 0, "id": "c", "function": {"name": "Echo", "arguments": r#"{"text":"a"}"#}});
        let deltas = match body["messages"].get(2) {
            None => [vec![json!({"tool_calls": [call]})], extras.clone()].concat(),
            Some(_) => vec![json!({"content": "Done."})],
        };
        let choices = deltas.into_iter().map(|delta| json!({"delta": delta}));
        let choices = choices.chain([json!({"finish_reason": "stop"})]);
        let lines: Vec<_> = choices
            .map(|choice| format!("data: {}\n\n", json!({"choices": [choice]})))
            .collect();
        Response::new(200, "text/event-stream", lines.concat())
    })
}

/// The bodies that one query sends.
async fn bodies(server: &Server, model: &str) -> Vec<Value> {
    let sandbox = Sandbox::new();
    let agent = on_server(&sandbox, &server.url())
        .model(model)
        .effort(Effort::XHigh);
    assert_eq!(
        agent.tool(echo()).query("Go").await.unwrap().content,
        "Done."
    );
    server
        .requests()
        .iter()
        .map(crate::support::http::Request::json)
        .collect()
}

#[tokio::test]
async fn gpt_5_gets_max_completion_tokens_and_the_effort_that_it_takes() {
    let openai = server(Vec::new(), |body| {
        if body.get("max_tokens").is_some() {
            Some(
                "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            )
        } else if body["reasoning_effort"] == "xhigh" {
            Some("Unsupported value: 'reasoning_effort' does not support 'xhigh' with this model.")
        } else {
            None
        }
    });
    let bodies = bodies(&openai, "gpt-5").await;
    assert_eq!(bodies.len(), 4, "each refusal comes once");
    assert_eq!(
        json!([
            bodies[3]["max_completion_tokens"],
            bodies[3]["reasoning_effort"]
        ]),
        json!([16_384, "high"])
    );
}

#[tokio::test]
async fn a_server_that_takes_no_effort_and_no_reasoning_still_works() {
    let plain = server(vec![json!({"reasoning_content": "Hm."})], |body| {
        if body.get("reasoning_effort").is_some() {
            Some("\"llama3\" does not support thinking")
        } else {
            body["messages"][2]
                .get("reasoning_content")
                .map(|_| "property 'reasoning_content' is unsupported")
        }
    });
    assert_eq!(bodies(&plain, "llama3").await.len(), 5);
}

#[tokio::test]
async fn a_refusal_that_no_fallback_mends_ends_the_query() {
    let (sandbox, stubborn) = (
        Sandbox::new(),
        server(Vec::new(), |_| Some("no reasoning today")),
    );
    let error = on_server(&sandbox, &stubborn.url())
        .model("m")
        .effort(Effort::High)
        .query("Go")
        .await
        .unwrap_err();
    assert_eq!(
        (&*error.message, stubborn.requests().len()),
        ("m: HTTP 400: no reasoning today", 2)
    );
}

#[tokio::test]
async fn signatures_and_reasoning_are_echoed_as_they_came() {
    let signature = json!({"google": {"thought_signature": "sig"}});
    let detail = |fields: Value| json!({"reasoning": "x", "reasoning_details": [fields]});
    let encrypted = json!({"type": "reasoning.encrypted", "index": 1, "data": "secret"});
    let cases = [
        (
            vec![json!({"tool_calls": [{"index": 0, "extra_content": signature}]})],
            "/tool_calls/0/extra_content",
            signature.clone(),
        ),
        (
            vec![
                detail(
                    json!({"type": "reasoning.text", "index": 0, "text": "One ", "signature": ""}),
                ),
                detail(json!({"type": "reasoning.text", "index": 0, "text": "two"})),
                detail(json!({"type": "reasoning.text", "index": 0, "signature": "sig"})),
                detail(encrypted.clone()),
                detail(encrypted.clone()),
            ],
            "/reasoning_details",
            json!([{"type": "reasoning.text", "index": 0, "text": "One two", "signature": "sig"}, encrypted, encrypted]),
        ),
        (
            vec![json!({"reasoning_content": "Hm."})],
            "/reasoning_content",
            json!("Hm."),
        ),
    ];
    for (extras, pointer, expected) in cases {
        let bodies = bodies(&server(extras, |_| None), "m").await;
        let reply = &bodies[1]["messages"][2];
        assert_eq!(reply.pointer(pointer), Some(&expected));
        assert_eq!(
            reply.get("reasoning_content").is_some(),
            pointer == "/reasoning_content"
        );
    }
}

#[tokio::test]
async fn a_reply_that_the_server_broke_off_is_retried() {
    let script =
        ["error", "network_error", "abort"].map(|reason| Turn::text("I was say").finish(reason));
    let (sandbox, api) = (Sandbox::new(), Api::deepseek(script));
    assert_eq!(
        agent(&sandbox, &api).query("Go").await.unwrap().content,
        "Done."
    );
}

#[tokio::test]
async fn too_many_tools_and_a_missing_model_name_their_mend() {
    let mut tools = Tools::new();
    for number in 0..129 {
        let body = |_: Value| async { Ok("") };
        tools
            .add(Tool::from_schema(
                format!("t{number}"),
                "",
                json!({"type": "object"}),
                body,
            ))
            .unwrap();
    }
    let sandbox = Sandbox::new();
    for dialect in [Dialect::Generic, Dialect::OpenAi] {
        let api = Api::start(dialect, []);
        let error = agent(&sandbox, &api)
            .run(&tools, &mut vec![Message::user("Go")])
            .await
            .unwrap_err();
        assert_has(&error.message, "--tool-search");
        assert_eq!(api.refusals().len(), 1);
    }
    let ollama = server(Vec::new(), |_| Some("model \"default\" not found"));
    let error = on_server(&sandbox, &ollama.url())
        .query("Go")
        .await
        .unwrap_err();
    assert_has(&error.message, "--model");
}
