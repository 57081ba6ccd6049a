//! Custom tools, the registry, and ToolSearch.

use std::sync::{Arc, Mutex};

use maestro::agent::{ErrorKind, Message, Tool, ToolVerdict, Tools};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Harness;
use crate::agent;
use crate::support::chat::{Api, Dialect, Turn, said_by, tool_names};
use crate::support::sandbox::Sandbox;

#[derive(Deserialize, JsonSchema)]
struct Sum {
    /// What to add up.
    terms: Vec<f64>,
    unit: Option<String>,
}

fn sum() -> Tool {
    Tool::new("Sum", "Adds.", |Sum { terms, unit }| async move {
        Ok(json!({"sum": terms.iter().sum::<f64>(), "unit": unit}))
    })
}

fn named(name: &str, description: &str) -> Tool {
    Tool::from_schema(
        name,
        description,
        json!({"type": "object"}),
        |_: Value| async { Ok("ran") },
    )
}

fn names(tools: &Tools) -> Vec<&str> {
    tools.allowed().map(Tool::name).collect()
}

#[tokio::test]
async fn a_schema_is_derived_and_wrong_arguments_are_named() {
    let terms = json!({"description": "What to add up.", "type": "array", "items": {"type": "number", "format": "double"}});
    assert_eq!(
        *sum().input_schema(),
        json!({"type": "object", "properties": {"terms": terms, "unit": {"type": "string"}}, "required": ["terms"]})
    );
    let harness = Harness::with(|agent| agent.tool(sum()));
    assert_eq!(
        harness.json("Sum", json!({"terms": [1, 2.5]})).await,
        json!({"sum": 3.5, "unit": null})
    );
    harness
        .refuses("Sum", json!({"terms": [1, "2"]}), "terms[1]: invalid type")
        .await;
    harness
        .refuses("Sum", json!({}), "missing field `terms`")
        .await;
    harness
        .refuses(
            "Bash",
            json!({"command": "", "timeout_ms": 1}),
            "unknown field `timeout_ms`",
        )
        .await;
}

#[tokio::test]
async fn errors_and_panics_become_results() {
    let fallible = Tool::blocking("Fallible", "", |Sum { terms, unit }, _| {
        Ok(format!("{} {}", terms[0], unit.ok_or("no unit")?))
    });
    let harness = Harness::with(|agent| agent.tool(fallible));
    assert_eq!(
        harness
            .text("Fallible", json!({"terms": [1], "unit": "m"}))
            .await,
        "1 m"
    );
    harness
        .refuses("Fallible", json!({"terms": [1]}), "no unit")
        .await;
    harness
        .refuses(
            "Fallible",
            json!({"terms": [], "unit": "m"}),
            "panicked: index out of bounds",
        )
        .await;
}

#[test]
fn names_are_unique_and_such_as_providers_take() {
    let mut tools = Tools::new();
    tools.add(named("a", "")).unwrap();
    for name in ["a", "", "a b", "1a", "é", &"x".repeat(65)] {
        assert_eq!(
            tools.add(named(name, "")).unwrap_err().kind,
            ErrorKind::Config
        );
        assert_eq!(
            tools.defer(named(name, "")).unwrap_err().kind,
            ErrorKind::Config
        );
    }
    assert_eq!(names(&tools), ["a"]);
}

#[test]
fn the_registry_lists_what_is_allowed_in_order() {
    let harness = Harness::with(|agent| agent.tool(sum()).disallow(["Write", "bash"]));
    assert_eq!(
        names(&harness.tools),
        ["Bash", "Read", "Edit", "Glob", "Grep", "WebFetch", "Sum"]
    );
    assert!(harness.tools.get("Write").is_none());
}

#[tokio::test]
async fn kimi_takes_the_built_in_schemas() {
    let api = Api::start(Dialect::Kimi, []);
    agent(&Sandbox::new(), &api)
        .model("kimi-k3")
        .query("Hi")
        .await
        .unwrap();
    assert_eq!(tool_names(&api.last_turn()).len(), 7);
}

#[tokio::test]
async fn hooks_see_paths_without_dots() {
    let calls = [
        ("Read", "file_path"),
        ("Write", "file_path"),
        ("Edit", "file_path"),
        ("Bash", "cwd"),
        ("Grep", "path"),
        ("Glob", "path"),
        ("Glob", "pattern"),
    ];
    let api =
        Api::deepseek(calls.map(|(tool, key)| Turn::call(tool, json!({key: "/../a/./b//../c"}))));
    let (sandbox, seen) = (Sandbox::new(), Arc::new(Mutex::new(Vec::new())));
    let inputs = Arc::clone(&seen);
    let agent = agent(&sandbox, &api).before_tool(move |call| {
        inputs.lock().unwrap().push(call.input);
        async { Ok(ToolVerdict::Block("no".into())) }
    });
    agent.query("Go").await.unwrap();
    assert_eq!(
        *seen.lock().unwrap(),
        calls.map(|(_, key)| json!({key: "/a/c"}))
    );
}

fn deferred() -> Tools {
    let mut tools = Tools::new();
    tools.add(named("plain", "")).unwrap();
    for (name, description) in [
        ("post", "Sends MAIL."),
        ("mail", "Reads."),
        ("draw", "Draws charts."),
        ("secret_mail", ""),
    ] {
        tools.defer(named(name, description)).unwrap();
    }
    tools.disallow(["secret_mail"])
}

async fn play(tools: &Tools, script: impl IntoIterator<Item = Turn>) -> Api {
    let (api, mut messages) = (Api::deepseek(script), vec![Message::user("Go")]);
    agent(&Sandbox::new(), &api)
        .run(tools, &mut messages)
        .await
        .unwrap();
    api
}

fn search(query: &str, max_results: Option<usize>) -> Turn {
    Turn::call(
        "ToolSearch",
        json!({"query": query, "max_results": max_results}),
    )
}

#[tokio::test]
async fn a_selected_tool_is_offered_from_the_next_call_and_to_this_query_alone() {
    let (tools, draw) = (deferred(), || Turn::call("draw", json!({})));
    let api = play(
        &tools,
        [
            draw(),
            search("select:draw, plain,secret_mail,nope,draw", None),
            draw(),
        ],
    )
    .await;
    let (results, turns) = (api.results(), api.turns());
    assert!(results[0].contains("call ToolSearch"), "{}", results[0]);
    let (statuses, schema) = results[1].split_once("\n\n").unwrap();
    assert_eq!(
        statuses,
        "draw: OK\nplain: ALREADY_ACTIVE\nsecret_mail: NOT_FOUND\nnope: NOT_FOUND\ndraw: ALREADY_ACTIVE"
    );
    let expected =
        json!({"name": "draw", "description": "Draws charts.", "input_schema": {"type": "object"}});
    assert_eq!(serde_json::from_str::<Value>(schema).unwrap(), expected);
    assert_eq!(results[2], "ran");
    assert_eq!(tool_names(&turns[1]), ["plain", "ToolSearch"]);
    assert_eq!(tool_names(&turns[2]), ["plain", "draw", "ToolSearch"]);
    let note = &said_by("user", &turns[0])[0];
    assert!(
        note.contains("- draw: Draws charts.") && !note.contains("secret_mail"),
        "{note}"
    );
    assert_eq!(
        tool_names(&play(&tools, []).await.last_turn()),
        ["plain", "ToolSearch"]
    );
}

#[tokio::test]
async fn keywords_count_double_in_a_name() {
    for (query, max_results, start) in [
        ("Mail", None, "mail: OK\npost: OK\n\n"),
        ("mail", Some(1), "mail: OK\n\n"),
        ("sends draw", None, "draw: OK\npost: OK\n\n"),
        ("secret", None, "No tool matches"),
        ("select: ", None, "[tool error] "),
    ] {
        let result = &play(&deferred(), [search(query, max_results)])
            .await
            .results()[0];
        assert!(result.starts_with(start), "{query}: {result}");
    }
}

#[tokio::test]
async fn keywords_load_five_tools_or_at_most_25() {
    let mut tools = Tools::new();
    for number in 0..30 {
        tools.defer(named(&format!("tool{number}"), "")).unwrap();
    }
    for (asked, loaded) in [(None, 5), (Some(99), 25)] {
        let api = play(&tools, [search("tool", asked)]).await;
        assert_eq!(api.results()[0].matches(": OK").count(), loaded);
    }
}
