//! From one snapshot of GitHub to findings and notes. Nothing here makes a request.

use super::ci::{Ci, Setting};
use super::diagnosis::Diagnoses;
use super::names::shown;
use super::review::Reviews;
use super::wait::Pending;
use crate::gate::assessment::Assessment;
use crate::gate::settings::Settings;
use crate::gate::{Finding, Kind};
use crate::github::{Issue, Part, PullRequest, Question, Snapshot};
use crate::untrusted::{Keep, Redactor};

/// A snapshot, with what git and the follow-up requests add to it.
pub struct Facts {
    pub snapshot: Snapshot,
    /// The merged or closed pull request that holds HEAD, if none is open.
    pub finished: Option<PullRequest>,
    pub git_says_pushed: bool,
    pub diagnoses: Diagnoses,
}

impl Facts {
    /// Whether GitHub itself proves that `head` is pushed.
    pub fn is_published(&self, head: &str) -> bool {
        self.finished.is_some()
            || self.snapshot.tip.as_deref() == Some(head)
            || self
                .snapshot
                .pull
                .as_ref()
                .is_some_and(|pull| pull.head_ref_oid == head)
    }
}

pub struct Judge<'a> {
    pub settings: &'a Settings,
    pub question: Question<'a>,
    pub ci: Setting,
    pub redactor: &'a Redactor,
}

impl Judge<'_> {
    pub fn judge(&self, facts: &Facts, assessment: &mut Assessment) -> Pending {
        self.judge_gaps(&facts.snapshot, assessment);
        self.judge_issues(&facts.snapshot.issues, assessment);
        match (&facts.finished, &facts.snapshot.pull) {
            (Some(pull), _) if pull.is_merged() => {
                assessment.note(format!("PR #{} is merged.", pull.number));
            }
            (Some(pull), _) => assessment.needs_human(format!(
                "PR #{} was closed without being merged.",
                pull.number
            )),
            (None, Some(pull)) => self.judge_pull(facts, pull, assessment),
            (None, None) => self.judge_no_pull(facts, assessment),
        }
        match self
            .ci(facts)
            .map(|ci| ci.judge(&facts.diagnoses, assessment))
            .unwrap_or_default()
        {
            Pending::Nothing if self.is_merge_undecided(facts) => Pending::Merge,
            pending => pending,
        }
    }

    fn is_pushed(&self, facts: &Facts) -> bool {
        facts.git_says_pushed || facts.is_published(self.question.sha)
    }

    /// CI, if it is to be judged.
    pub fn ci<'a>(&'a self, facts: &'a Facts) -> Option<Ci<'a>> {
        let applies =
            self.settings.ci_check_block && self.is_pushed(facts) && facts.finished.is_none();
        applies.then(|| Ci::new(&facts.snapshot, self.ci, self.redactor))
    }

    /// Whether GitHub has yet to work out if HEAD conflicts with the base.
    fn is_merge_undecided(&self, facts: &Facts) -> bool {
        let is_undecided = |pull| self.conflicts(&facts.snapshot, pull).is_none();
        self.settings.review_feedback_block
            && facts.snapshot.pull.as_ref().is_some_and(is_undecided)
    }

    /// A conflict of another commit says nothing about HEAD, which may be its resolution.
    fn conflicts(&self, snapshot: &Snapshot, pull: &PullRequest) -> Option<bool> {
        let head = self.question.sha;
        match pull.conflicts() {
            known if pull.head_ref_oid == head => known,
            Some(true) | None if snapshot.tip.as_deref() == Some(head) => None,
            _ => Some(false),
        }
    }

    fn judge_pull(&self, facts: &Facts, pull: &PullRequest, assessment: &mut Assessment) {
        if !self.settings.review_feedback_block {
            return;
        }
        let number = pull.number;
        let base = shown(self.redactor, pull.base_branch().unwrap_or("its base"));
        match self.conflicts(&facts.snapshot, pull) {
            Some(true) => assessment.find(
                Finding::new(
                    Kind::MergeConflict,
                    format!("PR #{number} conflicts with {base}."),
                )
                .with_detail(format!(
                    "Fetch {base} and merge it, resolve the conflicts, then commit and push."
                )),
            ),
            None => assessment.unverified(format!(
                "GitHub has not yet worked out whether PR #{number} conflicts with {base}."
            )),
            Some(false) => {}
        }
        let (head, trusted) = (self.question.sha, &self.settings.trusted_reviewers);
        Reviews {
            pull,
            head,
            trusted,
            redactor: self.redactor,
        }
        .judge(assessment);
    }

    fn judge_no_pull(&self, facts: &Facts, assessment: &mut Assessment) {
        let snapshot = &facts.snapshot;
        let is_proved =
            self.is_pushed(facts) && snapshot.tip.is_some() && !snapshot.has_gap(Part::PullRequest);
        let is_topic = |branch: &&str| snapshot.default_branch.as_deref() != Some(branch);
        if let Some(branch) = self.question.branch.filter(is_topic)
            && self.settings.pull_request_block
            && is_proved
        {
            let summary = format!(
                "{} is pushed, but has no pull request.",
                shown(self.redactor, branch)
            );
            assessment.find(
                Finding::new(Kind::NoPullRequest, summary)
                    .with_detail("Open one: gh pr create --fill"),
            );
        }
    }

    fn judge_issues(&self, issues: &[Issue], assessment: &mut Assessment) {
        if issues.is_empty() || !self.settings.open_issues_block {
            return;
        }
        let numbers: Vec<_> = issues
            .iter()
            .map(|issue| format!("#{}", issue.number))
            .collect();
        let row = |Issue { number, title, url }: &Issue| {
            format!("#{number} {} {url}", self.redactor.line(title, 80))
        };
        let titles = issues.iter().map(row).collect::<Vec<_>>().join("\n");
        let summary = format!("Open issues are assigned to you: {}", numbers.join(", "));
        let detail = self
            .redactor
            .quote("Their titles", &titles, Keep::Start, 1000);
        assessment.find(Finding::new(Kind::OpenIssues, summary).with_detail(detail));
    }

    fn judge_gaps(&self, snapshot: &Snapshot, assessment: &mut Assessment) {
        let settings = self.settings;
        for (part, cause) in &snapshot.gaps {
            let (matters, what) = match part {
                Part::Checks => (settings.ci_check_block, "CI was"),
                Part::PullRequest => (
                    settings.review_feedback_block || settings.pull_request_block,
                    "The pull request was",
                ),
                Part::Issues => (settings.open_issues_block, "Assigned issues were"),
            };
            if matters {
                assessment.unverified(format!(
                    "{what} not fully checked: {}",
                    self.redactor.line(cause, 200)
                ));
            }
        }
    }
}
