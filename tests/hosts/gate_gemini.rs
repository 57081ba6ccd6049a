//! Gemini CLI sets no limit on blocks, and in GitHub Actions keeps most variables from a hook.

use serde_json::json;

use crate::agents::Agent::Gemini;
use crate::gate::{EDIT, assert_story_was_played, go, install, prepare, story};
use crate::loops::restless;
use crate::support::github::GitHub;
use crate::support::github::nodes::job;
use crate::support::hook::{log, outcomes};
use crate::support::model::Reply;
use crate::support::sandbox::run;
use crate::unfinished::step;

const SHA: &str = "0123456789012345678901234567890123456789";

#[test]
fn the_story_is_played_in_actions() {
    let (mut sandbox, model) = prepare(Gemini, |_| story(Gemini));
    sandbox.set("GITHUB_SHA", SHA);
    go(Gemini, &sandbox);
    assert_story_was_played(&sandbox, &model);
}

#[test]
fn in_actions_the_gate_still_has_its_settings_and_its_token() {
    let (mut sandbox, model) = prepare(Gemini, |_| {
        vec![step(Gemini, "a"), Reply::text("Pushed."), step(Gemini, "b")]
    });
    let github = GitHub::attach(&mut sandbox);
    github.hub().on_poll = Some(Box::new(|hub, sha| {
        let checks = hub.reports_on(crate::support::github::REPOSITORY, sha);
        if checks.is_empty() {
            checks.push(job("test-suite", "FAILURE"));
        }
    }));
    sandbox.set("GITHUB_SHA", SHA);
    sandbox.set("MAESTRO_DATA_DIR", sandbox.path("elsewhere"));
    sandbox.set("MAESTRO_MAX_CONTINUATIONS", "1");
    // Only an install in the job names the tokens.
    install(Gemini, &sandbox);
    let settings = sandbox.read("home/.gemini/settings.json");
    go(Gemini, &sandbox);
    let heard = model.heard();
    assert!(
        heard[2].contains("1 of 1") && heard[2].contains("test-suite"),
        "{heard:#?}"
    );
    assert_eq!(outcomes(&sandbox), ["work_remains", "gave_up"]);
    assert_eq!(sandbox.read("home/.gemini/settings.json"), settings);
}

#[test]
fn a_tool_that_changes_nothing_is_no_progress() {
    let (sandbox, model) = prepare(Gemini, |_| {
        vec![
            Gemini.shell(EDIT),
            Reply::text("No."),
            Gemini.shell("git status"),
            Reply::text("No."),
        ]
    });
    go(Gemini, &sandbox);
    assert_eq!(model.turns().len(), 4);
    assert_eq!(outcomes(&sandbox), ["work_remains", "gave_up"]);
}

#[test]
fn an_agent_that_deletes_the_gates_memory_is_not_sent_back_for_ever() {
    let (sandbox, model) = prepare(Gemini, |_| restless(Gemini, "rm -rf ~/.maestro/gate"));
    go(Gemini, &sandbox);
    assert_eq!(model.turns().len(), 4);
    assert!(
        log(&sandbox)[0]["notes"]
            .to_string()
            .contains("no memory of this session")
    );
}

#[test]
fn nothing_is_blocked_that_cannot_be_counted() {
    let (mut sandbox, model) = prepare(Gemini, |_| restless(Gemini, ""));
    sandbox.set("MAESTRO_DATA_DIR", sandbox.write("a-file", ""));
    go(Gemini, &sandbox);
    assert_eq!(model.turns().len(), 2);
}

#[test]
fn a_plan_that_is_carried_out_is_gated() {
    let (sandbox, _model) = prepare(Gemini, |_| {
        vec![
            Reply::text("Here is the plan."),
            Reply::tool(
                "write_file",
                json!({"file_path": "plan.md", "content": "Edit it."}),
            ),
            Reply::tool("exit_plan_mode", json!({"plan_filename": "plan.md"})),
            Gemini.shell(EDIT),
        ]
    });
    for _ in 0..2 {
        let mut gemini = sandbox.command("gemini");
        gemini.args(["--skip-trust", "-m", "gemini-2.5-pro"]);
        run(gemini.args(["--approval-mode", "plan", "-p", "go"]));
    }
    assert_eq!(log(&sandbox)[0]["event"], "deferred");
    assert_eq!(outcomes(&sandbox), ["work_remains", "gave_up"]);
}
