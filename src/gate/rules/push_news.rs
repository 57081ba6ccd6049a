//! How a push that a terminal watches stands, in terms of what has to be said about it.

use super::ci_failed::{self, is_all_skipped, is_green_so_far};
use super::names::number_of;
use super::pending::pending_checks;
use super::rule::{Judge, Remark};
use super::{RULES, levels, merge_queue, stray_push};
use crate::forge::model::{CheckState, Part, Pending};
use crate::gate::facts::model::ChangeFacts;
use crate::gate::report::Kind;
use crate::gate::settings::keys::Settings;
use crate::untrusted::one_line;
use crate::untrusted::safe::{SafeText, text};

pub enum Standing {
    /// The branch has a newer commit, or its pull request is merged or closed.
    Overtaken,
    /// With what is awaited.
    Running(SafeText),
    Passed,
    /// CI has neither passed nor failed in a way that the agent can fix, for this reason.
    Stuck(SafeText),
    /// No check has run. With the name of the pull request, if there is one.
    NoChecks(Option<SafeText>),
    /// A finding says how.
    Failed,
}

/// Checks that have not appeared are waited for only while they `may_yet_start`.
pub fn standing(change: &ChangeFacts, settings: &Settings, may_yet_start: bool) -> Standing {
    let status = &change.status;
    if change.closed.is_some() || status.tip.as_ref().is_some_and(|tip| *tip != status.head) {
        return Standing::Overtaken;
    }
    match pending_checks(change, settings) {
        Some(Pending::Checks(names)) => return Standing::Running(names),
        Some(Pending::Start) if may_yet_start => {
            return Standing::Running(text!("not started yet"));
        }
        _ => {}
    }
    if let Some(why) = why_stranded(change, settings) {
        return Standing::Stuck(why);
    }
    let pull = status.pull_request.as_ref();
    let no_checks = Standing::NoChecks(pull.map(|pull| number_of(change, pull.number)));
    if !settings.ci_check_block {
        return no_checks;
    }
    for remark in ci_failed::judge(change, settings) {
        match remark {
            Remark::NeedsHuman(why) | Remark::Unverified(why) => return Standing::Stuck(why),
            Remark::Finding { .. } => return Standing::Failed,
            Remark::Note(_) => {}
        }
    }
    if status.has_gap(Part::Checks) {
        Standing::Stuck(text!(
            "Not all of CI could be read. To see why: maestro check"
        ))
    } else if is_green_so_far(change) && !status.ci.checks.is_empty() && !is_all_skipped(change) {
        Standing::Passed
    } else {
        no_checks
    }
}

/// Why the push will not be merged as it is, however green.
fn why_stranded(change: &ChangeFacts, settings: &Settings) -> Option<SafeText> {
    match stray_push::too_late(change).filter(|_| stray_push::minds_late_pushes(settings)) {
        Some(Remark::Finding { summary: why, .. } | Remark::NeedsHuman(why)) => Some(why),
        _ => merge_queue::thrown_out(change).filter(|_| settings.ci_check_block),
    }
}

/// Something that the agent could be woken for.
pub struct Item {
    /// It stays the same from one poll to the next.
    pub id: String,
    pub summary: SafeText,
}

/// The failures, reviews and conflicts, the most urgent first.
pub fn items(change: &ChangeFacts, settings: &Settings) -> Vec<Item> {
    let mut rules: Vec<_> = RULES.iter().collect();
    rules.retain(|rule| levels::follows_push(rule.kind) && (rule.is_on)(settings));
    rules.sort_by_key(|rule| rule.urgency);
    let mut items = Vec::new();
    for rule in rules {
        let Judge::Forge(judge) = rule.judge else {
            continue;
        };
        for remark in judge(change, settings) {
            if let Remark::Finding { summary, once, .. } = remark {
                let id = match once {
                    Some(id) => id,
                    None if rule.kind == Kind::CiFailed => id_of_failures(change),
                    None => summary.to_string(),
                };
                if items.iter().all(|item: &Item| item.id != id) {
                    items.push(Item { id, summary });
                }
            }
        }
    }
    items
}

const FAILURES: &str = "failed:";

/// It changes when another job fails, or the same one again.
fn id_of_failures(change: &ChangeFacts) -> String {
    let checks = change.status.ci.checks.iter();
    let failed = checks.filter(|check| check.state == CheckState::Failed);
    let mut runs: Vec<String> = failed
        .map(|check| {
            check
                .locator
                .job
                .map_or_else(|| one_line(&check.name, 60), |job| job.to_string())
        })
        .collect();
    runs.sort();
    format!("{FAILURES}{}", runs.join(","))
}

/// Whether an [`Item`] with this id is about red CI.
pub fn is_failure(id: &str) -> bool {
    id.starts_with(FAILURES)
}
