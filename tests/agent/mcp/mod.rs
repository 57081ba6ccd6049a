//! MCP, against servers that misbehave on demand. `tests/hosts/mcp.rs` has the real one.

mod catalog;
mod config;
mod failures;
mod pool;
mod remote;

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use maestro::agent::{Agent, Event, Level, McpServer};
use serde_json::{Value, json};

use crate::support::chat::{Api, Dialect, Turn, messages, said_by, tool_names};
use crate::support::process::is_alive;
use crate::support::sandbox::Sandbox;
use crate::{agent, answer_of, events, statuses, until};

/// Only turns a hang into a failure.
const TIMEOUT: Duration = Duration::from_mins(2);

/// `server.sh`, and its folder.
#[derive(Clone)]
struct Fake(PathBuf);

impl Fake {
    fn new(sandbox: &Sandbox, folder: &str, tools: &[&str]) -> Self {
        let fake = Self(sandbox.path(folder));
        fs::create_dir(&fake.0).unwrap();
        fake.lists(tools);
        fake
    }

    fn lists(&self, tools: &[&str]) {
        self.write("page.0", &page(tools).to_string());
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.join(name), text).unwrap();
    }

    fn on(&self, step: &str, code: &str) {
        self.write(&format!("on.{step}"), code);
    }

    fn server(&self) -> McpServer {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agent/mcp/server.sh");
        McpServer::stdio("bash")
            .args([script])
            .args([&self.0])
            .startup_timeout(TIMEOUT)
    }

    fn lines(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.0.join(name)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    fn starts(&self) -> Vec<String> {
        self.lines("starts")
    }

    /// For each process in `starts`, whether it is alive.
    fn alive(&self) -> Vec<bool> {
        self.starts().iter().map(|id| is_alive(id)).collect()
    }

    fn heard(&self, method: &str) -> Vec<Value> {
        let lines = self.lines("heard");
        let all = lines
            .iter()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        all.filter(|message| message["method"] == method).collect()
    }
}

fn page(tools: &[&str]) -> Value {
    let tool = |name: &&str| json!({"name": name, "description": format!("Does {name}."), "inputSchema": {"type": "object"}});
    json!({"tools": tools.iter().map(tool).collect::<Vec<_>>()})
}

/// A sandbox, and a model that calls each `mcp__` word of its prompt in turn, and answers with the
/// results, one a line.
struct Harness {
    api: Api,
    sandbox: Sandbox,
    log: Arc<Mutex<Vec<(Level, String)>>>,
}

impl Harness {
    fn new() -> Self {
        let api = Api::answering(Dialect::DeepSeek, |body| {
            let prompt = said_by("user", &json!({"messages": messages(body)[..2]})).concat();
            let results = said_by("tool", body);
            let mut wanted = prompt
                .lines()
                .next()
                .unwrap()
                .split(' ')
                .filter(|word| word.starts_with("mcp__"));
            match wanted.nth(results.len()) {
                Some(tool) => Turn::call(tool, json!({})),
                None if results.is_empty() => Turn::text("Hello."),
                None => Turn::text(results.join("\n")),
            }
        });
        Self {
            api,
            sandbox: Sandbox::new(),
            log: Arc::default(),
        }
    }

    fn fake(&self, tools: &[&str]) -> Fake {
        Fake::new(&self.sandbox, "server", tools)
    }

    fn agent(&self) -> Agent {
        let log = Arc::clone(&self.log);
        agent(&self.sandbox, &self.api)
            .logger(move |level, line| log.lock().unwrap().push((level, line.to_owned())))
    }

    /// An agent with one server, named `s`.
    fn with(&self, server: McpServer) -> Agent {
        self.agent().mcp_server("s", server)
    }

    /// The MCP tools of the last request.
    fn offered(&self) -> Vec<String> {
        let body = self.api.last_turn();
        let names = tool_names(&body).into_iter();
        names
            .filter(|name| name.starts_with("mcp__"))
            .map(str::to_owned)
            .collect()
    }

    /// Why a query, which must still get its answer, skips the server.
    async fn skipped(&self, server: McpServer) -> String {
        let events = events(self.with(server).query("Hi")).await;
        assert_eq!(answer_of(&events).content, "Hello.");
        assert_eq!(self.offered(), [""; 0]);
        let notes = statuses(&events);
        assert_eq!(notes.len(), 1, "{notes:?}");
        notes[0]
            .strip_prefix("MCP server s is skipped: ")
            .unwrap()
            .to_owned()
    }
}

/// The results of the tools that `prompt` names.
async fn ask(agent: &Agent, prompt: &str) -> Vec<String> {
    let events = events(agent.query(prompt)).await;
    assert!(
        !events
            .iter()
            .any(|event| matches!(event, Event::Status { .. })),
        "{events:#?}"
    );
    answer_of(&events)
        .content
        .lines()
        .map(str::to_owned)
        .collect()
}

/// How the model is told that the server `s` failed.
fn failure(cause: &str) -> String {
    format!(
        "[tool error] {}",
        json!({"error": format!("MCP server s: {cause}")})
    )
}
