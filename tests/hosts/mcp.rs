//! The agent loop against the reference MCP server, on each of its transports.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use maestro::agent::{Agent, Block, Event, McpServer, McpServers};
use serde_json::{Value, json};

use crate::agents::installed;
use crate::support::chat::{Api, KEY, Turn, tool_names};
use crate::support::sandbox::Sandbox;

const PROGRAM: &str = "mcp-server-everything";
/// Only turns a hang into a failure.
const TIMEOUT: Duration = Duration::from_mins(2);

/// The server would listen on every interface, and does not say which free port it got.
const ON_LOOPBACK: &str = r#"
const { Server } = require("node:net");
const { listen } = Server.prototype;
Server.prototype.listen = function (port, ready) {
  this.once("listening", () => console.log(`port=${this.address().port}`));
  return listen.call(this, Number(port), "127.0.0.1", ready);
};"#;

struct Listening {
    process: Child,
    port: String,
}

impl Listening {
    fn start(sandbox: &Sandbox, transport: &str, port: &str) -> Self {
        let mut command = sandbox.command("node");
        command
            .arg("--require")
            .arg(sandbox.write("loopback.cjs", ON_LOOPBACK));
        command
            .arg(installed(PROGRAM))
            .arg(transport)
            .env("PORT", port);
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let port = lines.find_map(|line| Some(line.strip_prefix("port=")?.to_owned()));
        std::thread::spawn(move || lines.count());
        Self {
            process,
            port: port.expect("the server did not start"),
        }
    }

    fn server(&self, transport: &str) -> McpServer {
        let origin = format!("http://127.0.0.1:{}", self.port);
        match transport {
            "sse" => McpServer::sse(format!("{origin}/sse")),
            _ => McpServer::http(format!("{origin}/mcp")),
        }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn agent(sandbox: &Sandbox, api: &Api) -> Agent {
    Agent::new("You are under test.", sandbox.root()).env(api.env(&sandbox.env))
}

fn call(tool: &str, input: Value) -> Turn {
    Turn::call(&format!("mcp__all__{tool}"), input)
}

fn echo() -> Turn {
    call("echo", json!({"message": "hi"}))
}

/// Runs a query in which no server may be skipped.
async fn ask(agent: &Agent) {
    let mut events = agent.query("Go").stream();
    while let Some(event) = events.next().await {
        assert!(
            !matches!(event, Event::Status { .. } | Event::Error(_)),
            "{event:?}"
        );
    }
}

async fn use_its_tools(sandbox: &Sandbox, server: McpServer) {
    let api = Api::deepseek([
        echo(),
        call("get-sum", json!({"a": "two"})),
        call("get-tiny-image", json!({})),
        call("get-resource-links", json!({"count": 1})),
        call(
            "trigger-long-running-operation",
            json!({"duration": 600, "steps": 600}),
        ),
        call("get-sum", json!({"a": 2, "b": 3})),
    ]);
    let server = server
        .startup_timeout(TIMEOUT)
        .timeout(Duration::from_secs(8));
    let agent = agent(sandbox, &api)
        .mcp_server("all", server)
        .after_tool(|_, output| async move {
            Ok(match output.content.last() {
                Some(Block::Image { source }) => Some(source.media_type.as_str().into()),
                _ => None,
            })
        });
    ask(&agent).await;
    agent.shutdown().await;
    let results = api.results();
    let expected = [
        "Echo: hi",
        "[tool error] ",
        "image/png",
        r#""type":"resource_link""#,
        "no answer within 8s",
        "is 5",
    ];
    assert_eq!(results.len(), expected.len());
    for (result, expected) in results.iter().zip(expected) {
        assert!(
            result.contains(expected),
            "{expected:?} is not in {result:?}"
        );
    }
    let body = api.last_turn();
    assert_eq!(
        tool_names(&body)
            .iter()
            .filter(|name| name.starts_with("mcp__all__"))
            .count(),
        13
    );
}

#[tokio::test]
async fn its_tools_work_over_stdio() {
    use_its_tools(
        &Sandbox::new(),
        McpServer::stdio(installed(PROGRAM)).args(["stdio"]),
    )
    .await;
}

#[tokio::test]
async fn its_tools_work_over_sse() {
    let sandbox = Sandbox::new();
    use_its_tools(
        &sandbox,
        Listening::start(&sandbox, "sse", "0").server("sse"),
    )
    .await;
}

#[tokio::test]
async fn its_tools_work_over_streamable_http() {
    let sandbox = Sandbox::new();
    use_its_tools(
        &sandbox,
        Listening::start(&sandbox, "streamableHttp", "0").server("http"),
    )
    .await;
}

#[tokio::test]
async fn a_server_that_was_restarted_between_queries_is_found_again() {
    for transport in ["sse", "streamableHttp"] {
        let (sandbox, api) = (
            Sandbox::new(),
            Api::deepseek([echo(), Turn::text("ok"), echo()]),
        );
        let first = Listening::start(&sandbox, transport, "0");
        let agent = agent(&sandbox, &api)
            .mcp_server("all", first.server(transport).startup_timeout(TIMEOUT));
        ask(&agent).await;
        let port = first.port.clone();
        drop(first);
        let _second = Listening::start(&sandbox, transport, &port);
        let asked = tokio::time::timeout(TIMEOUT / 2, ask(&agent)).await;
        asked.expect("the stale session was noticed only by its timeout");
        assert_eq!(
            (api.turn_count(), api.results()),
            (4, vec!["Echo: hi".into()]),
            "{transport}"
        );
    }
}

#[tokio::test]
async fn a_server_that_dies_in_a_call_does_not_make_it_wait_for_the_timeout() {
    for transport in ["sse", "streamableHttp"] {
        let sandbox = Sandbox::new();
        let listening = Listening::start(&sandbox, transport, "0");
        let server = listening.server(transport).startup_timeout(TIMEOUT);
        let api = Api::deepseek([Turn::computed(|_| {
            std::thread::spawn(|| {
                std::thread::sleep(Duration::from_secs(1));
                drop(listening);
            });
            call(
                "trigger-long-running-operation",
                json!({"duration": 600, "steps": 600}),
            )
        })]);
        ask(&agent(&sandbox, &api).mcp_server("all", server)).await;
        let result = &api.results()[0];
        assert!(
            result.starts_with("[tool error]") && !result.contains("no answer"),
            "{transport}: {result}"
        );
    }
}

#[tokio::test]
async fn from_a_config_file_it_is_searched_for_and_sees_no_model_key() {
    let search = Turn::call(
        "ToolSearch",
        json!({"query": "environment variables", "max_results": 1}),
    );
    let (sandbox, api) = (
        Sandbox::new(),
        Api::deepseek([search, call("get-env", json!({}))]),
    );
    let entry =
        json!({"command": installed(PROGRAM), "env": {"OWN": "${TZ}"}, "startupTimeout": 120_000});
    let file = sandbox.write(
        ".mcp.json",
        json!({"mcpServers": {"all": entry}}).to_string(),
    );
    let servers = McpServers::from_file(file, &sandbox.env).unwrap();
    ask(&agent(&sandbox, &api).mcp_servers(servers).tool_search(true)).await;
    let env = &api.results()[1];
    assert_eq!(serde_json::from_str::<Value>(env).unwrap()["OWN"], "UTC");
    assert!(!env.contains(KEY));
    assert!(!tool_names(&api.last_turn()).contains(&"mcp__all__echo"));
}

#[tokio::test]
async fn kimi_takes_every_schema_that_it_lists() {
    let (sandbox, api) = (
        Sandbox::new(),
        Api::start(crate::support::chat::Dialect::Kimi, [echo()]),
    );
    let server = McpServer::stdio(installed(PROGRAM)).startup_timeout(TIMEOUT);
    ask(&agent(&sandbox, &api)
        .model("kimi")
        .mcp_server("all", server))
    .await;
    assert_eq!(api.results(), ["Echo: hi"]);
}
