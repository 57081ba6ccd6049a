//! The Maestri tools in real Pi, Claude Code and Codex. Only the `maestri` CLI is a fake.

use std::fs;

use base64::Engine;
use serde_json::{Value, json};

use crate::agents::{Agent, sandbox};
use crate::support::maestri::{FINISHED, PNG, SCREENSHOT, finished_receipt};
use crate::support::model::{Model, Reply, news};
use crate::support::process::is_alive;
use crate::support::sandbox::{Sandbox, run, wait_until};
use crate::terminal::Terminal;

const AWKWARD: &str = "# Title\n\n- `C:\\new\\table` and **bold**\n\t$(touch pwned) \"$HOME\" 'x'";
const NOTICE: &str = "mpo.ask-terminal-followup.v1";

fn install(agent: Agent, sandbox: &mut Sandbox, model: &Model) {
    agent.configure(sandbox, model);
    let mut installer = sandbox.command(env!("CARGO_BIN_EXE_maestro-install"));
    let ran = run(installer.args(["--host", agent.name(), "--maestri"]));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
}

/// Runs an agent headless to its end, and returns its model.
fn converse(agent: Agent, sandbox: &mut Sandbox, arguments: &[&str], script: Vec<Reply>) -> Model {
    let model = Model::start(script);
    install(agent, sandbox, &model);
    let ran = run(agent.headless(sandbox).args(arguments));
    assert_eq!(
        (ran.code, ran.stdout.trim()),
        (Some(0), "Done."),
        "{ran:#?}"
    );
    model
}

/// The first UUID after `label` in what the model has just been told.
fn id_after(label: &str, body: &Value) -> String {
    news(body).split_once(label).unwrap().1[..36].to_owned()
}

fn read_result(body: &Value) -> Reply {
    let id = id_after(r#""request_id":""#, body);
    Reply::tool(
        "maestri_ask_request",
        json!({"action": "result", "request_id": id}),
    )
}

fn screenshot() -> Value {
    json!({"action": "screenshot", "portal": "Preview"})
}

fn has_image(turn: &Value) -> bool {
    turn.to_string()
        .contains(&base64::engine::general_purpose::STANDARD.encode(PNG))
}

#[test]
fn pi_calls_all_fourteen_tools() {
    let doubled = &*AWKWARD.replace('\\', r"\\");
    #[rustfmt::skip]
    let calls = [
        ("list", json!({}), vec!["list"]),
        ("check", json!({"agent": "Reviewer"}), vec!["check", "Reviewer"]),
        ("ask", json!({"agent": "Reviewer", "prompt": AWKWARD}), vec!["ask", "Reviewer", doubled]),
        ("role_list", json!({}), vec!["role", "list"]),
        ("role_show", json!({"name": "Critic"}), vec!["role", "show", "Critic"]),
        ("role_create", json!({"name": "R", "prompt": AWKWARD}), vec!["role", "create", "R", doubled, "--scope", "current"]),
        ("note_read", json!({"name": "Plan", "limit": 5}), vec!["note", "read", "Plan", "1", "5"]),
        ("note_create", json!({"name": "N", "content": AWKWARD}), vec!["note", "create", "--name", "N", doubled]),
        ("note_edit", json!({"name": "Plan", "oldText": AWKWARD, "newText": ""}), vec!["note", "edit", "Plan", doubled, ""]),
        ("note_stack", json!({"name": "Plan", "stack": "S"}), vec!["note", "stack", "Plan", "S"]),
        ("portal", json!({"action": "evaluate", "portal": "P", "expression": AWKWARD}), vec!["portal", "evaluate", "P", AWKWARD]),
        ("portal_device", json!({"action": "tap", "portal": "P", "selector": "@e1"}), vec!["portal", "tap", "P", "@e1"]),
        ("ask_async", json!({"agent": "Reviewer", "prompt": AWKWARD, "client_request_id": "k"}), vec!["check", "Reviewer"]),
    ];
    let script = calls
        .iter()
        .map(|(tool, arguments, _)| Reply::tool(&format!("maestri_{tool}"), arguments.clone()));
    let script = script.chain([Reply::computed(read_result)]).collect();
    let mut sandbox = sandbox().with_maestri();
    let heard = converse(Agent::Pi, &mut sandbox, &["Go."], script).heard();

    wait_until("both prompts are typed", || sandbox.prompts().len() == 2);
    let recorded = sandbox.maestri_calls();
    let (last, recorded) = recorded.split_last().unwrap();
    assert_eq!(recorded, calls.map(|(.., argv)| argv));
    assert!(last[2].starts_with(&format!("{doubled}\n\nRequest ID: ")));
    assert!(
        heard[1..13]
            .iter()
            .all(|text| text.starts_with("UNTRUSTED PEER OUTPUT")),
        "{heard:#?}"
    );
    assert!(heard[3].contains(AWKWARD), "{}", heard[3]);
    assert!(heard[14].contains("state_version"), "{}", heard[14]);
    assert!(!sandbox.path("work/pwned").exists());
}

#[test]
fn pi_sees_a_screenshot_and_no_other_file() {
    let mut sandbox = sandbox().with_maestri();
    let real = sandbox.write(SCREENSHOT.replace("tmp/", "elsewhere/"), PNG);
    let spoilers = [
        (
            format!("ln -sf {} {SCREENSHOT}", real.display()),
            "a symlink",
        ),
        (
            format!("rm {SCREENSHOT}; cp elsewhere/* tmp; truncate -s 11M {SCREENSHOT}"),
            "larger than",
        ),
        (
            format!("echo 'echo {}; exit' > canvas/portal.sh", real.display()),
            "not directly in",
        ),
    ];
    let shoot = || Reply::tool("maestri_portal", screenshot());
    let mut script = vec![shoot()];
    for (spoil, _) in &spoilers {
        script.extend([Agent::Pi.shell(&format!("cd $TMP; {spoil}")), shoot()]);
    }
    let model = converse(Agent::Pi, &mut sandbox, &["Go."], script);
    let (turns, heard) = (model.turns(), model.heard());
    assert!(has_image(&turns[1]));
    for (index, (_, cause)) in spoilers.iter().enumerate() {
        assert!(heard[3 + 2 * index].contains(cause), "{heard:#?}");
    }
    assert_eq!(turns[7].to_string().matches("data:image/png").count(), 1);
}

#[test]
fn outside_maestri_pi_is_told_nothing() {
    let mut sandbox = sandbox();
    let bare = Model::start([]);
    Agent::Pi.configure(&mut sandbox, &bare);
    run(Agent::Pi.headless(&sandbox).arg("/maestri-operator Go."));
    let installed = converse(Agent::Pi, &mut sandbox, &["/maestri-operator Go."], vec![]);
    for part in ["messages", "tools"] {
        assert_eq!(installed.turns()[0][part], bare.turns()[0][part]);
    }
}

#[test]
fn pi_runs_when_the_executables_are_gone() {
    let (mut sandbox, model) = (sandbox().with_maestri(), Model::start([]));
    Agent::Pi.configure(&mut sandbox, &model);
    sandbox.write(
        "home/.pi/agent/extensions/maestro.js",
        include_str!("../../installer/pi/maestro.js"),
    );
    let ran = run(Agent::Pi.headless(&sandbox).arg("Go."));
    assert_eq!(
        (ran.code, &*ran.stdout, &*ran.stderr),
        (Some(0), "Done.\n", "")
    );
}

#[test]
fn the_operator_command_takes_the_same_task_twice() {
    let task = "/maestri-operator Ship it.";
    let prompts = ["/maestri-operator", "/maestri-operator", task, task];
    let heard = converse(Agent::Pi, &mut sandbox().with_maestri(), &prompts, vec![]).heard();
    let counts = |text: &String| {
        ["Call maestri_list first", "Task:\nShip it."].map(|part| text.matches(part).count())
    };
    assert_eq!(
        heard.iter().map(counts).collect::<Vec<_>>(),
        [[2, 1], [1, 1]]
    );
}

#[test]
fn headless_pi_hears_of_an_unread_result_with_its_prompt() {
    let mut sandbox = sandbox().with_maestri();
    sandbox.plant_receipt(&finished_receipt());
    let heard = converse(
        Agent::Pi,
        &mut sandbox,
        &["Go."],
        vec![Reply::computed(read_result)],
    )
    .heard();
    assert!(
        heard[0].contains("Go.") && heard[0].contains(FINISHED),
        "{heard:#?}"
    );
    assert!(!converse(Agent::Pi, &mut sandbox, &["Go."], vec![]).heard()[0].contains(NOTICE));
}

fn open_pi<'a>(sandbox: &'a Sandbox, name: &str, command: &str) -> Terminal<'a> {
    let terminal = Terminal::open(sandbox, name, command);
    terminal.wait_for("%/");
    terminal
}

#[test]
fn one_pi_asks_another_and_is_told_until_it_reads() {
    let mut sandbox = sandbox().with_maestri();
    let reviewer_model = Model::start([Reply::computed(|body| {
        let id = id_after("Request ID: ", body);
        Reply::Text(format!(
            "<<<MAESTRI_REPLY_BEGIN:{id}>>>\n\nOne nit.\n\n<<<MAESTRI_REPLY_END:{id}>>>"
        ))
    })]);
    Agent::Pi.configure(&mut sandbox, &reviewer_model);
    fs::rename(sandbox.path("home/.pi/agent"), sandbox.path("reviewer")).unwrap();
    let ask = json!({"agent": "Reviewer", "prompt": AWKWARD, "client_request_id": "k"});
    let model = Model::start([
        Reply::tool("maestri_ask_async", ask),
        Reply::text("Asked."),
        Reply::text("Not now."),
        Reply::computed(read_result),
        Reply::text("Read it."),
        Reply::text("Nothing new."),
    ]);
    install(Agent::Pi, &mut sandbox, &model);
    let _reviewer = open_pi(
        &sandbox,
        "Reviewer",
        "PI_CODING_AGENT_DIR=$TMP/reviewer pi --model mock/m",
    );

    // Each session ends with a pause in which a notice too many would have come.
    for (name, prompt, last_words) in [
        ("one", "Ask.", "Not now."),
        ("two", "", "Read it."),
        ("three", "Well?", "Nothing new."),
    ] {
        let lead = open_pi(&sandbox, name, &format!("pi --model mock/m {prompt}"));
        lead.wait_for(last_words);
        std::thread::sleep(std::time::Duration::from_secs(2));
    }
    let heard = model.heard();
    let notices: Vec<_> = heard
        .iter()
        .map(|text| text.matches(NOTICE).count())
        .collect();
    assert_eq!(notices, [0, 0, 1, 1, 0, 0], "{heard:#?}");
    assert!(
        heard[4].contains("extracted-reply") && heard[4].ends_with("\nOne nit.\n"),
        "{}",
        heard[4]
    );
    let [typed] = &reviewer_model.heard()[..] else {
        panic!("not one prompt")
    };
    // Pi's composer turns a tab into spaces.
    assert!(typed.contains(&AWKWARD.replace('\t', "    ")), "{typed}");
}

#[test]
fn escape_in_pi_ends_the_cli_and_says_that_the_outcome_is_unknown() {
    let mut sandbox = sandbox().with_maestri();
    sandbox.write("canvas/ask.sh", r#"echo $$ >"$canvas/pid"; exec sleep 900"#);
    let model = Model::start([Reply::tool(
        "maestri_ask",
        json!({"agent": "Reviewer", "prompt": "Hi"}),
    )]);
    install(Agent::Pi, &mut sandbox, &model);
    let pi = open_pi(&sandbox, "lead", "pi --model mock/m Go.");
    wait_until("the CLI runs", || sandbox.path("canvas/pid").exists());
    pi.press("Escape");
    pi.wait_for("was cancelled (abort). The outcome is unknown");
    assert!(!is_alive(&sandbox.read("canvas/pid")));
}

#[test]
fn claude_code_gets_the_tools_over_mcp_inside_maestri_alone() {
    let tool =
        |name: &str, arguments| Reply::tool(&format!("mcp__maestri__maestri_{name}"), arguments);
    // Claude Code names MCP tools in its first message, and loads their schemas on demand.
    let offered = |model: &Model| model.heard()[0].matches("mcp__maestri__").count();
    let ask = json!({"agent": "Reviewer", "prompt": AWKWARD, "client_request_id": "k"});
    let script = vec![
        tool("portal", screenshot()),
        tool("check", json!({"agent": "Ghost"})),
        tool("ask_async", ask),
    ];
    let mut sandbox = sandbox().with_maestri();
    sandbox.write("canvas/hold", "");
    let arguments = ["Go.", "--allowedTools", "mcp__maestri"];
    let model = converse(Agent::Claude, &mut sandbox, &arguments, script);
    fs::remove_file(sandbox.path("canvas/hold")).unwrap();
    let turns = model.turns();
    assert_eq!(offered(&model), 14);
    assert!(has_image(&turns[1]));
    assert!(turns[2].to_string().contains(r#""is_error":true"#));

    // The runner has outlived Claude Code and its server.
    let id = id_after(r#""request_id":""#, &turns[3]);
    wait_until("the reply is in", || {
        sandbox.receipt(&id)["reply"] == "received"
    });

    sandbox.set("MAESTRI_SOCKET", "");
    assert_eq!(
        offered(&converse(Agent::Claude, &mut sandbox, &arguments, vec![])),
        0
    );
}

#[test]
fn codex_gets_the_tools_over_mcp() {
    let mut sandbox = sandbox().with_maestri();
    let model = converse(Agent::Codex, &mut sandbox, &["Go."], vec![]);
    let tools = model.turns()[0]["tools"].to_string();
    assert!(tools.contains("maestri_ask_async"), "{tools}");
}
