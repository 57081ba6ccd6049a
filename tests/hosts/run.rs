//! `maestro run` with a real MCP server, and with hooks that real Claude Code runs too.

use serde_json::{Value, json};

use crate::agents::{Agent, installed, sandbox};
use crate::gate::{assert_story_was_played, prepare, story};
use crate::support::chat::{Api, Turn, tool_names};
use crate::support::model::{Model, Reply};
use crate::support::sandbox::{Ran, Sandbox, run};

/// As Claude Code's users write them: in its payload's terms, with both ways to refuse.
const GUARD: &str = r#"
const fs = require("fs");
const event = JSON.parse(fs.readFileSync(0, "utf8"));
fs.appendFileSync(`${process.env.CLAUDE_PROJECT_DIR}/../payloads`, `${JSON.stringify(event)}\n`);
const command = event.tool_input.command;
if (command.startsWith("rm ")) {
  console.error("Nothing is deleted here.");
  process.exit(2);
}
if (command.startsWith("mv ")) {
  console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: event.hook_event_name,
    permissionDecision: "deny", permissionDecisionReason: "Nothing is moved here." } }));
}
"#;

fn maestro_run(sandbox: &Sandbox, base_url: &str, flags: &[&str]) -> Ran {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    let ran = run(command
        .args(["run", "--base-url", base_url, "go"])
        .args(flags));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    ran
}

fn with_everything(script: Vec<Turn>, flags: &[&str]) -> Api {
    let (mut sandbox, api) = (sandbox(), Api::deepseek(script));
    sandbox.env = api.env(&sandbox.env);
    sandbox.set("EVERYTHING", installed("mcp-server-everything"));
    let server =
        json!({"command": "${EVERYTHING}", "args": ["stdio"], "env": {"PLACE": "${HOME}"}});
    sandbox.write(
        "mcp.json",
        json!({"mcpServers": {"everything": server}}).to_string(),
    );
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    let ran = run(command
        .args(["run", "--mcp-config", "../mcp.json", "go"])
        .args(flags));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    api
}

#[test]
fn it_calls_the_tools_of_server_everything() {
    let echo = Turn::call("mcp__everything__echo", json!({"message": "hi"}));
    let api = with_everything(
        vec![echo.and_call("mcp__everything__get-env", json!({}))],
        &[],
    );
    let results = api.results();
    assert_eq!(results[0], "Echo: hi");
    let variables: Value = serde_json::from_str(&results[1]).unwrap();
    assert!(variables["PLACE"].as_str().unwrap().ends_with("/home"));
    assert_eq!(variables["DEEPSEEK_API_KEY"], Value::Null);
}

#[test]
fn tool_search_defers_them() {
    const SUM: &str = "mcp__everything__get-sum";
    let script = vec![
        Turn::call("ToolSearch", json!({"query": format!("select:{SUM}")})),
        Turn::call(SUM, json!({"a": 2, "b": 3})),
    ];
    let api = with_everything(script, &["--tool-search"]);
    let servers_tools = |turn| {
        let names = tool_names(turn).into_iter();
        names
            .filter(|name| name.starts_with("mcp__"))
            .collect::<Vec<_>>()
    };
    let turns = api.turns();
    assert_eq!(
        [&turns[0], &turns[1]].map(servers_tools),
        [vec![], vec![SUM]]
    );
    assert!(api.results()[1].contains("is 5"), "{:?}", api.results());
}

/// Runs three commands past [`GUARD`], and returns the payloads that it got.
fn guarded(host: impl FnOnce(&Sandbox, &Model)) -> Vec<Value> {
    let mut sandbox = sandbox();
    let commands = ["rm README", "mv README gone", "cp README kept"];
    let model = Model::start(commands.map(|line| Reply::tool("Bash", json!({"command": line}))));
    Agent::Claude.configure(&mut sandbox, &model);
    sandbox.write("work/.claude/guard.js", GUARD);
    let hook =
        json!({"type": "command", "command": r#"node "$CLAUDE_PROJECT_DIR"/.claude/guard.js"#});
    let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}});
    sandbox.write("work/.claude/settings.json", settings.to_string());
    host(&sandbox, &model);
    assert_eq!(sandbox.sh("work", "echo *"), "README kept src");
    let heard = model.heard();
    assert!(
        heard[1].contains("Nothing is deleted here."),
        "{}",
        heard[1]
    );
    assert!(heard[2].contains("Nothing is moved here."), "{}", heard[2]);
    let payloads = sandbox.read("payloads");
    payloads
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn one_script_blocks_the_same_commands_under_claude_code_and_under_ours() {
    let theirs = guarded(|sandbox, _| {
        let ran = run(Agent::Claude.headless(sandbox).arg("go"));
        assert_eq!(ran.code, Some(0), "{ran:#?}");
    });
    let ours = guarded(|sandbox, model| {
        let flags = ["--no-gate", "--hooks", ".claude/settings.json"];
        maestro_run(sandbox, &format!("{}/v1", model.url()), &flags);
    });
    assert_eq!((ours.len(), theirs.len()), (3, 3));
    for (ours, theirs) in ours.iter().zip(&theirs) {
        for key in ["hook_event_name", "tool_name", "tool_input"] {
            assert_eq!(ours[key], theirs[key]);
        }
        let mut keys = ours.as_object().unwrap().keys();
        assert!(
            keys.all(|key| theirs.get(key).is_some()),
            "{ours}\n{theirs}"
        );
    }
}

#[test]
fn stop_validator_works_from_the_settings_that_the_installer_wrote() {
    let (sandbox, model) = prepare(Agent::Claude, |_| story(Agent::Claude));
    let flags = ["--no-gate", "--hooks", "../home/.claude/settings.json"];
    let ran = maestro_run(&sandbox, &format!("{}/v1", model.url()), &flags);
    assert_eq!(ran.stdout, "Pushed.\n");
    assert_story_was_played(&sandbox, &model);
}
