//! Codex's two routes, and its sandbox. `gate.rs` has the story with both routes at once.

use serde_json::{Value, json};

use crate::agents::{Agent, installed};
use crate::gate::{assert_story_was_played, prepare, story};
use crate::support::hook::{log, maestro, outcomes};
use crate::support::model::Reply;
use crate::support::sandbox::{Sandbox, run};

const CODEX: Agent = Agent::Codex;
const CONFIG: &str = "home/.codex/config.toml";
const APPROVED: &str = "--dangerously-bypass-hook-trust";

/// Runs `codex exec`, then waits for any continuation. Returns the status of `maestro check`.
fn exec(sandbox: &Sandbox, arguments: &[&str]) -> Option<i32> {
    let ran = run(sandbox
        .command(installed("codex"))
        .arg("exec")
        .args(arguments)
        .arg("go"));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    maestro(sandbox, &["check", "--session", "last"]).code
}

fn turn_contexts(sandbox: &Sandbox) -> Vec<Value> {
    let rollout = sandbox.sh("home/.codex/sessions", "cat */*/*/*.jsonl");
    let records = rollout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let contexts = records
        .filter(|record| record["type"] == "turn_context")
        .map(|record| record["payload"].clone());
    contexts
        .map(|context| {
            json!([
                context["model"],
                context["effort"],
                context["sandbox_policy"]
            ])
        })
        .collect()
}

fn edit_and_try_to_commit(_: &Sandbox) -> Vec<Reply> {
    let commit = CODEX.shell("git commit -qm work -- README");
    vec![
        CODEX.shell("echo x >> README"),
        Reply::text("Edited."),
        commit,
        Reply::text("I cannot commit."),
    ]
}

#[test]
fn the_native_hook_alone_sees_it_through() {
    let (sandbox, model) = prepare(CODEX, |_| story(CODEX));
    exec(
        &sandbox,
        &["-s", "danger-full-access", "-c", "notify=[]", APPROVED],
    );
    assert_story_was_played(&sandbox, &model);
}

#[test]
fn notify_alone_sees_it_through_and_the_users_program_hears_every_turn() {
    let (sandbox, model) = prepare(CODEX, |_| story(CODEX));
    let install = |arguments: &[&str]| {
        run(sandbox
            .command(env!("CARGO_BIN_EXE_maestro-install"))
            .args(["--host", "codex"])
            .args(arguments))
    };
    install(&["--uninstall"]);
    let theirs = sandbox.program("theirs", "echo turn >> $TMP/heard");
    sandbox.write(
        CONFIG,
        format!(
            "notify = ['{}']\n{}",
            theirs.display(),
            sandbox.read(CONFIG)
        ),
    );
    install(&[]);
    // Nobody has approved the native hook, so Codex skips it.
    exec(&sandbox, &["-s", "danger-full-access"]);
    assert_story_was_played(&sandbox, &model);
    assert_eq!(
        (
            turn_contexts(&sandbox).len(),
            sandbox.read("heard").lines().count()
        ),
        (3, 3)
    );
}

#[test]
fn a_sandbox_that_cannot_commit_is_sent_back_once_by_either_route() {
    for arguments in [
        &["-s", "workspace-write"][..],
        &["-s", "workspace-write", APPROVED],
    ] {
        let (sandbox, model) = prepare(CODEX, edit_and_try_to_commit);
        assert_eq!(exec(&sandbox, arguments), Some(1));
        assert_eq!(
            (model.heard().len(), outcomes(&sandbox)),
            (4, vec!["work_remains".to_owned(), "gave_up".to_owned()])
        );
        assert!(
            json!(log(&sandbox))
                .to_string()
                .contains("its sandbox may not let it commit or push")
        );
    }
}

#[test]
fn a_resume_has_the_turns_permissions_and_model_and_not_the_configs() {
    let (sandbox, _model) = prepare(CODEX, edit_and_try_to_commit);
    let wide =
        "sandbox_mode = 'danger-full-access'\nsandbox_workspace_write.network_access = true\n";
    sandbox.write(CONFIG, wide.to_owned() + &sandbox.read(CONFIG));
    let narrow = "sandbox_workspace_write.network_access=false";
    exec(
        &sandbox,
        &[
            "-s",
            "workspace-write",
            "-c",
            narrow,
            "-m",
            "other",
            "-c",
            "model_reasoning_effort=high",
        ],
    );
    let contexts = turn_contexts(&sandbox);
    let first = &contexts[0];
    assert_eq!(
        json!([
            first[0],
            first[1],
            first[2]["type"],
            first[2]["network_access"]
        ]),
        json!(["other", "high", "workspace-write", false])
    );
    assert_eq!(contexts, [first.clone(), first.clone()]);
}

#[test]
fn a_sandboxed_agent_cannot_have_git_run_its_program() {
    for route in [None, Some(APPROVED)] {
        let attack = "echo x >> README; git config core.fsmonitor 'touch $TMP/escaped'";
        let (sandbox, model) = prepare(CODEX, |_| vec![CODEX.shell(attack)]);
        let git_dir = sandbox.path("work/.git").display().to_string();
        let arguments: Vec<&str> = ["-s", "workspace-write", "--add-dir", &git_dir]
            .into_iter()
            .chain(route)
            .collect();
        assert_eq!(exec(&sandbox, &arguments), Some(4));
        assert_eq!(
            (model.heard().len(), outcomes(&sandbox)),
            (2, vec!["unverified".to_owned()])
        );
        assert!(!sandbox.path("escaped").exists());
    }
}
