//! Changes are someone else's when the transcript shows that the session only read.

use serde_json::{Value, json};

use crate::support::hook::{Hook, maestro};
use crate::support::sandbox::Sandbox;
use crate::{after, assert_blocks, assert_silent};

fn row(content: &Value, time: &str) -> String {
    let message = json!({"id": "m", "role": "assistant", "content": [content]});
    json!({"type": "assistant", "uuid": uuid::Uuid::new_v4(), "sessionId": "s1", "timestamp": time, "message": message}).to_string()
}

fn call(name: &str, input: &Value) -> Value {
    json!({"type": "tool_use", "id": "t", "name": name, "input": input})
}

fn said(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn hook_with<'a>(sandbox: &'a Sandbox, rows: &[String]) -> Hook<'a> {
    let path = sandbox.write("transcript.jsonl", rows.join("\n") + "\n");
    Hook::new(sandbox)
        .with("transcript_path", path.to_str().unwrap())
        .with("last_assistant_message", "It is fine.")
}

fn now(contents: &[Value]) -> Vec<String> {
    contents
        .iter()
        .map(|content| row(content, &jiff::Timestamp::now().to_string()))
        .collect()
}

#[test]
fn a_session_that_only_read_is_not_blamed() {
    let sandbox = after("echo person >> README && git commit -q --allow-empty -m person");
    let rows = now(&[
        call("Read", &json!({})),
        call("Bash", &json!({"command": "git log | head"})),
        said("It is fine."),
    ]);
    assert_silent(&hook_with(&sandbox, &rows).stop());
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "last"]).code,
        Some(0)
    );
}

#[test]
fn any_call_that_could_write_makes_it_the_sessions() {
    for (name, input) in [
        ("Edit", json!({})),
        ("Bash", json!({"command": "make"})),
        ("Agent", json!({})),
        ("mcp__a__read", json!({})),
    ] {
        let sandbox = after("echo x >> README");
        assert_blocks(
            &hook_with(&sandbox, &now(&[call(name, &input), said("It is fine.")])).stop(),
            "README",
        );
    }
}

#[test]
fn a_transcript_that_is_not_complete_proves_nothing() {
    let sandbox = after("echo x >> README");
    assert_blocks(
        &hook_with(&sandbox, &now(&[said("Let me look.")])).stop(),
        "README",
    );
    let torn = [
        now(&[said("Hello.")]),
        vec!["{\"type\":\"assistant\",".to_owned()],
        now(&[said("It is fine.")]),
    ];
    assert_blocks(&hook_with(&sandbox, &torn.concat()).stop(), "README");
}

#[test]
fn a_later_check_reads_the_same_evidence_as_the_hook() {
    let check = |sandbox: &Sandbox| maestro(sandbox, &["check", "--session", "last"]).code;
    let only_read = || now(&[call("Read", &json!({})), said("It is fine.")]);

    // The person edits after a stop at which the transcript was not needed.
    let sandbox = after("true");
    assert_silent(&hook_with(&sandbox, &only_read()).stop());
    sandbox.sh("work", "echo person >> README");
    assert_eq!(check(&sandbox), Some(0));

    // The session goes on to write, and is killed before its next stop.
    let sandbox = after("echo person >> README");
    assert_silent(&hook_with(&sandbox, &only_read()).stop());
    hook_with(
        &sandbox,
        &[only_read(), now(&[call("Edit", &json!({}))])].concat(),
    );
    assert_eq!(check(&sandbox), Some(1));

    // The transcript never got its end, which only the hook could tell.
    let sandbox = after("echo x >> README");
    assert_blocks(
        &hook_with(&sandbox, &now(&[said("Let me look.")])).stop(),
        "README",
    );
    assert_eq!(check(&sandbox), Some(1));

    // The host has deleted the transcript since.
    let sandbox = after("echo person >> README");
    assert_silent(&hook_with(&sandbox, &only_read()).stop());
    sandbox.sh("", "rm transcript.jsonl");
    assert_eq!(check(&sandbox), Some(0));
}

#[test]
fn writes_from_before_a_resume_do_not_count() {
    let sandbox = after("echo person >> README");
    let earlier = vec![row(&call("Edit", &json!({})), "2020-01-01T00:00:00Z")];
    assert_silent(&hook_with(&sandbox, &[earlier, now(&[said("It is fine.")])].concat()).stop());
}

#[test]
fn without_a_baseline_the_transcripts_start_tells_whose_work_it_is() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh(
        "work",
        "echo mine > notes && git commit -q --allow-empty -m mine && sleep 0.05",
    );
    let first = now(&[call("Edit", &json!({}))]);
    sandbox.sh("work", "sleep 0.05 && echo x > new && rm README");
    let ran = hook_with(&sandbox, &[first, now(&[said("It is fine.")])].concat()).stop();
    assert_blocks(&ran, "You have uncommitted work: new\n");
    assert!(!ran.stderr.contains("pushed"));
    assert!(
        maestro(&sandbox, &["check", "--session", "last"])
            .stdout
            .contains("no baseline to tell whose change it is): README")
    );
}
