//! `opencode run` waits for no plugin, so a block is a race.

use crate::agents::Agent::OpenCode;
use crate::gate::{EDIT, assert_story_was_played, go, prepare, story};
use crate::support::hook::{log, maestro};
use crate::support::model::Reply;
use crate::support::sandbox::{Sandbox, run};

/// Another plugin holds up each message, so that the gate's is stored too late.
fn lose_the_race(sandbox: &Sandbox) {
    sandbox.write(
        "home/.config/opencode/plugins/slow.js",
        "export const Slow = async () => ({'chat.message': () => new Promise((go) => setTimeout(go, 5000))});",
    );
}

#[test]
fn a_lost_race_is_logged_and_is_not_done() {
    // Of this stop, git shows nothing.
    let (sandbox, model) = prepare(OpenCode, |_| {
        vec![
            OpenCode.shell("cat README"),
            Reply::text("Shall I continue?"),
        ]
    });
    lose_the_race(&sandbox);
    let ran = go(OpenCode, &sandbox);
    assert_eq!(model.turns().len(), 2);
    assert!(
        ran.stderr.contains("maestro exec -- opencode run"),
        "{ran:#?}"
    );
    let end = log(&sandbox).pop().unwrap();
    assert_eq!(
        [&end["event"], &end["outcome"]],
        ["session_end", "unverified"]
    );
    assert!(
        end["notes"]
            .to_string()
            .contains("exited before the agent heard")
    );
    let check = maestro(&sandbox, &["check", "--session", "last"]);
    assert_ne!(check.code, Some(0), "{check:#?}");
    assert!(
        maestro(&sandbox, &["status"])
            .stdout
            .contains("opencode --session ses_")
    );
}

#[test]
fn maestro_exec_has_no_race_to_lose() {
    let (sandbox, model) = prepare(OpenCode, |_| story(OpenCode));
    lose_the_race(&sandbox);
    let ran = maestro(
        &sandbox,
        &["exec", "--", "opencode", "run", "--auto", "Fix the pager"],
    );
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    assert_story_was_played(&sandbox, &model);
    assert_eq!(log(&sandbox).len(), 4);
}

#[test]
fn an_agent_that_is_sent_back_keeps_its_role() {
    let (sandbox, model) = prepare(OpenCode, |_| vec![OpenCode.shell(EDIT)]);
    sandbox.write(
        "home/.config/opencode/agents/careful.md",
        "---\nmode: primary\npermission:\n  edit: deny\n---\nYou are the careful one.",
    );
    let ran = run(OpenCode
        .headless(&sandbox)
        .args(["--agent", "careful", "go"]));
    let turns = model.turns();
    assert_eq!((ran.code, turns.len()), (Some(0), 3), "{ran:#?}");
    assert!(turns[2].to_string().contains("You are the careful one."));
    assert_eq!(turns[2]["tools"], turns[0]["tools"]);
}
