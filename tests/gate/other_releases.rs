//! What a newer release wrote, or a crash left behind, does not turn the gate off.

use serde_json::{Value, json};

use crate::support::hook::{Hook, log, maestro, outcomes};
use crate::support::sandbox::Sandbox;
use crate::{after, assert_allows, assert_blocks, assert_silent};

const GATE: &str = "home/.maestro/gate";
const RECORD: &str = "home/.maestro/gate/sessions/s1.json";
const TORN: [&str; 4] = ["", "{\"schema\":1,\"host\":\"cla", "\0\0\0\0", "{}"];

fn project(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/.maestro.toml", settings);
    sandbox.sh(
        "work",
        "git add . && git commit -qm settings && git push -q",
    );
    sandbox
}

fn read_json(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

/// The path of the one record in `folder`, whose name depends on the sandbox's path.
fn only_record(sandbox: &Sandbox, folder: &str) -> String {
    let name = sandbox.sh(&format!("{GATE}/{folder}"), "ls");
    format!("{GATE}/{folder}/{name}")
}

#[test]
fn an_unknown_key_is_named_and_the_rest_applies() {
    let sandbox = project("max_continuations = 2\nfrom_the_future = true\n[sections]\ntoo = 1");
    let named = "Ignored in .maestro.toml: `from_the_future`, `sections`.";
    let hook = Hook::new(&sandbox);
    hook.start();
    assert_allows(&hook.stop(), named);

    sandbox.sh("work", "echo x >> README");
    let blocked = hook.stop();
    assert_blocks(&blocked, "check 1 of 2");
    // The agent is not the one to edit the settings.
    assert!(!blocked.stderr.contains("from_the_future"));
    assert_eq!(outcomes(&sandbox), ["done", "work_remains"]);
    assert!(
        log(&sandbox)[1]["notes"][0]
            .as_str()
            .unwrap()
            .contains(named)
    );

    assert_allows(&hook.stop_again(), named);

    let checked = maestro(&sandbox, &["check"]);
    assert!(
        checked.code == Some(1) && checked.stdout.contains(named),
        "{checked:#?}"
    );
    assert!(maestro(&sandbox, &["doctor"]).stdout.contains(named));
}

#[test]
fn so_is_one_in_the_users_file_or_under_verify() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write(
        "home/.maestro/maestro.toml",
        "headless_mode = 1\n[[verify]]\nname = 'tests'\nrun = 'exit 7'\ntimeout = 1",
    );
    let checked = maestro(&sandbox, &["check"]).stdout;
    let named = "Ignored in maestro.toml: `headless_mode`, `timeout` under [[verify]] \
                 (did you mean `timeout_seconds`?).";
    assert!(checked.contains(named), "{checked}");
    assert!(checked.contains("failed with exit code 7"), "{checked}");
}

#[test]
fn a_key_within_two_edits_of_a_known_one_is_a_typing_error() {
    let check = |key: &str| maestro(&project(&format!("{key} = false")), &["check"]);
    for key in [
        "ci_check_bloc",
        "ci-check-block",
        "ci_cehck_blcok",
        "CI_CHECK_BLOCK",
    ] {
        let ran = check(key);
        assert_eq!(ran.code, Some(2), "{key}");
        assert!(
            ran.stderr.contains("did you mean `ci_check_block`?"),
            "{key}"
        );
    }
    assert_eq!(check("ci_check_bl").code, Some(0));
}

#[test]
fn a_key_that_a_newer_release_pinned_is_never_a_typing_error() {
    let sandbox = after("echo x >> README");
    let mut record = read_json(&sandbox, RECORD);
    record["origin"]["settings"]["project"]["scopes"] = json!([]);
    sandbox.write(RECORD, record.to_string());
    assert_blocks(&Hook::new(&sandbox).stop(), "README");
}

#[test]
fn a_record_keeps_the_kinds_outcomes_and_keys_of_a_newer_release() {
    let sandbox = Sandbox::new().with_repo();
    sandbox.write("work/notes", "the person's");
    let hook = Hook::new(&sandbox);
    hook.start();
    sandbox.sh("work", "echo x >> README");
    assert_blocks(&hook.stop(), "check 1 of 5");
    let finding = json!({"kind": "from_the_future", "summary": "Later.", "place": {"tree": "a"}});
    let mut record = read_json(&sandbox, RECORD);
    record["last"]["findings"] = json!([finding]);
    record["last"]["outcome"] = json!("postponed");
    let places = [
        "",
        "/origin",
        "/origin/settings",
        "/origin/baseline",
        "/origin/baseline/files/notes",
    ];
    for place in places {
        record.pointer_mut(place).unwrap()["later"] = json!({"a": [1]});
    }
    sandbox.write(RECORD, record.to_string());

    assert_silent(&hook.send("SessionEnd"));
    let ended = log(&sandbox).pop().unwrap();
    assert_eq!(ended["findings"], json!([finding]));
    assert_eq!(ended["outcome"], "postponed");

    assert_blocks(&hook.stop(), "check 2 of 5");
    assert_eq!(sandbox.read(RECORD).matches("\"schema\"").count(), 1);
    let rewritten = read_json(&sandbox, RECORD);
    for place in places {
        assert_eq!(
            rewritten.pointer(place).unwrap()["later"],
            json!({"a": [1]}),
            "{place}"
        );
    }
}

#[test]
fn the_log_shows_the_kinds_events_and_keys_of_a_newer_release() {
    let sandbox = Sandbox::new();
    let line = |event: &str, outcome: &str| {
        json!({
            "schema": 1, "time": "2026-01-01T00:00:00Z", "event": event, "host": "later",
            "session": "s1", "directory": "/", "outcome": outcome, "continuation": null,
            "findings": [{"kind": "from_the_future", "summary": "Later.", "place": 1}],
            "notes": [], "duration_ms": 1, "level": "ship",
        })
    };
    let lines = [
        line("stop", "work_remains"),
        line("wake\u{1b}[2J", "postponed\u{1b}[2J"),
    ];
    sandbox.write(
        format!("{GATE}/logs/2026-01-01.jsonl"),
        format!("{}\n{}\n", lines[0], lines[1]),
    );
    assert_eq!(log(&sandbox), lines);
    let shown = maestro(&sandbox, &["log"]);
    assert_eq!(shown.stderr, "");
    assert_eq!(shown.stdout.matches("Later.").count(), 2);
    assert!(shown.stdout.contains("wake") && shown.stdout.contains("postponed"));
    assert!(!shown.stdout.contains("[2J"));
}

#[test]
fn a_torn_record_is_logged_as_unverified() {
    for torn in TORN {
        let sandbox = after("echo x >> README");
        sandbox.write(RECORD, torn);
        let hook = Hook::new(&sandbox);
        assert_allows(&hook.stop(), "s1.json is damaged");
        assert_allows(&hook.send("SessionEnd"), "s1.json is damaged");
        let entries = log(&sandbox);
        assert_eq!(entries.len(), 2, "{torn:?}");
        for entry in entries {
            assert_eq!(entry["outcome"], "unverified");
            assert!(entry["notes"][0].as_str().unwrap().contains("is damaged"));
        }
    }
}

#[test]
fn a_torn_record_is_replaced_at_a_start() {
    for (torn, source) in TORN
        .into_iter()
        .zip(["startup", "resume"].into_iter().cycle())
    {
        let sandbox = after("true");
        sandbox.write(RECORD, torn);
        let hook = Hook::new(&sandbox);
        hook.with("source", source).start();
        sandbox.sh("work", "echo x >> README");
        assert_blocks(&hook.stop(), "README");
    }
}

#[test]
fn work_from_before_a_torn_record_does_not_pass_for_done() {
    for work in ["echo x >> README", "git commit -qm work --allow-empty"] {
        let sandbox = after(work);
        sandbox.write(RECORD, "");
        let hook = Hook::new(&sandbox);
        hook.with("source", "resume").start();
        assert_allows(&hook.stop(), "record was damaged");
        assert_eq!(outcomes(&sandbox), ["unverified"]);
    }
    let sandbox = after("true");
    sandbox.write(RECORD, "");
    Hook::new(&sandbox).with("source", "resume").start();
    assert_silent(&Hook::new(&sandbox).stop());
}

#[test]
fn an_older_session_does_not_stand_in_for_a_torn_one() {
    let sandbox = after("true");
    sandbox.sh(
        GATE,
        "touch -t 202001010000 sessions/s1.json; : > sessions/s2.json",
    );
    let ran = maestro(&sandbox, &["check", "--session", "last"]);
    assert!(
        ran.code == Some(2) && ran.stderr.contains("s2.json is damaged"),
        "{ran:#?}"
    );
}

#[test]
fn a_value_that_a_newer_release_pinned_is_logged_and_replaced_at_a_start() {
    let sandbox = after("true");
    let mut record = read_json(&sandbox, RECORD);
    record["origin"]["settings"]["project"]["scope"] = json!("task");
    sandbox.write(RECORD, record.to_string());
    let hook = Hook::new(&sandbox);
    assert_allows(&hook.stop(), "unknown variant `task`");
    assert_eq!(outcomes(&sandbox), ["unverified"]);
    hook.start();
    sandbox.sh("work", "echo x >> README");
    assert_blocks(&hook.stop(), "README");
}

#[test]
fn a_torn_approval_or_pass_is_replaced() {
    let sandbox = project("[[verify]]\nname = 'tests'\nrun = 'true'");
    let check = || maestro(&sandbox, &["check"]).stdout;
    maestro(&sandbox, &["trust"]);
    check();
    for folder in ["trust", "passes"] {
        sandbox.write(only_record(&sandbox, folder), TORN[1]);
    }
    assert!(check().contains("they are not trusted"));
    assert_eq!(maestro(&sandbox, &["trust"]).code, Some(0));
    assert!(!check().contains("it has passed on this content"));
    assert!(check().contains("it has passed on this content"));
}

#[test]
fn an_approval_with_a_newer_releases_keys_holds_and_keeps_them() {
    let sandbox = project("[[verify]]\nname = 'tests'\nrun = 'true'");
    maestro(&sandbox, &["trust"]);
    let path = only_record(&sandbox, "trust");
    let mut approval = read_json(&sandbox, &path);
    approval["later"] = json!(1);
    approval["verify"][0]["later"] = json!(2);
    sandbox.write(&path, approval.to_string());
    assert_eq!(maestro(&sandbox, &["check"]).code, Some(0));
    maestro(&sandbox, &["trust"]);
    assert_eq!(read_json(&sandbox, &path), approval);
}

#[test]
fn what_a_killed_writer_left_is_pruned_and_nothing_else() {
    let sandbox = after("true");
    sandbox.sh(
        GATE,
        "for folder in sessions passes trust; do
            mkdir -p $folder
            touch -t 202001010000 $folder/.maestro-tmp-old $folder/.other-tmp
            touch $folder/.maestro-tmp-live
        done",
    );
    assert_silent(&Hook::new(&sandbox).stop());
    for folder in ["sessions", "passes", "trust"] {
        let left = sandbox.sh(&format!("{GATE}/{folder}"), "echo .*tmp*");
        assert_eq!(left, ".maestro-tmp-live .other-tmp", "{folder}");
    }
}
