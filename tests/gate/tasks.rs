//! Tasks in a terminal. `tests/hosts/typing` has the main stories, under the real agents.

use serde_json::{Value, json};

use crate::support::hook::{Hook, log, maestro, outcomes};
use crate::support::sandbox::{Sandbox, fixture, run_with_input};
use crate::support::tasks::{Tasks, Told};
use crate::{assert_blocks, assert_silent};

fn on_a_branch() -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh("work", "git switch -qc topic");
    sandbox
}

fn payload(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

#[test]
fn at_off_no_event_runs_git_or_stores_anything() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.program("git", "touch $TMP/ran-git");
    for host in ["claude", "codex", "pi"] {
        let hook = Hook::new(&sandbox).in_terminal().args(&["--host", host]);
        let hook = hook.with("source", "interactive").with("mode", "tui");
        for prompt in ["fix it", "fix it +off"] {
            assert_silent(&hook.with("prompt", prompt).send("UserPromptSubmit"));
        }
        assert_silent(&hook.stop());
        assert_silent(&hook.args(&["--wait", "--host", host]).stop());
    }
    assert!(!sandbox.path("ran-git").exists() && !sandbox.path("home/.maestro").exists());
}

#[test]
fn the_briefing_names_the_sessions_files_and_keeps_the_cautions() {
    let sandbox = Sandbox::new().with_repo();
    let tasks = Tasks::at_level(&sandbox, "off");
    tasks.task("draft it", "echo x >> README").assert_nothing();
    std::thread::sleep(std::time::Duration::from_millis(50));
    sandbox.write("work/the-persons", "x");
    insta::assert_snapshot!(tasks.prompt("finish it +ship").model);
}

#[test]
fn a_marker_covers_earlier_drafts_even_if_its_task_writes_nothing() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "watch");
    tasks
        .task("draft it", "echo x > draft")
        .assert_only_person_hears("not committed: draft.");
    tasks
        .task("+commit", "cat draft")
        .assert_model_hears("uncommitted work: draft");
    tasks.run("git add draft; git commit -qm draft");
    tasks
        .stop()
        .assert_only_person_hears("not pushed: 1 commit on topic.");
}

#[test]
fn a_marker_lowers_the_level_too_and_for_one_task() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "ship");
    tasks.task("try it +off", "echo x > one").assert_nothing();
    tasks
        .task("again +watch", "echo x > two")
        .assert_only_person_hears("not committed: one, two.");
    assert_eq!(tasks.task("what is in one", "cat one").model, "");
    tasks
        .task("go on", "echo x > three")
        .assert_model_hears("uncommitted work: one, three, two");
}

#[test]
fn drafts_are_mentioned_only_when_they_change() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "watch");
    tasks
        .task("one", "echo x > one")
        .assert_only_person_hears("not committed: one.");
    tasks.task("again", "echo y >> one").assert_nothing();
    tasks
        .task("two", "echo x > two")
        .assert_only_person_hears("not committed: one, two.");
}

#[test]
fn verify_runs_from_commit_up() {
    for (level, runs) in [("watch", false), ("commit", true)] {
        let sandbox = on_a_branch();
        let verify =
            "[[verify]]\nname = 'tests'\nrun = 'touch $TMP/verified; echo it broke; false'";
        sandbox.write("home/.maestro/maestro.toml", verify);
        let told =
            Tasks::at_level(&sandbox, level).task("do it", "echo x >> README; git commit -qam x");
        assert_eq!(told.model.contains("it broke"), runs, "{told:#?}");
        assert_eq!(sandbox.path("verified").exists(), runs);
        assert!(!told.model.contains("git push"), "{told:#?}");
    }
}

#[test]
fn what_the_person_saves_between_turns_is_marked_when_the_agent_edits_that_file() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "ship");
    tasks.task("read it", "cat README").assert_nothing();
    sandbox.sh("work", "echo mine >> README");
    let told = tasks.task("add a line", "echo x >> README");
    told.assert_model_hears("uncommitted work: README");
    told.assert_model_hears("also holds somebody else's edits");
}

#[test]
fn a_decline_holds_until_a_marker() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "commit");
    tasks
        .task("don't commit", "echo x > one")
        .assert_model_hears("check 1 of 5");
    let told = tasks.stop();
    told.assert_only_person_hears("Drafts are left alone until it commits");
    assert_eq!(tasks.task("more", "echo x > two").model, "");
    tasks
        .task("+commit", "true")
        .assert_model_hears("uncommitted work: one, two");
}

#[test]
fn each_task_has_its_own_budget_and_the_person_is_rung_when_it_is_spent() {
    let mut sandbox = on_a_branch();
    sandbox.set("MAESTRO_MAX_CONTINUATIONS", "1");
    let tasks = Tasks::at_level(&sandbox, "ship");
    for name in ["one", "two"] {
        tasks
            .task("do it", &format!("echo x > {name}"))
            .assert_model_hears("check 1 of 1");
        tasks.run("git add .; git commit -qm work");
        let told = tasks.stop();
        told.assert_only_person_hears("on topic");
        assert!(told.rings, "{told:#?}");
    }
}

#[test]
fn steering_a_task_keeps_its_marker() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "off");
    tasks.prompt("fix it +commit");
    tasks.run("echo x > fix");
    tasks.steer("and mind the tabs").assert_nothing();
    tasks.stop().assert_model_hears("uncommitted work: fix");
}

#[test]
fn an_interrupted_task_does_not_hand_its_marker_on() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "off");
    tasks.prompt("fix it +ship");
    tasks.run("echo x > fix");
    tasks
        .task("no, try it this way", "echo y > fix")
        .assert_nothing();
}

#[test]
fn a_dev_server_defers_one_stop() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "ship");
    let running = payload("claude-code/stop-background-shell.json")["background_tasks"].clone();
    let stop = || tasks.stop_with(&tasks.hook().with("background_tasks", running.clone()));
    tasks.prompt("start the server");
    tasks.run("echo x > one");
    stop().assert_only_person_hears("not committed: one. The check is put off");
    assert_eq!(log(&sandbox).pop().unwrap()["event"], "deferred");
    tasks.prompt("now the page");
    tasks.run("echo x > two");
    stop().assert_model_hears("uncommitted work: one, two");
}

#[test]
fn a_new_level_reaches_a_terminal_that_is_open() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "off");
    tasks.task("one", "echo x > one").assert_nothing();
    maestro(&sandbox, &["level", "commit"]);
    tasks
        .task("two", "echo x > two")
        .assert_model_hears("uncommitted work: one, two");
    maestro(&sandbox, &["level", "off"]);
    tasks.task("three", "echo x > three").assert_nothing();
}

#[test]
fn prompts_that_no_person_typed_carry_no_marker() {
    for (host, name) in [
        ("claude", "claude-code/prompt-task-notice.json"),
        ("claude", "claude-code/prompt-auto-continue.json"),
        ("codex", "codex/hook-prompt-subagent.json"),
    ] {
        let sandbox = on_a_branch();
        let mut event = payload(name);
        event["cwd"] = json!(sandbox.path("work"));
        event["prompt"] = format!("{} +ship", event["prompt"].as_str().unwrap()).into();
        let hook = Hook::new(&sandbox).in_terminal().args(&["--host", host]);
        assert_silent(&run_with_input(&mut hook.command(), event.to_string()));
        assert!(!sandbox.path("home/.maestro").exists(), "{name}");
    }
}

#[test]
fn only_a_passing_failure_is_resumed_and_not_at_off() {
    for (name, level, is_resumed) in [
        ("429", "watch", true),
        ("529", "watch", true),
        ("dropped", "ship", true),
        ("529", "off", false),
        ("max-tokens", "watch", false),
        ("usage-limit", "watch", false),
    ] {
        let sandbox = on_a_branch();
        let tasks = Tasks::at_level(&sandbox, level);
        tasks.prompt("do it");
        let failure = payload(&format!("claude-code/stop-failure-{name}.json"));
        let mut hook = tasks.hook().args(&["--wait"]);
        for key in ["error", "last_assistant_message"] {
            hook = hook.with(key, failure[key].clone());
        }
        let ran = hook.send("StopFailure");
        assert_eq!(
            ran.stderr.contains("resuming in 10 s"),
            is_resumed,
            "{name}: {ran:#?}"
        );
    }
}

#[test]
fn a_caller_that_sends_no_prompt_keeps_one_budget_and_the_plain_block() {
    let sandbox = on_a_branch();
    let hook = Hook::new(&sandbox).attended();
    hook.start();
    for number in 1..=2 {
        sandbox.sh("work", "echo x >> README");
        assert_blocks(&hook.stop(), &format!("check {number} of 5"));
    }
}

#[test]
fn the_log_says_why_a_session_was_not_judged() {
    let sandbox = on_a_branch();
    let why = |hook: &Hook| {
        hook.send("SessionEnd");
        log(&sandbox).pop().unwrap()["notes"][0]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert!(why(&Hook::new(&sandbox).in_terminal()).contains("where the level is off"));
    let ran = maestro(&sandbox, &["check", "--session", "last"]);
    assert!((ran.stdout + &ran.stderr).contains("To change that: maestro level"));

    let tasks = Tasks::at_level(&sandbox, "ship");
    tasks.prompt("do it");
    tasks.run("true");
    assert!(why(&tasks.hook()).contains("in the middle of a turn"));
    sandbox.write("work/.maestro.toml", "scope = 1");
    assert!(why(&tasks.hook()).contains("A setting is wrong"));
}

#[test]
fn a_turn_that_follows_an_interrupt_unasked_does_not_ship_the_half_done_work() {
    for level in ["off", "ship"] {
        let sandbox = on_a_branch();
        let tasks = Tasks::at_level(&sandbox, level);
        tasks.prompt("fix it +ship");
        tasks.run("echo half > fix");
        tasks.begin_unannounced_turn();
        tasks.stop().assert_nothing();

        tasks.prompt("again +ship");
        tasks.run("echo half >> fix");
        tasks.prompt("<task-notification>\n<task-id>b1</task-id>");
        tasks.stop().assert_nothing();
    }
}

#[test]
fn a_marker_outlasts_the_wait_for_a_subagent() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "off");
    let running = payload("claude-code/stop-background-subagent.json")["background_tasks"].clone();
    tasks.prompt("delegate it +commit");
    tasks.run("echo x > fix");
    tasks
        .stop_with(&tasks.hook().with("background_tasks", running.clone()))
        .assert_nothing();
    tasks.prompt("how is it going");
    tasks
        .stop_with(&tasks.hook().with("background_tasks", running))
        .assert_nothing();
    tasks.prompt("<task-notification>\n<task-id>a1</task-id>");
    tasks.stop().assert_model_hears("uncommitted work: fix");
}

#[test]
fn with_no_transcript_a_late_marker_neither_claims_nor_clears_what_is_there() {
    let sandbox = on_a_branch();
    let hook = Hook::new(&sandbox).in_terminal();
    sandbox.sh("work", "echo whose >> README");
    hook.with("prompt", "+ship").send("UserPromptSubmit");
    Told::from(hook.stop()).assert_only_person_hears("may be its own");
    assert_eq!(outcomes(&sandbox), ["unverified"]);
}

#[test]
fn a_setting_that_breaks_is_named_and_blocks_nothing() {
    let sandbox = on_a_branch();
    let tasks = Tasks::at_level(&sandbox, "ship");
    tasks.prompt("fix it");
    tasks.run("echo x > fix");
    sandbox.write("home/.maestro/maestro.toml", "interactive_level = 'of'");
    tasks
        .prompt("a question")
        .assert_only_person_hears("maestro.toml");
    tasks.stop().assert_nothing();
}

#[test]
fn a_stop_that_did_not_run_verify_is_not_done() {
    let sandbox = on_a_branch();
    sandbox.write(
        "home/.maestro/maestro.toml",
        "[[verify]]\nname = 'tests'\nrun = 'false'",
    );
    let push = "echo x >> README; git commit -qam x; git push -qu origin topic";
    Tasks::at_level(&sandbox, "watch")
        .task("push it", push)
        .assert_nothing();
    assert_eq!(outcomes(&sandbox), ["unverified"]);
}
