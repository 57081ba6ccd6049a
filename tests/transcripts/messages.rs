//! Which rows of a Claude Code log are a person's, and which of those are nudges where they stand.

use serde_json::{Value, json};

use crate::logs::{Claude, analysed, each, json_of, pick};
use crate::support::sandbox::Sandbox;

fn started() -> Claude {
    Claude::new("s", "2026-12-01T09:00:00Z").person("Sort the report by date")
}

/// The kind of `message`, as the answer to what `log` ends with.
fn kind_after(log: Claude, message: &str) -> Value {
    let session = analysed(log.after(1).person(message).text());
    session["timeline"].as_array().unwrap().last().unwrap()["nudge"].clone()
}

fn assert_kinds(expected: &[(&str, Option<&str>)]) {
    for (message, kind) in expected {
        let found = kind_after(started().says("Sorted."), message);
        assert_eq!(found, json!(kind), "{message}");
    }
}

/// A `user` row as older versions write it, with no word of its source.
fn unmarked(content: impl Into<Value>) -> Value {
    json!({"type": "user", "message": {"content": content.into()}})
}

fn queue(operation: &str, content: Option<&str>) -> Value {
    json!({"type": "queue-operation", "operation": operation, "content": content})
}

fn texts(log: &Claude) -> Value {
    each(&analysed(log.text())["timeline"], "text")
}

#[test]
fn a_question_that_brings_a_new_task_is_no_nudge() {
    assert_kinds(&[
        ("can we split the loader in pkg/load.go", None),
        ("next: can we hide the footer on the start page?", None),
        (
            "is there a fixture for the exporter? if so, update the pr",
            None,
        ),
    ]);
}

#[test]
fn a_choice_a_value_or_a_refusal_is_no_nudge() {
    assert_kinds(&[
        ("do 2", None),
        ("push it to 80", None),
        ("fine, but we don't need to push", None),
    ]);
}

#[test]
fn good_news_and_a_bug_report_are_no_nudges() {
    assert_kinds(&[
        ("there are no merge conflicts", None),
        ("no new comments", None),
        ("CI is no longer failing", None),
        ("commit? no", None),
        ("still broken", None),
        ("the request failed again", None),
        ("make the line green", None),
        ("wrong commit", None),
    ]);
}

#[test]
fn everyday_nudges_have_their_kinds() {
    assert_kinds(&[
        (
            "my quota was reset. go on from where you left off",
            Some("keep_going"),
        ),
        ("have you pushed?", Some("commit_and_push")),
        ("make separate commits", Some("commit_and_push")),
        (
            "we have merge conflicts with develop",
            Some("resolve_conflicts"),
        ),
        ("rebase and fix conflicts", Some("resolve_conflicts")),
        ("you broke the build", Some("fix_ci")),
        ("run make test", Some("run_tests")),
        ("run all the tests", Some("run_tests")),
        ("start step 4", Some("keep_going")),
        (
            "look at the new reviews from greptile",
            Some("address_review"),
        ),
    ]);
}

#[test]
fn what_came_before_decides_a_message_that_is_unclear_alone() {
    let offer = |text| kind_after(started().says(text), "yes please");
    assert_eq!(offer("Sorted. Want me to commit this?"), "commit_and_push");
    assert_eq!(offer("Sorted. Want me to drop the old table?"), json!(null));
    assert_eq!(offer("Sorted."), json!(null));

    let failure = json!({"type": "assistant", "isApiErrorMessage": true,
        "message": {"content": "API Error: 500"}});
    assert_eq!(kind_after(started().row(failure), "hello?"), "keep_going");
    assert_eq!(kind_after(started().says("Sorted."), "hello?"), json!(null));
}

#[test]
fn a_slash_command_is_a_nudge_by_its_name_and_never_a_message() {
    let commands = [
        ("/commit", "", Some("commit_and_push")),
        (
            "/git:commit-push",
            "Sort the report",
            Some("commit_and_push"),
        ),
        ("/fix-ci", "", Some("fix_ci")),
        ("/fix-ci", "by moving to the new runner image", None),
        ("/pr", "review 123", None),
        ("/resume", "", None),
        ("/model", "", None),
    ];
    for (name, arguments, kind) in commands {
        let session = analysed(started().says("Sorted.").command(name, arguments).text());
        let counts = json!([1, u8::from(kind.is_some())]);
        assert_eq!(
            pick(&session, &["human_messages", "nudges"]),
            counts,
            "{name}"
        );
        assert_eq!(session["timeline"][1]["nudge"], json!(kind), "{name}");
    }
    let as_task = Claude::new("s", "2026-12-01T09:00:00Z").command("/commit", "");
    assert_eq!(analysed(as_task.text())["nudges"], 0);
}

#[test]
fn the_hosts_own_text_is_not_a_persons() {
    const PLAN: &str = "Implement the following plan:\n\n1. Read the dates.";
    let notices = [
        "Operation stopped by hook: the tree is locked",
        "Unknown skill: neaten",
        PLAN,
    ];
    let log = notices
        .map(unmarked)
        .into_iter()
        .fold(started(), Claude::row);
    assert_eq!(texts(&log), json!(["Sort the report by date"]));
    // A row that names a person as its source is a person's, whatever it says.
    let typed = notices.into_iter().fold(started(), Claude::person);
    assert_eq!(analysed(typed.text())["human_messages"], 4);

    let planned = Claude::new("s", "2026-12-01T09:00:00Z").row(unmarked(PLAN));
    assert_eq!(kind_after(planned, "keep going"), "keep_going");
}

#[test]
fn a_message_that_only_the_queue_holds_counts_at_the_time_it_was_typed() {
    let log = started().says("Reading.").after(1);
    let log = log.row(queue("enqueue", Some("and push it"))).after(1);
    let log = log.row(queue("remove", None));
    let expected =
        json!({"at": "2026-12-01T09:01:00Z", "text": "and push it", "nudge": "commit_and_push"});
    for log in [log.clone(), log.says("Pushed.")] {
        let session = analysed(log.text());
        assert_eq!(session["human_messages"], 2);
        assert_eq!(session["timeline"][1], expected);
    }
}

#[test]
fn a_queued_message_counts_once_and_not_at_all_if_it_was_taken_back() {
    const TYPED: &str = "newest first";
    let attached =
        json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": TYPED}});
    let endings = [
        (vec![queue("remove", None), attached.clone()], 2),
        (vec![attached, queue("remove", None)], 2),
        (vec![queue("dequeue", None), unmarked(TYPED)], 2),
        (vec![queue("popAll", Some(TYPED))], 1),
        (vec![], 1),
    ];
    for (rows, messages) in endings {
        let typed = started().row(queue("enqueue", Some(TYPED)));
        let log = rows
            .iter()
            .cloned()
            .fold(typed, Claude::row)
            .says("Sorted.");
        assert_eq!(analysed(log.text())["human_messages"], messages, "{rows:?}");
    }
    let notice = queue(
        "enqueue",
        Some("<task-notification>done</task-notification>"),
    );
    let log = started().row(notice).row(queue("remove", None));
    assert_eq!(analysed(log.text())["human_messages"], 1);
}

#[test]
fn queued_messages_are_told_apart() {
    let typed = |log: Claude, text| {
        log.row(queue("enqueue", Some(text)))
            .row(queue("remove", None))
    };
    let attached = |text| json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}});
    let task = "Sort the report by date";

    let left_at_quit = started()
        .row(queue("enqueue", Some("never sent")))
        .person("Hello");
    let log = typed(left_at_quit, "/tmp/a.log has it");
    assert_eq!(texts(&log), json!([task, "Hello", "/tmp/a.log has it"]));

    let joined = typed(typed(started(), "one"), "two").row(attached("one\ntwo"));
    assert_eq!(texts(&joined), json!([task, "one\ntwo"]));

    let similar = typed(started(), "no").row(attached("now sort it"));
    assert_eq!(texts(&similar), json!([task, "now sort it", "no"]));
}

#[test]
fn a_fork_that_lacks_the_queues_rows_still_has_only_a_copy() {
    let original = started()
        .row(queue("enqueue", Some("go on")))
        .row(queue("remove", None));
    let original = original.calls("Bash", &json!({"command": "ls"}), Ok(json!({})));
    let mut fork = original.clone().after(5).says("Listed.");
    fork.id = "the-fork";
    fork.rows.retain(|row| row["type"] != "queue-operation");
    let sandbox = Sandbox::new();
    original.save(&sandbox);
    fork.save(&sandbox);
    assert_eq!(
        each(&json_of(&sandbox, &["--list"]), "tool_calls"),
        json!([0, 1])
    );
}

#[test]
fn a_message_in_the_row_of_a_tools_result_counts() {
    let beside = |text: &str| {
        let result = json!({"type": "tool_result", "tool_use_id": "t", "content": "ok"});
        texts(&started().row(unmarked(json!([result, {"type": "text", "text": text}]))))
    };
    let task = "Sort the report by date";
    assert_eq!(beside("then push"), json!([task, "then push"]));
    assert_eq!(beside("<system-reminder>Be brief"), json!([task]));
    assert_eq!(beside("[Request interrupted by user]"), json!([task]));
}

#[test]
fn a_joiner_stays_in_an_emoji_and_goes_from_a_word() {
    let log = started().person("👩\u{200d}💻 pass\u{200d}word");
    assert_eq!(texts(&log)[1], "👩\u{200d}💻 password");
}
