//! Logs that are far larger, in some way, than people's are.

use serde_json::{Value, json};

use crate::logs::{Claude, jsonl, pick, sessions};
use crate::support::sandbox::{Sandbox, run};

const CLAUDE: &str = r#"{"type":"user","sessionId":"s","message":{"content":"Start"}}"#;
const CODEX: &str = r#"{"type":"session_meta","payload":{"id":"t"}}"#;

/// The JSON view of a log in which `FILLING` stands for 30 MB of `item`, with 100 MB to run in.
fn analysed_in_100_mb(first_line: &str, row: &str, item: &str) -> Value {
    let filling = item.repeat(30_000_000 / item.len());
    let row = row.replace("FILLING", filling.trim_end_matches(','));
    let sandbox = Sandbox::new();
    sandbox.write("log.jsonl", format!("{first_line}\n{row}\n"));
    let script = "ulimit -d 97656; exec \"$0\" sessions log.jsonl --json";
    let ran = run(sandbox
        .command("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_maestro")]));
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn a_line_of_millions_of_values_is_skipped_and_counted() {
    let blocks = r#"{"type":"user","message":{"content":[FILLING]}}"#;
    let input = r#"{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c","name":"Bash","input":{"command":[FILLING]}}]}}"#;
    for (row, item) in [(blocks, "{},"), (input, "1,")] {
        let session = analysed_in_100_mb(CLAUDE, row, item);
        assert_eq!(
            pick(&session, &["human_messages", "skipped_lines"]),
            json!([1, 1])
        );
    }
    let unused = analysed_in_100_mb(CLAUDE, r#"{"type":"progress","data":[FILLING]}"#, "1,");
    assert_eq!(unused["skipped_lines"], 0);
}

#[test]
fn millions_of_values_in_a_string_of_arguments_are_not_parsed() {
    for name in ["shell", "write_stdin", "update_plan"] {
        let call = json!({"type": "function_call", "call_id": "c", "name": name, "arguments": "{\"plan\":[FILLING]}"});
        let row = json!({"type": "response_item", "payload": call}).to_string();
        let session = analysed_in_100_mb(CODEX, &row, "1,");
        assert_eq!(
            pick(&session, &["tool_calls", "skipped_lines"]),
            json!([1, 0])
        );
    }
}

fn page_of(sandbox: &Sandbox) -> String {
    assert_eq!(sessions(sandbox, &["--html", "page.html"]).code, Some(0));
    sandbox.read("page.html")
}

fn talk(id: &'static str, messages: usize, text: &str) -> Claude {
    let start = Claude::new(id, "2026-12-01T09:00:00Z");
    (0..messages).fold(start, |log, _| log.person(text))
}

#[test]
fn a_timeline_ends_after_3000_rows_and_says_what_is_missing() {
    let sandbox = Sandbox::new();
    talk("s", 3200, "go on").save(&sandbox);
    let page = page_of(&sandbox);
    assert_eq!(page.matches("<li class=nudge>").count(), 2999);
    assert!(page.contains("no room for 200 later events") && page.contains("3,199 nudges"));
}

#[test]
fn the_timelines_of_a_page_end_at_10_mb() {
    let sandbox = Sandbox::new();
    for id in ["a", "b", "c"] {
        talk(id, 500, &"<".repeat(3000)).save(&sandbox);
    }
    let page = page_of(&sandbox);
    assert!(
        (10_000_000..10_100_000).contains(&page.len()),
        "{}",
        page.len()
    );
    assert!(page.contains("Only the newest logs have a timeline"));
}

#[test]
fn a_page_lists_2000_sessions_and_counts_the_rest() {
    let sandbox = Sandbox::new();
    for id in 0..2003 {
        let row =
            json!({"type": "user", "sessionId": id.to_string(), "message": {"content": "Start"}});
        sandbox.write(format!("home/.claude/projects/-p/{id}.jsonl"), jsonl([row]));
    }
    let page = page_of(&sandbox);
    assert_eq!(page.matches("<details").count(), 2000);
    assert!(page.contains("not listed: 3 older sessions"));
}
