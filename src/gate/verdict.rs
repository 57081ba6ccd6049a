//! The decision, as a pure function of the report, the settings and the memory.

use super::memory::Memory;
use super::{Finding, Report, reason};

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
    /// Why this stop could not be remembered or logged.
    pub(crate) unsaved: Option<String>,
}

/// All that the decision goes by, beside the report and the memory.
#[derive(Clone, Copy)]
pub(super) struct Circumstances<'a> {
    pub max_continuations: u32,
    /// Whether the host says that the agent was sent back already.
    pub continued: bool,
    /// Whether the gate has seen this session before.
    pub known: bool,
    pub interrupted: bool,
    pub progress: &'a str,
}

/// Decides, and counts a block in `memory`.
pub(super) fn decide(report: Report, at: Circumstances, memory: &mut Memory) -> Verdict {
    let is_due = |finding: &&Finding| finding.is_due(&memory.delivered);
    let due: Vec<&Finding> = report.findings.iter().filter(is_due).collect();
    let gave_up = if report.findings.is_empty() {
        None
    } else {
        why_not(&due, at, memory)
    };
    let (mut reason, mut continuation) = (None, None);
    if !due.is_empty() && gave_up.is_none() {
        memory.continuations += 1;
        let (text, told) = reason::compose(&due, memory.continuations, at.max_continuations);
        memory
            .delivered
            .extend(told.into_iter().filter_map(|finding| finding.once.clone()));
        (reason, continuation) = (Some(text), Some(memory.continuations));
    }
    Verdict {
        report,
        reason,
        gave_up,
        continuation,
        unsaved: None,
    }
}

fn why_not(due: &[&Finding], at: Circumstances, memory: &Memory) -> Option<String> {
    let has_stalled = at.continued
        && memory
            .last
            .as_ref()
            .is_some_and(|last| last.progress == at.progress);
    let why = if at.interrupted {
        "the check was interrupted"
    } else if at.max_continuations == 0 {
        "max_continuations is 0, so the gate only logs"
    } else if has_stalled && memory.sandboxed {
        "nothing changed after the agent was sent back, and its sandbox may not let it commit or push"
    } else if has_stalled {
        "nothing changed after the agent was sent back"
    } else if at.continued && !at.known {
        "the agent was sent back before, and the gate has no memory of this session"
    } else if due.is_empty() {
        "the agent has been given this feedback once already"
    } else if memory.continuations >= at.max_continuations {
        return Some(format!(
            "the session has used its {} continuations",
            at.max_continuations
        ));
    } else {
        return None;
    };
    Some(why.to_owned())
}
