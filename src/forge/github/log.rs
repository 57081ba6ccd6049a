//! The form of an Actions log: timestamps, steps, and the runner's marks.

use crate::forge::model::JobLog;
use crate::forge::runner::without_timestamps;
use crate::untrusted::Redactor;

pub const ERROR_MARK: &str = "##[error]";
pub const STEP_MARK: &str = "##[group]Run ";
/// The runner's lines that say nothing about the work.
const MARKUP: [&str; 4] = ["##[group]", "##[endgroup]", "##[debug]", "##[command]"];
/// The lines with which the runner starts to clean up.
const CLEAN_UP: [&str; 2] = ["Post job cleanup.", "Cleaning up orphan processes"];

/// What each step with an error printed up to that error, or what all printed if none has one.
#[must_use]
pub fn failed_steps(log: &str, redactor: &Redactor) -> JobLog {
    // Secrets go before anything is cut, since half of one is not recognised.
    let log = redactor.scrub(&without_timestamps(log));
    let lines: Vec<&str> = log
        .lines()
        .take_while(|line| !CLEAN_UP.contains(line))
        .collect();
    let steps: Vec<&[&str]> = lines
        .chunk_by(|_, next| !next.starts_with(STEP_MARK))
        .map(without_heading)
        .collect();
    let mut kept = Vec::new();
    for step in &steps {
        if let Some(last_error) = step.iter().rposition(|line| is_error(line)) {
            kept.extend_from_slice(&step[..=last_error]);
        }
    }
    if kept.is_empty() {
        kept = steps.concat();
    }
    kept.retain(|line| !MARKUP.iter().any(|mark| line.starts_with(mark)));
    JobLog {
        text: kept.join("\n"),
        error_mark: ERROR_MARK,
    }
}

/// A step opens with a group that repeats its script and its environment.
fn without_heading<'a, 'b>(step: &'a [&'b str]) -> &'a [&'b str] {
    if !step.first().is_some_and(|line| line.starts_with(STEP_MARK)) {
        return step;
    }
    match step.iter().position(|line| *line == "##[endgroup]") {
        Some(end) if !step[..end].iter().any(|line| is_error(line)) => &step[end..],
        _ => step,
    }
}

fn is_error(line: &str) -> bool {
    line.starts_with(ERROR_MARK)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::forge::excerpt::{self, MAX_LINE_BYTES};

    const SAMPLE: &str = include_str!("../../../hooks-fixtures/ci-logs/jest.txt");

    fn excerpt(log: &str, redactor: &Redactor, max_bytes: usize) -> String {
        excerpt::excerpt(&failed_steps(log, redactor), redactor, max_bytes)
    }

    fn of(log: &str) -> String {
        excerpt(log, &Redactor::default(), 200)
    }

    #[test]
    fn an_unknown_tool_gives_its_last_lines() {
        let log = format!("{}the widget is bent\n##[error]exit 1", "busy\n".repeat(99));
        assert!(of(&log).ends_with("busy\nthe widget is bent\nexit 1"));
    }

    #[test]
    fn every_step_that_failed_is_shown_and_no_other() {
        let step = |name, end| format!("{STEP_MARK}x\nenv: y\n##[endgroup]\n{name}\n{end}\n");
        let log = [
            step("lint", "##[error]exit 1"),
            step("build", ""),
            step("test", "##[error]exit 2"),
            "Post job cleanup.\n##[error]no cache".to_owned(),
        ];
        assert_eq!(of(&log.concat()), "lint\nexit 1\ntest\nexit 2");
    }

    #[test]
    fn a_windows_runners_log_reads_the_same() {
        let log =
            "2026-01-01T00:00:00.1234567Z bent\n2026-01-01T00:00:01.0000000Z ##[error]exit 1\n";
        assert_eq!(of(log), "bent\nexit 1");
        assert_eq!(
            of(&format!("\u{feff}{}", log.replace('\n', "\r\n"))),
            of(log)
        );
    }

    #[test]
    fn a_secret_is_removed_before_its_line_is_cut() {
        let redactor = Redactor::default().with_secret("hunter2-hunter2");
        let log = format!("{} hunter2-hunter2", "x".repeat(MAX_LINE_BYTES - 8));
        assert!(!excerpt(&log, &redactor, 1000).contains("hunter"));
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(32))]
        #[test]
        fn any_log_gives_bounded_plain_text(
            at in 0..SAMPLE.len(),
            junk in r"(\PC|\n|\r|\x1b\[|##\[error\]|##\[group\]Run |##\[endgroup\]){0,60}",
            max_bytes in 0..2000_usize,
        ) {
            let (start, end) = SAMPLE.split_at(SAMPLE.floor_char_boundary(at));
            let shown = excerpt(&[start, &junk, end].concat(), &Redactor::default(), max_bytes);
            prop_assert!(shown.len() <= max_bytes);
            prop_assert!(!shown.contains(['\x1b', '\r']));
        }
    }
}
