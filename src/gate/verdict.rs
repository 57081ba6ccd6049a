//! The decision, as a pure function of the report, the settings and the record.

use super::reason;
use super::record::SessionRecord;
use super::report::{Finding, Report};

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
    /// Those of the notes that the person should see even when all is done.
    pub(crate) warnings: Vec<String>,
}

/// All that the decision goes by, beside the report and the record.
#[derive(Clone, Copy)]
pub(super) struct Circumstances<'a> {
    pub max_continuations: u32,
    /// Whether the host says that the agent was sent back already.
    pub continued: bool,
    /// Whether the gate has seen this session before.
    pub is_known: bool,
    pub interrupted: bool,
    pub progress: &'a str,
}

/// Decides, and counts a block in `record`.
pub(super) fn decide(report: Report, now: Circumstances, record: &mut SessionRecord) -> Verdict {
    let is_due = |finding: &&Finding| finding.is_due(&record.delivered);
    let due: Vec<&Finding> = report.findings.iter().filter(is_due).collect();
    let gave_up = if report.findings.is_empty() {
        None
    } else {
        why_give_up(&due, now, record)
    };
    let mut reason = None;
    let mut continuation = None;
    if !due.is_empty() && gave_up.is_none() {
        record.continuations += 1;
        let (text, told) = reason::compose(&due, record.continuations, now.max_continuations);
        record
            .delivered
            .extend(told.into_iter().filter_map(|finding| finding.once.clone()));
        reason = Some(text);
        continuation = Some(record.continuations);
    }
    tracing::debug!(outcome = %report.outcome, continuation, gave_up, reason, notes = ?report.notes, "decided");
    Verdict {
        report,
        reason,
        gave_up,
        continuation,
        unsaved: None,
        warnings: Vec::new(),
    }
}

fn why_give_up(due: &[&Finding], now: Circumstances, record: &SessionRecord) -> Option<String> {
    let has_stalled = now.continued
        && record
            .last
            .as_ref()
            .is_some_and(|last| last.progress == now.progress);
    let why = if now.interrupted {
        "the check was interrupted"
    } else if now.max_continuations == 0 {
        "max_continuations is 0, so the gate only logs"
    } else if has_stalled && record.sandboxed {
        "nothing changed after the agent was sent back, and its sandbox may not let it commit or push"
    } else if has_stalled {
        "nothing changed after the agent was sent back"
    } else if now.continued && !now.is_known {
        "the agent was sent back before, and the gate has no memory of this session"
    } else if due.is_empty() {
        "the agent has been given this feedback once already"
    } else if record.continuations >= now.max_continuations {
        return Some(format!(
            "the session has used its {} continuations",
            now.max_continuations
        ));
    } else {
        return None;
    };
    Some(why.to_owned())
}
