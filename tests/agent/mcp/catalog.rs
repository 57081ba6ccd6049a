//! What the model sees of a server: names, schemas and results.

use maestro::agent::{Block, ErrorKind, McpServers, Tool, Tools};

use super::*;
use crate::{error_of, reports};

fn host_tool(name: &str) -> Tool {
    Tool::from_schema(
        name,
        "The host's.",
        json!({"type": "object"}),
        |_: Value| async { Ok("the host ran") },
    )
}

#[tokio::test]
async fn a_call_reaches_the_server_under_its_own_name_with_its_arguments() {
    let (sandbox, input) = (
        Sandbox::new(),
        json!({"text": "it's \"$HOME\"\n", "n": [1, null]}),
    );
    let api = Api::deepseek([Turn::call("mcp__my_notes__find_all", input.clone())]);
    let fake = Fake::new(&sandbox, "server", &["find.all"]);
    agent(&sandbox, &api)
        .mcp_server("my notes", fake.server())
        .query("Go")
        .await
        .unwrap();
    assert_eq!(api.results(), ["ran find.all"]);
    assert_eq!(fake.heard("tools/call")[0]["params"]["arguments"], input);
    assert_eq!(
        fake.heard("initialize")[0]["params"]["clientInfo"]["name"],
        "maestro"
    );
}

#[tokio::test]
async fn long_and_clashing_names_end_in_a_hash_and_still_reach_their_tools() {
    let harness = Harness::new();
    let (fits, long) = ("x".repeat(56), "y".repeat(70));
    let (first, second) = (format!("{long}1"), format!("{long}2"));
    let tools = ["a.b", "a_b", "é", &fits, &first, &second, "mine"];
    let agent = harness
        .with(harness.fake(&tools).server())
        .tool(host_tool("mcp__s__mine"));
    ask(&agent, "Hi").await;
    let names = harness.offered();
    let hash = regex::Regex::new("_[0-9a-f]{8}$").unwrap();
    let cut = format!("mcp__s__{}_HASH", &long[..47]);
    let shapes: Vec<_> = names
        .iter()
        .map(|name| hash.replace(name, "_HASH"))
        .collect();
    let fitting = format!("mcp__s__{fits}");
    assert_eq!(
        shapes,
        [
            "mcp__s__mine",
            "mcp__s__a_b_HASH",
            "mcp__s__a_b",
            "mcp__s___",
            &fitting,
            &cut,
            &cut,
            "mcp__s__mine_HASH"
        ]
    );
    let results = ask(&agent, &names.join(" ")).await;
    assert_eq!(results[0], "the host ran");
    assert_eq!(results[1..], tools.map(|tool| format!("ran {tool}")));
    assert_eq!(harness.offered(), names);
}

#[tokio::test]
async fn a_disallowed_tool_is_neither_listed_nor_run_under_any_name() {
    let harness = Harness::new();
    let long = "y".repeat(70);
    let fake = harness.fake(&["read", "wipe_all", "wipe.all", &long]);
    let agent = harness
        .with(fake.server())
        .disallow(["mcp__s__wipe_all".into(), format!("mcp__s__{long}")]);
    let results = ask(&agent, "mcp__s__wipe_all").await;
    assert!(results[0].contains("not allowed"), "{results:?}");
    assert_eq!(harness.offered(), ["mcp__s__read"]);
    assert_eq!(fake.heard("tools/call").len(), 0);
}

#[tokio::test]
async fn every_page_is_read_and_definitions_are_kept() {
    let harness = Harness::new();
    let fake = harness.fake(&[]);
    let schema = json!({
        "type": "object",
        "properties": {"at": {"$ref": "#/$defs/Point"}},
        "$defs": {"Point": {"type": "object", "properties": {"x": {"type": "number"}}}},
    });
    fake.write(
        "page.0",
        &json!({"tools": page(&["one"])["tools"], "nextCursor": "a"}).to_string(),
    );
    fake.write("page.a", r#"{"tools": [], "nextCursor": "b"}"#);
    fake.write(
        "page.b",
        &json!({"tools": [{"name": "two", "description": "Plots.", "inputSchema": schema}]})
            .to_string(),
    );
    ask(&harness.with(fake.server()), "Hi").await;
    assert_eq!(harness.offered(), ["mcp__s__one", "mcp__s__two"]);
    let body = harness.api.last_turn();
    let last = &body["tools"].as_array().unwrap().last().unwrap()["function"];
    assert_eq!(
        (&last["description"], &last["parameters"]),
        (&json!("Plots."), &schema)
    );
}

#[tokio::test]
async fn each_kind_of_result_is_shown() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let link = json!({"type": "resource_link", "uri": "file:///a", "name": "a"});
    let left_out = "(4 characters of Base64 left out)";
    let part =
        |kind: &str, data: &str, mime: &str| json!({"type": kind, "data": data, "mimeType": mime});
    let blob = |blob: &str| json!({"type": "resource", "resource": {"uri": "a:b", "blob": blob}});
    let cases = [
        (
            json!({"content": [text("one"), text("two")]}),
            "one\ntwo".to_owned(),
        ),
        (
            json!({"content": [text("no")], "isError": true}),
            "[tool error] no".into(),
        ),
        (
            json!({"content": [text("see"), link]}),
            format!("see\n{link}"),
        ),
        (
            json!({"content": [], "structuredContent": {"n": 1}}),
            r#"{"n":1}"#.into(),
        ),
        (
            json!({"content": [text("1")], "structuredContent": {"n": 1}}),
            "1\n{\"n\":1}".into(),
        ),
        (
            json!({"content": [text("{ \"n\": 1 }")], "structuredContent": {"n": 1}}),
            "{ \"n\": 1 }".into(),
        ),
        (json!({"content": []}), "(no output)".into()),
        (
            json!({"content": [blob("AAAA")]}),
            blob(left_out).to_string(),
        ),
        (
            json!({"content": [part("audio", "AAAA", "audio/wav")]}),
            part("audio", left_out, "audio/wav").to_string(),
        ),
        (
            json!({"content": [part("image", "AAAA", "image/svg+xml")]}),
            part("image", left_out, "image/svg+xml").to_string(),
        ),
        (
            json!({"content": [part("image", "????", "image/png")]}),
            part("image", left_out, "image/png").to_string(),
        ),
    ];
    let harness = Harness::new();
    let fake = harness.fake(&["show"]);
    let agent = harness.with(fake.server());
    let as_json = |text: &str| -> Vec<Value> {
        text.lines()
            .map(|line| serde_json::from_str(line).unwrap_or_else(|_| line.into()))
            .collect()
    };
    for (result, expected) in cases {
        fake.on("show", &format!("answer '{result}'"));
        let events = events(agent.query("mcp__s__show")).await;
        assert_eq!(as_json(&harness.api.results()[0]), as_json(&expected));
        assert_eq!(reports(&events)[0].is_error, result["isError"] == true);
    }
}

#[tokio::test]
async fn an_image_is_a_block_and_hooks_see_it() {
    let harness = Harness::new();
    let fake = harness.fake(&["draw"]);
    fake.on("draw", r#"answer '{"content":[{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"},{"type":"text","text":"a dot"}]}'"#);
    let agent = harness
        .with(fake.server())
        .after_tool(|_, output| async move {
            assert_eq!(
                output.content,
                [
                    Block::text("a dot"),
                    Block::image("image/png", b"\x89PNG\r\n\x1a\n")
                ]
            );
            Ok(Some("seen".into()))
        });
    assert_eq!(ask(&agent, "mcp__s__draw").await, ["seen"]);
}

#[tokio::test]
async fn calls_run_one_at_a_time() {
    let sandbox = Sandbox::new();
    let api =
        Api::deepseek([Turn::call("mcp__a__slow", json!({})).and_call("mcp__b__look", json!({}))]);
    let (a, b) = (
        Fake::new(&sandbox, "a", &["slow"]),
        Fake::new(&sandbox, "b", &["look"]),
    );
    a.on("slow", "sleep 0.3; echo finished >$TMP/mark; say ok");
    b.on("look", r#"say "$(cat $TMP/mark)""#);
    agent(&sandbox, &api)
        .mcp_server("a", a.server())
        .mcp_server("b", b.server())
        .query("Go")
        .await
        .unwrap();
    assert_eq!(api.results(), ["ok", "finished"]);
}

#[tokio::test]
async fn tool_search_defers_only_mcp_tools_and_a_resumed_session_keeps_what_it_loaded() {
    let sandbox = Sandbox::new();
    let api = Api::deepseek([
        Turn::call("ToolSearch", json!({"query": "select:mcp__s__one"})),
        Turn::call("mcp__s__one", json!({})),
    ]);
    let fake = Fake::new(&sandbox, "server", &["one", "two"]);
    let agent = agent(&sandbox, &api)
        .mcp_server("s", fake.server())
        .tool(host_tool("Mine"))
        .tool_search(true);
    agent.query("Go").session_id("kept").await.unwrap();
    assert_eq!(api.results()[1], "ran one");
    agent.query("Again").session_id("kept").await.unwrap();
    agent.query("New").await.unwrap();
    let turns = api.turns();
    let offers = |name| {
        turns
            .iter()
            .map(|turn| tool_names(turn).contains(&name))
            .collect::<Vec<_>>()
    };
    assert_eq!(offers("mcp__s__one"), [false, true, true, true, false]);
    assert_eq!(offers("mcp__s__two"), [false; 5]);
    assert_eq!(
        [offers("Mine"), offers("Bash"), offers("ToolSearch")],
        [[true; 5]; 3]
    );
    assert!(said_by("user", &turns[0])[0].contains("Does two."));
}

#[tokio::test]
async fn a_child_starts_in_cwd_without_model_keys_unless_they_are_given() {
    let mut harness = Harness::new();
    harness.sandbox.set("OPENAI_API_KEY", "another-key");
    harness.sandbox.set("PLAIN", "inherited");
    let fake = harness.fake(&["env"]);
    fake.on(
        "env",
        r#"say "$PWD ${DEEPSEEK_API_KEY-unset} ${OPENAI_API_KEY-unset} $PLAIN""#,
    );
    let given = fake
        .server()
        .env("DEEPSEEK_API_KEY", "given")
        .env("PLAIN", "own");
    for (server, expected) in [
        (fake.server(), "unset unset inherited"),
        (given, "given unset own"),
    ] {
        let results = ask(&harness.with(server).cwd(&fake.0), "mcp__s__env").await;
        assert_eq!(results, [format!("{} {expected}", fake.0.display())]);
    }
}

#[tokio::test]
async fn the_resolver_sees_the_query_and_wins_over_fixed_servers() {
    let harness = Harness::new();
    let (fixed, chosen) = (
        harness.fake(&["fixed"]),
        Fake::new(&harness.sandbox, "chosen", &["chosen"]),
    );
    let agent = harness
        .with(fixed.server())
        .mcp_server("t", fixed.server())
        .mcp_resolver(move |session| {
            let name = [session.user_id, session.topic, session.group_id]
                .map(Option::unwrap)
                .join("-");
            let servers = McpServers::new()
                .with("s", chosen.server())
                .with(name, chosen.server());
            async { Ok(servers) }
        });
    agent
        .query("Hi")
        .user_id("ann")
        .topic("plans")
        .group_id("ops")
        .await
        .unwrap();
    assert_eq!(
        harness.offered(),
        [
            "mcp__ann-plans-ops__chosen",
            "mcp__s__chosen",
            "mcp__t__fixed"
        ]
    );
}

#[tokio::test]
async fn a_failing_resolver_or_too_many_servers_end_the_query_before_any_call() {
    let harness = Harness::new();
    let failing = harness
        .agent()
        .mcp_resolver(|_| async { Err("no database".into()) });
    let error = failing.query("Hi").await.unwrap_err();
    assert_eq!(
        (error.kind, &*error.message),
        (ErrorKind::Hook, "the MCP resolver failed: no database")
    );
    let fake = harness.fake(&[]);
    let crowded = harness
        .agent()
        .mcp_servers((0..201).map(|n| (n.to_string(), fake.server())).collect());
    assert_eq!(
        error_of(&events(crowded.query("Hi")).await).kind,
        ErrorKind::Config
    );
    assert_eq!((harness.api.turn_count(), fake.starts().len()), (0, 0));
}

#[tokio::test]
async fn servers_start_together_and_only_for_a_query() {
    let harness = Harness::new();
    let [a, b] = ["a", "b"].map(|name| Fake::new(&harness.sandbox, name, &["x"]));
    a.on("start", "until [ -e $TMP/b/starts ]; do sleep 0.02; done");
    b.on("start", "until [ -e $TMP/a/starts ]; do sleep 0.02; done");
    let agent = harness
        .agent()
        .mcp_server("a", a.server())
        .mcp_server("b", b.server());
    let _unpolled = agent.query("Hi").stream();
    agent
        .run(
            &Tools::new(),
            &mut vec![maestro::agent::Message::user("Hi")],
        )
        .await
        .unwrap();
    assert_eq!(a.starts().len() + b.starts().len(), 0);
    ask(&agent, "Hi").await;
    assert_eq!(harness.offered(), ["mcp__a__x", "mcp__b__x"]);
}

#[tokio::test]
async fn a_server_that_knows_only_the_newer_greeting_works() {
    let harness = Harness::new();
    let fake = harness.fake(&["one"]);
    fake.on("initialize", "refuse -32601 'use server/discover'");
    fake.on("discover", r#"answer '{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"ttlMs":0,"cacheScope":"private"}'"#);
    assert_eq!(
        ask(&harness.with(fake.server()), "mcp__s__one").await,
        ["ran one"]
    );
}

#[tokio::test]
async fn a_server_without_tools_is_no_failure() {
    let harness = Harness::new();
    let fake = harness.fake(&[]);
    fake.on("list", "refuse -32601 'no such method'");
    assert_eq!(ask(&harness.with(fake.server()), "Hi").await, ["Hello."]);
}

#[tokio::test]
async fn a_list_that_changes_during_a_query_is_offered_from_the_next_call_on() {
    let harness = Harness::new();
    let fake = harness.fake(&["login", "old"]);
    fake.write("next", &page(&["new", "denied"]).to_string());
    let notice = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;
    fake.on(
        "login",
        &format!(r#"cp "$dir/next" "$dir/page.0"; echo '{notice}'; say in"#),
    );
    let agent = harness.with(fake.server()).disallow(["mcp__s__denied"]);
    assert_eq!(
        ask(&agent, "mcp__s__login mcp__s__new").await,
        ["in", "ran new"]
    );
    assert_eq!(harness.offered(), ["mcp__s__new"]);
    assert_eq!(fake.heard("tools/list").len(), 2);
}

#[tokio::test]
async fn a_servers_instructions_are_in_the_system_prompt_up_to_a_limit() {
    let harness = Harness::new();
    let fake = harness.fake(&["one"]);
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
        "serverInfo": {"name": "fake", "version": "1"}, "instructions": format!("Log in first. {}", "x".repeat(20_000))});
    fake.on("initialize", &format!("answer '{hello}'"));
    ask(&harness.with(fake.server()), "Hi").await;
    let system = said_by("system", &harness.api.last_turn()).concat();
    assert!(
        system.contains("MCP server s says of its tools\nLog in first.") && system.len() < 9000,
        "{system}"
    );
}
