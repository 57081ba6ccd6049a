//! The pull request was thrown out of a merge queue. Its own checks stay green, since the queue
//! tests it on another commit, and putting it back is for a person to do.

use super::ci_failed;
use super::names::number_of;
use super::rule::{Judge, Remark, Rule};
use crate::gate::facts::model::ChangeFacts;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    judge: Judge::Forge(|change, _| Vec::from_iter(thrown_out(change).map(Remark::NeedsHuman))),
    ..ci_failed::RULE
};

/// `None` also if there has been a commit since.
pub fn thrown_out(change: &ChangeFacts) -> Option<SafeText> {
    let pull = change.status.pull_request.as_ref()?;
    let dequeued = pull.dequeued.as_ref()?;
    if dequeued.at < change.status.committed_at {
        return None;
    }
    let cause = match dequeued.cause.as_str() {
        "" => text!("no cause is given"),
        cause => SafeText::redacted_line(&change.redactor, cause, 120),
    };
    Some(text!(
        "{name} was removed from the {queue} ({cause}): {url}",
        queue = change.terms.merge_queue,
        name = number_of(change, pull.number),
        cause,
        url = SafeText::redacted_line(&change.redactor, &pull.url, 160)
    ))
}
