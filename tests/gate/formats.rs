//! What the gate has stored keeps opening.

use serde_json::{Value, json};

use crate::ownership::{act, started};
use crate::support::hook::{Hook, log, maestro};
use crate::support::sandbox::{Sandbox, fixture};
use crate::support::story::Actor;
use crate::support::tasks::{Told, WAKE};
use crate::{assert_allows, assert_blocks};

const GATE: &str = "home/.maestro/gate";

fn sample(sandbox: &Sandbox, name: &str) -> String {
    let text = std::fs::read_to_string(fixture(&format!("formats/{name}"))).unwrap();
    text.replace("/home/dev/project", sandbox.path("work").to_str().unwrap())
}

/// Puts a sample in place of the one record in `folder`, whose name depends on the sandbox's path.
fn replace_record(sandbox: &Sandbox, folder: &str, text: &str) -> String {
    let path = format!(
        "{GATE}/{folder}/{}",
        sandbox.sh(&format!("{GATE}/{folder}"), "ls")
    );
    sandbox.write(&path, text);
    path
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/.maestro.toml", sample(&sandbox, "settings-v1.toml"));
    sandbox.sh(
        "work",
        "git add . && git commit -qm settings && git push -q",
    );
    sandbox
}

#[test]
fn a_sessions_memory_keeps_its_baseline_settings_and_count() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write(
        format!("{GATE}/sessions/s1.json"),
        sample(&sandbox, "gate-session-v1.json"),
    );
    sandbox.sh(
        "work",
        "echo mine >> README && echo mine > notes && echo x > new && echo x > ignored.log",
    );
    let ran = Hook::new(&sandbox).stop();
    assert_blocks(&ran, "check 2 of 3");
    assert_blocks(&ran, "uncommitted work: new\n");
}

#[test]
fn a_sessions_memory_keeps_whose_each_file_was() {
    let sandbox = Sandbox::new().with_repo();
    let story = started(&sandbox, "work");
    sandbox.write(
        format!("{GATE}/sessions/s1.json"),
        sample(&sandbox, "gate-session-v1-owners.json"),
    );
    // By their dates alone, each would be the other's.
    act(&story, Actor::Person, "echo x > own");
    act(&story, Actor::Agent, "echo x > notes");
    assert_blocks(&story.stop(Actor::Agent, None), "uncommitted work: own\n");
}

#[test]
fn a_terminals_memory_keeps_its_task_and_its_news() {
    let sandbox = Sandbox::new().with_repo();
    let (path, text) = (
        format!("{GATE}/sessions/s1.json"),
        sample(&sandbox, "gate-session-v1-terminal.json"),
    );
    sandbox.write(&path, &text);
    let hook = Hook::new(&sandbox).in_terminal();
    let told = Told::from(hook.with("prompt", WAKE).send("UserPromptSubmit"));
    told.assert_only_person_hears("CI passed on topic.");

    let terminal = |text: &str| serde_json::from_str::<Value>(text).unwrap()["terminal"].take();
    let mut expected = terminal(&text);
    expected["offer"] = Value::Null;
    expected["watch"]["told"] = json!(["CI passed on topic.", "announced"]);
    assert_eq!(terminal(&sandbox.read(&path)), expected);

    sandbox.write("work/new", "x");
    Told::from(hook.stop()).assert_model_hears("check 3 of 3");
}

#[test]
fn what_an_agents_words_left_open_is_kept() {
    let sandbox = Sandbox::new().with_repo();
    let path = format!("{GATE}/sessions/s1.json");
    let text = sample(&sandbox, "gate-session-v1-unfinished.json");
    sandbox.write(&path, &text);
    let report = maestro(&sandbox, &["check", "--session", "s1"]).stdout;
    for words in [
        "Port the upload handler",
        "Shall I continue?",
        "529 Overloaded",
    ] {
        assert!(report.contains(words), "{report}");
    }

    Hook::new(&sandbox).with("source", "resume").start();
    let mut expected: Value = serde_json::from_str(&text).unwrap();
    for key in ["ended_at", "is_waiting", "attempt"] {
        expected.as_object_mut().unwrap().remove(key);
    }
    assert_eq!(
        serde_json::from_str::<Value>(&sandbox.read(&path)).unwrap(),
        expected
    );
}

#[test]
fn a_comment_that_was_just_delivered_is_kept_until_the_next_stop() {
    let sandbox = Sandbox::new().with_repo();
    let path = format!("{GATE}/sessions/s1.json");
    sandbox.write(&path, sample(&sandbox, "gate-session-v1-comments.json"));
    let stored = || serde_json::from_str::<Value>(&sandbox.read(&path)).unwrap();
    Hook::new(&sandbox).with("source", "resume").start();
    assert_eq!(stored()["just_delivered"], json!(["IC_2"]));
    Hook::new(&sandbox).stop();
    assert_eq!(stored()["just_delivered"], Value::Null);
    assert_eq!(stored()["delivered"], json!(["IC_1", "IC_2"]));
}

#[test]
fn the_log_opens_whole_beside_lines_that_it_cannot_read() {
    let sandbox = Sandbox::new();
    let text = sample(&sandbox, "gate-log-v1.jsonl");
    sandbox.write(
        format!("{GATE}/logs/2026-01-01.jsonl"),
        format!("{text}{{\"schema\":2}}\n{{\"torn"),
    );
    let expected: Vec<serde_json::Value> = text
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(json!(log(&sandbox)), json!(expected));
    let warnings = maestro(&sandbox, &["log"]).stderr;
    assert!(
        warnings.contains("newer Maestro") && warnings.contains("damaged lines"),
        "{warnings}"
    );
}

#[test]
fn an_approval_and_a_pass_still_hold() {
    let sandbox = project();
    maestro(&sandbox, &["trust"]);
    replace_record(&sandbox, "trust", &sample(&sandbox, "gate-trust-v1.json"));
    assert_eq!(maestro(&sandbox, &["check"]).code, Some(0));
    replace_record(&sandbox, "passes", &sample(&sandbox, "gate-passes-v1.json"));
    assert!(
        maestro(&sandbox, &["check"])
            .stdout
            .contains("it has passed on this content")
    );
}

#[test]
fn a_failure_is_still_known() {
    let sandbox = project();
    maestro(&sandbox, &["trust"]);
    let change = |script| {
        sandbox.sh(
            "work",
            &format!("{script} && git commit -qam x && git push -q"),
        )
    };
    change(": > README");
    assert_eq!(maestro(&sandbox, &["check"]).code, Some(1));
    replace_record(
        &sandbox,
        "failures",
        &sample(&sandbox, "gate-failures-v1.json"),
    );
    let hook = Hook::new(&sandbox);
    hook.start();
    change("echo x >> src/lib.txt");
    assert_allows(&hook.stop(), "it already failed before this session");
}

#[test]
fn records_from_a_newer_release_are_named_and_left_alone() {
    const NEWER: &str = r#"{"schema":2}"#;
    let sandbox = project();
    let hook = Hook::new(&sandbox);
    hook.start();
    maestro(&sandbox, &["trust"]);
    maestro(&sandbox, &["check"]);
    let passes = replace_record(&sandbox, "passes", NEWER);
    assert_eq!(maestro(&sandbox, &["check"]).code, Some(0));
    let [session, trust] =
        ["sessions", "trust"].map(|folder| replace_record(&sandbox, folder, NEWER));
    for event in ["SessionStart", "Stop", "SessionEnd"] {
        assert_allows(&hook.send(event), "written by a newer Maestro");
    }
    assert!(
        maestro(&sandbox, &["trust"])
            .stderr
            .contains("written by a newer Maestro")
    );
    assert_eq!(
        [passes, session, trust].map(|path| sandbox.read(path)),
        [NEWER; 3]
    );
}
