//! Logs that lag, grow, break and are replaced, and the stored form.

use std::fs;

use serde_json::json;

use super::claude::{bash, prompt, result, said};
use super::{Logs, Timeline, lines, second, shown, stored};
use crate::transcripts::lines::MAX_LINE_BYTES;
use crate::transcripts::timeline::{CallKind, Reading};

fn reading(text: &str, last_message: &str) -> Reading {
    Timeline::default().read_on(&Logs::with(text).path, Some(last_message))
}

fn turn(at: i64, file: &str) -> String {
    let command = format!("touch {file}");
    lines(&[
        bash(at, file, &command),
        result(at + 1, file),
        said(at + 1, "Done."),
    ])
}

#[test]
fn an_unknown_format_is_unusable_and_a_missing_log_absent() {
    let newer = r#"{"_meta":{"version":99}}"#;
    for text in ["plain text\n", "{\"kind\":\"turn\"}\n", "[1]", newer] {
        assert_eq!(reading(text, "Done."), Reading::Unusable, "{text}");
    }
    for text in ["", r#"{"type":"user","sessionId":"s"}"#] {
        assert_eq!(reading(text, "Done."), Reading::Absent, "{text}");
    }
    let path = &Logs::at("s.jsonl");
    let read = |path: &std::path::Path| Timeline::default().read_on(path, None);
    assert_eq!(read(&path.path), Reading::Absent);
    assert_eq!(read(&path.path.join("no folder")), Reading::Unusable);
}

#[test]
fn the_end_of_the_turn_is_known_by_its_last_words() {
    let whole = turn(1, "a");
    assert_eq!(reading(&whole, "Well.\nDone.\n"), Reading::Complete);
    assert_eq!(reading(&whole, "Later."), Reading::Lagging);
    assert_eq!(reading(&whole, " "), Reading::Incomplete);
    let go_on = whole.clone() + &lines(&[prompt(5, "Go on.")]);
    assert_eq!(reading(&go_on, "Done."), Reading::Lagging);
    assert_eq!(
        reading(&(whole.clone() + "{\"ty"), "Done."),
        Reading::Lagging
    );
    assert_eq!(reading(&(whole + "{\"ty\n"), "Done."), Reading::Incomplete);
}

#[test]
fn a_failed_request_ends_a_turn_until_something_else_happens() {
    let mut error = said(5, "API Error");
    error["isApiErrorMessage"] = true.into();
    let (logs, mut timeline) = (Logs::with(&lines(&[error])), Timeline::default());
    assert_eq!(timeline.read_on(&logs.path, None), Reading::Complete);
    assert!(timeline.ends_in_error());
    logs.append(&lines(&[prompt(6, "Again.")]));
    timeline.read_on(&logs.path, None);
    assert!(!timeline.ends_in_error());
    assert_eq!(timeline.last_activity(), Some(second(6)));
}

#[test]
fn a_line_that_cannot_be_read_is_an_unknown_stretch() {
    for line in ["{\"torn".to_owned(), "x".repeat(MAX_LINE_BYTES + 1)] {
        let logs = Logs::with(&lines(&[prompt(1, "Go.")]));
        logs.append(&(line + "\n"));
        logs.append(&lines(&[result(3, "lost"), said(4, "Done.")]));
        assert_eq!(logs.calls(), ["1..4 Unknown"]);
    }
}

#[test]
fn a_half_written_line_is_read_once_it_is_whole() {
    let text = turn(1, "a") + &turn(3, "b");
    let (logs, mut timeline) = (Logs::with(&turn(0, "first")), Timeline::default());
    for piece in text.as_bytes().chunks(7) {
        logs.append(str::from_utf8(piece).unwrap());
        timeline.read_on(&logs.path, None);
    }
    assert_eq!(shown(&timeline), logs.calls());
    assert_eq!(timeline.calls().len(), 3);
}

#[test]
fn only_what_the_log_has_gained_is_read() {
    let padding = lines(&[prompt(3, &"x".repeat(2000))]);
    let (logs, mut timeline) = (Logs::with(&(turn(1, "a") + &padding)), Timeline::default());
    timeline.read_on(&logs.path, None);
    let before = timeline.clone();
    timeline.read_on(&logs.path, None);
    assert_eq!(timeline, before);
    // Reading the start again would show this change.
    fs::write(&logs.path, turn(1, "z") + &padding + &turn(5, "b")).unwrap();
    timeline.read_on(&logs.path, None);
    assert_eq!(
        shown(&timeline),
        ["1..2 Command +/w/a @/w", "5..6 Command +/w/b @/w"]
    );
}

#[test]
fn a_log_that_shrank_or_was_replaced_is_read_anew() {
    let (logs, mut timeline) = (
        Logs::with(&(turn(1, "a") + &turn(3, "b"))),
        Timeline::default(),
    );
    for text in [String::new(), turn(5, "c"), turn(7, "d") + &turn(9, "e")] {
        timeline.read_on(&logs.path, None);
        fs::write(&logs.path, &text).unwrap();
        timeline.read_on(&logs.path, None);
        assert_eq!(shown(&timeline), Logs::with(&text).calls());
    }
}

#[test]
fn compacting_bounds_the_calls_and_keeps_their_times_and_the_long_pauses() {
    let time = |n: i64| n * 3 + if n >= 100 { 3600 } else { 0 };
    let text: String = (0..1500).map(|n| turn(time(n), &format!("f{n}"))).collect();
    let (logs, mut timeline) = (Logs::with(&text), Timeline::default());
    timeline.read_on(&logs.path, None);
    timeline.compact(second(time(200)));
    let calls = stored(&timeline).calls();
    assert_eq!(calls.len(), 1000);
    assert!(
        calls[50..]
            .iter()
            .all(|call| call.kind == CallKind::Command)
    );
    let is_covered = |at| {
        calls
            .iter()
            .any(|call| call.began <= at && Some(at) <= call.ended)
    };
    assert!((0..1500).all(|n| is_covered(second(time(n)))));
    assert!(!is_covered(second(1000)));
    let written = calls.iter().flat_map(|call| &call.written);
    assert_eq!(written.count(), 1300);
    let before = timeline.clone();
    timeline.compact(second(time(200)));
    assert_eq!(timeline, before);
}

#[test]
fn the_stored_form_holds_no_text_and_may_gain_keys_and_kinds() {
    let text = lines(&[bash(1, "a", "KEY=secret make"), said(2, "It is secret.")]);
    let (logs, mut timeline) = (Logs::with(&text), Timeline::default());
    timeline.read_on(&logs.path, None);
    let mut json = serde_json::to_value(&timeline).unwrap();
    assert!(!json.to_string().contains("secret"));
    json["later"] = true.into();
    json["log"]["later"] = true.into();
    json["calls"] = json!([{"began": second(0), "kind": "later", "later": true}]);
    let later: Timeline = serde_json::from_value(json).unwrap();
    assert_eq!(shown(&later), ["0.. Unknown", "1.. Unknown @/w"]);
}
