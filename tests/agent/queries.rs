//! Options, events, and what goes into a request.

use std::io::Read;

use maestro::Cancel;
use maestro::agent::{
    Agent, Block, Effort, ErrorKind, Event, Level, Message, Role, StopReason, ToolCall, Tools,
};
use serde_json::json;

use crate::support::chat::{Api, Turn, messages, said_by, tool_names};
use crate::support::http::{Response, Server};
use crate::support::sandbox::Sandbox;
use crate::{
    Notes, agent, answer_of, assert_has, call_echo, contents, echo, error_of, events, hang,
    reports, until,
};

#[tokio::test]
async fn a_query_reports_each_step_as_json() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek([
        Turn::text("Look")
            .thinking("Hmmm")
            .and_raw_call("c1", "Echo", r#"{"text":"hi"}"#),
        Turn::text("[FILE:/a b.txt] [FILE:no]").thinking(""),
    ]);
    let events = events(
        agent(&sandbox, &api)
            .tool(echo())
            .query("Go")
            .session_id("s"),
    )
    .await;

    let (report, usage) = (reports(&events)[0], answer_of(&events).usage);
    let text = "[FILE:/a b.txt] [FILE:no]";
    let expected = json!([
        {"type": "session", "sessionId": "s"},
        {"type": "thinking_delta", "content": "Hm"},
        {"type": "thinking_delta", "content": "mm"},
        {"type": "text_delta", "content": "Lo"},
        {"type": "text_delta", "content": "ok"},
        {"type": "text", "content": "Look"},
        {"type": "tool_use", "id": "c1", "name": "Echo", "input": {"text": "hi"}},
        {"type": "tool_result", "toolUseId": "c1", "content": "hi",
            "startedAt": report.started_at, "durationMs": report.duration_ms},
        {"type": "text_delta", "content": text[..12]},
        {"type": "text_delta", "content": text[12..]},
        {"type": "text", "content": text},
        {"type": "file", "path": "/a b.txt", "source": "text", "origin": "tag"},
        {"type": "result", "content": text, "stopReason": "end_turn", "usage": {
            "inputTokens": usage.input_tokens, "outputTokens": 20, "cacheReadInputTokens": 14,
            "contextTokens": usage.context_tokens.unwrap(), "contextWindow": 1_048_576,
            "costUsd": usage.cost_usd.unwrap()}},
    ]);
    assert_eq!(json!(events), expected);
    assert_eq!(
        serde_json::from_value::<Vec<Event>>(expected).unwrap(),
        events
    );
    assert!(usage.input_tokens > usage.context_tokens.unwrap());
    assert!((jiff::Timestamp::now().as_millisecond() - report.started_at) < 3_600_000);
}

#[tokio::test]
async fn a_reply_ends_with_the_providers_reason() {
    let sandbox = Sandbox::new();
    for (word, reason) in [
        ("length", "max_tokens"),
        ("content_filter", "content_filter"),
    ] {
        let api = Api::deepseek([Turn::text("Par").finish(word)]);
        let answer = agent(&sandbox, &api).query("Go").await.unwrap();
        assert_eq!(
            json!([answer.content, answer.stop_reason]),
            json!(["Par", reason])
        );
    }
}

#[tokio::test]
async fn calls_decide_whether_the_loop_goes_on() {
    let (sandbox, api) = (
        Sandbox::new(),
        Api::deepseek([call_echo("a").finish("stop")]),
    );
    agent(&sandbox, &api)
        .tool(echo())
        .query("Go")
        .await
        .unwrap();
    assert_eq!(api.results(), ["a"]);
}

#[tokio::test]
async fn each_effort_has_its_paragraph_and_its_word() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let agent = agent(&sandbox, &api).system_prompt("Be kind.");
    agent.query("Go").await.unwrap();
    for word in ["low", "medium", "high", "xhigh", "max"] {
        agent
            .clone()
            .effort(word.parse().unwrap())
            .query("Go")
            .await
            .unwrap();
    }
    let turns = api.turns();
    let words: Vec<_> = turns.iter().map(|turn| &turn["reasoning_effort"]).collect();
    assert_eq!(words, ["high", "low", "high", "high", "high", "max"]);
    let mut systems: Vec<_> = turns
        .iter()
        .flat_map(|turn| said_by("system", turn))
        .collect();
    assert_eq!(systems.remove(0), systems[1]);
    systems.dedup();
    assert_eq!(systems.len(), 5);
    assert!(
        systems
            .iter()
            .all(|system| system.starts_with("Be kind.\n\n"))
    );
    assert_has(&systems[0], "You cannot see images");
    assert_has(
        &"huge".parse::<Effort>().unwrap_err().message,
        "xhigh or max",
    );
}

#[tokio::test]
async fn the_ephemeral_prompt_stays_on_the_anchor_for_one_query() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([call_echo("a")]));
    let agent = agent(&sandbox, &api).tool(echo());
    agent
        .query("One")
        .session_id("s")
        .ephemeral_prompt("Whisper.")
        .await
        .unwrap();
    agent
        .query("Two")
        .session_id("s")
        .ephemeral_prompt(" \n")
        .await
        .unwrap();

    let users: Vec<_> = api
        .turns()
        .iter()
        .map(|turn| said_by("user", turn))
        .collect();
    let anchor = "One\n\n<system-instructions>\nWhisper.\n</system-instructions>";
    assert_eq!(users, [vec![anchor], vec![anchor], vec!["One", "Two"]]);
}

#[tokio::test]
async fn reminders_sharpen_and_the_last_three_calls_have_no_tools() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek((0..100).map(|_| call_echo("a")));
    let agent = agent(&sandbox, &api).tool(echo());
    let answer = agent
        .clone()
        .max_iterations(100)
        .query("Go")
        .session_id("s")
        .await
        .unwrap();
    assert_eq!(
        (answer.stop_reason, answer.wrap_up),
        (StopReason::MaxIterations, false)
    );

    let turns = api.turns();
    let with_tools: Vec<_> = turns
        .iter()
        .map(|turn| turn.get("tools").is_some())
        .collect();
    assert_eq!(with_tools, [[true; 97].as_slice(), &[false; 3]].concat());
    let reminders = said_by("user", &turns[99]);
    assert!(reminders[0].starts_with("Go\n\n<system-reminder>\nModel calls left: 100 of 100."));
    for (at, advice) in [
        (50, "Pace"),
        (51, "Over half"),
        (81, "Few"),
        (96, "Almost none"),
        (97, "final answer"),
    ] {
        assert_has(&reminders[at], &format!("left: {} of 100", 100 - at));
        assert_has(&reminders[at], advice);
    }
    assert_eq!(
        api.results()[97],
        r#"[tool error] {"error":"tools are off: give your answer"}"#
    );

    agent.query("More").session_id("s").await.unwrap();
    agent.query("Again").session_id("s").await.unwrap();
    let later = said_by("user", &api.last_turn());
    assert_eq!(later[..100], reminders);
    assert_has(&later[100], "tools are available again");
    assert_eq!(later[101], "Again");
}

#[tokio::test]
async fn only_an_answer_in_the_wrap_up_zone_is_marked() {
    let sandbox = Sandbox::new();
    for (cap, wrap_up) in [(3, false), (4, true), (5, false)] {
        let api = Api::deepseek([call_echo("a")]);
        let agent = agent(&sandbox, &api).tool(echo()).max_iterations(cap);
        let answer = agent.query("Go").await.unwrap();
        assert_eq!(json!(answer).get("wrapUp"), wrap_up.then_some(&json!(true)));
        assert_eq!(tool_names(&api.last_turn()).is_empty(), wrap_up);
    }
}

#[tokio::test]
async fn a_wrong_option_is_the_querys_error_and_sends_nothing() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let good = agent(&sandbox, &api);
    let odd_window = api.env(&sandbox.env).with("MAESTRO_CONTEXT_WINDOW", "8k");
    let queries = [
        (good.query(" \n"), "the prompt is empty"),
        (good.query("Go").session_id("../x"), "is not a session id"),
        (
            good.query("Go").session_id("x".repeat(129)),
            "is not a session id",
        ),
        (
            good.clone().cwd(sandbox.path("gone")).query("Go"),
            "gone is not a folder",
        ),
        (good.clone().model("llama").query("Go"), "MAESTRO_BASE_URL"),
        (good.clone().tool(echo()).tool(echo()).query("Go"), "Echo"),
        (
            good.clone().env(odd_window).query("Go"),
            r#"MAESTRO_CONTEXT_WINDOW is "8k""#,
        ),
        (
            good.clone()
                .env(api.env(&maestro::Env::default()))
                .query("Go"),
            "MAESTRO_DATA_DIR",
        ),
    ];
    for (query, cause) in queries {
        let events = events(query).await;
        assert!(matches!(events[0], Event::Session { .. }));
        assert_eq!(json!(events[1])["kind"], "config");
        assert_has(&error_of(&events).message, cause);
    }
    assert_eq!(api.turn_count(), 0);
    assert!(!sandbox.path("home/.maestro").exists());
}

#[tokio::test]
async fn the_bare_loop_extends_the_hosts_messages_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek([Turn::text("On it").and_raw_call("c", "Echo", r#"{"text":"a"}"#)]);
    let mut tools = Tools::new();
    tools.add(echo()).unwrap();
    let mut list = vec![Message::user("Go")];
    agent(&sandbox, &api)
        .run(&tools, &mut list)
        .ephemeral_prompt("Whisper.")
        .await
        .unwrap();

    let thought = json!({"type": "thinking", "thinking": "Let me see."});
    let expected = json!([
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": [thought, {"type": "text", "text": "On it"},
            {"type": "tool_use", "id": "c", "name": "Echo", "input": {"text": "a"}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "a"}]},
        {"role": "assistant", "content": [thought, {"type": "text", "text": "Done."}]},
    ]);
    assert_eq!(json!(list), expected);
    assert_eq!(tool_names(&api.last_turn()), ["Echo"]);
    assert!(!sandbox.path("home/.maestro").exists());
}

fn asking(ids: &[&str]) -> Message {
    let call = |id: &&str| Block::ToolUse(ToolCall::new(*id, "Echo", json!({})));
    Message::new(Role::Assistant, ids.iter().map(call).collect())
}

fn result(id: &str) -> Message {
    let block = Block::ToolResult {
        tool_use_id: id.into(),
        content: vec![Block::text("mine")],
        is_error: false,
    };
    Message::new(Role::User, vec![block])
}

#[tokio::test]
async fn the_bare_loop_goes_on_from_the_hosts_own_results() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let mut list = vec![Message::user("Go"), asking(&["a", "b"]), result("b")];
    agent(&sandbox, &api)
        .run(&Tools::new(), &mut list)
        .await
        .unwrap();
    assert_has(&api.results()[0], "interrupted");
    assert_eq!(api.results()[1], "mine");
    assert_eq!(list.len(), 4);
}

#[tokio::test]
async fn the_bare_loop_leaves_a_list_that_it_cannot_use_as_it_is() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let go = Message::user("Go");
    let lists = [
        vec![],
        vec![go.clone(), Message::assistant("Done.")],
        vec![go, asking(&["a", "b"]), result("a"), result("b")],
    ];
    for before in lists {
        let mut list = before.clone();
        let error = agent(&sandbox, &api)
            .run(&Tools::new(), &mut list)
            .await
            .unwrap_err();
        assert_eq!((error.kind, list), (ErrorKind::Config, before));
    }
}

#[tokio::test]
async fn a_cancel_or_a_drop_closes_the_connection() {
    for drops in [false, true] {
        let (sandbox, notes, cancel) = (Sandbox::new(), Notes::default(), Cancel::new());
        let seen = notes.clone();
        let server = Server::start(move |_| {
            let seen = seen.clone();
            Response::streamed("text/event-stream", move |socket| {
                std::io::Write::write_all(
                    socket,
                    b"data: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\n",
                )?;
                let _ = socket.read_to_end(&mut Vec::new());
                seen.add("closed");
                Ok(())
            })
        });
        let agent = Agent::new("", sandbox.root())
            .env(sandbox.env.clone().with("MAESTRO_BASE_URL", server.url()));
        let mut stream = agent.query("Go").cancel_on(cancel.clone()).stream();
        while !matches!(stream.next().await.unwrap(), Event::TextDelta { .. }) {}
        if drops {
            drop(stream);
        } else {
            cancel.cancel();
            assert_eq!(json!(stream.next().await)["kind"], "cancelled");
            assert_eq!(stream.next().await, None);
        }
        until(|| notes.all() == ["closed"]).await;
    }
}

#[tokio::test]
async fn a_cancel_in_a_round_keeps_finished_results_and_marks_the_rest() {
    let (sandbox, cancel) = (Sandbox::new(), Cancel::new());
    let api = Api::deepseek([call_echo("a")
        .and_call("Hang", json!({}))
        .and_call("Echo", json!({"text": "b"}))]);
    let agent = agent(&sandbox, &api).tool(echo()).tool(hang());
    let mut stream = agent
        .query("Go")
        .session_id("s")
        .cancel_on(cancel.clone())
        .stream();
    let mut seen = Vec::new();
    while let Some(event) = stream.next().await {
        if matches!(event, Event::ToolResult(_)) {
            cancel.cancel();
        }
        seen.push(event);
    }
    assert_eq!(error_of(&seen).kind, ErrorKind::Cancelled);
    assert_eq!(contents("tool_result", &seen).len(), 3);

    agent.query("Go on").session_id("s").await.unwrap();
    let results = api.results();
    assert_eq!(results[0], "a");
    assert!(
        results[1..]
            .iter()
            .all(|result| result.contains("interrupted"))
    );
    assert_eq!(messages(&api.last_turn()).len(), 7);
}

#[tokio::test]
async fn the_logger_hears_what_a_status_says() {
    let (sandbox, notes) = (Sandbox::new(), Notes::default());
    let api = Api::deepseek([Turn::error(503, "server_error", "busy")]);
    let lines = notes.clone();
    let agent = agent(&sandbox, &api).logger(move |level, line| {
        assert_eq!(level, Level::Info);
        lines.add(line);
    });
    let events = events(agent.query("Go")).await;
    assert_eq!(notes.all(), ["Retry 1 of 4 in 0.0 s: HTTP 503: busy"]);
    assert_eq!(crate::statuses(&events), notes.all());
}
