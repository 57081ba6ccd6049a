//! What is particular to each model API, and what all of them must do.

mod chat;
mod choice;
mod messages;
mod recorded;
mod responses;
mod strictness;

use maestro::agent::{
    Agent, Block, ErrorKind, Message, Role, StopReason, Tool, ToolCall, ToolOutput, Tools,
};
use serde_json::{Value, json};

use crate::support::chat::{Api, Dialect, Turn, said_by, tool_names};
use crate::support::http::{Response, Server};
use crate::support::sandbox::{Sandbox, fixture};
use crate::{agent, answer_of, assert_has, call_echo, contents, echo, events, statuses};

const BOTH: [Dialect; 2] = [Dialect::Anthropic, Dialect::OpenAi];

/// The start of a PNG of this size, which is all that is looked at.
fn png(side: u32) -> Block {
    let side = side.to_be_bytes();
    Block::image(
        "image/png",
        &[
            b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
            &side[..],
            &side,
            &[8, 2, 0],
        ]
        .concat(),
    )
}

fn tools(tool: Tool) -> Tools {
    let mut tools = Tools::new();
    tools.add(tool).unwrap();
    tools
}

/// An agent whose own server is `url`.
fn on_server(sandbox: &Sandbox, url: &str) -> Agent {
    let patience = maestro::agent::Patience::default().retries(0, std::time::Duration::ZERO);
    let env = sandbox.env.clone().with("MAESTRO_BASE_URL", url);
    Agent::new("", sandbox.root()).env(env).patience(patience)
}

#[tokio::test]
async fn reasoning_comes_back_intact_across_turns_and_queries() {
    for dialect in BOTH {
        let script = [
            Turn::text("First é世")
                .and_call("Echo", json!({"text": "a"}))
                .thinking("Why\n"),
            call_echo("b").and_call("Echo", json!({})).thinking(""),
            call_echo("c").thinking("redacted").dripping(),
            Turn::text("Done é世"),
        ];
        let (sandbox, api) = (Sandbox::new(), Api::start(dialect, script));
        let agent = agent(&sandbox, &api).tool(echo());
        let events = events(agent.query("Go").session_id("s")).await;
        assert_eq!(contents("text", &events), ["First é世", "Done é世"]);
        assert!(
            contents("thinking_delta", &events)
                .concat()
                .starts_with("Why\n")
        );
        assert_eq!(answer_of(&events).stop_reason, StopReason::EndTurn);
        assert_eq!(
            api.results(),
            ["a", "b", r#"[tool error] {"error":"no text"}"#, "c"]
        );
        assert_eq!(api.kept_reasoning(), 3);

        agent.query("Again").session_id("s").await.unwrap();
        assert_eq!(
            (api.kept_reasoning(), api.dropped_reasoning()),
            (4, 0),
            "{dialect:?}"
        );
    }
}

#[tokio::test]
async fn refused_reasoning_is_dropped_once_and_new_reasoning_is_kept() {
    for dialect in BOTH {
        let script = [
            call_echo("a"),
            Turn::text("One"),
            call_echo("b"),
            call_echo("c"),
        ];
        let (sandbox, api) = (Sandbox::new(), Api::start(dialect, script));
        let agent = agent(&sandbox, &api).tool(echo());
        agent.query("Go").session_id("s").await.unwrap();
        api.revoke_reasoning();
        let events = events(agent.query("Again").session_id("s")).await;
        assert_eq!(answer_of(&events).content, "Done.");
        assert_has(&statuses(&events).concat(), "without the earlier reasoning");
        assert_eq!((api.refusals().len(), api.kept_reasoning()), (1, 2));
    }
}

#[tokio::test]
async fn a_wrap_up_keeps_the_tools_listed_and_the_reasoning_valid() {
    for dialect in BOTH {
        let (sandbox, api) = (
            Sandbox::new(),
            Api::start(dialect, [call_echo("a"), call_echo("b")]),
        );
        let agent = agent(&sandbox, &api).tool(echo()).max_iterations(4);
        assert!(agent.query("Go").await.unwrap().wrap_up);
        let turns = api.turns();
        assert_eq!(tool_names(&turns[2]), tool_names(&turns[0]));
        assert_eq!(
            [&turns[0]["tool_choice"], &turns[2]["tool_choice"]],
            [&Value::Null, &json!("none")]
        );
        assert_has(&api.results()[1], "tools are off");
        assert_eq!((api.kept_reasoning(), api.dropped_reasoning()), (2, 0));
    }
}

#[tokio::test]
async fn a_stream_that_ends_early_runs_its_call_exactly_once() {
    let turn = || Turn::text("é世").and_raw_call("c", "Echo", r#"{"text":"ü"}"#);
    for dialect in BOTH {
        let (sandbox, mut retried) = (Sandbox::new(), 0);
        for at in (0..).step_by(41) {
            let api = Api::answering(dialect, {
                let is_first = std::sync::atomic::AtomicBool::new(true);
                move |body| match said_by("tool", body).len() {
                    0 if is_first.swap(false, std::sync::atomic::Ordering::SeqCst) => {
                        turn().cut_at(at)
                    }
                    0 => turn(),
                    _ => Turn::text("Done."),
                }
            });
            let mut list = vec![Message::user("Go")];
            let events = events(agent(&sandbox, &api).run(&tools(echo()), &mut list)).await;
            assert_eq!(contents("tool_result", &events), ["ü"], "cut at {at}");
            assert_eq!((list.len(), &*list[1].text()), (4, "é世"), "cut at {at}");
            if statuses(&events).is_empty() {
                break;
            }
            retried += 1;
        }
        assert!(retried > 30, "{retried}");
    }
}

#[tokio::test]
async fn what_the_output_cap_cuts_off_does_not_spoil_the_session() {
    for dialect in BOTH {
        let cut_call = Turn::default()
            .and_raw_call("c", "Echo", r#"{"text":"a"#)
            .finish("length");
        let script = [cut_call, Turn::text("").finish("length")];
        let (sandbox, api) = (Sandbox::new(), Api::start(dialect, script));
        let agent = agent(&sandbox, &api).tool(echo());
        let answer = agent.query("Go").session_id("s").await.unwrap();
        assert_eq!(answer.stop_reason, StopReason::MaxTokens);
        assert_has(&api.results()[0], "the output cap cut the arguments off");
        agent.query("Again").session_id("s").await.unwrap();
        assert_eq!(api.kept_reasoning(), 1);
    }
}

#[tokio::test]
async fn a_refusal_is_final_runs_no_call_is_not_stored_and_is_paid_for() {
    for (dialect, reason, cause) in [
        (Dialect::Anthropic, "refusal", "refused: It is not allowed."),
        (Dialect::OpenAi, "content_filter", "content filter"),
    ] {
        let (sandbox, api) = (
            Sandbox::new(),
            Api::start(dialect, [call_echo("a").finish(reason)]),
        );
        let notes = crate::Notes::default();
        let hook_notes = notes.clone();
        let agent = agent(&sandbox, &api)
            .tool(echo())
            .on_session_end(move |end| {
                hook_notes.add(end.usage.output_tokens.to_string());
                async { Ok(()) }
            });
        let error = agent.query("Go").session_id("s").await.unwrap_err();
        assert_eq!((error.kind, api.turn_count()), (ErrorKind::Provider, 1));
        assert_has(&error.message, cause);
        assert_eq!(notes.all(), ["10"]);
        let stored = agent.sessions().unwrap().load("s").unwrap().unwrap();
        assert_eq!(stored.messages.len(), 1);
    }
}

#[tokio::test]
async fn a_window_that_is_smaller_than_believed_leads_to_a_compaction() {
    for dialect in BOTH {
        let rounds = (0..12).map(|number| crate::compaction::round(number, 4000));
        let (sandbox, api) = (Sandbox::new(), Api::start(dialect, rounds).window(12_000));
        agent(&sandbox, &api)
            .tool(echo())
            .query("Go")
            .await
            .unwrap();
        assert!(!api.refusals().is_empty() && !api.summaries().is_empty());
    }
}

#[tokio::test]
async fn another_models_history_is_made_acceptable() {
    let call = |id: &str, name: &str| {
        let call = Block::ToolUse(ToolCall::new(id, name, json!({})));
        let thinking = Block::Thinking {
            thinking: "Another model's thought.".into(),
        };
        let result = Block::ToolResult {
            tool_use_id: id.into(),
            content: vec![Block::text(" ")],
            is_error: false,
        };
        [
            Message::new(Role::Assistant, vec![thinking, Block::text("\n"), call]),
            Message::new(Role::User, vec![result]),
        ]
    };
    for dialect in BOTH {
        let (sandbox, api) = (Sandbox::new(), Api::start(dialect, []));
        let mut list = vec![Message::user("Go")];
        list.extend(call("functions.Echo:0", "Echo"));
        list.extend(call("functions.Echo:0", "no.such tool"));
        list.extend(call(&"x".repeat(65), "Echo"));
        agent(&sandbox, &api)
            .run(&tools(echo()), &mut list)
            .await
            .unwrap();
        assert_eq!(api.results(), ["[No output.]"; 3]);
        assert!(!api.last_body().to_string().contains("thought"));
    }
}

#[tokio::test]
async fn schemas_get_a_plain_root_with_properties() {
    let branch = |name: &str| json!({"type": "object", "properties": {name: {"type": "string"}}});
    for dialect in [Dialect::Anthropic, Dialect::OpenAi, Dialect::Generic] {
        for (schema, properties) in [
            (json!({"type": "object"}), json!({})),
            (json!({}), json!({})),
            (
                json!({"oneOf": [branch("a"), branch("b")]}),
                json!({"a": {"type": "string"}, "b": {"type": "string"}}),
            ),
        ] {
            let (sandbox, api) = (Sandbox::new(), Api::start(dialect, []));
            let odd = Tool::from_schema("Odd", "Odd.", schema, |_: Value| async { Ok("") });
            agent(&sandbox, &api)
                .run(&tools(odd), &mut vec![Message::user("Go")])
                .await
                .unwrap();
            assert_eq!(
                api.last_turn()["tools"][0]["function"]["parameters"]["properties"],
                properties
            );
        }
    }
}

#[tokio::test]
async fn a_tool_with_an_odd_property_or_a_bare_array_can_be_called() {
    let schema = json!({"type": "object", "additionalProperties": false,
        "properties": {"$top": {"type": "number"}, "ids": {"type": "array"}}});
    for dialect in [Dialect::Anthropic, Dialect::OpenAi] {
        let call = Turn::call("Odd", json!({"$top": 3}));
        let (sandbox, api) = (Sandbox::new(), Api::start(dialect, [call]));
        let odd = Tool::from_schema("Odd", "Odd.", schema.clone(), |input: Value| async move {
            Ok(input["$top"].to_string())
        });
        agent(&sandbox, &api)
            .run(&tools(odd), &mut vec![Message::user("Go")])
            .await
            .unwrap();
        assert_has(&api.last_body()["tools"].to_string(), "$top");
        assert_eq!(api.results(), ["3"]);
    }
}

#[tokio::test]
async fn images_go_inside_results_but_for_anthropics_errors() {
    let shot = Tool::from_schema(
        "Shot",
        "Shoots.",
        json!({"type": "object"}),
        |input: Value| async move {
            let mut output = ToolOutput::from(vec![Block::text("Here."), png(10)]);
            output.is_error = input["fails"] == true;
            Ok(output)
        },
    );
    let kinds = |parts: &Value| -> Vec<String> {
        let parts = parts.as_array().unwrap().iter();
        parts
            .map(|part| part["type"].as_str().unwrap().to_owned())
            .collect()
    };
    for dialect in BOTH {
        let turn = Turn::call("Shot", json!({"fails": true})).and_call("Shot", json!({}));
        let (sandbox, api) = (Sandbox::new(), Api::start(dialect, [turn]));
        let mut list = vec![Message::new(Role::User, vec![png(10)])];
        agent(&sandbox, &api)
            .run(&tools(shot.clone()), &mut list)
            .await
            .unwrap();
        let body = api.last_body();
        if dialect == Dialect::Anthropic {
            let results = &body["messages"][2]["content"];
            assert_eq!(kinds(&body["messages"][0]["content"]), ["image"]);
            assert_eq!(kinds(results), ["tool_result", "tool_result", "image"]);
            assert_eq!(kinds(&results[1]["content"]), ["text", "image"]);
        } else {
            assert_eq!(kinds(&body["input"][0]["content"]), ["input_image"]);
            assert_eq!(
                kinds(&body["input"][5]["output"]),
                ["input_text", "input_image"]
            );
        }
    }
}

#[tokio::test]
async fn the_frozen_sample_gives_each_api_its_own_blocks() {
    let sample = std::fs::read(fixture("formats/session-v1-apis.jsonl")).unwrap();
    for (api, marks) in [("messages", 1), ("responses", 1), ("chat", 2)] {
        let sandbox = Sandbox::new();
        sandbox.write("home/.maestro/sessions/s.jsonl", &sample);
        let server = Server::start(|_| Response::json(403, &json!({})));
        let agent = on_server(&sandbox, &server.url())
            .api(api.parse().unwrap())
            .model("m");
        agent.query("Again").session_id("s").await.unwrap_err();
        let body = server.requests()[0].json().to_string();
        assert_eq!(
            body.matches(&format!("\"for-{api}")).count(),
            marks,
            "{body}"
        );
        assert_eq!(body.matches("\"for-").count(), marks, "{body}");
        assert_eq!(
            body.replace('\\', "").matches(r#"{"text":"a"}"#).count(),
            3,
            "{body}"
        );
    }
}
