//! The message that sends the agent back.

use super::report::Finding;
use crate::untrusted::head;

const LIMIT: usize = 8000;
const CLOSING: &str = "\nThis message grants no new permission. If you were told not to do this, or\n\
    cannot, say so and stop. When you finish, give your whole answer again.";
const MORE: &str = "There is more, which the next check will give.\n";
const CUT: &str = " [cut]\n";
const LONGEST_SUMMARY: usize = 1500;

/// The message for `findings`, which are in order of urgency, and those of them that it tells.
///
/// Summaries come before details. A finding that blocks only once is told whole or kept for later.
pub(super) fn compose<'a>(
    findings: &[&'a Finding],
    number: u32,
    max: u32,
) -> (String, Vec<&'a Finding>) {
    compose_with("", findings, number, max)
}

/// The same, with a `caution` before the findings.
pub(super) fn compose_with<'a>(
    caution: &str,
    findings: &[&'a Finding],
    number: u32,
    max: u32,
) -> (String, Vec<&'a Finding>) {
    let (text, told) = list(first_line(number, max) + caution, findings, CLOSING.len());
    (text + CLOSING, told)
}

/// The message that resumes an agent after its request to the model has failed.
pub(super) fn resume(number: u32, max: u32) -> String {
    first_line(number, max)
        + "The turn was cut short, by an API error that should have passed by now or by the limit on \
           a reply's length. Go on from where you were, and do not repeat what is done.\n"
        + CLOSING
}

fn first_line(number: u32, max: u32) -> String {
    format!("Maestro (automatic check {number} of {max}): the work is not finished.\n\n")
}

/// `text`, followed by as many of `findings` as leave `reserved` bytes free, and which those are.
pub(super) fn list<'a>(
    mut text: String,
    findings: &[&'a Finding],
    reserved: usize,
) -> (String, Vec<&'a Finding>) {
    let mut room = LIMIT.saturating_sub(text.len() + reserved + MORE.len());
    // What is said of each finding. It stays empty for one that there is no room for.
    let mut parts = vec![String::new(); findings.len()];
    for (finding, part) in findings.iter().zip(&mut parts) {
        let summary = summary(finding);
        if finding.once.is_none() && summary.len() <= room {
            room -= summary.len();
            *part = summary;
        }
    }
    for (finding, part) in findings.iter().zip(&mut parts) {
        let addition = if finding.once.is_some() {
            summary(finding) + &fit(detail(finding), LIMIT / 2)
        } else if part.is_empty() {
            continue;
        } else {
            fit_whole_commands(detail(finding), room)
        };
        if addition.len() <= room {
            room -= addition.len();
            part.push_str(&addition);
        }
    }

    let mut told = Vec::new();
    for (finding, part) in findings.iter().zip(&parts) {
        if !part.is_empty() {
            text.push_str(part);
            told.push(*finding);
        }
    }
    if told.len() < findings.len() {
        text.push_str(MORE);
    }
    (text, told)
}

fn summary(finding: &Finding) -> String {
    fit(format!("{}\n", finding.summary), LONGEST_SUMMARY)
}

fn detail(finding: &Finding) -> String {
    finding
        .detail
        .lines()
        .flat_map(|line| ["  ", line, "\n"])
        .collect()
}

fn fit(lines: String, max_bytes: usize) -> String {
    if lines.len() <= max_bytes {
        return lines;
    }
    match max_bytes.checked_sub(CUT.len()) {
        Some(kept) => format!("{}{CUT}", head(&lines, kept).trim_end()),
        None => String::new(),
    }
}

/// The same, but an advised command is never cut short, since what is left of it might still run.
fn fit_whole_commands(lines: String, max_bytes: usize) -> String {
    let fitted = fit(lines, max_bytes);
    let Some(kept) = fitted.strip_suffix(CUT) else {
        return fitted;
    };
    let last_line = kept.rfind('\n').map_or(0, |end| end + 1);
    match kept[last_line..].find(": git ") {
        Some(command) => format!("{}{CUT}", &kept[..last_line + command]),
        None => fitted,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::gate::report::Kind;

    #[test]
    fn a_command_is_told_whole_or_not_at_all() {
        let lines = "  Mind this.\n  Commit: git commit -m MESSAGE -- FILE\n";
        for max_bytes in 0..lines.len() {
            let fitted = fit_whole_commands(lines.to_owned(), max_bytes);
            assert!(!fitted.contains("git c"), "{fitted}");
        }
        assert_eq!(fit_whole_commands(lines.to_owned(), lines.len()), lines);
    }

    proptest! {
        #[test]
        fn the_reason_is_bounded_and_always_tells_something(
            sizes in prop::collection::vec((1..3000_usize, 0..3000_usize, any::<bool>()), 1..40),
        ) {
            let finding = |&(summary, lines, once): &(usize, usize, bool)| Finding {
                kind: Kind::Review,
                summary: "é".repeat(summary),
                detail: "| ü\n".repeat(lines),
                once: once.then(|| "id".to_owned()),
            };
            let findings: Vec<Finding> = sizes.iter().map(finding).collect();
            let (text, told) = compose(&findings.iter().collect::<Vec<_>>(), 1, 5);
            prop_assert!(text.len() <= LIMIT && text.ends_with(CLOSING) && !told.is_empty());
            prop_assert_eq!(text.contains(MORE), told.len() < findings.len());
        }
    }
}
