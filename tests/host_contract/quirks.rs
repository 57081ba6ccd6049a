//! What is particular to one host.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::contract::{Machine, Payload};
use crate::support::hook::log;
use crate::support::sandbox::fixture;

fn with(event: &Payload, fields: &Value) -> Payload {
    let mut event = event.clone();
    event.extend(fields.as_object().unwrap().clone());
    event
}

pub fn cursor_is_left_alone(machine: &mut Machine) {
    machine.sandbox.set("MAESTRO_ENFORCE", "1");
    let contract = &machine.contract;
    machine.sandbox.write("work/draft", "x");
    let sign = json!({"cursor_version": "2026.09.10"});
    let own = fs::read_to_string(fixture("cursor/hook-stop.constructed.json")).unwrap();
    let events = [&contract.start, &contract.stop, &contract.end].map(|event| with(event, &sign));
    for input in events
        .map(|event| Value::from(event).to_string())
        .iter()
        .chain([&own])
    {
        let ran = machine.send_text(input, &contract.headless);
        assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(0), "", ""));
    }
    assert!(!machine.sandbox.path("home/.maestro").exists());
}

pub fn a_claude_code_inside_copilot_is_still_itself(machine: &mut Machine) {
    machine.sandbox.set("COPILOT_CLI", "1");
    let contract = &machine.contract;
    machine.send(&contract.start, &contract.headless);
    machine.sandbox.write("work/new", "x");
    assert!(
        machine
            .block_reason(&machine.send(&contract.stop, &contract.headless))
            .is_some()
    );
    assert_eq!(log(&machine.sandbox)[0]["host"], "claude");
}

/// Such a log seems to say that the session has only talked.
pub fn a_log_that_lags_is_not_taken_for_the_turn(machine: &mut Machine) {
    let (contract, sandbox) = (&machine.contract, &machine.sandbox);
    machine.send(&contract.start, &contract.headless);
    let now = Timestamp::now();
    let rows = [
        json!({"type": "session.start", "timestamp": now, "data": {"sessionId": "s1"}}),
        json!({"type": "assistant.message", "timestamp": now, "data": {"content": "Hello."}}),
    ];
    let text = rows.map(|row| format!("{row}\n")).concat();
    sandbox.write("home/.copilot/session-state/s1/events.jsonl", text);
    sandbox.write("work/new", "x");
    let stop = with(
        &contract.stop,
        &json!({"timestamp": now + SignedDuration::from_secs(1)}),
    );
    assert!(
        machine
            .block_reason(&machine.send(&stop, &contract.headless))
            .is_some()
    );
}

pub fn its_file_goes_when_nothing_else_is_in_it(machine: &mut Machine) {
    machine.install(&[]);
    fs::remove_dir_all(machine.sandbox.path("home/.maestro/install")).unwrap();
    machine.install(&["--uninstall"]);
    assert!(
        !machine
            .sandbox
            .path("home/.copilot/hooks/00-maestro.json")
            .exists()
    );
}

pub fn variables_of_the_persons_own_stay_in_the_entry(machine: &mut Machine) {
    const FILE: &str = "home/.gemini/settings.json";
    const VARIABLES: &str = "/hooks/AfterAgent/0/hooks/0/env";
    let read = || serde_json::from_str::<Value>(&machine.sandbox.read(FILE)).unwrap();
    machine.install(&[]);
    let (mut edited, mut expected) = (read(), read());
    *edited.pointer_mut(VARIABLES).unwrap() = json!({"MAESTRO_LOG": "debug", "MINE": "1"});
    machine.sandbox.write(FILE, edited.to_string());
    assert_eq!(machine.doctor()[0]["status"], "problem");

    machine.install(&[]);
    let variables = expected.pointer_mut(VARIABLES).unwrap();
    (variables["MAESTRO_LOG"], variables["MINE"]) = (json!("debug"), json!("1"));
    assert_eq!(read(), expected);
}

pub fn text_of_its_own_begins_no_task(machine: &mut Machine) {
    let contract = &machine.contract;
    let send = |event: &Payload, fields| machine.send(&with(event, &fields), &contract.interactive);
    let prompt = contract.prompt.as_ref().unwrap();
    // A command's file is not what the person typed.
    let from_a_file = send(
        prompt,
        json!({"prompt": "tidy up +ship", "submitted_prompt": "/tidy"}),
    );
    assert_eq!(from_a_file.stdout, "");

    send(
        prompt,
        json!({"prompt": "go +ship", "submitted_prompt": "go +ship"}),
    );
    for (number, text) in (1..).zip(["", "A linter says: tidy up", ""]) {
        machine.sandbox.write(format!("work/{number}"), "x");
        let reason = machine
            .block_reason(&send(&contract.stop, json!({})))
            .unwrap();
        assert!(reason.contains(&format!("check {number} of 5")), "{reason}");
        send(prompt, json!({"prompt": text}));
    }

    // One from the history has no `submitted_prompt` either.
    let next = json!({"prompt": "only draft it", "prompt_id": "p2"});
    send(prompt, next.clone());
    machine.sandbox.write("work/draft", "x");
    assert_eq!(machine.block_reason(&send(&contract.stop, next)), None);
}

pub fn the_doctor_warns_of_a_token_that_hooks_do_not_get(machine: &mut Machine) {
    let warns = |machine: &Machine| machine.doctor().iter().any(|row| row["check"] == "token");
    machine.install(&[]);
    machine.sandbox.set("GITHUB_TOKEN", "withheld");
    assert!(warns(machine));
    machine.sandbox.set("GH_TOKEN", "passed");
    assert!(!warns(machine));
}

pub fn a_cancelled_subagent_defers_no_stop(machine: &mut Machine) {
    let contract = &machine.contract;
    machine.send(&contract.start, &contract.headless);
    machine.sandbox.write("work/new", "x");
    let is_blocked_beside = |status: &str| {
        let tasks =
            json!({"background_tasks": [{"id": "a", "type": "subagent", "status": status}]});
        let ran = machine.send(&with(&contract.stop, &tasks), &contract.headless);
        machine.block_reason(&ran).is_some()
    };
    assert!(!is_blocked_beside("running"));
    assert!(is_blocked_beside("cancelled"));
}

pub fn a_projects_switch_overrides_the_users(machine: &mut Machine) {
    let enabled = |machine: &Machine| {
        let mut rows = machine.doctor().into_iter();
        rows.find(|row| row["check"] == "enabled").unwrap()["status"].clone()
    };
    let settings = |is_on: bool| {
        json!({"disableAllHooks": !is_on, "hooksConfig": {"enabled": is_on}}).to_string()
    };
    let folder = &machine.contract.folder;
    machine
        .sandbox
        .write(format!("home/{folder}/settings.json"), settings(false));
    machine.install(&[]);
    assert_eq!(enabled(machine), "problem");
    machine
        .sandbox
        .write(format!("work/{folder}/settings.json"), settings(true));
    assert_eq!(enabled(machine), "ok");
}
