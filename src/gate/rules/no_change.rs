//! The session changed nothing.

use super::rule::{Judge, Remark, Rule};
use crate::gate::facts::model::Facts;
use crate::gate::report::{Kind, Outcome};
use crate::gate::settings::level::Level;
use crate::untrusted::safe::text;

pub const RULE: Rule = Rule {
    kind: Kind::NoChange,
    urgency: 110,
    level: Level::Ship,
    is_on: |settings| settings.no_change_block,
    judge: Judge::Session(judge),
};

fn judge(facts: &Facts, outcome_so_far: Outcome) -> Vec<Remark> {
    // Anything that could not be checked may be where the session's work is.
    let has_seen_all = facts.has_start && facts.root.is_some() && outcome_so_far == Outcome::Done;
    if !has_seen_all || facts.trees.iter().any(|tree| tree.has_worked) {
        return Vec::new();
    }
    vec![Remark::finding(
        text!("This session has changed nothing: it made no edit, commit or push."),
        text!("Do the task, or say why it needs no change."),
    )]
}
