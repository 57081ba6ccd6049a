//! The pull request conflicts with its base.

use super::names::number_of;
use super::rule::{Judge, Remark, Rule};
use crate::forge::model::Mergeability;
use crate::gate::facts::model::ChangeFacts;
use crate::gate::report::Kind;
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::MergeConflict,
    urgency: 60,
    level: Level::Watch,
    is_on: |settings| settings.review_feedback_block,
    judge: Judge::Forge(judge),
};

fn judge(change: &ChangeFacts, _: &Settings) -> Vec<Remark> {
    let Some(open) = &change.status.pull_request else {
        return Vec::new();
    };
    let pull = number_of(change, open.number);
    let base = match &open.base_branch {
        Some(branch) => SafeText::foreign_name(&change.redactor, branch.as_str()),
        None => text!("its base"),
    };
    match change.mergeability() {
        Mergeability::Clean => Vec::new(),
        Mergeability::Conflicts => vec![Remark::finding(
            text!("{pull} conflicts with {base}.", pull, base),
            text!(
                "Fetch {base} and merge it, resolve the conflicts, then commit and push.",
                base
            ),
        )],
        Mergeability::Behind => vec![Remark::finding(
            text!(
                "{pull} is behind {base}, and the project merges only what is up to date.",
                pull,
                base
            ),
            text!(
                "Fetch {base}, and rebase on it or merge it, as the project does. Then push.",
                base
            ),
        )],
        Mergeability::Unknown => vec![Remark::Unverified(text!(
            "{forge} has not yet worked out whether {pull} conflicts with {base}.",
            forge = change.terms.name,
            pull,
            base,
        ))],
    }
}
