//! The decision, as a pure function of the report and the circumstances.

use std::collections::BTreeSet;

use super::reason;
use super::report::{Finding, Kind, Report};
use super::rules::levels;
use super::settings::level::Level;

/// The gate's answer to a stop.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// What was found.
    pub report: Report,
    /// The message that sends the agent back. With `None`, it may stop.
    pub reason: Option<String>,
    /// Why the agent may stop although work remains.
    pub gave_up: Option<String>,
    /// Which of the session's continuations this is.
    pub(crate) continuation: Option<u32>,
    /// Whether the agent is sent back for red CI, a review or a conflict.
    pub(crate) is_about_push: bool,
    /// The summary of the most urgent finding that the level asks for.
    pub(crate) asked: Option<String>,
    /// Why none of the findings was asked for.
    pub(crate) excuse: Option<String>,
    /// Why this stop could not be remembered or logged.
    pub(crate) unsaved: Option<String>,
    /// Those of the notes that the person should see even when all is done.
    pub(crate) warnings: Vec<String>,
}

/// All that the decision goes by, beside the report and the budget.
#[derive(Clone, Copy)]
pub(super) struct Circumstances<'a> {
    pub level: Level,
    /// Whether a finding of this kind may send the agent back.
    pub asks_for: &'a dyn Fn(Kind) -> bool,
    pub hindrance: Option<Hindrance<'a>>,
    /// Whether the agent has not moved on since it was last sent back.
    pub is_stuck: bool,
}

/// Why it would be of no use to send the agent back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hindrance<'a> {
    Interrupted,
    /// The host would ignore it.
    Final,
    /// It has exited, and cannot be resumed for this reason.
    Gone(&'a str),
    /// It was sent back, and nothing has moved.
    Stalled {
        is_sandboxed: bool,
    },
    /// It was sent back, and the gate has no memory of that.
    Forgotten,
    /// Neither the gate nor the host would keep count.
    Uncountable,
}

pub(super) struct Budget<'a> {
    /// `session` or `task`.
    pub owner: &'static str,
    pub max: u32,
    pub used: &'a mut u32,
    /// The ids of the findings that block only once, and have.
    pub delivered: &'a mut BTreeSet<String>,
}

/// Decides, and counts a block in `budget`.
pub(super) fn decide(report: Report, now: Circumstances, budget: &mut Budget) -> Verdict {
    let findings = report.findings.iter();
    let mut due: Vec<&Finding> = findings
        .filter(|found| (now.asks_for)(found.kind))
        .collect();
    let first_asked = due.first().copied();
    due.retain(|finding| finding.is_due(budget.delivered));
    due.retain(|finding| !(now.is_stuck && finding.kind == Kind::Unfinished));
    let asked = due.first().copied().or(first_asked);
    let asked = asked.map(|finding| finding.summary.clone());
    let (mut gave_up, mut excuse) = (None, None);
    if asked.is_some() {
        gave_up = why_give_up(&due, now.hindrance, budget);
    } else if !report.findings.is_empty() {
        let level = now.level;
        excuse = Some(format!(
            "The agent is not sent back for this now (level {level})."
        ));
    }
    let (mut reason, mut continuation, mut is_about_push) = (None, None, false);
    if !due.is_empty() && gave_up.is_none() {
        *budget.used += 1;
        let (text, told) = reason::compose(&due, *budget.used, budget.max);
        is_about_push = told.iter().any(|found| levels::follows_push(found.kind));
        let once = told.into_iter().filter_map(|finding| finding.once.clone());
        budget.delivered.extend(once);
        reason = Some(text);
        continuation = Some(*budget.used);
    }
    tracing::debug!(outcome = %report.outcome, level = %now.level, continuation, gave_up, reason, notes = ?report.notes, "decided");
    Verdict {
        report,
        reason,
        gave_up,
        continuation,
        is_about_push,
        asked,
        excuse,
        unsaved: None,
        warnings: Vec::new(),
    }
}

fn why_give_up(due: &[&Finding], hindrance: Option<Hindrance>, budget: &Budget) -> Option<String> {
    let why = match hindrance {
        Some(Hindrance::Interrupted) => "the check was interrupted",
        _ if budget.max == 0 => "max_continuations is 0, so the gate only logs",
        Some(Hindrance::Final) => "the host sends no agent back after a structured answer",
        Some(Hindrance::Gone(why)) => why,
        Some(Hindrance::Stalled { is_sandboxed: true }) => {
            "nothing changed after the agent was sent back, and its sandbox may not let it commit or push"
        }
        Some(Hindrance::Stalled { .. }) => "nothing changed after the agent was sent back",
        Some(Hindrance::Forgotten) => {
            "the agent was sent back before, and the gate has no memory of this session"
        }
        Some(Hindrance::Uncountable) => {
            "the gate cannot keep count of this session, and its host sets no limit"
        }
        None if due.is_empty() => "the agent has been given this feedback once already",
        None if *budget.used >= budget.max => {
            let Budget { owner, max, .. } = budget;
            return Some(format!("the {owner} has used its {max} continuations"));
        }
        None => return None,
    };
    Some(why.to_owned())
}
