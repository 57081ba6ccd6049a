//! `--nudges`: the weeks, the hours, and how the sessions ended.

use serde_json::{Value, json};

use crate::logs::{Claude, analysed, each, json_of, jsonl, pick, sessions};
use crate::support::sandbox::Sandbox;

/// Twenty minutes of work, and an hour in which the agent waits.
fn works(log: Claude) -> Claude {
    log.after(20).says("Done.").after(60)
}

/// A week with four nudges, then one in which Maestro does the nudging.
fn before_and_after() -> Sandbox {
    let sandbox = Sandbox::new();
    let messages = [
        "keep going",
        "keep going",
        "now add push notifications",
        "push it",
        "CI is red",
        "address the review",
    ];
    let start = Claude::new("before", "2026-12-01T09:00:00Z");
    let talk = |log: Claude, text| works(log.person(text));
    messages.into_iter().fold(start, talk).save(&sandbox);
    for id in ["after-1", "after-2", "after-3"] {
        let log = Claude::new(id, "2026-12-08T09:00:00Z").person("Add a flag");
        log.after(10)
            .sent_back()
            .after(10)
            .says("Pushed.")
            .save(&sandbox);
    }
    let decision = |session: &str, minute: u8, outcome: &str, findings: Value| {
        json!({"schema": 1, "time": format!("2026-12-08T09:{minute}:01Z"), "event": "stop",
            "host": "claude", "session": session, "directory": "/p", "outcome": outcome,
            "findings": findings, "notes": [], "duration_ms": 12})
    };
    let unpushed = json!([{"kind": "unpushed", "summary": "1 commit is on no remote"}]);
    let log = [
        decision("after-1", 10, "work_remains", unpushed.clone()),
        decision("after-1", 20, "done", json!([])),
        decision("after-2", 20, "gave_up", unpushed),
        decision("before", 20, "done", json!([])),
    ];
    sandbox.write("home/.maestro/gate/logs/2026-12-08.jsonl", jsonl(log));
    sandbox
}

#[test]
fn the_gates_log_says_how_the_continued_sessions_ended() {
    let sandbox = before_and_after();
    let outcomes = json!({"done": 1, "gave_up": 1, "unknown": 1});
    assert_eq!(json_of(&sandbox, &["--nudges"])["outcomes"], outcomes);

    let session = json_of(&sandbox, &["after-1"]);
    let kinds = ["human", "continuation", "decision", "assistant", "decision"];
    assert_eq!(each(&session["events"], "type"), json!(kinds));
    assert_eq!(session["events"][4]["at"], "2026-12-08T09:20:00.988Z");
    assert_eq!(session["outcome"], "done");
    sessions(&sandbox, &["--html", "page.html"]);
    let verdict = "<b>Verdict</b><p>gave up: 1 commit is on no remote</p><span>12 ms</span>";
    assert!(sandbox.read("page.html").contains(verdict));
}

#[test]
fn the_weeks_show_before_and_after() {
    let sandbox = before_and_after();
    let trend = json_of(&sandbox, &["--nudges"]);
    let figures = [
        "sessions",
        "active_hours",
        "nudges",
        "minutes_between_nudges",
        "maestro_continuations",
    ];
    assert_eq!(
        each(&trend["weeks"], "week"),
        json!(["2026-11-30", "2026-12-07"])
    );
    assert_eq!(
        pick(&trend["weeks"][0], &figures),
        json!([1, 2.0, 4, 30.0, 0])
    );
    assert_eq!(
        pick(&trend["weeks"][1], &figures),
        json!([3, 1.0, 0, null, 3])
    );
    assert_eq!(pick(&trend, &figures), json!([4, 3.0, 4, 45.0, 3]));
    let one_each = json!({"keep_going": 1, "commit_and_push": 1, "fix_ci": 1, "address_review": 1,
        "resolve_conflicts": 0, "run_tests": 0});
    assert_eq!(trend["nudges_by_kind"], one_each);
    insta::assert_snapshot!(sessions(&sandbox, &["--nudges"]).stdout);
}

#[test]
fn a_session_is_split_at_the_local_start_of_a_week_and_at_since() {
    let mut sandbox = Sandbox::new();
    let sunday = Claude::new("s", "2026-12-06T22:00:00Z").person("Add a flag");
    works(works(sunday).person("go on"))
        .person("go on")
        .save(&sandbox);
    let nudges = |sandbox: &Sandbox, filters: &[&str]| {
        each(
            &json_of(sandbox, &[&["--nudges"], filters].concat())["weeks"],
            "nudges",
        )
    };
    assert_eq!(nudges(&sandbox, &[]), json!([1, 1]));
    assert_eq!(nudges(&sandbox, &["--since", "2026-12-07"]), json!([1]));
    assert_eq!(json_of(&sandbox, &["--nudges"])["sessions"], 1);
    sandbox.set("TZ", "CET-1");
    assert_eq!(nudges(&sandbox, &[]), json!([0, 2]));
}

#[test]
fn a_long_silence_counts_as_half_an_hour_and_a_clock_set_back_as_nothing() {
    let log = Claude::new("s", "2026-12-01T09:00:00Z").person("Start");
    let log = log
        .after(600)
        .says("One")
        .after(-60)
        .says("Two")
        .after(60)
        .says("Three");
    assert_eq!(analysed(log.text())["active_hours"], 0.5);
}

#[test]
fn a_slash_command_gives_the_task_and_the_wait_for_it_is_not_work() {
    let command = json!({"type": "user", "message": {"content": "<command-name>/review"}});
    let compaction = json!({"type": "system", "subtype": "compact_boundary"});
    let log = works(Claude::new("s", "2026-12-01T09:00:00Z").row(command.clone()));
    let log = works(works(log.person("keep going")).row(command)).row(compaction);
    let figures = ["human_messages", "nudges", "active_hours"];
    assert_eq!(pick(&analysed(log.text()), &figures), json!([1, 1, 1.0]));
}
