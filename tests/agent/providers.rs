//! Models, keys, and each vendor's dialect.

use std::sync::Mutex;

use maestro::agent::{
    Agent, Block, Chunk, Chunks, Effort, ErrorKind, Message, Model, Provider, ProviderError,
    Request, Role, StopReason, Tool, Tools, Usage, Vendor,
};
use serde_json::{Value, json};

use crate::support::chat::{Api, Dialect, KEY, Turn, messages, said_by};
use crate::support::sandbox::Sandbox;
use crate::{agent, answer_of, assert_has, call_echo, contents, echo, events};

/// A request without its messages and tools.
fn settings(mut body: Value) -> Value {
    let shared = ["messages", "tools", "stream", "stream_options"];
    body.as_object_mut()
        .unwrap()
        .retain(|name, _| !shared.contains(&name.as_str()));
    body
}

#[tokio::test]
async fn each_model_and_alias_is_asked_in_its_dialect() {
    let thinking = json!({"type": "enabled"});
    let cases = [
        (
            Dialect::DeepSeek,
            &["deepseek-v4-pro", "deepseek-pro"][..],
            1_048_576,
            json!({"model": "deepseek-v4-pro", "max_tokens": 65_536, "thinking": thinking, "reasoning_effort": "high"}),
        ),
        (
            Dialect::DeepSeek,
            &["deepseek-flash", "deepseek", "deepseek-v4-flash"],
            1_048_576,
            json!({"model": "deepseek-flash", "max_tokens": 32_768, "thinking": thinking, "reasoning_effort": "high"}),
        ),
        (
            Dialect::Kimi,
            &["kimi-k3", "kimi", "kimi-pro"],
            1_048_576,
            json!({"model": "kimi-k3", "max_completion_tokens": 65_536, "reasoning_effort": "high"}),
        ),
        (
            Dialect::Kimi,
            &["kimi-k2.7-code", "kimi-code"],
            262_144,
            json!({"model": "kimi-k2.7-code", "max_completion_tokens": 32_768}),
        ),
        (
            Dialect::Generic,
            &["deepseek-r1:8b"],
            200_000,
            json!({"model": "deepseek-r1:8b", "max_tokens": 16_384}),
        ),
        (
            Dialect::Generic,
            &["kimi"],
            200_000,
            json!({"model": "kimi", "max_tokens": 16_384}),
        ),
    ];
    let sandbox = Sandbox::new();
    for (dialect, names, window, expected) in cases {
        for name in names {
            let api = Api::start(dialect, [call_echo("a")]);
            let usage = agent(&sandbox, &api)
                .model(*name)
                .tool(echo())
                .query("Go")
                .await
                .unwrap()
                .usage;
            assert_eq!(settings(api.last_turn()), expected);
            assert_eq!(
                (usage.context_window, usage.cache_read_input_tokens),
                (Some(window), Some(14))
            );
        }
    }
}

#[test]
fn an_unknown_id_is_routed_by_its_prefix() {
    let vendors = ["deepseek-v9", "kimi-k9", "llama"].map(|id| Model::named(id).vendor);
    assert_eq!(
        vendors,
        [Vendor::DeepSeek, Vendor::Moonshot, Vendor::Generic]
    );
    assert_eq!(Model::named("kimi-k9").id, "kimi-k9");
}

#[tokio::test]
async fn the_output_cap_is_lowered_to_what_the_model_and_its_window_take() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let mut small = Model::named("deepseek-pro");
    small.default_max_tokens = 77;
    let agent = agent(&sandbox, &api);
    for agent in [
        agent.clone().max_tokens(500),
        agent.clone().max_tokens(usize::MAX),
        agent.define_model(small),
    ] {
        agent.query("Go").await.unwrap();
    }
    let caps: Vec<_> = api
        .turns()
        .iter()
        .map(|turn| turn["max_tokens"].clone())
        .collect();
    assert_eq!(caps, [500, 393_216, 77]);

    let kimi = Api::start(Dialect::Kimi, []);
    crate::agent(&sandbox, &kimi)
        .model("kimi")
        .max_tokens(usize::MAX)
        .query("Go")
        .await
        .unwrap();
}

#[tokio::test]
async fn an_option_wins_over_its_variable() {
    let (sandbox, api, other) = (Sandbox::new(), Api::deepseek([]), Api::deepseek([]));
    let env = other
        .env(&sandbox.env)
        .with("DEEPSEEK_API_KEY", "wrong")
        .with("MAESTRO_CONTEXT_WINDOW", "90000")
        .with("MAESTRO_DATA_DIR", sandbox.path("variable"));
    let agent = Agent::new("", sandbox.root())
        .env(env)
        .api_key(Vendor::DeepSeek, format!("{KEY}\n"));
    let by_variable = agent.query("Go").session_id("s").await.unwrap();
    let agent = agent
        .base_url(Vendor::DeepSeek, api.url() + "/")
        .context_window(80_000)
        .data_dir(sandbox.path("option"));
    let by_option = agent.query("Go").session_id("s").await.unwrap();

    assert_eq!(
        [by_variable, by_option].map(|answer| answer.usage.context_window),
        [Some(90_000), Some(80_000)]
    );
    assert_eq!((other.turn_count(), api.turn_count()), (1, 1));
    assert_eq!(
        sandbox.sh("", "echo */sessions/*"),
        "option/sessions/s.jsonl variable/sessions/s.jsonl"
    );
}

#[tokio::test]
async fn a_missing_key_names_its_variable_and_a_wrong_one_is_not_quoted() {
    let sandbox = Sandbox::new();
    for (dialect, model, variable) in [
        (Dialect::DeepSeek, "deepseek", "DEEPSEEK_API_KEY"),
        (Dialect::Kimi, "kimi", "MOONSHOT_API_KEY"),
    ] {
        let api = Api::start(dialect, []);
        let with_key = |key: &str| {
            agent(&sandbox, &api)
                .model(model)
                .env(api.env(&sandbox.env).with(variable, key))
        };
        let error = with_key("").query("Go").await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::MissingKey);
        assert_has(&error.message, variable);

        let error = with_key("very-wrong-key").query("Go").await.unwrap_err();
        assert_has(&error.message, "HTTP 401");
        assert!(!error.message.contains("very-wrong-key"), "{error}");
        assert_has(&api.refusals().concat(), "very-wrong-key");
    }
}

#[tokio::test]
async fn a_server_of_the_hosts_gets_its_own_key_and_no_vendors() {
    let (sandbox, api) = (Sandbox::new(), Api::start(Dialect::Generic, []));
    let mut model = Model::generic("deepseek-v4-pro");
    model.window = 50_000;
    let env = api.env(&sandbox.env).with("DEEPSEEK_API_KEY", KEY);
    let agent = agent(&sandbox, &api).env(env.clone());
    agent.query("Go").await.unwrap();
    agent
        .clone()
        .env(env.with("MAESTRO_API_KEY", "mine"))
        .query("Go")
        .await
        .unwrap();
    // This server does not speak DeepSeek's dialect, until the model is defined as generic.
    agent
        .clone()
        .model("deepseek-v4-pro")
        .query("Go")
        .await
        .unwrap_err();
    assert_has(&api.refusals().concat(), "thinking");
    agent
        .model("deepseek-v4-pro")
        .define_model(model)
        .query("Go")
        .await
        .unwrap();

    let requests = api.requests();
    let keys: Vec<_> = requests
        .iter()
        .map(|request| request.header("authorization"))
        .collect();
    assert_eq!(keys, [None, Some("Bearer mine"), None, None, None]);
}

#[tokio::test]
async fn reasoning_goes_back_on_every_reply_of_every_query() {
    let sandbox = Sandbox::new();
    for (dialect, model) in [(Dialect::DeepSeek, "deepseek"), (Dialect::Kimi, "kimi")] {
        let api = Api::start(
            dialect,
            [
                call_echo("a").thinking(""),
                Turn::text("One").thinking(" Why\n"),
            ],
        );
        let agent = agent(&sandbox, &api).model(model).tool(echo());
        agent.query("Go").session_id(model).await.unwrap();
        agent.query("Go").session_id(model).await.unwrap();
        let turn = api.last_turn();
        let reasoning: Vec<_> = messages(&turn)
            .iter()
            .filter_map(|message| message.get("reasoning_content"))
            .collect();
        assert_eq!(reasoning, [" ", " Why\n"]);
    }
}

#[tokio::test]
async fn a_reply_of_reasoning_alone_does_not_spoil_the_session() {
    let (sandbox, api) = (
        Sandbox::new(),
        Api::deepseek([Turn::text("").finish("length")]),
    );
    let agent = agent(&sandbox, &api);
    assert_eq!(
        agent.query("Go").session_id("s").await.unwrap().stop_reason,
        StopReason::MaxTokens
    );
    agent.query("Again").session_id("s").await.unwrap();
    assert_eq!(said_by("assistant", &api.last_turn()), [""; 0]);
}

#[tokio::test]
async fn images_follow_the_results_or_become_words() {
    let sandbox = Sandbox::new();
    let mut tools = Tools::new();
    let shot = |_: Value| async { Ok(vec![Block::image("image/png", b"png")]) };
    tools
        .add(Tool::from_schema(
            "Shot",
            "Shoots.",
            json!({"type": "object"}),
            shot,
        ))
        .unwrap();
    let part = json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}});
    let cases = [
        ("deepseek-flash", json!([part]), "You can see"),
        (
            "deepseek-pro",
            json!("[An image, which this model cannot see.]"),
            "cannot see",
        ),
    ];
    for (model, content, note) in cases {
        let api = Api::deepseek([Turn::call("Shot", json!({})).and_call("Nothing", json!({}))]);
        let mut list = vec![Message::new(
            Role::User,
            vec![Block::image("image/png", b"png")],
        )];
        agent(&sandbox, &api)
            .model(model)
            .run(&tools, &mut list)
            .await
            .unwrap();
        let turn = api.last_turn();
        assert_eq!(
            [&messages(&turn)[1], &messages(&turn)[5]],
            [&json!({"role": "user", "content": content}); 2]
        );
        assert_has(&said_by("system", &turn)[0], note);
        let source = json!({"type": "base64", "media_type": "image/png", "data": "cG5n"});
        assert_eq!(
            json!(list[0].content),
            json!([{"type": "image", "source": source}])
        );
    }
}

#[tokio::test]
async fn schemas_are_repaired_for_kimi_alone() {
    let schema = json!({
        "type": "object",
        "$defs": {"node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}},
        "properties": {
            "any": {}, "yes": true, "word": {"enum": ["a"]},
            "tree": {"$ref": "#/$defs/node", "description": "A tree."},
            "either": {"type": "string", "oneOf": [{"const": "a"}, {"minLength": 2}]},
            "list": {"items": {"allOf": [{"$ref": "#/$defs/node"}]}},
        },
        "anyOf": [{"required": ["any", "word"]}, {"required": ["word"], "properties": {"more": {"type": "integer"}}}],
    });
    let sandbox = Sandbox::new();
    let mut tools = Tools::new();
    tools
        .add(Tool::from_schema(
            "Odd",
            "Odd.",
            schema.clone(),
            |_: Value| async { Ok("") },
        ))
        .unwrap();
    let mut sent = Vec::new();
    for (dialect, model) in [(Dialect::DeepSeek, "deepseek"), (Dialect::Kimi, "kimi")] {
        let api = Api::start(dialect, []);
        agent(&sandbox, &api)
            .model(model)
            .run(&tools, &mut vec![Message::user("Go")])
            .await
            .unwrap();
        sent.push(api.last_turn()["tools"][0]["function"]["parameters"].take());
    }
    assert_eq!(sent[0], schema);
    let properties = &sent[1]["properties"];
    assert_eq!(sent[1]["required"], json!(["word"]));
    assert_eq!(properties["more"], json!({"type": "integer"}));
    assert_eq!(properties["word"], json!({"type": "string", "enum": ["a"]}));
    assert_eq!(
        json!([
            properties["tree"]["type"],
            properties["tree"]["description"]
        ]),
        json!(["object", "A tree."])
    );
    assert_eq!(
        properties["either"],
        json!({"anyOf": [{"type": "string", "const": "a"}, {"type": "string", "minLength": 2}]})
    );
}

#[tokio::test]
async fn odd_streams_give_the_same_reply() {
    let delta = |delta: Value| json!({"choices": [{"delta": delta}]});
    let piece = |piece: Value| delta(json!({"tool_calls": [piece]}));
    let odd = Turn::frames(&[
        json!({"choices": [], "error": null}),
        delta(json!({"reasoning": "Hm"})),
        piece(json!({"index": 1, "function": {"arguments": "{\"text\":"}})),
        piece(json!({"index": 0, "function": {"name": "Echo", "arguments": "{\"text\":\"a\"}"}})),
        piece(json!({"index": 1, "id": "b", "function": {"name": "Echo", "arguments": "\"b\"}"}})),
        piece(
            json!({"index": 1, "id": "c", "function": {"name": "Echo", "arguments": "{\"text\":\"c\"}"}}),
        ),
        json!({"choices": [{"delta": null, "finish_reason": "tool_calls"}]}),
    ]);
    let reused = Turn::default().and_raw_call("b", "Echo", r#"{"text":"d"}"#);
    let (sandbox, api) = (
        Sandbox::new(),
        Api::deepseek([odd, reused, Turn::text("héllo 世界").dripping()]),
    );
    let events = events(agent(&sandbox, &api).tool(echo()).query("Go")).await;

    assert_eq!(api.results(), ["a", "b", "c", "d"]);
    assert_eq!(contents("thinking_delta", &events)[0], "Hm");
    assert_eq!(answer_of(&events).content, "héllo 世界");
    let ids: std::collections::BTreeSet<_> = crate::reports(&events)
        .iter()
        .map(|report| report.tool_use_id.clone())
        .collect();
    assert_eq!(ids.len(), 4);
}

/// Gives each list of chunks in turn.
struct Scripted(Mutex<Vec<Vec<Result<Chunk, ProviderError>>>>);

impl Provider for Scripted {
    fn stream<'a>(&'a self, request: Request<'a>) -> Chunks<'a> {
        assert_eq!(
            (&*request.model.id, request.effort, request.max_tokens),
            ("mine", Some(Effort::Max), 99)
        );
        assert!(
            request.system.starts_with("Hi")
                && request.tools.iter().any(|tool| tool.name() == "Echo")
        );
        Box::pin(futures::stream::iter(self.0.lock().unwrap().remove(0)))
    }
}

#[tokio::test]
async fn the_hosts_own_provider_needs_no_key_and_is_retried() {
    let call = Chunk::Call {
        id: String::new(),
        name: "Echo".into(),
        arguments: r#"{"text":"a"}"#.into(),
    };
    let stop = Ok(Chunk::Stop(StopReason::EndTurn));
    let script = vec![
        vec![
            Ok(call.clone()),
            Err(ProviderError::Transient(
                "hiccup".into(),
                Some(std::time::Duration::ZERO),
            )),
        ],
        vec![Ok(call), stop.clone()],
        vec![
            Ok(Chunk::Text("Bye".into())),
            Ok(Chunk::Usage(Usage::new(5, 6))),
            stop,
        ],
    ];
    let sandbox = Sandbox::new();
    let agent = Agent::new("Hi", sandbox.root())
        .env(sandbox.env.clone())
        .provider(Scripted(script.into()));
    let events = events(
        agent
            .model("mine")
            .effort(Effort::Max)
            .max_tokens(99)
            .tool(echo())
            .query("Go"),
    )
    .await;
    assert_eq!(contents("tool_result", &events), ["a"]);
    assert_eq!(answer_of(&events).usage.context_tokens, Some(11));
}

#[tokio::test]
async fn a_provider_that_panics_ends_the_query_in_an_error() {
    let sandbox = Sandbox::new();
    let agent = Agent::new("Hi", sandbox.root())
        .env(sandbox.env.clone())
        .provider(Scripted(Mutex::default()));
    let events = events(agent.model("other").query("Go")).await;
    assert_has(&crate::error_of(&events).message, "other: panicked");
}

#[tokio::test]
async fn the_oldest_images_make_room_in_a_body_that_would_be_too_large() {
    let (sandbox, api) = (Sandbox::new(), Api::deepseek([]));
    let images = [
        Block::image("image/png", &vec![0; 27 << 20]),
        Block::image("image/png", b"new"),
    ];
    let mut list = vec![Message::new(Role::User, images.into())];
    agent(&sandbox, &api)
        .model("deepseek")
        .run(&Tools::new(), &mut list)
        .await
        .unwrap();
    let parts = json!([{"type": "image_url", "image_url": {"url": "data:image/png;base64,bmV3"}},
        {"type": "text", "text": "[An earlier image, left out to make room.]"}]);
    assert_eq!(messages(&api.last_turn())[1]["content"], parts);
}
