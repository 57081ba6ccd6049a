//! OpenCode's database, and the lines that the plugin keeps for the gate.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::logs::{analysed, events, json_of, pick, real, sessions};
use crate::support::sandbox::Sandbox;

const DATABASE: &str = "home/.local/share/opencode/opencode.db";
const SAMPLE: &str = "formats/gate-transcript-v1.jsonl";

/// A database with the columns that are read, and one session in which a person nudges.
fn database(sandbox: &Sandbox) -> Connection {
    let database = Connection::open(sandbox.write(DATABASE, "")).unwrap();
    let tables = "
        PRAGMA journal_mode = WAL;
        CREATE TABLE session (id, parent_id, directory, time_created, time_updated);
        CREATE TABLE message (id, session_id, time_created, time_updated, data);
        CREATE TABLE part (id, message_id, time_created, data);
        INSERT INTO session VALUES ('ses_one', NULL, '/w', 1800000000000, 1800000000000);";
    database.execute_batch(tables).unwrap();
    for (number, role, text) in [
        (1, "user", "\"Fix the pager\""),
        (2, "assistant", "Shall I?"),
        (3, "user", "keep going"),
    ] {
        let part = json!({"type": "text", "text": text});
        add(&database, number, &json!({"role": role}), &part.to_string());
    }
    database
}

fn add(database: &Connection, number: i64, message: &Value, part: &str) {
    let time = 1_800_000_000_000 + number;
    let insert = "INSERT INTO message VALUES ('msg_' || ?1, 'ses_one', ?1, ?1, ?2)";
    database
        .execute(insert, (time, message.to_string()))
        .unwrap();
    let insert = "INSERT INTO part VALUES ('prt_' || ?1, 'msg_' || ?1, ?1, ?2)";
    database.execute(insert, (time, part)).unwrap();
}

#[test]
fn version_1_of_the_plugins_lines_opens() {
    let counts = [
        "agent",
        "human_messages",
        "nudges",
        "maestro_continuations",
        "tool_calls",
        "tool_errors",
        "tokens/total",
        "skipped_lines",
    ];
    let expected = json!(["opencode", 2, 1, 1, 2, 1, 550, 0]);
    assert_eq!(pick(&analysed(real(SAMPLE)), &counts), expected);
}

#[test]
fn a_session_is_read_while_opencode_writes() {
    let sandbox = Sandbox::new();
    let database = database(&sandbox);
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    let uncommitted = json!({"type": "text", "text": "go on"}).to_string();
    add(&database, 4, &json!({"role": "user"}), &uncommitted);
    let session = json_of(&sandbox, &["ses_one"]);
    let fields = ["cwd", "timeline/0/text", "human_messages", "nudges"];
    assert_eq!(
        pick(&session, &fields),
        json!(["/w", "Fix the pager", 2, 1])
    );
}

#[test]
fn a_damaged_part_is_counted_and_the_rest_is_read() {
    let sandbox = Sandbox::new();
    let database = database(&sandbox);
    add(&database, 4, &json!({"role": "user"}), "{\"type\": \"te");
    let error = json!({"name": "APIError", "data": {"message": "Overloaded", "statusCode": 529}});
    let failed = json!({"role": "assistant", "error": error});
    add(&database, 5, &failed, "{}");
    let session = json_of(&sandbox, &["ses_one"]);
    let fields = ["skipped_lines", "human_messages"];
    assert_eq!(pick(&session, &fields), json!([1, 2]));
    assert_eq!(events(&session, "api_error"), 1);
}

#[test]
fn a_database_that_cannot_be_read_is_named_and_hides_no_other_log() {
    let sandbox = Sandbox::new();
    sandbox.write(DATABASE, "Not a database. ".repeat(20));
    sandbox.write(
        "home/.qwen/projects/-p/chats/s.jsonl",
        real("qwen/session.jsonl"),
    );
    for view in ["--list", "--recent"] {
        let ran = sessions(&sandbox, &[view]);
        assert!(ran.stdout.contains("5dc5f63a"), "{ran:#?}");
        assert!(ran.stderr.contains("opencode.db"), "{ran:#?}");
        assert!(ran.stderr.contains("not a database"), "{ran:#?}");
    }
}

#[test]
fn the_database_is_no_single_session_and_is_left_as_it_was() {
    let sandbox = Sandbox::new();
    drop(database(&sandbox));
    let before = fs::read(sandbox.path(DATABASE)).unwrap();
    let ran = sessions(&sandbox, &[DATABASE]);
    assert!(ran.stderr.contains("Name one by its id"), "{ran:#?}");
    assert_eq!(json_of(&sandbox, &["--list"])[0]["id"], "ses_one");
    assert_eq!(fs::read(sandbox.path(DATABASE)).unwrap(), before);
}
