//! What is still worth waiting for, after an answer from the forge.

use std::collections::BTreeSet;

use super::ci_failed::is_green_so_far;
use super::names::checks_where;
use super::rule::{Judge, Remark, Rule};
use crate::forge::model::{CheckState, Mergeability, Pending, Silence};
use crate::gate::facts::model::ChangeFacts;
use crate::gate::settings::keys::Settings;

/// `delivered` has the ids of the findings that block only once, and have.
pub fn pending(
    rules: &[Rule],
    change: &ChangeFacts,
    settings: &Settings,
    delivered: &BTreeSet<String>,
) -> Pending {
    // The agent can start on a finding now, and its fix will start CI again anyway.
    if has_news(rules, change, settings, delivered) {
        return Pending::Nothing;
    }
    if let Some(pending) = pending_checks(change, settings) {
        return pending;
    }
    if change.status.gaps.iter().any(|gap| gap.may_pass)
        || (settings.review_feedback_block && change.mergeability() == Mergeability::Unknown)
    {
        return Pending::SecondLook;
    }
    Pending::Nothing
}

/// The checks that are running, or that have yet to start.
pub fn pending_checks(change: &ChangeFacts, settings: &Settings) -> Option<Pending> {
    if !settings.ci_check_block || !change.is_subject_to_ci() {
        return None;
    }
    if let Some(names) = checks_where(change, |check| check.state == CheckState::Running) {
        return Some(Pending::Checks(names));
    }
    let ci = &change.status.ci;
    let is_silent = matches!(ci.silence, Some(Silence::Total | Silence::OthersReported));
    let is_incomplete = !ci.missing_required.is_empty() || is_silent;
    (is_incomplete && is_green_so_far(change) && ci.cannot_start.is_none())
        .then_some(Pending::Start)
}

fn has_news(
    rules: &[Rule],
    change: &ChangeFacts,
    settings: &Settings,
    delivered: &BTreeSet<String>,
) -> bool {
    let is_news = |remark: &Remark| match remark {
        Remark::Finding { once: Some(id), .. } => !delivered.contains(id),
        Remark::Finding { once: None, .. } => true,
        _ => false,
    };
    rules.iter().any(|rule| match rule.judge {
        Judge::Forge(judge) if (rule.is_on)(settings) => {
            judge(change, settings).iter().any(is_news)
        }
        _ => false,
    })
}
