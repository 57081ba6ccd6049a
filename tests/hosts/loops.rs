//! Nothing keeps an agent going for ever, and its sub-agents are never sent back.

use std::fs;

use serde_json::json;

use crate::agents::{Agent, sandbox};
use crate::gate::{EDIT, assert_ends_with, go, prepare};
use crate::support::hook::{log, outcomes};
use crate::support::model::{Model, Reply};
use crate::unfinished::step;

for_agents!([gemini: Gemini, copilot: Copilot, qwen: Qwen, opencode: OpenCode]:
    finishes_once_the_executables_are_deleted,
    is_sent_back_five_times_if_it_edits_at_every_turn,
    is_sent_back_for_its_sub_agents_work_and_the_sub_agent_is_not,
    is_sent_on_for_its_last_words,
);
for_agents!([gemini: Gemini, qwen: Qwen, opencode: OpenCode]: is_sent_on_for_its_to_dos);

/// More turns than any budget allows, each with `script` and an edit.
pub fn restless(agent: Agent, script: &str) -> Vec<Reply> {
    let turn = |number| {
        let edit = agent.shell(&format!("echo {number} >> README; {script}"));
        [edit, Reply::text("Edited.")]
    };
    (0..10).flat_map(turn).collect()
}

fn finishes_once_the_executables_are_deleted(agent: Agent) {
    let mut sandbox = sandbox();
    let model = Model::start(restless(agent, ""));
    agent.configure(&mut sandbox, &model);
    let copy = sandbox.path("copy");
    fs::create_dir(&copy).unwrap();
    let (installer, hook) = (
        env!("CARGO_BIN_EXE_maestro-install"),
        env!("CARGO_BIN_EXE_stop-validator"),
    );
    let name = agent.name();
    sandbox.sh(
        "",
        &format!("cp '{installer}' '{hook}' copy; copy/maestro-install --host {name}; rm -r copy"),
    );
    assert_ends_with(&go(agent, &sandbox), "Edited.");
    assert_eq!(model.turns().len(), 2);
}

fn is_sent_back_five_times_if_it_edits_at_every_turn(agent: Agent) {
    let (sandbox, model) = prepare(agent, |_| restless(agent, ""));
    go(agent, &sandbox);
    assert_eq!(model.turns().len(), 12);
    assert_eq!(
        outcomes(&sandbox),
        [&["work_remains"; 5][..], &["gave_up"]].concat()
    );
}

fn is_sent_back_for_its_sub_agents_work_and_the_sub_agent_is_not(agent: Agent) {
    let (sandbox, model) = prepare(agent, |sandbox| {
        let saved = sandbox.path("work/saved-meanwhile");
        let person_saves = move |_: &_| {
            // Well apart from the sub-agent's call.
            std::thread::sleep(std::time::Duration::from_secs(1));
            fs::write(saved, "mine").unwrap();
            Reply::text("It has helped.")
        };
        let mut script = Vec::from(agent.delegate(EDIT));
        script.extend([Reply::computed(person_saves), step(agent, "README")]);
        script
    });
    go(agent, &sandbox);
    let heard = model.heard();
    assert!(
        heard[4].contains("You have uncommitted work: README\n"),
        "{heard:#?}"
    );
    assert_eq!(outcomes(&sandbox), ["work_remains", "done"]);
    let entries = log(&sandbox);
    assert!(
        entries
            .iter()
            .all(|entry| entry["session"] == entries[0]["session"])
    );
}

fn is_sent_on_for_its_last_words(agent: Agent) {
    let (sandbox, model) = prepare(agent, |_| {
        vec![
            step(agent, "a"),
            Reply::text("Shall I continue?"),
            step(agent, "b"),
            Reply::text("All is done."),
        ]
    });
    go(agent, &sandbox);
    assert!(model.heard()[2].contains("Nobody is here to answer"));
    assert_eq!(outcomes(&sandbox), ["work_remains", "done"]);
}

fn is_sent_on_for_its_to_dos(agent: Agent) {
    let list = |status: &str| {
        let (tool, todo) = match agent {
            Agent::Gemini => (
                "write_todos",
                json!({"description": "Test the pager", "status": status}),
            ),
            Agent::Qwen => (
                "todo_write",
                json!({"id": "1", "content": "Test the pager", "status": status}),
            ),
            _ => (
                "todowrite",
                json!({"content": "Test the pager", "status": status, "priority": "high"}),
            ),
        };
        Reply::tool(tool, json!({"todos": [todo]}))
    };
    let (sandbox, model) = prepare(agent, |_| {
        vec![
            list("pending"),
            step(agent, "a"),
            Reply::text("Pushed."),
            list("completed"),
        ]
    });
    go(agent, &sandbox);
    assert!(model.heard()[3].contains("Maestro (automatic"));
    assert_eq!(outcomes(&sandbox), ["work_remains", "done"]);
    assert!(
        log(&sandbox)[0]["findings"]
            .to_string()
            .contains("Test the pager")
    );
}
