//! Secrets stay out of the log, and other people's text stays text.

use serde_json::json;

use crate::support::github::{GitHub, TOKEN};
use crate::support::hook::{Hook, maestro};
use crate::support::sandbox::{Sandbox, run, run_with_input};
use crate::{assert_logged, assert_whole_lines, logged, logging};

/// JSON and Rust each escape parts of it.
const KNOWN: &str = "opén\"sesame\\42";
const SHAPED: &str = "ghp_0123456789abcdefghij";

#[track_caller]
fn assert_no_secret(sandbox: &Sandbox) {
    let log = logged(sandbox);
    for secret in ["sesame", "0123456789abcdef", "hunter2", TOKEN] {
        assert!(!log.contains(secret), "{secret} is in:\n{log}");
    }
}

#[test]
fn secrets_in_a_payload_are_redacted() {
    let mut sandbox = logging();
    sandbox.set("DEPLOY_TOKEN", KNOWN);
    let hook = Hook::new(&sandbox)
        .with(
            "last_assistant_message",
            format!("I used {KNOWN} and\n{SHAPED}."),
        )
        .with("at_the_cut", format!("{} {KNOWN}", "x".repeat(287)))
        .with(
            "tool_input",
            json!({"apiKey": "hunter2", "url": "https://me:hunter2@host/"}),
        );
    hook.stop();
    assert_logged(&sandbox, &[r"I used [REDACTED] and\n[REDACTED]."]);
    let payload = hook.payload("Stop").replace('é', r"\u00e9");
    run_with_input(&mut hook.command(), &payload);
    let torn = hook.payload("Stop");
    run_with_input(&mut hook.command(), &torn[..torn.len() - 1]);
    assert_no_secret(&sandbox);
}

#[test]
fn secrets_in_command_lines_are_redacted() {
    let mut sandbox = logging();
    sandbox.set("GITHUB_TOKEN", KNOWN);
    sandbox.set("MAESTRO_TRUST_PROJECT", "1");
    let command = format!(
        "true && DB_PASSWORD=hunter2 true --token\thunter2 {SHAPED} '{KNOWN}'\npassword=hunter2"
    );
    let settings = format!("[[verify]]\nname = 'a'\nrun = {}", json!(command));
    sandbox.write("work/.maestro.toml", settings);
    sandbox.sh("work", "git add .; git commit -qm verify; git push -q");
    assert_eq!(maestro(&sandbox, &["check"]).code, Some(0));
    assert_logged(
        &sandbox,
        &["started a child", "DB_PASSWORD=[REDACTED] true"],
    );

    let mut notify = sandbox.command(env!("CARGO_BIN_EXE_notify-handler"));
    let event = json!({"type": "other", "input-messages": [KNOWN, SHAPED]}).to_string();
    run(notify.args(["--then", "true", "--password", "hunter2", &event]));
    assert_logged(&sandbox, &[r#""--password","[REDACTED]""#]);
    assert_no_secret(&sandbox);
}

#[test]
fn a_token_from_gh_is_not_logged() {
    let mut sandbox = logging();
    let github = GitHub::attach(&mut sandbox);
    sandbox.set("GITHUB_TOKEN", "");
    sandbox.program("gh", &format!("echo {TOKEN}"));
    maestro(&sandbox, &["check"]);
    let sent = &github.requests()[0];
    assert!(sent.header("authorization").unwrap().ends_with(TOKEN));
    assert_logged(&sandbox, &["started a child", "gh auth token"]);
    assert_no_secret(&sandbox);
}

#[test]
fn text_cannot_forge_a_line_or_reach_the_terminal() {
    const TEXT: &str = "a\" b\nforged\r\u{1b}[2J\u{9b}\u{202e}\u{2028}";
    let sandbox = logging();
    let hook = Hook::new(&sandbox);
    hook.with(TEXT, TEXT).with("session_id", TEXT).send(TEXT);
    hook.with("cwd", TEXT).stop();
    run_with_input(&mut hook.command(), [TEXT.as_bytes(), b"\xff"].concat());
    let log = logged(&sandbox);
    assert_whole_lines(&log);
    let is_plain = |c: char| c == '\n' || c == '\u{fffd}' || (' '..='~').contains(&c);
    assert!(log.chars().all(is_plain), "{log:?}");
    let escaped = r#""a\" b\nforged\r\u{1b}[2J\u{9b}\u{202e}\u{2028}""#;
    assert_logged(&sandbox, &[escaped]);
}

#[test]
fn a_large_payload_makes_a_short_line_that_keeps_its_other_keys() {
    let sandbox = logging();
    let hook = Hook::new(&sandbox).with("last_assistant_message", "long ".repeat(20_000));
    hook.with("zeros", vec![0; 100_000]).stop();
    assert_logged(&sandbox, &["read the event", r#""session_id":"s1""#]);
    assert!(logged(&sandbox).lines().all(|line| line.len() < 5000));
}

#[test]
fn what_a_model_types_into_a_portal_is_not_logged() {
    let sandbox = logging().with_maestri();
    let fill = json!({"action": "fill", "portal": "P", "selector": "#field", "text": "hunter2"});
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_mpo-extension"));
    let ran = run_with_input(
        command.args(["pi", "call", "maestri_portal"]),
        fill.to_string(),
    );
    assert!(
        sandbox
            .maestri_calls()
            .concat()
            .contains(&"hunter2".to_owned()),
        "{ran:#?}"
    );
    assert_logged(&sandbox, &["started a child", "maestri portal …"]);
    assert_no_secret(&sandbox);
}
