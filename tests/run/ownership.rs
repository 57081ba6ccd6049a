//! Whose work it is, and where it is.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;

use crate::hooks::{command, on};
use crate::support::chat::{Api, Dialect, Turn};
use crate::support::hook::outcomes;
use crate::support::sandbox::{Sandbox, run, wait_until};
use crate::{Job, assert_has, assert_lacks, bash, exits, maestro_run};

/// A repository, and a program `generate` that writes a file which no command names.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    sandbox.program("generate", "echo x > generated");
    sandbox
}

/// A model that runs a script in `work` before each of its turns, as if a person were there.
fn model(sandbox: &Sandbox, turns: Vec<(&'static str, Turn)>) -> Api {
    let (env, work) = (sandbox.env.clone(), sandbox.path("work"));
    let turns = Mutex::new(turns.into_iter());
    Api::answering(Dialect::DeepSeek, move |_| {
        let Some((script, turn)) = turns.lock().unwrap().next() else {
            return Turn::text("Done.");
        };
        // A file's time is only as exact as the kernel's tick, so turns must not touch.
        std::thread::sleep(Duration::from_millis(50));
        let ran = run(env.command("sh").current_dir(&work).args(["-ec", script]));
        assert_eq!(ran.code, Some(0), "{ran:#?}");
        std::thread::sleep(Duration::from_millis(50));
        turn
    })
}

fn job(turns: Vec<(&'static str, Turn)>) -> Job {
    let mut sandbox = sandbox();
    let api = model(&sandbox, turns);
    sandbox.env = api.env(&sandbox.env);
    Job { sandbox, api }
}

#[test]
fn what_a_person_saves_while_the_model_thinks_is_not_counted() {
    let job = job(vec![
        ("echo mine > before", bash("generate")),
        ("echo mine >> README", Turn::text("Generated.")),
    ]);
    job.exits(1, &["go"]);
    assert_has(&job.told(), "You have uncommitted work: generated\n");
}

#[test]
fn a_reviewer_that_runs_programs_is_not_told_of_anothers_edit() {
    let job = job(vec![
        ("true", bash("git log -1; sh -c 'exit 0'; uname")),
        ("echo theirs >> README", bash("uname")),
    ]);
    job.exits(0, &["go"]);
    assert_eq!(outcomes(&job.sandbox), ["done"]);
}

#[test]
fn a_file_that_it_named_stays_its_own_when_a_person_saves_it_later() {
    let job = job(vec![
        ("true", bash("echo x >> README")),
        ("echo mine >> README", Turn::text("Edited.")),
    ]);
    job.exits(1, &["go"]);
    assert_has(&job.told(), "You have uncommitted work: README\n");
}

#[test]
fn a_command_that_a_hook_rewrote_counts_and_one_that_it_refused_does_not() {
    let job = job(vec![
        ("true", bash("echo x >> README")),
        ("echo mine >> README", bash("ls")),
    ]);
    let rewrite = json!({"hookSpecificOutput": {"updatedInput": {"command": "generate"}}});
    let hook = format!("if grep -q README; then exit 2; fi; echo '{rewrite}'");
    job.hooked(1, &json!({"PreToolUse": on(command(&hook))}), &[]);
    assert_has(&job.told(), "You have uncommitted work: generated\n");
    let trajectory = job
        .sandbox
        .sh("home/.maestro/sessions", "cat *.trajectory.jsonl");
    assert_lacks(&trajectory, "generate");
}

#[test]
fn its_worktree_is_seen_through_to_a_push() {
    let job = Job::new([
        bash("git worktree add -q -b fix ../fix && echo x >> ../fix/README"),
        Turn::text("Edited."),
        bash("git -C ../fix commit -qam work"),
        Turn::text("Committed."),
        bash("git -C ../fix push -qu origin fix"),
    ]);
    job.exits(0, &["go"]);
    assert_eq!(
        outcomes(&job.sandbox),
        ["work_remains", "work_remains", "done"]
    );
    assert_has(&job.told(), job.sandbox.path("fix").to_str().unwrap());
}

#[test]
fn two_runs_in_one_tree_are_each_told_of_their_own_file() {
    let sandbox = sandbox();
    sandbox.program("compile", "echo x > compiled");
    let first = vec![
        (
            "touch $TMP/1; until [ -e $TMP/2 ]; do sleep 0.05; done",
            bash("generate"),
        ),
        (
            "touch $TMP/3; until [ -e $TMP/5 ]; do sleep 0.05; done",
            Turn::text("Generated."),
        ),
    ];
    let second = vec![
        (
            "touch $TMP/2; until [ -e $TMP/3 ]; do sleep 0.05; done",
            bash("compile"),
        ),
        (
            "touch $TMP/4; until [ -e $TMP/5 ]; do sleep 0.05; done",
            Turn::text("Compiled."),
        ),
    ];
    let models = [first, second].map(|turns| model(&sandbox, turns));
    std::thread::scope(|scope| {
        for api in &models {
            let mut command = maestro_run(&sandbox, &["go"]);
            command.envs(api.env(&sandbox.env).iter());
            scope.spawn(move || exits(1, &mut command));
        }
        wait_until("both have written", || sandbox.path("4").exists());
        sandbox.sh("work", "echo mine >> README; touch $TMP/5");
    });
    for (api, file) in models.iter().zip(["generated", "compiled"]) {
        let told = api.last_turn().to_string();
        assert_has(&told, &format!("You have uncommitted work: {file}\\n"));
    }
}
