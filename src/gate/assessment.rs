//! Findings and notes, as the checks gather them.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::{Check, Finding, Outcome, Report};

/// A report in the making. Text that is put in must be safe to show already.
#[derive(Default)]
pub(super) struct Assessment {
    pub findings: Vec<Finding>,
    /// Each with the outcome that it calls for.
    notes: Vec<(Outcome, String)>,
    checks: Vec<Check>,
    progress: Sha256,
    /// The root of the work tree that the agent is in.
    pub root: Option<PathBuf>,
    /// Whether the session edited, committed or pushed.
    pub worked: bool,
    /// Whether the transcript showed that the changes are someone else's.
    pub read_only: bool,
    /// Whether git was not run, because the session may have changed the programs that it runs.
    pub tampered: bool,
}

/// How far an assessment had got.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    findings: usize,
    notes: usize,
    checks: usize,
}

impl Assessment {
    pub fn find(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Something worth knowing that does not stand in the way of `done`.
    pub fn note(&mut self, text: impl Into<String>) {
        self.notes.push((Outcome::Done, text.into()));
    }

    pub fn needs_human(&mut self, text: impl Into<String>) {
        self.notes.push((Outcome::NeedsHuman, text.into()));
    }

    pub fn unverified(&mut self, text: impl Into<String>) {
        self.notes.push((Outcome::Unverified, text.into()));
    }

    /// Adds to what must change for the agent to have made progress.
    pub fn observe(&mut self, fact: impl AsRef<[u8]>) {
        self.progress.update(fact);
        self.progress.update([0]);
    }

    /// Runs one check, and records its time and its own outcome.
    pub fn check<T>(&mut self, name: &str, run: impl FnOnce(&mut Self) -> T) -> T {
        let (start, mark) = (Instant::now(), self.mark());
        let result = run(self);
        let outcome = Some(self.outcome_since(mark));
        self.checks.push(Check {
            name: name.to_owned(),
            outcome,
            skipped: None,
            duration: start.elapsed(),
        });
        result
    }

    /// The same, for a check that is unverified if it fails.
    pub fn try_check<T, E>(
        &mut self,
        name: &str,
        run: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let result = self.check(name, run);
        if let Some(check) = self.checks.last_mut().filter(|_| result.is_err()) {
            check.outcome = Some(Outcome::Unverified);
        }
        result
    }

    pub fn skip(&mut self, name: &str, why: impl Into<String>) {
        self.checks.push(Check {
            name: name.to_owned(),
            outcome: None,
            skipped: Some(why.into()),
            duration: Duration::ZERO,
        });
    }

    pub fn mark(&self) -> Mark {
        Mark {
            findings: self.findings.len(),
            notes: self.notes.len(),
            checks: self.checks.len(),
        }
    }

    pub fn findings_since(&mut self, mark: Mark) -> &mut [Finding] {
        &mut self.findings[mark.findings..]
    }

    pub fn has_results_since(&self, mark: Mark) -> bool {
        self.outcome_since(mark) != Outcome::Done
    }

    /// Whether it is certain that the session did nothing.
    pub fn is_idle(&self) -> bool {
        self.root.is_some() && !self.worked && self.outcome() == Outcome::Done
    }

    /// Takes back all that was found since `mark`, as someone else's doing.
    pub fn disown_since(&mut self, mark: Mark) {
        self.findings.truncate(mark.findings);
        self.notes.truncate(mark.notes);
        for check in &mut self.checks[mark.checks..] {
            check.outcome = check.outcome.and(Some(Outcome::Done));
        }
        self.read_only = true;
        self.note("Not counted: the session made no tool call that could write, so the changes are someone else's.");
    }

    /// Takes back a finding of the check `name` that a later check has disproved.
    pub fn retract(&mut self, name: &str, wrong: &Finding) {
        self.findings.retain(|finding| finding != wrong);
        let is_clear = self
            .findings
            .iter()
            .all(|finding| finding.kind != wrong.kind);
        if let Some(check) = self
            .checks
            .iter_mut()
            .rfind(|check| is_clear && check.name == name)
        {
            check.outcome = Some(Outcome::Done);
        }
    }

    fn outcome_since(&self, mark: Mark) -> Outcome {
        outcome_of(&self.findings[mark.findings..], &self.notes[mark.notes..])
    }

    pub fn outcome(&self) -> Outcome {
        outcome_of(&self.findings, &self.notes)
    }

    /// A digest of the files, commits and findings. It changes when the agent gets anywhere.
    pub fn progress(&self) -> String {
        let digest = self
            .findings
            .iter()
            .fold(self.progress.clone(), |digest, finding| {
                digest
                    .chain_update(&finding.summary)
                    .chain_update(finding.once.as_deref().unwrap_or_default())
            });
        hex::encode(digest.finalize())
    }

    pub fn into_report(mut self) -> Report {
        let outcome = self.outcome();
        // The notes that explain the outcome come first.
        self.notes
            .sort_by_key(|(calls_for, _)| (*calls_for == Outcome::Done, *calls_for != outcome));
        Report::new(
            outcome,
            self.findings,
            self.notes.into_iter().map(|(_, text)| text).collect(),
            self.checks,
        )
    }
}

fn outcome_of(findings: &[Finding], notes: &[(Outcome, String)]) -> Outcome {
    let is_called_for = |outcome: &Outcome| notes.iter().any(|(calls_for, _)| calls_for == outcome);
    if findings.is_empty() {
        [Outcome::NeedsHuman, Outcome::Unverified]
            .into_iter()
            .find(is_called_for)
            .unwrap_or(Outcome::Done)
    } else {
        Outcome::WorkRemains
    }
}
