//! What is printed, and where.

use std::fs::File;

use regex::Regex;
use serde_json::json;

use crate::support::chat::Turn;
use crate::{DELIVER, EDIT, Job, assert_has, assert_lacks, bash, exits, json_lines};

#[test]
fn progress_reads_well() {
    let job = Job::new([
        Turn::text("I will look first.").and_call("Grep", json!({"pattern": "lib"})),
        Turn::call("Read", json!({"file_path": "README"})),
        bash("echo failing\nexit 3"),
        bash(EDIT),
        Turn::text("Edited."),
        bash(DELIVER),
        Turn::text("The answer,\nin two lines."),
    ]);
    let ran = job.exits(0, &["go"]);
    assert_eq!(ran.stdout, "The answer,\nin two lines.\n");
    let varying = Regex::new(r"[0-9a-f-]{36}|\d+,\d+|\d+\.\d+").unwrap();
    insta::assert_snapshot!(varying.replace_all(&ran.stderr, "N"));
}

#[test]
fn json_lines_hold_the_events_and_end_with_the_exit() {
    let job = Job::new([bash(EDIT), Turn::text("Edited."), Turn::text("No.")]);
    let ran = job.exits(1, &["--json", "go"]);
    assert_eq!(ran.stderr, "");
    let lines = json_lines(&ran.stdout);
    let kinds = lines.iter().map(|line| line["type"].as_str().unwrap());
    let kinds: Vec<_> = kinds.filter(|kind| !kind.ends_with("_delta")).collect();
    assert_eq!(
        kinds.join(" "),
        "session tool_use tool_result text user_message text status result exit"
    );
    let exit = lines.last().unwrap();
    assert_eq!(exit["sessionId"], lines[0]["sessionId"]);
    assert_eq!(
        json!([
            exit["schema"],
            exit["code"],
            exit["outcome"],
            exit["usage"]["outputTokens"]
        ]),
        json!([1, 1, "work_remains", 30])
    );
    assert_eq!(exit["report"]["findings"][0]["kind"], "uncommitted");
}

#[test]
fn json_ends_with_the_exit_after_a_failure_too() {
    let job = Job::new([Turn::error(401, "authentication_error", "bad key")]);
    let exit = json_lines(&job.exits(5, &["--json", "go"]).stdout)
        .pop()
        .unwrap();
    assert_eq!(exit["outcome"], "failed");
    assert_has(exit["message"].as_str().unwrap(), "bad key");
}

#[test]
fn a_secret_is_not_printed_and_code_that_looks_like_one_is() {
    const SECRET: &str = "made-up-deploy-secret";
    for flags in [&["go"][..], &["--json", "go"]] {
        let answer = format!("It is {SECRET}, so write\npassword = read()");
        let mut job = Job::new([bash(&format!("echo {SECRET}")), Turn::text(answer)]);
        job.sandbox.set("DEPLOY_TOKEN", SECRET);
        let ran = job.exits(0, flags);
        let whole = ran.stdout.lines().filter(|line| !line.contains("_delta"));
        assert_lacks(&(whole.collect::<String>() + &ran.stderr), SECRET);
        assert_has(&ran.stdout, "password = read()");
    }
}

#[test]
fn the_models_words_command_neither_a_terminal_nor_a_runner() {
    const WORDS: &str = "a\n  ::error::b\r::warning::c ##[error]d \u{1b}]0;title\u{7}";
    for flags in [&["go"][..], &["--json", "go"]] {
        let call = Turn::text(WORDS).and_call("Bash", json!({"command": format!(": '{WORDS}'")}));
        let mut job = Job::new([call, Turn::text(WORDS)]);
        job.sandbox.set("GITHUB_ACTIONS", "true");
        let ran = job.exits(0, flags);
        assert_lacks(&ran.stderr, "\u{1b}");
        for line in (ran.stdout + &ran.stderr).split(['\n', '\r']) {
            assert!(
                !line.trim().starts_with("::") && !line.contains("##["),
                "{line}"
            );
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /dev/full")]
fn an_answer_that_cannot_be_written_is_a_failure_and_lost_progress_is_not() {
    let (job, full) = (Job::new([]), || File::create("/dev/full").unwrap());
    let ran = exits(5, job.command(&["go"]).stdout(full()));
    assert_has(&ran.stderr, "cannot write to stdout");
    assert_eq!(
        exits(0, job.command(&["go"]).stderr(full())).stdout,
        "Done.\n"
    );
}
