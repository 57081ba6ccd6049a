//! The form of a job's log: timestamps, and the lines of the runner, which descends from `act`.

use crate::forge::model::JobLog;
use crate::forge::runner::without_timestamps;
use crate::untrusted::Redactor;

/// It is in the line with which the runner ends a step that has failed.
pub const FAILURE_MARK: &str = "Failure - Main ";
const SUCCESS_MARK: &str = "Success - Main ";
const ERROR_MARK: &str = "::error::";
/// The runner's lines that say nothing about the work.
const MARKUP: [&str; 5] = [
    "::group::",
    "::endgroup::",
    "::debug::",
    "##[group]",
    "##[endgroup]",
];

/// What the first step that failed printed, or what all printed if the runner marks none.
#[must_use]
pub fn failed_step(log: &str, redactor: &Redactor) -> JobLog {
    // Secrets go before anything is cut, since half of one is not recognised.
    let log = redactor.scrub(&without_timestamps(log));
    let mut lines: Vec<&str> = log.lines().collect();
    if let Some(end) = lines.iter().position(|line| line.contains(FAILURE_MARK)) {
        lines.truncate(end + 1);
        let passed = lines.iter().rposition(|line| line.contains(SUCCESS_MARK));
        lines.drain(..passed.map_or(0, |index| index + 1));
    }
    lines.retain(|line| !MARKUP.iter().any(|mark| line.starts_with(mark)));
    JobLog {
        text: lines.join("\n"),
        error_mark: ERROR_MARK,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_failed_step_is_kept_without_the_others_or_the_clean_up() {
        let lines = [
            "error: a false alarm",
            "  ✅  Success - Main lint",
            "::group::Run make",
            "::endgroup::",
            "bent",
            "  ❌  Failure - Main make",
            "Cleaning up container",
        ];
        let log = lines.map(|line| format!("2026-01-01T00:00:00.0000000Z {line}\r\n"));
        let shown = failed_step(&log.concat(), &Redactor::default()).text;
        assert_eq!(shown, "bent\n  ❌  Failure - Main make");
    }
}
