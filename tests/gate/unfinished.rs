//! An agent that stops early by its own account, or is cut short, where nobody will answer.

use crate::support::headless::Headless;
use crate::support::hook::{Hook, log, maestro, outcomes};
use crate::support::sandbox::Sandbox;
use crate::support::tasks::Tasks;
use crate::{assert_allows, assert_blocks, assert_silent};

const LEAVE: &str = "Step 1 is done. Shall I continue?";
const NOBODY: &str = "Nobody is here to answer";

fn ship(file: &str) -> String {
    format!("echo x > {file}; git add {file}; git commit -qm {file}; git push -q")
}

fn session(sandbox: &Sandbox) -> Headless<'_> {
    Headless::start(sandbox, "s1", "work", "Do the three steps")
}

fn check(sandbox: &Sandbox) -> (Option<i32>, String) {
    let ran = maestro(sandbox, &["check", "--session", "s1"]);
    (ran.code, ran.stdout)
}

#[test]
fn the_finding_leads_the_reason_and_grants_nothing() {
    let sandbox = Sandbox::new().with_repo();
    let ran = session(&sandbox)
        .run("git switch -qc topic; echo x >> README")
        .say(LEAVE);
    insta::assert_snapshot!(ran.stderr);
    assert_eq!(log(&sandbox)[0]["findings"][0]["kind"], "unfinished");
}

#[test]
fn an_agent_that_moves_on_is_sent_on_each_time() {
    let sandbox = Sandbox::new().with_repo();
    let agent = session(&sandbox);
    assert_blocks(&agent.run(&ship("one")).say(LEAVE), NOBODY);
    assert_blocks(&agent.run(&ship("two")).say(LEAVE), "check 2 of 5");
    // A step that only reads counts too.
    assert_blocks(
        &agent.run("cat two").say("Now I'll write the third."),
        "was not taken",
    );
    assert_silent(&agent.run(&ship("three")).say("All three are pushed."));
    assert_eq!(check(&sandbox).0, Some(0));
}

#[test]
fn one_that_only_asks_again_needs_a_person() {
    for (step, again) in [(None, "Should I proceed with step 2?"), (Some("ls"), LEAVE)] {
        let sandbox = Sandbox::new().with_repo();
        let agent = session(&sandbox);
        assert_blocks(&agent.run(&ship("one")).say(LEAVE), NOBODY);
        step.map(|script| agent.run(script));
        assert_allows(&agent.say(again), "this needs a person");
        assert_eq!(outcomes(&sandbox), ["work_remains", "needs_human"]);
        assert_eq!(check(&sandbox).0, Some(3));
    }
}

#[test]
fn a_question_after_the_last_continuation_needs_a_person() {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("MAESTRO_MAX_CONTINUATIONS", "1");
    let agent = session(&sandbox);
    assert_blocks(&agent.run(&ship("one")).say(LEAVE), NOBODY);
    assert_allows(&agent.run(&ship("two")).say(LEAVE), "this needs a person");
}

#[test]
fn other_words_alone_do_not_earn_another_continuation() {
    let sandbox = Sandbox::new().with_repo();
    let agent = session(&sandbox);
    assert_blocks(&agent.run("echo x >> README").say("Edited."), "uncommitted");
    assert_allows(&agent.say("Now I'll write the tests."), "nothing changed");
    assert_eq!(check(&sandbox).0, Some(1));
}

#[test]
fn a_real_question_is_never_answered() {
    for question in [
        "Shall I publish the release?",
        "Should it default to on or off?",
    ] {
        let sandbox = Sandbox::new().with_repo();
        let agent = session(&sandbox);
        assert_allows(&agent.run(&ship("one")).say(question), question);
        let (code, report) = check(&sandbox);
        assert!(code == Some(3) && report.contains(question), "{report}");

        // The next task is not held to it.
        agent.resume("Leave it");
        assert_silent(&agent.say("Left."));
        assert_eq!(check(&sandbox).0, Some(0));
    }
}

#[test]
fn offers_waits_and_answers_without_a_tool_are_let_go() {
    let sandbox = Sandbox::new().with_repo();
    let agent = session(&sandbox);
    assert_silent(&agent.say(LEAVE));
    assert_silent(&agent.run("ls").say("Done. Want me to also add tests?"));
    assert_silent(&agent.say("The key is locked. Unlock it, and I will commit again."));
    agent.resume("And in words?");
    assert_silent(&agent.say(LEAVE));
}

#[test]
fn open_todos_of_this_task_remain_until_they_are_closed() {
    let sandbox = Sandbox::new().with_repo();
    let agent = session(&sandbox);
    agent.list(&[
        ("Port A", "completed"),
        ("Port B", "in_progress"),
        ("Port C", "pending"),
    ]);
    assert_blocks(
        &agent.say("A is ported."),
        r#"2 to-dos open: "Port B", "Port C""#,
    );
    agent.list(&[
        ("Port A", "completed"),
        ("Port B", "completed"),
        ("Port C", "pending"),
    ]);
    assert_blocks(&agent.say("B is ported."), r#"1 to-do open: "Port C""#);
    assert_allows(&agent.say("Shall I continue?"), "with work left");
    assert_eq!(check(&sandbox).0, Some(1));

    agent.resume("Now something else");
    agent.list(&[("Port C", "pending"), ("Something else", "completed")]);
    assert_silent(&agent.say("It is done."));
}

#[test]
fn a_real_question_outranks_the_todo_that_it_is_about() {
    let sandbox = Sandbox::new().with_repo();
    let agent = session(&sandbox);
    agent.list(&[("Build", "completed"), ("Publish the release", "pending")]);
    assert_allows(
        &agent.say("Shall I publish the release?"),
        "this needs a person",
    );
}

#[test]
fn the_agents_words_stay_text_and_lose_their_secrets() {
    let mut sandbox = Sandbox::new().with_repo();
    sandbox.set("DEPLOY_TOKEN", "made-up-secret-value");
    let agent = session(&sandbox);
    agent.list(&[(
        "Use made-up-secret-value \x1b[31m\" ##[error]\nnow",
        "pending",
    )]);
    let ran = agent.say("Stopped.");
    assert_blocks(&ran, "1 to-do open");
    let stored = sandbox.sh("home/.maestro/gate", "cat sessions/* logs/*");
    for text in [ran.stderr, stored] {
        assert!(
            !text.contains("made-up-secret") && !text.contains("##["),
            "{text}"
        );
        assert!(!text.contains("[31m"), "{text}");
    }
}

#[test]
fn without_a_transcript_only_work_shows_that_a_tool_was_used() {
    let sandbox = Sandbox::new().with_repo();
    let hook = Hook::new(&sandbox).with("last_assistant_message", LEAVE);
    hook.start();
    assert_silent(&hook.stop());
    let asking = hook.with("last_assistant_message", "Shall I publish it?");
    assert_allows(&asking.stop(), "this needs a person");
    sandbox.sh("work", &ship("one"));
    assert_blocks(&hook.stop(), NOBODY);
    assert_allows(&hook.stop_again(), "this needs a person");
    assert_eq!(check(&sandbox).0, Some(3));
}

#[test]
fn the_setting_turns_it_off_and_a_lower_level_only_reports_it() {
    for (name, value, outcome) in [
        ("MAESTRO_UNFINISHED_BLOCK", "0", "done"),
        ("MAESTRO_HEADLESS_LEVEL", "commit", "work_remains"),
    ] {
        let mut sandbox = Sandbox::new().with_repo();
        sandbox.set(name, value);
        assert_eq!(session(&sandbox).run("ls").say(LEAVE).code, Some(0));
        assert_eq!(outcomes(&sandbox), [outcome]);
    }
}

#[test]
fn in_a_terminal_it_takes_a_marker() {
    let sandbox = Sandbox::new().with_repo();
    let tasks = Tasks::at_level(&sandbox, "ship");
    tasks.prompt("Do the three steps");
    tasks.run(&ship("one"));
    tasks.stop_saying(&tasks.hook(), LEAVE).assert_nothing();
    tasks.prompt("Do the rest +ship");
    tasks.run(&ship("two"));
    tasks
        .stop_saying(&tasks.hook(), LEAVE)
        .assert_model_hears(NOBODY);
    tasks
        .stop_saying(&tasks.hook(), LEAVE)
        .assert_only_person_hears("Shall I continue?");
}

#[test]
fn a_run_that_an_error_ends_is_unverified_with_the_cause() {
    for has_stopped_before in [false, true] {
        let sandbox = Sandbox::new().with_repo();
        let agent = session(&sandbox);
        if has_stopped_before {
            assert_silent(&agent.say("Hello."));
        }
        agent.run(&ship("one"));
        agent.transcript.fail("API Error: 529 Overloaded");
        let (code, report) = check(&sandbox);
        assert!(
            code == Some(4) && report.contains("529 Overloaded"),
            "{report}"
        );
        agent.end();
        assert_eq!(log(&sandbox).pop().unwrap()["outcome"], "unverified");
        assert!(
            maestro(&sandbox, &["log"])
                .stdout
                .contains("529 Overloaded")
        );

        agent.resume("Go on");
        assert_silent(&agent.say("It is all pushed."));
        assert_eq!(check(&sandbox).0, Some(0));
    }
}

#[test]
fn a_run_that_ends_between_two_calls_is_unverified() {
    let sandbox = Sandbox::new().with_repo();
    let agent = session(&sandbox);
    agent.run(&ship("one"));
    // The agent may run the check itself.
    assert_eq!(check(&sandbox).0, Some(0));
    sandbox.sh("home", "touch -d '1 hour ago' .claude/projects/*/*.jsonl");
    assert!(check(&sandbox).1.contains("may have been killed"));
    agent.end();
    let (code, report) = check(&sandbox);
    assert!(
        code == Some(4) && report.contains("ran out of turns"),
        "{report}"
    );
}
