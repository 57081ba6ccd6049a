//! `maestro check` and `maestro log`.

use serde_json::{Value, json};

use crate::after;
use crate::support::hook::{Hook, log, maestro};
use crate::support::sandbox::Sandbox;

/// Without what differs from run to run.
fn steady(sandbox: &Sandbox, text: &str) -> String {
    let text = text.replace(sandbox.root().to_str().unwrap(), "$TMP");
    regex::Regex::new(r" +[\d.]+ ms|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d")
        .unwrap()
        .replace_all(&text, " _")
        .into_owned()
}

#[test]
fn check_shows_each_check_and_what_was_not_counted() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/notes", "the person's");
    Hook::new(&sandbox).start();
    sandbox.sh("work", "echo x >> README");
    let ran = maestro(&sandbox, &["check", "--session", "last"]);
    assert_eq!(ran.code, Some(1));
    insta::assert_snapshot!(steady(&sandbox, &ran.stdout));
}

#[test]
fn check_without_a_session_counts_everything_and_stores_nothing() {
    let sandbox = Sandbox::new().with_repo();
    assert_eq!(maestro(&sandbox, &["check"]).code, Some(0));
    sandbox.write("work/notes", "x");
    let ran = maestro(&sandbox, &["check", "--json", "src"]);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let finding = &report["findings"][0];
    assert_eq!(
        json!([
            ran.code,
            report["schema"],
            report["outcome"],
            finding["kind"],
            finding["summary"],
            report["notes"]
        ]),
        json!([
            1,
            1,
            "work_remains",
            "uncommitted",
            "You have uncommitted work: notes",
            []
        ])
    );
    assert!(!sandbox.path("home/.maestro").exists());
}

#[test]
fn check_spends_no_budget() {
    let sandbox = after("echo x >> README");
    let memory = sandbox.read("home/.maestro/gate/sessions/s1.json");
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "s1"]).code,
        Some(1)
    );
    assert_eq!(sandbox.read("home/.maestro/gate/sessions/s1.json"), memory);
    assert_eq!(log(&sandbox).len(), 0);
}

#[test]
fn a_session_that_was_never_seen_is_unverified() {
    let sandbox = after("git clone -q $ORIGIN $TMP/other");
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "last", "../other"]).code,
        Some(4)
    );
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "s2"]).code,
        Some(4)
    );
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "../s1"]).code,
        Some(2)
    );
}

#[test]
fn last_is_the_newest_session_of_this_work_tree() {
    let sandbox = after("git clone -q $ORIGIN $TMP/other && echo x >> README");
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "last"]).code,
        Some(1)
    );
    Hook::new(&sandbox).with("session_id", "s2").start();
    Hook::new(&sandbox)
        .with("session_id", "s3")
        .in_dir("other")
        .start();
    sandbox.write("other/new", "x");
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "last"]).code,
        Some(0)
    );
}

#[test]
fn a_commit_that_would_publish_the_persons_needs_a_human() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.sh("work", "git commit -q --allow-empty -m mine");
    Hook::new(&sandbox).start();
    sandbox.sh("work", "echo x >> README && git commit -qam work");
    assert_eq!(
        maestro(&sandbox, &["check", "--session", "last"]).code,
        Some(3)
    );
}

#[test]
fn log_shows_recent_decisions() {
    let sandbox = after("echo x >> README");
    assert!(
        maestro(&sandbox, &["log"])
            .stderr
            .contains("No decisions are logged")
    );
    let hook = Hook::new(&sandbox);
    let codes = [
        hook.stop(),
        hook.stop_again(),
        hook.send("SessionEnd"),
        hook.with("session_id", "s2").send("SessionEnd"),
    ];
    assert_eq!(codes.map(|ran| ran.code.unwrap()), [2, 0, 0, 0]);
    insta::assert_snapshot!(steady(&sandbox, &maestro(&sandbox, &["log"]).stdout));
    assert_eq!(
        maestro(&sandbox, &["log", "--json", "-n", "2", "--session", "s1"])
            .stdout
            .lines()
            .count(),
        2
    );
}

#[test]
fn data_is_private_and_only_our_old_files_are_pruned() {
    let sandbox = after("true");
    sandbox.sh(
        "home/.maestro",
        "mkdir -m 700 gate/logs; umask 077
        touch -d 2020-01-01T00:00:00 theirs.json gate/sessions/old.json gate/sessions/notes.txt gate/logs/2020-01-01.jsonl",
    );
    assert_eq!(Hook::new(&sandbox).stop().code, Some(0));
    let left = sandbox.sh(
        "home/.maestro",
        "find . -type f ! -name '*.lock' | sed 's/[0-9-]\\{10\\}/DAY/' | sort | xargs",
    );
    assert_eq!(
        left,
        "./gate/events/s1.json ./gate/logs/DAY.jsonl ./gate/sessions/notes.txt ./gate/sessions/s1.json ./theirs.json"
    );
    assert_eq!(
        sandbox.sh("home", "find .maestro -perm -040 -o -perm -004"),
        ""
    );
}

#[test]
fn a_session_is_found_by_as_much_of_its_id_as_the_log_shows() {
    let sandbox = Sandbox::new().with_repo();
    for id in [
        "0198c0de-1111-7000-8000-000000000000",
        "0198c0de-2222-7000-8000-000000000000",
        "build-1234",
    ] {
        Hook::new(&sandbox).with("session_id", id).start();
    }
    let code = |id| maestro(&sandbox, &["check", "--session", id]).code;
    assert_eq!(
        ["0198c0de-1111", "0198c0de", "build-123"].map(code),
        [0, 4, 4].map(Some)
    );
}
