//! What the checks on a pushed commit call for.

use super::names::{checks_where, listed, number_of};
use super::rule::{Judge, Remark, Rule};
use crate::forge::model::{CheckState, CiCheck, Part, Silence};
use crate::gate::facts::model::{ChangeFacts, Diagnosis};
use crate::gate::report::Kind;
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::CiFailed,
    urgency: 70,
    level: Level::Watch,
    is_on: |settings| settings.ci_check_block,
    judge: Judge::Forge(judge),
};

pub fn judge(change: &ChangeFacts, _: &Settings) -> Vec<Remark> {
    if !change.is_subject_to_ci() {
        return Vec::new();
    }
    let mut remarks = failures(change);
    remarks.extend(undecided(change));
    remarks.extend(not_counted(change));
    if let Some(caveat) = change.status.ci.caveat {
        remarks.push(Remark::Note(text!("{caveat}", caveat)));
    }
    if is_green_so_far(change) {
        remarks.extend(absent(change));
    }
    remarks
}

/// Whether every check was seen, and none that has reported stands in the way.
pub fn is_green_so_far(change: &ChangeFacts) -> bool {
    let mut checks = change.status.ci.checks.iter();
    !change.status.has_gap(Part::Checks) && checks.all(|check| check.state.is_fine())
}

fn failures(change: &ChangeFacts) -> Vec<Remark> {
    let diagnosed_as = |wanted: Diagnosis| {
        checks_where(change, |check| change.diagnoses.get(check) == Some(&wanted))
    };
    let evidence_for = |check: &CiCheck| match change.diagnoses.get(check) {
        Some(Diagnosis::Fixable(evidence)) => Some(evidence),
        _ => None,
    };
    let mut remarks = Vec::new();
    if let Some(names) = diagnosed_as(Diagnosis::FailsOnBase) {
        remarks.push(Remark::NeedsHuman(text!(
            "CI is failing, but the base branch fails these too: {names}",
            names
        )));
    }
    if let Some(names) = diagnosed_as(Diagnosis::Billing) {
        remarks.push(Remark::NeedsHuman(text!(
            "{forge} did not start these, for a billing problem on the account: {names}",
            forge = change.terms.name,
            names
        )));
    }
    if let Some(names) = checks_where(change, |check| evidence_for(check).is_some()) {
        let checks = change.status.ci.checks.iter();
        let mut detail: Vec<SafeText> = checks.filter_map(evidence_for).cloned().collect();
        if change.has_earlier_checks {
            detail.push(text!(
                "That is from an earlier push: the last one changed no file that starts CI."
            ));
        }
        detail.push(text!("Fix the cause, then commit and push."));
        let summary = text!("CI is failing: {names}", names);
        remarks.push(Remark::finding(summary, SafeText::join(&detail, "\n")));
    }
    remarks.extend(lost_runners(change));
    remarks
}

fn lost_runners(change: &ChangeFacts) -> Option<Remark> {
    let rerun_of = |check: &CiCheck| match change.diagnoses.get(check) {
        Some(Diagnosis::RunnerLost(rerun)) => Some(rerun),
        _ => None,
    };
    let names = checks_where(change, |check| rerun_of(check).is_some())?;
    let mut detail = vec![text!(
        "That is no fault in the code, so change nothing for it. Run it again, once its run has ended:"
    )];
    for rerun in change.status.ci.checks.iter().filter_map(rerun_of) {
        if !detail.contains(rerun) {
            detail.push(rerun.clone());
        }
    }
    detail.push(text!("If the token may not do that, push an empty commit."));
    let summary = text!("CI lost its runner: {names}", names);
    Some(Remark::finding(summary, SafeText::join(&detail, "\n")))
}

/// What has not passed, and stands in nobody's way.
fn not_counted(change: &ChangeFacts) -> Vec<Remark> {
    let mut notes = Vec::new();
    if let Some(names) = checks_where(change, |check| check.state == CheckState::FailedButAllowed) {
        notes.push(text!("These failed, and are allowed to: {names}", names));
    }
    if let Some(names) = checks_where(change, |check| check.state == CheckState::PassedWithWarning)
    {
        notes.push(text!("These passed with a warning: {names}", names));
    }
    let ignored = change
        .ignored_checks
        .iter()
        .filter(|check| !check.state.is_fine());
    let names = listed(change, ignored.map(|check| check.name.as_str()));
    if !names.is_empty() {
        notes.push(text!(
            "These have not passed, and `ignore_checks` leaves them out: {names}",
            names
        ));
    }
    if is_all_skipped(change) {
        let draft = change
            .status
            .pull_request
            .as_ref()
            .filter(|pull| pull.is_draft);
        notes.push(match draft {
            Some(pull) => text!(
                "Every CI job was skipped, so nothing was tested. {pull} is a draft.",
                pull = number_of(change, pull.number)
            ),
            None => text!("Every CI job was skipped, so nothing was tested."),
        });
    }
    notes.into_iter().map(Remark::Note).collect()
}

/// Whether the forge's own CI has come, and has run nothing.
pub fn is_all_skipped(change: &ChangeFacts) -> bool {
    let checks = change.status.ci.checks.iter();
    let mut jobs = checks.filter(|check| check.is_native).peekable();
    jobs.peek().is_some() && jobs.all(|job| job.state == CheckState::Skipped)
}

/// The checks that have neither passed nor failed.
fn undecided(change: &ChangeFacts) -> Vec<Remark> {
    let in_state = |state: CheckState| checks_where(change, |check| check.state == state);
    let mut remarks = Vec::new();
    if let Some(names) = in_state(CheckState::AwaitsHuman) {
        remarks.push(Remark::NeedsHuman(text!(
            "CI is waiting for a person's approval or action: {names}",
            names
        )));
    }
    if let Some(names) = checks_where(change, |check| obstruction(check).is_some()) {
        let causes = change.status.ci.checks.iter().filter_map(obstruction);
        remarks.push(Remark::NeedsHuman(text!(
            "CI failed for a cause that is not in the code ({causes}): {names}",
            causes = listed(change, causes),
            names
        )));
    }
    if let Some(names) = in_state(CheckState::Cancelled) {
        remarks.push(Remark::Unverified(text!(
            "CI was cancelled or went stale, and has not run again: {names}",
            names
        )));
    }
    if let Some(value) = change.status.ci.checks.iter().find_map(unknown_state)
        && let Some(names) = checks_where(change, |check| unknown_state(check).is_some())
    {
        remarks.push(Remark::Unverified(text!(
            "CI reports a result that Maestro does not know ({value}): {names}",
            value = SafeText::foreign_name(&change.redactor, value),
            names
        )));
    }
    if let Some(names) = in_state(CheckState::Running) {
        remarks.push(Remark::Unverified(text!(
            "CI is still running: {names}",
            names
        )));
    }
    remarks
}

fn obstruction(check: &CiCheck) -> Option<&str> {
    match &check.state {
        CheckState::Obstructed(cause) => Some(cause),
        _ => None,
    }
}

fn unknown_state(check: &CiCheck) -> Option<&str> {
    match &check.state {
        CheckState::Unknown(value) => Some(value),
        _ => None,
    }
}

/// The checks that should have reported, and have not.
fn absent(change: &ChangeFacts) -> Option<Remark> {
    let (ci, workflow) = (&change.status.ci, change.terms.workflow);
    let why = match ci.cannot_start {
        Some(why) => text!(" {why}", why),
        None => SafeText::default(),
    };
    if !ci.missing_required.is_empty() {
        return Some(Remark::Unverified(text!(
            "No CI ran for these required checks: {names}.{why}",
            names = listed(change, ci.missing_required.iter().map(String::as_str)),
            why
        )));
    }
    Some(match ci.silence? {
        Silence::NotTriggered | Silence::FilteredOut if !ci.checks.is_empty() => return None,
        Silence::NotTriggered | Silence::FilteredOut => Remark::Note(text!(
            "No CI ran on this commit: no {workflow} applies to its push.",
            workflow
        )),
        // No run could ever end as `done` otherwise.
        Silence::Total if ci.cannot_start.is_some() => {
            Remark::Note(text!("No CI ran on this commit.{why}", why))
        }
        Silence::Total => Remark::Unverified(match &ci.unreadable {
            Some(path) => text!(
                "No CI ran on this commit. {path} is not valid YAML, or is too large, so it is taken to apply.",
                path = SafeText::foreign_name(&change.redactor, path)
            ),
            None => text!(
                "No CI ran on this commit, though a {workflow} seems to apply to it.",
                workflow
            ),
        }),
        Silence::OthersReported => Remark::Note(text!(
            "No {workflow} ran on this commit; its other checks passed.{why}",
            workflow,
            why
        )),
    })
}
