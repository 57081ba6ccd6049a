//! Logs that are torn, oddly saved, or not logs at all.

use maestro::transcripts::Transcript;
use proptest::prelude::*;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::logs::{self, Claude, REAL, analysed, each, pick, real, sessions};
use crate::support::sandbox::Sandbox;

/// Asserts that `damage` costs each real log `skipped` lines, and nothing else.
fn assert_survives(skipped: u64, damage: impl Fn(&str) -> String) {
    for (name, _) in REAL {
        let mut expected = analysed(real(name));
        expected["skipped_lines"] = json!(skipped);
        assert_eq!(analysed(damage(&real(name))), expected, "{name}");
    }
}

fn with_second_line(log: &str, line: &str) -> String {
    log.replacen('\n', &format!("\n{line}\n"), 1)
}

#[test]
fn a_torn_line_is_skipped_wherever_it_is() {
    const TORN: &str = r#"{"type":"user","message":{"content":"kee"#;
    assert_survives(1, |log| format!("{log}{TORN}"));
    assert_survives(2, |log| format!("{TORN}\n{}", with_second_line(log, TORN)));
}

#[test]
fn line_ends_blank_lines_and_a_byte_order_mark_change_nothing() {
    assert_survives(0, |log| {
        format!("\u{feff}{}", log.trim_end().replace('\n', "\r\n \r\n"))
    });
}

#[test]
fn an_unknown_record_of_any_shape_is_passed_over() {
    let unknown = r#"{"type":"hologram","message":7,"payload":[],"id":{},"cwd":1}"#;
    assert_survives(0, |log| with_second_line(log, unknown));
    assert_survives(0, |log| format!("{unknown}\n{log}"));
}

#[test]
fn json_that_is_no_record_is_skipped() {
    let deep = format!(r#"{{"type":{}"#, "[".repeat(100_000));
    assert_survives(3, |log| with_second_line(log, &format!("[]\nnull\n{deep}")));
}

#[test]
fn a_line_of_50_mb_is_skipped() {
    let text = "x".repeat(50_000_000);
    let line = format!(r#"{{"type":"user","message":{{"content":"{text}"}}}}"#);
    let log = real(logs::CLAUDE_HEADLESS);
    let mut expected = analysed(&log);
    expected["skipped_lines"] = json!(1);
    assert_eq!(analysed(with_second_line(&log, &line)), expected);
}

#[test]
fn half_a_surrogate_pair_or_a_broken_byte_costs_one_character() {
    let messages = [
        (logs::CLAUDE_INTERACTIVE, "List the files"),
        (logs::CODEX_DIRECT, "Commit the change"),
        (logs::DROID, "Add b.txt and commit it"),
        (logs::PI_HEADLESS, "Change alpha to beta in a.txt"),
    ];
    for (name, message) in messages {
        for broken in [&br"\ud83d"[..], b"\xff"] {
            let log = real(name);
            let parts: Vec<&[u8]> = log.split(message).map(str::as_bytes).collect();
            let session = analysed(parts.join(&[message.as_bytes(), broken].concat()[..]));
            let expected = json!([format!("{message}\u{fffd}"), 0]);
            assert_eq!(pick(&session, &["title", "skipped_lines"]), expected);
        }
    }
    let log = Claude::new("s", "2026-12-01T10:00:00Z").calls(
        "Bash",
        &json!({"command": "CUT"}),
        Err("CUT"),
    );
    let errors = &analysed(log.text().replace("CUT", r"a\udc00"))["errors"];
    assert_eq!(
        pick(errors, &["0/input", "0/text"]),
        json!(["a\u{fffd}", "a\u{fffd}"])
    );
}

#[test]
fn a_compressed_log_that_is_cut_short_keeps_its_start() {
    // Several blocks long, so that the first ones are whole.
    let filler = "{\"type\":\"world_state\"}\n".repeat(20_000);
    let log = real(logs::CODEX_DIRECT) + &filler;
    let packed = compress_to_vec(log.as_bytes(), CompressionLevel::Uncompressed);
    let session = analysed(&packed[..packed.len() - 1000]);
    assert_eq!(
        each(&session["timeline"], "text"),
        json!(["Commit the change", "keep going"])
    );
    assert_eq!(session["skipped_lines"], 1);
}

#[test]
fn an_empty_foreign_or_newer_file_gets_a_message_and_stays_as_it_is() {
    let sandbox = Sandbox::new();
    let files: [(&str, &[u8]); 6] = [
        ("empty", b""),
        ("blank", b"\xef\xbb\xbf\r\n\n"),
        ("notes", b"# Notes\n"),
        ("users", b"{\"type\":\"user\",\"name\":\"dev\"}\n"),
        ("picture", b"\x89PNG\r\n\x1a\n\0\0"),
        ("newer", b"{\"_meta\":{\"version\":2,\"cwd\":[]}}\n"),
    ];
    let messages = files.map(|(name, content)| {
        let path = sandbox.write(name, content);
        let ran = sessions(&sandbox, &[name]);
        assert_eq!((ran.code, &*ran.stdout), (Some(2), ""), "{name}");
        assert_eq!(std::fs::read(path).unwrap(), content);
        ran.stderr
    });
    insta::assert_snapshot!(messages.concat());
}

/// Puts `junk` in place of the `index`th value inside `value`.
fn spoil(value: &mut Value, index: &mut usize, junk: &Value) {
    let inner: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    for value in inner {
        *index = index.wrapping_sub(1);
        if *index == 0 {
            value.clone_from(junk);
        }
        spoil(value, index, junk);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases / 4, ..Default::default() })]

    #[test]
    fn junk_and_mutated_logs_never_panic(
        which in 0..REAL.len(),
        places in prop::collection::vec(1..40usize, 50),
        junk in prop::sample::select(vec![
            json!(null), json!(u64::MAX), json!(-1e300), json!("é"), json!([[]]), json!({}),
            json!("-009999-01-03T00:00:00Z"),
        ]),
        bytes in prop::collection::vec(any::<u8>(), 0..200),
        at in any::<prop::sample::Index>(),
    ) {
        let log = real(REAL[which].0);
        let rows = log.lines().zip(places).map(|(line, mut place)| {
            let mut row = serde_json::from_str(line).unwrap();
            spoil(&mut row, &mut place, &junk);
            row
        });
        let mut log = logs::jsonl(rows).into_bytes();
        let at = at.index(log.len());
        log.splice(at..at, bytes);

        let sandbox = Sandbox::new();
        let path = sandbox.write("log.jsonl", log);
        let expected = 2 * i32::from(Transcript::open(path).map(Iterator::count).is_err());
        let ran = sessions(&sandbox, &["log.jsonl", "--html", "page.html"]);
        prop_assert_eq!(ran.code, Some(expected), "{}", ran.stderr);
    }
}
