//! From a job's log to the lines that explain its failure.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use crate::untrusted::{Redactor, head};

/// How the runner marks an error, a step's start, and the start of its clean-up.
pub(super) const ERROR_MARK: &str = "##[error]";
const STEP_MARK: &str = "##[group]Run ";
const CLEAN_UP: [&str; 2] = ["Post job cleanup.", "Cleaning up orphan processes"];

const MAX_LINE_BYTES: usize = 300;
/// What quoting adds to a line.
const LINE_OVERHEAD: usize = 3;
/// A tool's closing summary.
const LAST_LINES: usize = 2;
const GAP: &str = "...";

/// Lines that name or place a failure, with how many lines before and after belong to it.
const SIGNS: [(&str, usize, usize); 13] = [
    // cargo
    (r"^---- .+ ----$", 0, 0),
    (r"panicked at ", 0, 4),
    (r"^error(\[\w+\])?: ", 0, 6),
    // pytest
    (r"^_+ .+ _+$", 0, 0),
    (r"^E  ", 1, 0),
    (r"^\S+\.py:\d+: |^(FAILED|ERROR) \S+\.py", 0, 0),
    // jest
    (r"^\s*● ", 0, 4),
    (r"^\s*> +\d+ \||^\s+at .+:\d+:\d+\)?$", 0, 0),
    // go test, which prints a test's messages before its verdict under -v and after it otherwise
    (r"^\s*--- FAIL: ", 2, 3),
    (r"^panic: |^\S+\.go:\d+:\d+: ", 0, 2),
    // tsc, and compilers that write `file:line: error`
    (r"\berror TS\d+: |:\d+: (fatal )?error\b", 0, 1),
    // The runner, and anything else
    (r"^##\[error\]", 0, 0),
    (r"^\s*(\w*Error\b|FAIL\b|not ok |fatal: )", 0, 2),
];

static SIGN: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(SIGNS.map(|(pattern, ..)| pattern)).expect("the patterns are valid")
});

/// Passing tests, progress, and stack frames in other people's code.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
          ^\s*$ | ^\#\#\[(group|endgroup|debug|command)\]
        | ^test\ .+\ \.\.\.\ (ok|ignored.*)$
        | ^\ +(Compiling|Checking|Downloading|Downloaded|Updating|Finished)\x20
        | \ (PASSED|SKIPPED)\ .*%\]$
        | ^\s*(✓|PASS\ |---\ (PASS|SKIP):|===\ (RUN|PAUSE|CONT|NAME)\ ) | ^(ok|\?)\ +\t | ^go:\ downloading
        | ^\s+\d+:\ (<|__rust|core::|std::) | ^\s+at\ .*(/rustc/|node_modules/|node:internal)";
    Regex::new(pattern).expect("the pattern is valid")
});

static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\u{feff}?[0-9]{4}-[0-9-]{5}T[0-9:.]+Z ?").expect("the pattern is valid")
});

/// The lines of `log` that explain why it failed, in about `max_bytes` once they are quoted.
pub fn excerpt(log: &str, redactor: &Redactor, max_bytes: usize) -> String {
    // Secrets go before anything is cut, since half of one is not recognised.
    let log = redactor.scrub(&TIMESTAMP.replace_all(log, ""));
    let lines: Vec<_> = failed_steps(&log)
        .into_iter()
        .filter(|line| !NOISE.is_match(line))
        .map(|line| head(line.trim_end(), MAX_LINE_BYTES))
        .collect();
    let mut shown = Vec::new();
    let mut next = 0;
    for index in choose(&lines, max_bytes) {
        if index > next && !shown.is_empty() {
            shown.push(GAP);
        }
        shown.push(lines[index].trim_start_matches(ERROR_MARK));
        next = index + 1;
    }
    shown.join("\n")
}

/// What the steps with an error printed up to that error, or what all printed if none has one.
fn failed_steps(log: &str) -> Vec<&str> {
    let is_work = |line: &&str| !CLEAN_UP.contains(line);
    let lines: Vec<_> = log.lines().take_while(is_work).collect();
    let steps = lines
        .chunk_by(|_, next| !next.starts_with(STEP_MARK))
        .map(without_heading);
    let failed = steps.clone().filter_map(|step| {
        let last = step.iter().rposition(|line| line.starts_with(ERROR_MARK))?;
        Some(&step[..=last])
    });
    let failed: Vec<_> = failed.flatten().copied().collect();
    if failed.is_empty() {
        steps.flatten().copied().collect()
    } else {
        failed
    }
}

/// A step opens with a group that repeats its script and its environment.
fn without_heading<'a, 'b>(step: &'a [&'b str]) -> &'a [&'b str] {
    let has_heading = step.first().is_some_and(|line| line.starts_with(STEP_MARK));
    let end = step.iter().position(|line| *line == "##[endgroup]");
    let is_failed = |end: &usize| step[..*end].iter().any(|line| line.starts_with(ERROR_MARK));
    &step[end
        .filter(|end| has_heading && !is_failed(end))
        .unwrap_or(0)..]
}

/// Which lines to show, in order: the closing lines, then each sign from the first on, and then
/// whatever else fits, from the end backwards.
fn choose(lines: &[&str], max_bytes: usize) -> Vec<usize> {
    let backwards = (0..lines.len()).rev();
    let around_signs = lines.iter().enumerate().flat_map(|(index, line)| {
        let sign = SIGN.matches(line).iter().next().map(|sign| SIGNS[sign]);
        sign.map_or(0..0, |(_, before, after)| {
            index.saturating_sub(before)..lines.len().min(index + after + 1)
        })
    });
    let wanted = backwards.clone().take(LAST_LINES);
    let mut chosen = std::collections::BTreeSet::new();
    let mut used = 0;
    for index in wanted.chain(around_signs).chain(backwards) {
        if chosen.contains(&index) {
            continue;
        }
        let is_apart = !chosen.contains(&(index + 1)) && !chosen.contains(&index.wrapping_sub(1));
        used += lines[index].len() + LINE_OVERHEAD;
        used += usize::from(is_apart) * (GAP.len() + LINE_OVERHEAD);
        if used > max_bytes {
            break;
        }
        chosen.insert(index);
    }
    chosen.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = include_str!("../../hooks-fixtures/ci-logs/jest.txt");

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
