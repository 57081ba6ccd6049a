//! The gate as the stop hook, and the exit status.

use serde_json::{Value, json};

use crate::support::chat::{Api, Dialect, Turn};
use crate::support::github::nodes::job as check_run;
use crate::support::github::{GitHub, REPOSITORY, refusal};
use crate::support::hook::{log, maestro, outcomes};
use crate::support::sandbox::{Sandbox, run};
use crate::{DELIVER, EDIT, Job, assert_has, assert_lacks, bash, session_of};

/// On GitHub, where each poll about the pushed `topic` shows the next of `states`.
pub fn with_ci(
    states: &'static [&'static str],
    script: impl FnOnce(&Sandbox) -> Vec<Turn>,
) -> (Job, GitHub) {
    with_ci_on(Dialect::DeepSeek, states, script)
}

fn with_ci_on(
    dialect: Dialect,
    states: &'static [&'static str],
    script: impl FnOnce(&Sandbox) -> Vec<Turn>,
) -> (Job, GitHub) {
    let mut sandbox = Sandbox::new().with_repo();
    let github = GitHub::attach(&mut sandbox);
    let (env, mut states) = (sandbox.env.clone(), states.iter());
    github.hub().on_poll = Some(Box::new(move |hub, sha| {
        let mut git = env.command("git");
        git.current_dir(env.path("ORIGIN").unwrap());
        let is_pushed = run(git.args(["rev-parse", "topic"])).stdout.trim() == sha;
        if let Some(state) = is_pushed.then(|| states.next()).flatten() {
            *hub.reports_on(REPOSITORY, sha) = vec![check_run("test", state)];
        }
    }));
    let script = script(&sandbox);
    (Job::with_api(sandbox, Api::start(dialect, script)), github)
}

fn story(sandbox: &Sandbox) -> Vec<Turn> {
    let file = sandbox.path("work/src/lib.txt");
    vec![
        Turn::call("Read", json!({"file_path": file})),
        Turn::call(
            "Edit",
            json!({"file_path": file, "old_string": "lib", "new_string": "fixed"}),
        ),
        bash("grep -q fixed src/lib.txt && echo tests pass"),
        Turn::text("Edited."),
        bash("git switch -qc topic && git commit -qm Fix -- src/lib.txt"),
        Turn::text("Committed."),
        bash("git push -qu origin topic:refs/heads/topic"),
        Turn::text("Fixed, on topic."),
    ]
}

#[test]
fn it_edits_is_sent_back_commits_pushes_and_waits_for_ci() {
    play_the_story(Dialect::DeepSeek);
}

#[test]
fn claude_and_gpt_do_the_same_and_get_all_their_reasoning_back() {
    for dialect in [Dialect::Anthropic, Dialect::OpenAi] {
        let api = play_the_story(dialect);
        assert_eq!((api.kept_reasoning(), api.dropped_reasoning()), (7, 0));
    }
}

fn play_the_story(dialect: Dialect) -> Api {
    let (mut job, github) = with_ci_on(dialect, &["IN_PROGRESS", "SUCCESS"], story);
    job.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "5");
    job.sandbox
        .sh("work", "echo mine > notes; echo mine >> README");
    let ran = job.exits(0, &["Fix the library"]);
    assert_eq!(ran.stdout, "Fixed, on topic.\n");
    assert_has(&job.api.results()[2], "tests pass");
    assert_has(&job.told(), "You have uncommitted work: src/lib.txt\n");
    assert_has(&job.told(), "1 commit on topic is not pushed");
    assert_has(&ran.stderr, "Waiting for test");
    let last_answer = github.hub().exchanges.pop().unwrap().1;
    assert_has(&last_answer.to_string(), "SUCCESS");
    let sandbox = &job.sandbox;
    assert_eq!(
        sandbox.sh("origin.git", "git diff --name-only main topic"),
        "src/lib.txt"
    );
    assert_eq!(sandbox.sh("work", "git status -s"), "M README\n?? notes");
    assert_eq!(outcomes(sandbox), ["work_remains", "work_remains", "done"]);
    job.api
}

#[test]
fn the_other_commands_know_its_session() {
    let (job, _github) = with_ci(&["SUCCESS"], story);
    job.sandbox.write("work/notes", "mine");
    let ran = job.exits(0, &["Fix the library"]);
    let (sandbox, id) = (&job.sandbox, session_of(&ran));
    let end = log(sandbox).pop().unwrap();
    assert_eq!(
        json!([end["event"], end["host"], end["session"], end["outcome"]]),
        json!(["session_end", "maestro", id, "done"])
    );
    assert_eq!(
        maestro(sandbox, &["check", "--session", "last"]).code,
        Some(0)
    );
    assert_eq!(maestro(sandbox, &["check"]).code, Some(1));
    let shown = maestro(sandbox, &["sessions", id, "--json"]);
    let shown: Value = serde_json::from_str(&shown.stdout).unwrap();
    let facts = [
        "agent",
        "outcome",
        "continuations",
        "tool_calls",
        "tool_errors",
        "skipped_lines",
    ];
    assert_eq!(
        json!(facts.map(|fact| &shown[fact])),
        json!(["maestro", "done", 2, 5, 0, 0])
    );
    assert_eq!(shown["tokens"]["output"], 80);
    assert_eq!(shown["events"][0]["text"], "Fix the library");
}

#[test]
fn a_model_that_will_not_commit_exits_1() {
    let job = Job::new([bash(EDIT), Turn::text("Edited."), Turn::text("I will not.")]);
    let ran = job.exits(1, &["go"]);
    assert_eq!(ran.stdout, "I will not.\n");
    assert_has(&ran.stderr, "nothing changed after the agent was sent back");
    assert_has(&ran.stderr, "✗ You have uncommitted work: README");
    assert_eq!(outcomes(&job.sandbox), ["work_remains", "gave_up"]);
    let check = maestro(&job.sandbox, &["check", "--session", "last"]);
    assert_eq!(check.code, Some(1));
}

#[test]
fn a_model_that_asks_leave_is_sent_on_and_one_that_needs_an_answer_exits_3() {
    let job = Job::new([
        bash("cat README"),
        Turn::text("I have read it. Shall I continue?"),
        bash(&format!("{EDIT} && {DELIVER}")),
        Turn::text("Shall I publish the release?"),
    ]);
    assert_has(&job.exits(3, &["go"]).stderr, "for a person to decide");
    assert_has(&job.told(), "Nobody is here to answer");
    assert_eq!(outcomes(&job.sandbox), ["work_remains", "needs_human"]);
    assert_has(
        &maestro(&job.sandbox, &["status"]).stdout,
        "maestro run --resume",
    );
}

#[test]
fn a_run_that_is_cut_short_is_not_done_afterwards() {
    let job = Job::new([bash(&format!("{EDIT} && {DELIVER}")), Turn::text("So far.")]);
    job.exits(5, &["--max-iterations", "1", "go"]);
    let check = maestro(&job.sandbox, &["check", "--session", "last"]);
    assert_eq!(check.code, Some(4));
    assert_has(&check.stdout, "--max-iterations");
}

#[test]
fn red_ci_sends_it_back() {
    let (job, _github) = with_ci(&["FAILURE", "SUCCESS"], |_| {
        let deliver = |edit| bash(&format!("{edit} && {DELIVER}"));
        vec![
            deliver(EDIT),
            Turn::text("Pushed."),
            deliver("echo y >> README"),
        ]
    });
    job.exits(0, &["go"]);
    assert_has(&job.told(), "CI is failing: test");
}

#[test]
fn an_approval_exits_3_and_an_outage_4() {
    let script = |_: &Sandbox| vec![bash(EDIT), bash(DELIVER)];
    let (job, _github) = with_ci(&["ACTION_REQUIRED"], script);
    assert_has(&job.exits(3, &["go"]).stderr, "needs_human: ");
    let (job, github) = with_ci(&[], script);
    github.hub().intercept = Some(Box::new(|_| Some(refusal(502, ""))));
    assert_has(&job.exits(4, &["go"]).stderr, "HTTP 502");
}

#[test]
fn a_resume_still_asks_about_the_ci_that_was_running() {
    let states = &["IN_PROGRESS", "IN_PROGRESS", "FAILURE"];
    let (mut job, _github) = with_ci(states, |_| vec![bash(EDIT), bash(DELIVER)]);
    job.sandbox.set("MAESTRO_CI_WAIT_SECONDS", "0");
    let first = job.exits(4, &["go"]);
    job.exits(1, &["--resume", session_of(&first), "and now?"]);
    assert_has(&job.told(), "CI is failing: test");
}

#[test]
fn what_the_person_does_before_a_resume_is_theirs() {
    let job = Job::new([
        bash(EDIT),
        bash(DELIVER),
        Turn::text("Pushed."),
        bash("true"),
    ]);
    let first = job.exits(0, &["go"]);
    job.sandbox.write("work/notes", "mine");
    job.exits(0, &["--resume", session_of(&first), "look again"]);
    assert_eq!(outcomes(&job.sandbox), ["done", "done"]);
}

#[test]
fn an_agent_that_only_reads_is_not_blamed_for_an_edit() {
    let sandbox = Sandbox::new().with_repo();
    let readme = sandbox.path("work/README");
    let edit_meanwhile = Turn::computed(move |_| {
        std::fs::write(&readme, "the person's").unwrap();
        Turn::call("Read", json!({"file_path": readme}))
    });
    let job = Job::in_sandbox(sandbox, [edit_meanwhile]);
    job.exits(0, &["What does it say?"]);
    assert_eq!(job.api.turn_count(), 2);
}

#[test]
fn without_the_gate_nothing_is_asked_or_logged() {
    let job = Job::new([bash(EDIT)]);
    let ran = job.exits(0, &["--no-gate", "go"]);
    assert_has(&ran.stderr, "the work was not checked");
    assert_has(&job.system_prompt(), "only if the task asks");
    assert!(!job.sandbox.path("home/.maestro/gate").exists());
}

#[test]
fn running_out_of_iterations_exits_5_and_resumes() {
    for cap in ["1", "4"] {
        let script = [bash(EDIT)].into_iter();
        let wrap_up = (cap == "4").then(|| Turn::text("I ran out."));
        let job = Job::new(
            script
                .chain(wrap_up)
                .chain([Turn::text("Hm."), bash(DELIVER)]),
        );
        let first = job.exits(5, &["--max-iterations", cap, "go"]);
        assert_has(&first.stderr, "out_of_iterations: ");
        assert_has(&first.stderr, "You have uncommitted work: README");
        assert_lacks(&job.told(), "uncommitted");
        job.exits(0, &["--resume", session_of(&first)]);
        assert_has(&job.told(), "check 1 of 5");
    }
}

#[test]
fn a_provider_failure_and_a_reply_that_is_cut_off_exit_5() {
    for (turn, cause) in [
        (
            Turn::error(402, "billing", "Insufficient Balance"),
            "Insufficient Balance",
        ),
        (Turn::text("I was say").finish("length"), "output limit"),
        (
            Turn::text("I was say").finish("content_filter"),
            "content filter",
        ),
        (Turn::text("I was say").finish("cancelled"), "broke off"),
    ] {
        let ran = Job::new([bash("true"), turn]).exits(5, &["go"]);
        assert_has(&ran.stderr, cause);
        assert_has(&ran.stderr, "Tokens: ");
    }
}

#[test]
fn a_wrong_gate_setting_is_found_before_the_model_is_paid() {
    let job = Job::new([]);
    job.sandbox
        .write("work/.maestro.toml", "ci_wait_second = 1");
    assert_has(&job.exits(2, &["go"]).stderr, "ci_wait_seconds");
    assert_eq!(job.api.turn_count(), 0);
}

#[test]
fn a_gate_that_cannot_run_is_not_green() {
    let job = Job::new([bash("rm -r \"$PWD\"")]);
    assert_has(&job.exits(4, &["go"]).stderr, "unverified: cannot read");
}

#[test]
fn it_works_outside_a_repository() {
    let job = Job::in_sandbox(Sandbox::new(), [bash("echo x > file")]);
    assert_has(&job.exits(0, &["go"]).stderr, "the gate checks nothing");
    assert_eq!(job.sandbox.read("file"), "x\n");
}

#[test]
fn a_repository_that_is_gone_is_not_green() {
    let job = Job::new([bash("mv .git ../elsewhere")]);
    assert_has(&job.exits(4, &["go"]).stderr, "started in is gone");
}

#[test]
fn a_resume_takes_a_task_from_stdin() {
    let job = Job::new([]);
    let first = job.exits(0, &["go"]);
    let script = r#"echo Now the docs | "$0" run --resume "$1""#;
    let arguments = [
        "-c",
        script,
        env!("CARGO_BIN_EXE_maestro"),
        session_of(&first),
    ];
    crate::exits(0, job.sandbox.command("sh").args(arguments));
    assert_has(&job.told(), "Now the docs");
}
