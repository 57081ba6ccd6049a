//! What the checks on a pushed commit call for.

use super::current::current;
use super::diagnosis::{Diagnoses, Diagnosis};
use super::names::{listed, shown};
use super::wait::Pending;
use crate::gate::assessment::Assessment;
use crate::gate::{Finding, Kind};
use crate::github::{Check, Part, PullRequest, Snapshot, State};
use crate::untrusted::Redactor;

/// What is known about CI without asking GitHub.
#[derive(Clone, Copy, Default)]
pub struct Setting {
    /// The Actions run that we are part of. It cannot finish before we do.
    pub own_run: Option<u64>,
    pub has_workflows: bool,
    /// Whether the push was probably made with a workflow's token, which starts no workflow.
    pub workflow_token: bool,
}

pub struct Ci<'a> {
    snapshot: &'a Snapshot,
    setting: Setting,
    redactor: &'a Redactor,
    /// The current checks, without our own run's.
    checks: Vec<&'a Check>,
}

impl<'a> Ci<'a> {
    pub fn new(snapshot: &'a Snapshot, setting: Setting, redactor: &'a Redactor) -> Self {
        let is_own = |check: &Check| {
            check
                .run
                .as_ref()
                .is_some_and(|run| Some(run.id) == setting.own_run)
        };
        let mut checks = current(&snapshot.checks);
        checks.retain(|check| !is_own(check));
        Self {
            snapshot,
            setting,
            redactor,
            checks,
        }
    }

    pub fn failed(&self) -> Vec<&'a Check> {
        let checks = self.checks.iter().copied();
        checks
            .filter(|check| check.state == State::Failed)
            .collect()
    }

    pub fn judge(&self, diagnoses: &Diagnoses, assessment: &mut Assessment) -> Pending {
        self.judge_failures(diagnoses, assessment);
        self.judge_undecided(assessment);
        if let Some(names) = self.names(|check| check.state == State::Running) {
            assessment.unverified(format!("CI is still running: {names}"));
            return Pending::Checks(names);
        }
        let is_explained = self.snapshot.has_gap(Part::Checks)
            || self.checks.iter().any(|check| check.state != State::Passed);
        if is_explained {
            Pending::Nothing
        } else {
            self.judge_absent(assessment)
        }
    }

    fn names(&self, is_wanted: impl Fn(&Check) -> bool) -> Option<String> {
        let wanted = self.checks.iter().filter(|check| is_wanted(check));
        let names = listed(self.redactor, wanted.map(|check| check.name.as_str()));
        self.checks
            .iter()
            .any(|check| is_wanted(check))
            .then_some(names)
    }

    fn judge_failures(&self, diagnoses: &Diagnoses, assessment: &mut Assessment) {
        let with =
            |diagnosis: &Diagnosis| self.names(|check| diagnoses.get(check) == Some(diagnosis));
        if let Some(names) = with(&Diagnosis::FailsOnBase) {
            assessment.needs_human(format!(
                "CI is failing, but the base branch fails these too: {names}"
            ));
        }
        if let Some(names) = with(&Diagnosis::Billing) {
            assessment.needs_human(format!(
                "GitHub did not start these, for a billing problem on the account: {names}"
            ));
        }
        let evidence = |check: &Check| match diagnoses.get(check) {
            Some(Diagnosis::Mendable(evidence)) => Some(evidence.as_str()),
            _ => None,
        };
        if let Some(names) = self.names(|check| evidence(check).is_some()) {
            let mut detail: Vec<_> = self
                .checks
                .iter()
                .filter_map(|check| evidence(check))
                .collect();
            detail.retain(|evidence| !evidence.is_empty());
            detail.push("Fix the cause, then commit and push.");
            let finding = Finding::new(Kind::CiFailed, format!("CI is failing: {names}"));
            assessment.find(finding.with_detail(detail.join("\n")));
        }
    }

    /// The checks that are over, or stuck, and neither passed nor failed.
    fn judge_undecided(&self, assessment: &mut Assessment) {
        if let Some(names) = self.names(|check| check.state == State::AwaitsHuman) {
            assessment.needs_human(format!(
                "CI is waiting for a person's approval or action: {names}"
            ));
        }
        if let Some(names) = self.names(|check| check.state == State::Cancelled) {
            assessment.unverified(format!(
                "CI was cancelled or went stale, and has not run again: {names}"
            ));
        }
        let unknown = self.checks.iter().find_map(|check| match &check.state {
            State::Unknown(value) => Some(shown(self.redactor, value)),
            _ => None,
        });
        if let Some((value, names)) =
            unknown.zip(self.names(|check| matches!(check.state, State::Unknown(_))))
        {
            assessment.unverified(format!(
                "CI reports a result that Maestro does not know ({value}): {names}"
            ));
        }
        if self.snapshot.workflows_only {
            assessment.note(
                "The token cannot read check runs, so only workflow runs and statuses were judged.",
            );
        }
    }

    /// All that has reported has passed. Is anything missing?
    fn judge_absent(&self, assessment: &mut Assessment) -> Pending {
        // Our own run and superseded ones are signs of life too.
        let all = &self.snapshot.checks;
        let required = self
            .snapshot
            .pull
            .iter()
            .flat_map(PullRequest::required_checks);
        let is_missing = |name: &&str| {
            !self.snapshot.workflows_only && all.iter().all(|check| check.name != *name)
        };
        let missing: Vec<_> = required.filter(is_missing).collect();
        let is_silent = self.setting.has_workflows && !all.iter().any(Check::is_actions);
        let why = if self.setting.workflow_token {
            " A push made with GITHUB_TOKEN starts no workflow: push with an app's or a person's token."
        } else {
            ""
        };
        match (missing.is_empty(), is_silent, all.is_empty()) {
            (false, ..) => {
                let names = listed(self.redactor, missing);
                assessment.unverified(format!(
                    "No CI ran for these required checks: {names}.{why}"
                ));
            }
            (true, true, true) => {
                assessment.unverified(format!(
                    "No CI ran on this commit, though the repository has workflows.{why}"
                ));
            }
            (true, true, false) => assessment.note(format!(
                "No workflow ran on this commit; its other checks passed.{why}"
            )),
            (true, false, _) => return Pending::Nothing,
        }
        if self.setting.workflow_token {
            Pending::Nothing
        } else {
            Pending::Start
        }
    }
}
