//! The form of a job's log: timestamps, sections, and the runner's own lines.

use std::sync::LazyLock;

use regex::Regex;

use crate::forge::model::JobLog;
use crate::untrusted::Redactor;

/// It starts the runner's verdict, which comes last.
pub const ERROR_MARK: &str = "ERROR: Job failed: ";

/// A time and a stream, and then a `+` if the line continues the one before.
static CONTINUATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\r?\n[0-9]{4}-[0-9-]{5}T[0-9:.]+Z [0-9a-f]{2}[OE]\+"));
static PREFIX: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^\u{feff}?[0-9]{4}-[0-9-]{5}T[0-9:.]+Z [0-9a-f]{2}[OE][ +]?"));
/// A terminal wipes these out, and shows the rest of their line.
static SECTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"section_(?<edge>start|end):[0-9]+:(?<name>[A-Za-z0-9_.-]+)(?:\[[^\]\n]*\])?\r?")
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns in this file are valid")
}

/// What the job's script printed, or what the runner did if it never got that far, and then the
/// runner's verdict.
#[must_use]
pub fn script_output(trace: &str, redactor: &Redactor) -> JobLog {
    let joined = CONTINUATION.replace_all(trace, "");
    let trace = PREFIX.replace_all(&joined, "");
    let (mut start, mut end) = (0, trace.len());
    for section in SECTION.captures_iter(&trace) {
        let mark = section.get_match();
        match (&section["edge"], &section["name"]) {
            ("start", "step_script") => (start, end) = (mark.end(), trace.len()),
            ("end", "step_script") => end = mark.start(),
            _ => {}
        }
    }
    // Secrets go before anything is cut, since half of one is not recognised.
    let plain = |part: &str| redactor.scrub(&SECTION.replace_all(part, ""));
    let (script, rest) = (plain(&trace[start..end]), plain(&trace[end..]));
    // The section's own heading comes first.
    let mut lines: Vec<&str> = script.lines().skip(usize::from(start > 0)).collect();
    lines.extend(rest.lines().filter(|line| line.starts_with(ERROR_MARK)));
    JobLog {
        text: lines.join("\n"),
        error_mark: ERROR_MARK,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(trace: &str) -> String {
        let redactor = Redactor::default().with_secret("hunter2-hunter2");
        script_output(trace, &redactor).text.trim().to_owned()
    }

    const TRACE: &str = "section_start:1:get_sources\r\x1b[0KGetting source\nfetched\n\
        section_end:2:get_sources\r\x1b[0Ksection_start:2:step_script[collapsed=true]\r\x1b[0KExecuting\n\
        $ make\nsection_start:3:mine\r\x1b[0KMine\nbent\nsection_end:4:mine\r\x1b[0K\
        section_end:4:step_script\r\x1b[0Ksection_start:4:after_script\r\x1b[0KAfter\nerror: no logs\n\
        section_end:5:after_script\r\x1b[0K\x1b[31;1mERROR: Job failed: exit code 2\n\x1b[0;m\n";

    #[test]
    fn only_the_script_and_the_verdict_are_kept() {
        assert_eq!(
            of(TRACE),
            "$ make\nMine\nbent\nERROR: Job failed: exit code 2"
        );
    }

    #[test]
    fn timestamps_and_line_ends_change_nothing() {
        let stamp = |line| format!("2026-01-01T00:00:00.123456Z 01O {line}\n");
        assert_eq!(
            of(&TRACE.split('\n').map(stamp).collect::<Vec<_>>().concat()),
            of(TRACE)
        );
        assert_eq!(of(&TRACE.replace('\n', "\r\n")), of(TRACE));
    }

    #[test]
    fn a_continued_line_is_joined_before_secrets_are_sought() {
        let trace = "2026-01-01T00:00:00.123456Z 01E bad hunter2-\n2026-01-01T00:00:01.123456Z 01E+hunter2\n";
        assert_eq!(of(trace), "bad [REDACTED]");
    }

    #[test]
    fn a_job_that_never_got_to_its_script_shows_why() {
        let trace = "section_start:1:prepare_executor\r\x1b[0KPreparing\nno such image\n";
        assert_eq!(of(trace), "Preparing\nno such image");
    }
}
