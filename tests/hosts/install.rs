//! What `maestro-install` writes, as the real agents read it.

use serde_json::json;

use crate::agents::{Agent, sandbox};
use crate::support::model::{Model, Reply};
use crate::support::sandbox::{Sandbox, run};

pub fn install(sandbox: &Sandbox, arguments: &[&str]) {
    let ran = run(sandbox
        .command(env!("CARGO_BIN_EXE_maestro-install"))
        .args(arguments));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
}

/// The variables that reach the Maestri CLI when `agent` lists the canvas through our server.
fn variables_behind_the_mcp_server(agent: Agent, call: Reply, flags: &[&str]) {
    let (mut sandbox, model) = (sandbox(), Model::start([call]));
    agent.configure(&mut sandbox, &model);
    install(&sandbox, &["--host", agent.name(), "--maestri"]);
    let seen = sandbox.path("seen");
    let script = format!(
        "env | grep ^MAESTRI_ | sort >{}; echo Connected: Ada",
        seen.display()
    );
    let cli = sandbox.program("canvas", &script).display().to_string();
    let variables = [
        ("MAESTRI_CLI", &*cli),
        ("MAESTRI_SOCKET", "/nowhere/canvas.sock"),
        ("MAESTRI_TERMINAL_ID", "terminal-7"),
        ("MAESTRI_WORKSPACE_ID", "workspace-3"),
    ];
    let ran = run(agent
        .headless(&sandbox)
        .envs(variables)
        .arg("List the canvas")
        .args(flags));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    let heard = model.heard();
    assert!(heard[1].contains("Connected: Ada"), "{heard:?}");
    let expected = variables.map(|(name, value)| format!("{name}={value}\n"));
    assert_eq!(sandbox.read("seen"), expected.concat());
}

#[test]
fn claude_code_hands_maestris_variables_to_the_mcp_server() {
    let call = Reply::tool("mcp__maestri__maestri_list", json!({}));
    variables_behind_the_mcp_server(Agent::Claude, call, &["--allowedTools", "mcp__maestri"]);
}

#[test]
fn codex_hands_maestris_variables_to_the_mcp_server() {
    let call = Reply::tool("mcp__maestri/maestri_list", json!({}));
    variables_behind_the_mcp_server(Agent::Codex, call, &[]);
}
