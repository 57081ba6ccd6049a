//! From a job's log to the lines that explain its failure.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::model::JobLog;
use crate::untrusted::{Redactor, head};

pub(super) const MAX_LINE_BYTES: usize = 300;
/// What quoting adds to a line.
const LINE_OVERHEAD: usize = 3;
/// A tool's closing summary.
const LAST_LINES: usize = 2;
const GAP: &str = "...";

/// Lines that name or place a failure, with how many lines before and after belong to it.
const SIGNS: [(&str, usize, usize); 12] = [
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
    // Anything else
    (r"^\s*(\w*Error\b|FAIL\b|not ok |fatal: )", 0, 2),
];

static SIGN: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(SIGNS.map(|(pattern, ..)| pattern)).expect("the patterns are valid")
});

/// Passing tests, progress, and stack frames in other people's code.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
          ^\s*$
        | ^test\ .+\ \.\.\.\ (ok|ignored.*)$
        | ^\ +(Compiling|Checking|Downloading|Downloaded|Updating|Finished)\x20
        | \ (PASSED|SKIPPED)\ .*%\]$
        | ^\s*(✓|PASS\ |---\ (PASS|SKIP):|===\ (RUN|PAUSE|CONT|NAME)\ ) | ^(ok|\?)\ +\t | ^go:\ downloading
        | ^\s+\d+:\ (<|__rust|core::|std::) | ^\s+at\ .*(/rustc/|node_modules/|node:internal)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The lines of `log` that explain why it failed, in about `max_bytes` once they are quoted.
#[must_use]
pub fn excerpt(log: &JobLog, redactor: &Redactor, max_bytes: usize) -> String {
    // Secrets go before anything is cut, since half of one is not recognised.
    let text = redactor.scrub(&log.text);
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !NOISE.is_match(line))
        .map(|line| head(line.trim_end(), MAX_LINE_BYTES))
        .collect();
    let mut shown = Vec::new();
    let mut next = 0;
    for index in choose(&lines, log.error_mark, max_bytes) {
        if index > next && !shown.is_empty() {
            shown.push(GAP);
        }
        shown.push(lines[index].trim_start_matches(log.error_mark));
        next = index + 1;
    }
    shown.join("\n")
}

/// Which lines to show, in order: the closing lines, then each sign from the first on, and then
/// whatever else fits, from the end backwards.
fn choose(lines: &[&str], error_mark: &str, max_bytes: usize) -> BTreeSet<usize> {
    let backwards = (0..lines.len()).rev();
    let closing = backwards.clone().take(LAST_LINES);
    let around_signs = (0..lines.len()).flat_map(|index| around_sign(lines, index, error_mark));
    let mut chosen = BTreeSet::new();
    let mut used = 0;
    for index in closing.chain(around_signs).chain(backwards) {
        if chosen.contains(&index) {
            continue;
        }
        used += lines[index].len() + LINE_OVERHEAD;
        let has_neighbour =
            chosen.contains(&(index + 1)) || chosen.contains(&index.wrapping_sub(1));
        if !has_neighbour {
            used += GAP.len() + LINE_OVERHEAD;
        }
        if used > max_bytes {
            break;
        }
        chosen.insert(index);
    }
    chosen
}

/// The lines that belong to the sign of a failure at `index`. Without a sign there, none.
fn around_sign(lines: &[&str], index: usize, error_mark: &str) -> Range<usize> {
    if let Some(sign) = SIGN.matches(lines[index]).iter().next() {
        let (_, before, after) = SIGNS[sign];
        index.saturating_sub(before)..lines.len().min(index + after + 1)
    } else if lines[index].starts_with(error_mark) {
        index..index + 1
    } else {
        index..index
    }
}
