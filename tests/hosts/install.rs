//! What `maestro-install` writes, as the real agents read it.

use serde_json::{Value, json};

use crate::agents::{Agent, sandbox};
use crate::support::model::{Model, Reply};
use crate::support::sandbox::{Sandbox, run};

pub fn install(sandbox: &Sandbox, arguments: &[&str]) {
    let ran = run(sandbox
        .command(env!("CARGO_BIN_EXE_maestro-install"))
        .args(arguments));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
}

/// Puts a Stop hook of the person's own in place, installs, and sees both hooks run.
fn both_hooks_run(agent: Agent, flags: &[&str], place: impl Fn(&Sandbox, Value)) {
    let (mut sandbox, model) = (sandbox(), Model::start([]));
    agent.configure(&mut sandbox, &model);
    let command = format!("touch {}", sandbox.path("theirs").display());
    let hooks = json!([{"type": "command", "command": command}]);
    place(&sandbox, json!({"Stop": [{"hooks": hooks}]}));
    install(&sandbox, &["--host", agent.name()]);
    let ran = run(agent.headless(&sandbox).args(flags).arg("Say hello"));
    assert!(sandbox.path("theirs").exists(), "{ran:#?}");
    let log = sandbox.sh(
        "work",
        concat!(env!("CARGO_BIN_EXE_maestro"), " log --json"),
    );
    assert!(log.contains(r#""event":"stop""#), "{log}");
}

#[test]
fn droids_older_hooks_file_is_not_hidden() {
    both_hooks_run(Agent::Droid, &[], |sandbox, events| {
        sandbox.write("home/.factory/hooks/hooks.json", events.to_string());
    });
}

#[test]
fn a_hook_in_droids_settings_is_not_hidden_by_its_hooks_file() {
    both_hooks_run(Agent::Droid, &[], |sandbox, events| {
        let file = "home/.factory/settings.json";
        let mut settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        settings["hooks"] = events;
        sandbox.write(file, settings.to_string());
        sandbox.write("home/.factory/hooks.json", r#"{"PreToolUse": []}"#);
    });
}

#[test]
fn hooks_saved_with_a_byte_order_mark_run() {
    let approved = ["--dangerously-bypass-hook-trust"];
    for (agent, flags, file) in [
        (Agent::Claude, &[][..], "home/.claude/settings.json"),
        (Agent::Codex, &approved, "home/.codex/hooks.json"),
        (Agent::Droid, &[], "home/.factory/hooks.json"),
    ] {
        both_hooks_run(agent, flags, |sandbox, mut hooks| {
            if agent != Agent::Droid {
                hooks = json!({"hooks": hooks});
            }
            sandbox.write(file, format!("\u{feff}{hooks:#}\n").replace('\n', "\r\n"));
        });
    }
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
