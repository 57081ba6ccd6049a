//! The message that sends the agent back.

use super::Finding;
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
    let mut text =
        format!("Maestro (automatic check {number} of {max}): the work is not finished.\n\n");
    let mut room = LIMIT - text.len() - CLOSING.len() - MORE.len();
    let mut take = |bytes: usize| room.checked_sub(bytes).map(|left| room = left).is_some();
    let mut parts: Vec<Option<String>> = findings
        .iter()
        .map(|finding| {
            Some(summary(finding)).filter(|summary| finding.once.is_none() && take(summary.len()))
        })
        .collect();
    for (finding, part) in findings.iter().zip(&mut parts) {
        let detail = detail(finding);
        let addition = match part {
            Some(_) => fit(detail, room),
            None if finding.once.is_none() => continue,
            None => summary(finding) + &fit(detail, LIMIT / 2),
        };
        if let Some(left) = room.checked_sub(addition.len()) {
            room = left;
            part.get_or_insert_default().push_str(&addition);
        }
    }
    let told = findings
        .iter()
        .zip(&parts)
        .filter(|(_, part)| part.is_some())
        .map(|(finding, _)| *finding)
        .collect();
    let more = if parts.contains(&None) { MORE } else { "" };
    text.extend(parts.into_iter().flatten());
    (text + more + CLOSING, told)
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
    match max_bytes.checked_sub(CUT.len()) {
        _ if lines.len() <= max_bytes => lines,
        Some(kept) => format!("{}{CUT}", head(&lines, kept).trim_end()),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::gate::Kind;

    proptest! {
        #[test]
        fn the_reason_is_bounded_and_always_tells_something(
            sizes in prop::collection::vec((1..3000_usize, 0..3000_usize, any::<bool>()), 1..40),
        ) {
            let finding = |&(summary, lines, once): &(usize, usize, bool)| {
                let finding = Finding::new(Kind::Review, "é".repeat(summary)).with_detail("| ü\n".repeat(lines));
                if once { finding.once("id") } else { finding }
            };
            let findings: Vec<Finding> = sizes.iter().map(finding).collect();
            let (text, told) = compose(&findings.iter().collect::<Vec<_>>(), 1, 5);
            prop_assert!(text.len() <= LIMIT && text.ends_with(CLOSING) && !told.is_empty());
            prop_assert_eq!(text.contains(MORE), told.len() < findings.len());
        }
    }
}
