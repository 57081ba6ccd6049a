//! `maestro sessions` on logs that the real agents have just written, with the gate installed.

use serde_json::{Value, json};

use crate::agents::{Agent, sandbox};
use crate::gate::install;
use crate::support::model::{Model, Reply};
use crate::support::sandbox::{Sandbox, run};

fn sessions(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    let ran = run(command.arg("sessions").args(arguments));
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
    ran.stdout
}

fn json_of(sandbox: &Sandbox, view: &str) -> Value {
    serde_json::from_str(&sessions(sandbox, &[view, "--json"])).unwrap()
}

fn prompt(agent: Agent, sandbox: &Sandbox, arguments: &[&str]) {
    let mut command = agent.headless(sandbox);
    if agent == Agent::Codex {
        command.arg("--dangerously-bypass-hook-trust");
    }
    let ran = run(command.args(arguments));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
}

/// Messages, nudges, continuations, calls, errors, tokens and skipped lines.
fn counts(session: &Value) -> Value {
    json!([
        session["human_messages"],
        session["nudges"],
        session["maestro_continuations"],
        session["tool_calls"],
        session["tool_errors"],
        session["tokens"]["total"],
        session["skipped_lines"],
    ])
}

/// The agent fails a command and stops early, Maestro sends it back, and it pushes. Then a person
/// nudges a fork of the session. Each of the model's answers costs 110 tokens.
fn analyse(agent: Agent, fork: impl Fn(&str) -> Vec<&str>) -> Sandbox {
    let mut sandbox = sandbox();
    let model = Model::start([
        agent.shell("echo hello > hello.txt; cat missing.txt"),
        Reply::text("Added it."),
        agent.shell("git add hello.txt && git commit -qm Greet && git push -q"),
        Reply::text("Pushed."),
        Reply::text("Nothing is left."),
    ]);
    agent.configure(&mut sandbox, &model);
    let mut install = sandbox.command(env!("CARGO_BIN_EXE_maestro-install"));
    assert_eq!(run(install.args(["--host", agent.name()])).code, Some(0));

    prompt(agent, &sandbox, &["Add a greeting"]);
    let first = json_of(&sandbox, "--list");
    let id = first[0]["id"].as_str().unwrap();
    prompt(agent, &sandbox, &[fork(id), vec!["keep going"]].concat());
    assert_eq!(model.turns().len(), 5);

    assert_figures(agent, &sandbox, id);
    assert_views(&sandbox, id);
    sandbox
}

fn assert_figures(agent: Agent, sandbox: &Sandbox, id: &str) {
    let (original, fork) = (json_of(sandbox, id), &json_of(sandbox, "--recent")[0]);
    assert_eq!(original["agent"], agent.name());
    assert_eq!(original["cwd"], json!(sandbox.path("work")));
    let expected = [
        json!([1, 1, 0, 0, 0, 110, 0]),
        json!([1, 0, 1, 2, 1, 440, 0]),
    ];
    assert_eq!([fork, &original].map(counts), expected);
    let list = json_of(sandbox, "--list");
    assert_eq!(
        list.as_array()
            .unwrap()
            .iter()
            .map(counts)
            .collect::<Vec<_>>(),
        expected
    );

    let trend = json_of(sandbox, "--nudges");
    let figures = json!([trend["sessions"], trend["nudges"], trend["outcomes"]]);
    assert_eq!(figures, json!([2, 1, {"done": 1}]));
}

fn assert_views(sandbox: &Sandbox, id: &str) {
    assert!(sessions(sandbox, &[id, "--errors"]).contains("missing.txt: No such file"));
    assert!(sessions(sandbox, &[id, "--timeline"]).ends_with("  Add a greeting\n"));
    let filtered = sessions(sandbox, &["--since", "1h", "--project", "."]);
    assert!(filtered.contains(id));

    let mut command = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    run(command.args(["sessions", id, "--html", "../page.html"]));
    let page = sandbox.read("page.html");
    let rows = [
        "<b>Verdict</b><p>work remains",
        "<b>Maestro</b>",
        "<b>Verdict</b><p>done",
    ];
    let places = rows.map(|row| page.find(row).expect(row));
    assert!(places.is_sorted(), "{page}");
}

#[test]
fn claude_code() {
    analyse(Agent::Claude, |id| vec!["--resume", id, "--fork-session"]);
}

#[test]
fn codex() {
    let sandbox = analyse(Agent::Codex, |id| vec!["fork", id]);
    let before = json_of(&sandbox, "--nudges");
    let fork = json_of(&sandbox, "--recent");
    sandbox.sh("work", &format!("codex archive {}", fork[0]["id"]));
    let archived = json_of(&sandbox, "--recent");
    assert!(
        archived[0]["path"]
            .to_string()
            .contains("archived_sessions")
    );
    assert_eq!(json_of(&sandbox, "--nudges"), before);
}

#[test]
fn droid() {
    analyse(Agent::Droid, |id| vec!["--fork", id]);
}

#[test]
fn pi() {
    analyse(Agent::Pi, |id| vec!["--fork", id]);
}

for_agents!([gemini: Gemini, copilot: Copilot, qwen: Qwen, opencode: OpenCode]: a_resumed_session);

/// As in `analyse`, with a sub-agent. The person then nudges the session itself.
fn a_resumed_session(agent: Agent) {
    let mut sandbox = sandbox();
    let model = Model::start([
        agent.shell("echo hello > hello.txt; cat missing.txt"),
        Reply::text("Added it."),
    ]);
    model.extend(agent.delegate("git add hello.txt && git commit -qm Greet && git push -q"));
    agent.configure(&mut sandbox, &model);
    install(agent, &sandbox);
    prompt(agent, &sandbox, &["Add a greeting"]);
    let first = json_of(&sandbox, "--list");
    let id = first[0]["id"].as_str().unwrap();
    let flag = if agent == Agent::OpenCode {
        "--session"
    } else {
        "--resume"
    };
    prompt(agent, &sandbox, &["keep going", flag, id]);
    assert_eq!(model.turns().len(), 7);

    // Copilot logs a sub-agent's tokens among the session's own.
    let (own, others) = if agent == Agent::Copilot {
        (770, 0)
    } else {
        (550, 220)
    };
    let list = json_of(&sandbox, "--list");
    assert_eq!(list.as_array().unwrap().len(), 1);
    for session in [&list[0], &json_of(&sandbox, id)] {
        assert_eq!(counts(session), json!([2, 1, 1, 2, 1, own, 0]));
        assert_eq!(session["subagent_tokens"]["total"], others);
        assert_eq!(
            json!([session["agent"], session["cwd"]]),
            json!([agent.name(), sandbox.path("work")])
        );
    }
    let trend = json_of(&sandbox, "--nudges");
    let figures = json!([
        trend["nudges"],
        trend["maestro_continuations"],
        trend["outcomes"]
    ]);
    assert_eq!(figures, json!([1, 1, {"done": 1}]));
    let errors = sessions(&sandbox, &[id, "--errors"]);
    // On a busy machine, Qwen Code may lose a quick command's output before anyone sees it.
    let is_lost = agent == Agent::Qwen && errors.contains("Output: (empty)");
    let cause = if is_lost {
        "Exit Code: 1"
    } else {
        "missing.txt: No such file"
    };
    assert!(errors.contains(cause), "{errors}");
    assert!(sessions(&sandbox, &[id, "--timeline"]).contains("  Add a greeting\n"));
}

for_agents!([qwen: Qwen, opencode: OpenCode]: a_fork);

fn a_fork(agent: Agent) {
    let mut sandbox = sandbox();
    let model = Model::start([agent.shell("cat missing.txt")]);
    agent.configure(&mut sandbox, &model);
    prompt(agent, &sandbox, &["Read the file"]);
    let flag = if agent == Agent::Qwen {
        "--fork-session"
    } else {
        "--fork"
    };
    prompt(agent, &sandbox, &["keep going", "--continue", flag]);
    let list = json_of(&sandbox, "--list");
    let listed: Vec<_> = list.as_array().unwrap().iter().map(counts).collect();
    assert_eq!(
        listed,
        [
            json!([1, 1, 0, 0, 0, 110, 0]),
            json!([1, 0, 0, 1, 1, 220, 0])
        ]
    );
}

#[test]
fn claude_codes_task_list() {
    let mut sandbox = sandbox();
    let create = |subject| {
        Reply::tool(
            "TaskCreate",
            json!({"subject": subject, "description": "-"}),
        )
    };
    let complete = Reply::tool("TaskUpdate", json!({"taskId": "1", "status": "completed"}));
    let model = Model::start([create("Write"), create("Push"), complete]);
    Agent::Claude.configure(&mut sandbox, &model);
    sandbox.set("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
    prompt(Agent::Claude, &sandbox, &["Plan it"]);
    let todos = sessions(&sandbox, &["--recent", "--todos"]);
    assert!(
        todos.ends_with("  completed    Write\n  pending      Push\n"),
        "{todos}"
    );
}
