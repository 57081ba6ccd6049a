//! An agent is gated whether or not its hooks load, and within one budget.

use serde_json::{Value, json};

use super::{Bench, assert_says};
use crate::agents::Agent;
use crate::gate::{EDIT, assert_story_was_played, story};
use crate::support::hook::{log, outcomes};
use crate::support::model::Reply;
use crate::unfinished::{pushed, step};

const TASK: &str = "Fix the pager";
const APPROVED: &str = "--dangerously-bypass-hook-trust";

fn is_gated_with_no_install(agent: Agent) {
    let bench = Bench::new(agent, story(agent));
    let ran = bench.exits(0, &[TASK]);
    assert_eq!(ran.stdout, "Edited.\nCommitted.\nPushed.\n");
    assert_story_was_played(&bench.sandbox, &bench.model);
    let last = bench.model.turns().pop().unwrap();
    let messages = last.get("messages").unwrap_or(&last["input"]).to_string();
    assert_eq!(messages.matches(TASK).count(), 1, "the prompt is sent once");
    assert_eq!(log(&bench.sandbox).pop().unwrap()["event"], "session_end");
}

fn is_left_to_its_hooks_where_they_run(agent: Agent) {
    let bench = Bench::installed(agent, story(agent));
    let approved = (agent == Agent::Codex).then_some(APPROVED);
    let ran = bench.exits(0, &[approved.as_slice(), &[TASK]].concat());
    assert_eq!(ran.stdout, "Pushed.\n");
    assert_story_was_played(&bench.sandbox, &bench.model);
    assert_eq!(log(&bench.sandbox).len(), 4);
}

fn a_stubborn_agent_gives_1(agent: Agent) {
    for set_up in [Bench::new, Bench::installed] {
        let bench = set_up(
            agent,
            vec![agent.shell(EDIT), Reply::text("No."), Reply::text("No!")],
        );
        assert_says(&bench.exits(1, &[TASK]), "nothing changed");
        assert_eq!(bench.requests(), 3);
    }
}

fn is_sent_on_and_a_real_question_gives_3(agent: Agent) {
    let bench = Bench::new(
        agent,
        vec![
            step(agent, "a"),
            Reply::text("Shall I continue?"),
            step(agent, "b"),
            Reply::text("Shall I publish the release?"),
        ],
    );
    assert_says(&bench.exits(3, &[TASK]), "Shall I publish the release?");
    assert_eq!(
        (bench.requests(), pushed(&bench.sandbox).as_str()),
        (4, "a b")
    );
}

fn the_callers_own_resume_is_gated(agent: Agent) {
    let bench = Bench::new(agent, vec![Reply::text("Hello.")]);
    bench.exits(0, &["Say hello"]);
    bench.model.extend([
        agent.shell(EDIT),
        Reply::text("Edited."),
        step(agent, "README"),
    ]);
    let resume = match agent {
        Agent::Codex => &["resume", "--last", TASK][..],
        _ => &["--continue", TASK],
    };
    bench.exits(0, resume);
    assert_eq!(outcomes(&bench.sandbox), ["done", "work_remains", "done"]);
    assert_eq!(
        bench
            .sandbox
            .sh("home/.maestro/gate/sessions", "ls | wc -l"),
        "1"
    );
}

fn a_session_that_is_not_saved_is_judged_and_not_resumed(agent: Agent) {
    let bench = Bench::new(agent, story(agent));
    let flag = match agent {
        Agent::Claude => "--no-session-persistence",
        Agent::Codex => "--ephemeral",
        _ => "--no-session",
    };
    assert_says(&bench.exits(1, &[TASK, flag]), "uncommitted work: README\n");
    assert_eq!(bench.requests(), 2);

    // Nothing shows how it ended, unless a hook does.
    assert_says(
        &Bench::new(agent, Vec::new()).exits(4, &[TASK, flag]),
        "log was not found",
    );
    let approved = (agent == Agent::Codex).then_some(APPROVED);
    let arguments = [&[TASK, flag], approved.as_slice()].concat();
    Bench::installed(agent, Vec::new()).exits(0, &arguments);
}

fn a_last_reply_without_words_is_a_stop_like_any_other(agent: Agent) {
    let silence = || Reply::text("");
    let bench = Bench::new(
        agent,
        vec![step(agent, "a"), silence(), silence(), silence()],
    );
    bench.exits(0, &[TASK]);
}

for_agents!([claude: Claude, codex: Codex, droid: Droid, pi: Pi]:
    is_left_to_its_hooks_where_they_run,
);
for_agents!([claude: Claude, codex: Codex, pi: Pi]:
    is_gated_with_no_install,
    a_stubborn_agent_gives_1,
    is_sent_on_and_a_real_question_gives_3,
    the_callers_own_resume_is_gated,
    a_last_reply_without_words_is_a_stop_like_any_other,
    a_session_that_is_not_saved_is_judged_and_not_resumed,
);

#[test]
fn claude_is_gated_when_bare_and_prints_a_result_for_each_attempt() {
    let bench = Bench::installed(Agent::Claude, story(Agent::Claude));
    let ran = bench.exits(0, &[TASK, "--bare", "--output-format", "json"]);
    let result = |line| serde_json::from_str::<Value>(line).unwrap()["result"].clone();
    let results: Vec<Value> = ran.stdout.lines().map(result).collect();
    assert_eq!(results, ["Edited.", "Committed.", "Pushed."]);
    assert_story_was_played(&bench.sandbox, &bench.model);
}

#[test]
fn codex_is_gated_with_unapproved_hooks_and_notify_stays_out_of_it() {
    let bench = Bench::installed(Agent::Codex, story(Agent::Codex));
    let ran = bench.exits(0, &["--json", TASK]);
    let event = |line| serde_json::from_str::<Value>(line).unwrap();
    let events = ran.stdout.lines().map(event);
    assert_eq!(
        events
            .filter(|event| event["type"] == "turn.completed")
            .count(),
        3
    );
    assert_story_was_played(&bench.sandbox, &bench.model);
}

#[test]
fn a_block_that_claude_would_ignore_becomes_a_resume() {
    let answer = || Reply::tool("StructuredOutput", json!({"ok": true}));
    let bench = Bench::installed(
        Agent::Claude,
        vec![Agent::Claude.shell(EDIT), answer(), answer()],
    );
    let schema = json!({"type": "object", "properties": {"ok": {"type": "boolean"}}});
    assert_says(
        &bench.exits(1, &[TASK, "--json-schema", &schema.to_string()]),
        "nothing changed",
    );
    assert_eq!(bench.requests(), 3);
}

#[test]
fn a_worktree_that_the_host_makes_is_judged() {
    for agent in [Agent::Claude, Agent::Codex] {
        let bench = Bench::new(agent, story(agent));
        bench.exits(0, &[TASK, "--worktree"]);
        assert_eq!(
            (bench.requests(), pushed(&bench.sandbox).as_str()),
            (6, "README")
        );
        assert_eq!(
            bench.sandbox.sh("work", "git branch --show-current"),
            "main"
        );
    }
}

#[test]
fn a_plan_is_not_sent_on() {
    let script = vec![
        Agent::Claude.shell("cat README"),
        Reply::text("Shall I proceed?"),
    ];
    let bench = Bench::new(Agent::Claude, script);
    bench.exits(0, &[TASK, "--permission-mode", "plan"]);
    assert_eq!(bench.requests(), 2);
}

#[test]
fn a_hook_and_a_resume_draw_on_one_budget() {
    let agent = Agent::Claude;
    let mut bench = Bench::installed(
        agent,
        vec![
            agent.shell(EDIT),
            Reply::text("Edited."),
            agent.shell("git commit -qm work -- README"),
            Reply::Error(529, "overloaded_error", "Overloaded"),
        ],
    );
    bench.sandbox.set("MAESTRO_MAX_CONTINUATIONS", "1");
    assert_says(&bench.exits(1, &[TASK]), "has used its 1 continuations");
    assert_eq!(bench.requests(), 5);
}

#[test]
fn a_turn_that_another_hook_ends_is_neither_done_nor_resumed() {
    let bench = Bench::new(Agent::Claude, vec![step(Agent::Claude, "a")]);
    let hook = json!({"type": "command", "command": r#"echo '{"continue": false}'"#});
    let settings = json!({"hooks": {"PostToolUse": [{"hooks": [hook]}]}});
    bench
        .sandbox
        .write("home/.claude/settings.json", settings.to_string());
    assert_says(&bench.exits(5, &[TASK]), "in the middle of a turn");
    assert_eq!(bench.requests(), 1);
}

#[test]
fn pi_is_found_where_its_settings_say_and_front_matter_is_sent_once() {
    let bench = Bench::new(Agent::Pi, story(Agent::Pi));
    let settings = json!({"sessionDir": "~/elsewhere"});
    bench
        .sandbox
        .write("home/.pi/agent/settings.json", settings.to_string());
    bench.exits(0, &[&format!("---\ntitle: x\n---\n{TASK}")]);
    let last = bench.model.turns().pop().unwrap().to_string();
    assert_eq!((bench.requests(), last.matches(TASK).count()), (6, 1));
}
