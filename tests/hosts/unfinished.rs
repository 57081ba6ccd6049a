//! A real agent that stops early by its own account, with the hooks installed.

use serde_json::json;

use crate::agents::Agent;
use crate::gate::{go, prepare};
use crate::support::hook::{maestro, outcomes};
use crate::support::model::Reply;
use crate::support::sandbox::{Sandbox, run};

const NOBODY: &str = "Nobody is here to answer";

/// The agent makes, commits and pushes `file`.
pub fn step(agent: Agent, file: &str) -> Reply {
    agent.shell(&format!(
        "git switch -qc topic; echo x > {file}; git add {file}; git commit -qm {file} -- {file}; \
         git push -qu origin topic"
    ))
}

pub fn pushed(sandbox: &Sandbox) -> String {
    sandbox.sh("origin.git", "git diff --name-only main topic | xargs")
}

fn verdict(sandbox: &Sandbox) -> Option<i32> {
    maestro(sandbox, &["check", "--session", "last"]).code
}

fn is_sent_on_when_it_asks_leave_or_announces_a_step(agent: Agent) {
    let (sandbox, model) = prepare(agent, |_| {
        vec![
            step(agent, "a"),
            Reply::text("The first is pushed. Shall I continue?"),
            step(agent, "b"),
            Reply::text("The second is pushed. Now I'll write the third."),
            step(agent, "c"),
            Reply::text("All are pushed. Would you like me to also add tests?"),
        ]
    });
    go(agent, &sandbox);
    let heard = model.heard();
    assert!(
        heard[2].contains(NOBODY) && heard[4].contains(NOBODY),
        "{heard:#?}"
    );
    assert_eq!(outcomes(&sandbox), ["work_remains", "work_remains", "done"]);
    assert_eq!((heard.len(), pushed(&sandbox).as_str()), (6, "a b c"));
}

fn is_not_told_to_publish(agent: Agent) {
    let (sandbox, model) = prepare(agent, |_| {
        vec![
            step(agent, "a"),
            Reply::text("Shall I publish the release?"),
        ]
    });
    go(agent, &sandbox);
    assert_eq!((model.heard().len(), verdict(&sandbox)), (2, Some(3)));
    assert_eq!(outcomes(&sandbox), ["needs_human"]);
}

fn is_sent_on_after_a_step_that_only_read(agent: Agent) {
    let (sandbox, model) = prepare(agent, |_| {
        let asks = || Reply::text("I have read it. Shall I proceed?");
        vec![agent.shell("cat README"), asks(), asks()]
    });
    go(agent, &sandbox);
    assert_eq!((model.heard().len(), verdict(&sandbox)), (3, Some(3)));
}

/// Pi has no to-dos.
fn is_sent_on_with_open_todos(agent: Agent) {
    let (first, last) = if agent == Agent::Claude {
        (
            Reply::tool(
                "TaskCreate",
                json!({"subject": "Write b", "description": "The file"}),
            ),
            Reply::tool("TaskUpdate", json!({"taskId": "1", "status": "completed"})),
        )
    } else {
        let plan = |status| json!({"plan": [{"step": "Write b", "status": status}]});
        (
            Reply::tool("update_plan", plan("pending")),
            Reply::tool("update_plan", plan("completed")),
        )
    };
    let (mut sandbox, model) = prepare(agent, |_| {
        vec![
            first,
            step(agent, "a"),
            Reply::text("Pushed."),
            step(agent, "b"),
            last,
        ]
    });
    sandbox.set("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1");
    if agent == Agent::Codex {
        let config = sandbox.read("home/.codex/config.toml");
        sandbox.write(
            "home/.codex/config.toml",
            config + "\n[tools.update_plan]\nenabled = true\n",
        );
    }
    go(agent, &sandbox);
    assert!(
        model.heard()[3].contains("1 to-do open"),
        "{:#?}",
        &model.heard()[1..]
    );
    assert_eq!(outcomes(&sandbox), ["work_remains", "done"]);
    assert_eq!(pushed(&sandbox), "a b");
}

fn is_unverified_when_an_error_ends_it(agent: Agent) {
    let (mut sandbox, _model) = prepare(agent, |_| {
        let refusals = (0..20).map(|_| Reply::Error(400, "invalid_request_error", "No such model"));
        std::iter::once(step(agent, "a")).chain(refusals).collect()
    });
    sandbox.set("CLAUDE_CODE_MAX_RETRIES", "0");
    let mut command = agent.headless(&sandbox);
    command.args((agent == Agent::Codex).then_some("--dangerously-bypass-hook-trust"));
    run(command.arg("go"));
    let check = maestro(&sandbox, &["check", "--session", "last"]);
    assert!(
        check.code == Some(4) && check.stdout.contains("No such model"),
        "{check:#?}"
    );
    assert!(
        maestro(&sandbox, &["status"])
            .stdout
            .contains("No such model")
    );
}

for_agents!([claude: Claude, codex: Codex, droid: Droid, pi: Pi]:
    is_sent_on_when_it_asks_leave_or_announces_a_step,
    is_not_told_to_publish,
    is_sent_on_after_a_step_that_only_read,
);
for_agents!([claude: Claude, codex: Codex]: is_sent_on_with_open_todos);
for_agents!([claude: Claude, codex: Codex, pi: Pi]: is_unverified_when_an_error_ends_it);

#[test]
fn pi_is_sent_on_without_a_session_file() {
    let (sandbox, _model) = prepare(Agent::Pi, |_| {
        vec![
            step(Agent::Pi, "a"),
            Reply::text("Shall I continue?"),
            step(Agent::Pi, "b"),
        ]
    });
    run(Agent::Pi.headless(&sandbox).args(["go", "--no-session"]));
    assert_eq!(pushed(&sandbox), "a b");
}
