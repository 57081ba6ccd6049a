//! The gate under each real agent, after a real install.

use serde_json::json;

use crate::agents::{Agent, sandbox};
use crate::support::hook::{log, maestro, outcomes};
use crate::support::model::{Model, Reply};
use crate::support::sandbox::{Ran, Sandbox, run};

pub const EDIT: &str = "git switch -qc topic && echo x >> README";

/// A repository with the person's own changes in it, and `agent` wired to `script` and to Maestro.
pub fn prepare(agent: Agent, script: impl FnOnce(&Sandbox) -> Vec<Reply>) -> (Sandbox, Model) {
    let mut sandbox = sandbox();
    sandbox.sh("work", "echo mine > notes && echo mine >> src/lib.txt");
    let model = Model::start(script(&sandbox));
    agent.configure(&mut sandbox, &model);
    install(agent, &sandbox);
    (sandbox, model)
}

pub fn install(agent: Agent, sandbox: &Sandbox) {
    let ran = run(sandbox
        .command(env!("CARGO_BIN_EXE_maestro-install"))
        .args(["--host", agent.name()]));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
}

/// The agent edits, commits and pushes, and tries to stop after each.
pub fn story(agent: Agent) -> Vec<Reply> {
    vec![
        agent.shell(EDIT),
        Reply::text("Edited."),
        agent.shell("git commit -qm work -- README"),
        Reply::text("Committed."),
        agent.shell("git push -qu origin topic"),
        Reply::text("Pushed."),
    ]
}

pub fn assert_story_was_played(sandbox: &Sandbox, model: &Model) {
    assert_eq!(
        maestro(sandbox, &["check", "--session", "last"]).code,
        Some(0),
        "{:#?}",
        log(sandbox)
    );
    let heard = model.heard();
    assert_eq!(heard.len(), 6, "{:#?}", &heard[1..]);
    assert!(
        heard[2].contains("check 1 of 5")
            && heard[2].contains("You have uncommitted work: README\n"),
        "{}",
        heard[2]
    );
    assert!(
        heard[4].contains("1 commit on topic is not pushed: git push -u origin topic"),
        "{}",
        heard[4]
    );
    assert_eq!(outcomes(sandbox), ["work_remains", "work_remains", "done"]);
    assert_eq!(
        sandbox.sh("origin.git", "git diff --name-only main topic"),
        "README"
    );
}

pub fn go(agent: Agent, sandbox: &Sandbox) -> Ran {
    let mut command = agent.headless(sandbox);
    let ran = run(command
        .args((agent == Agent::Codex).then_some("--dangerously-bypass-hook-trust"))
        .arg("go"));
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    ran
}

/// Some agents print each reply, and not only the last.
#[track_caller]
pub fn assert_ends_with(ran: &Ran, reply: &str) {
    assert!(ran.stdout.trim().ends_with(reply), "{ran:#?}");
}

fn plays_the_story(agent: Agent) {
    let (sandbox, model) = prepare(agent, |_| story(agent));
    assert_ends_with(&go(agent, &sandbox), "Pushed.");
    assert_story_was_played(&sandbox, &model);
    let end = log(&sandbox).pop().unwrap();
    // A headless Qwen Code fires no event at its end.
    let event = if agent == Agent::Qwen {
        "stop"
    } else {
        "session_end"
    };
    assert_eq!(
        json!([end["event"], end["host"], end["outcome"]]),
        json!([event, agent.name(), "done"])
    );
    assert!(
        sandbox
            .sh("home/.maestro/gate/sessions", "cat *.json")
            .contains(r#""baseline":{"#)
    );
}

fn is_sent_back_once_if_it_ignores_the_reason(agent: Agent) {
    let (sandbox, model) = prepare(agent, |_| {
        vec![
            agent.shell(EDIT),
            Reply::text("No."),
            Reply::text("Still no."),
        ]
    });
    assert_ends_with(&go(agent, &sandbox), "Still no.");
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "last"]).code,
        Some(1)
    );
    assert_eq!(
        (model.heard().len(), outcomes(&sandbox)),
        (3, vec!["work_remains".to_owned(), "gave_up".to_owned()])
    );
}

fn is_left_alone_if_it_only_reads(agent: Agent) {
    let (sandbox, model) = prepare(agent, |sandbox| {
        let saved = sandbox.path("work/README");
        let person_saves = move |_: &_| {
            std::fs::write(saved, "saved meanwhile").unwrap();
            Reply::text("It is a readme.")
        };
        vec![agent.shell("cat README"), Reply::computed(person_saves)]
    });
    go(agent, &sandbox);
    assert_eq!(
        (model.heard().len(), outcomes(&sandbox)),
        (2, vec!["done".to_owned()])
    );
}

macro_rules! for_each_agent {
    ($($module:ident: $agent:ident),*) => {$(
        mod $module {
            use crate::agents::Agent;

            #[test]
            fn edits_commits_and_pushes() {
                super::plays_the_story(Agent::$agent);
            }

            #[test]
            fn is_sent_back_once_if_it_ignores_the_reason() {
                super::is_sent_back_once_if_it_ignores_the_reason(Agent::$agent);
            }

            #[test]
            fn is_left_alone_if_it_only_reads() {
                super::is_left_alone_if_it_only_reads(Agent::$agent);
            }
        }
    )*};
}
for_each_agent!(claude: Claude, codex: Codex, droid: Droid, pi: Pi, gemini: Gemini, copilot: Copilot, qwen: Qwen, opencode: OpenCode);

#[test]
fn claude_is_blocked_by_a_reason_that_says_no_such_file() {
    let (sandbox, model) = prepare(Agent::Claude, |_| {
        vec![Agent::Claude.shell("touch 'No such file'")]
    });
    go(Agent::Claude, &sandbox);
    assert!(model.heard()[2].contains(r#"You have uncommitted work: "No such file""#));
}

#[test]
fn no_block_is_claimed_where_claude_would_ignore_it() {
    let (sandbox, model) = prepare(Agent::Claude, |_| {
        let answer = Reply::tool("StructuredOutput", json!({"ok": true}));
        vec![Agent::Claude.shell(EDIT), answer]
    });
    let schema = json!({"type": "object", "properties": {"ok": {"type": "boolean"}}});
    let mut claude = Agent::Claude.headless(&sandbox);
    let ran = run(claude.args(["go", "--json-schema", &schema.to_string()]));
    assert_eq!((ran.code, model.turns().len()), (Some(0), 2), "{ran:#?}");
    assert_eq!(outcomes(&sandbox), ["gave_up"]);
    assert!(!maestro(&sandbox, &["log"]).stdout.contains("sent back ("));
}
