//! Which findings a level sends the agent back for. A level never changes the outcome.

use super::RULES;
use super::rule::Judge;
use crate::gate::facts::model::Facts;
use crate::gate::report::Kind;
use crate::gate::settings::level::Level;

pub fn asks_for(level: Level, kind: Kind, facts: &Facts) -> bool {
    if level < lowest_level(kind) {
        return false;
    }
    level == Level::Ship || !follows_push(kind) || can_fix_push_alone(facts)
}

/// Whether findings of this kind are the forge's answer to a push.
pub fn follows_push(kind: Kind) -> bool {
    lowest_level(kind) == Level::Watch
}

/// Whether findings of this kind stand between a fix and its push. The others would widen the task.
pub fn belongs_to_fix(kind: Kind) -> bool {
    !matches!(
        kind,
        Kind::NoChange | Kind::NoPullRequest | Kind::OpenIssues | Kind::Unfinished
    )
}

/// Whether git alone shows findings of this kind.
pub fn is_local(kind: Kind) -> bool {
    let mut rules = RULES.iter();
    rules.any(|rule| rule.kind == kind && matches!(rule.judge, Judge::Local(..)))
}

fn lowest_level(kind: Kind) -> Level {
    let rule = RULES.iter().find(|rule| rule.kind == kind);
    rule.map_or(Level::Ship, |rule| rule.level)
}

/// Whether the session has pushed, and pushing a fix would publish nothing else.
fn can_fix_push_alone(facts: &Facts) -> bool {
    facts.newest_push().is_some_and(|(_, push)| push.is_head) && !facts.has_drafts()
}
