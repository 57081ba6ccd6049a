//! Asking the forge, and asking again while there is something to wait for.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::diagnosis::diagnose;
use super::model::{ChangeFacts, Diagnosis, ForgeFacts, ForgeProblem, Step, StepState, TreeFacts};
use super::subject::{Provenance, Subject};
use super::work_tree::WorkTree;
use crate::forge::model::{
    Base, ChangeStatus, CheckState, CiCheck, ClosedPullRequest, Pending, Query,
};
use crate::forge::{self, AccessError, Forge, ForgeError, Poll, Schedule};
use crate::gate::settings::keys::{Scope, Settings};
use crate::repo;
use crate::untrusted::safe::SafeText;

/// A forge may only start to work out whether a pull request conflicts when it is first asked.
const MERGE_PAUSE: Duration = Duration::from_secs(2);

/// How long to go on polling, and for what.
pub struct Wait<'a> {
    pub limit: Duration,
    /// Says what an answer leaves to wait for. That is for the rules to decide.
    pub pending: &'a dyn Fn(&ChangeFacts, &Settings) -> Pending,
}

/// Fills in `facts.forge`.
pub fn gather(
    tree: &WorkTree,
    subject: &Subject,
    wait: &Wait,
    facts: &mut TreeFacts,
) -> Result<(), repo::Error> {
    let git_says_pushed = subject.is_pushed(tree, &facts.local)?;
    let began = Instant::now();
    let (name, found) = ask(tree, subject, wait, git_says_pushed);
    let state = match &found.problem {
        Some(ForgeProblem::NotNeeded(_)) => {
            StepState::Skipped("the settings switch off every check that needs it".to_owned())
        }
        Some(ForgeProblem::NotServed(_)) => {
            StepState::Skipped("the remote is not known to be on it".to_owned())
        }
        _ => StepState::Complete,
    };
    facts.record_step(Step::Forge, name, state, began.elapsed());
    facts.forge = found;

    let branch = subject.tip.branch;
    if branch != tree.snapshot.status.branch.as_ref() {
        facts.forge.left_branch = branch.cloned();
    }
    // git may have failed to reach a remote that the forge's API speaks for.
    if let Some(change) = &facts.forge.change
        && change.is_published()
        && subject.is_branch_tip
    {
        let unpushed = &mut facts.local.unpushed;
        unpushed.retain(|work| work.branch.as_ref() != branch);
    }
    Ok(())
}

/// Also returns the name of the forge.
fn ask(
    tree: &WorkTree,
    subject: &Subject,
    wait: &Wait,
    git_says_pushed: bool,
) -> (&'static str, ForgeFacts) {
    let unanswered = |problem| ForgeFacts {
        problem: Some(problem),
        ..ForgeFacts::default()
    };
    let likely = subject.forge_name;
    if !tree.settings.needs_forge() {
        return (likely, unanswered(ForgeProblem::NotNeeded(likely)));
    }
    let forge = match forge::connect(&subject.urls, tree.context.caller()) {
        Ok(forge) => forge,
        Err(error) => {
            tracing::debug!(%error, "no connection to a forge");
            let cause = SafeText::escaped(&error.to_string());
            return match error {
                AccessError::NotServed { .. } => {
                    (likely, unanswered(ForgeProblem::NotServed(cause)))
                }
                AccessError::Unusable { forge, .. } => {
                    (forge, unanswered(ForgeProblem::NoAccess(cause)))
                }
            };
        }
    };
    let name = forge.terms().name;
    tracing::debug!(forge = name, source = forge.token_source(), "connected");
    let mut inquiry = Inquiry {
        tree,
        subject,
        forge: &*forge,
        git_says_pushed,
        change: None,
    };
    let mut found = ForgeFacts::default();
    if let Err(error) = inquiry.watch(wait) {
        let cause = forge.redactor().line(&error.message(name), 200);
        let cause = SafeText::escaped(cause.trim_end_matches('.'));
        found.problem = Some(ForgeProblem::Failed(cause));
    }
    found.change = inquiry.change;
    (name, found)
}

struct Inquiry<'a> {
    tree: &'a WorkTree<'a>,
    subject: &'a Subject<'a>,
    forge: &'a dyn Forge,
    git_says_pushed: bool,
    /// From the last poll that was answered.
    change: Option<ChangeFacts>,
}

impl Inquiry<'_> {
    /// Polls until there is nothing to wait for, or no time left.
    fn watch(&mut self, wait: &Wait) -> Result<(), ForgeError> {
        let (tree, tip) = (self.tree, self.subject.tip);
        let name_on_remote = tip.branch.map(|branch| tree.name_on_remote(branch));
        let config = &tree.snapshot.config;
        let query = Query {
            root: tree.repo.root(),
            head: tip.commit,
            branch: name_on_remote.as_ref(),
            tracked_ref: tip.branch.and_then(|branch| config.tracked_ref(branch)),
            wants_issues: tree.settings.open_issues_block,
            wants_all_reviews: !tree.settings.trusted_reviewers.is_empty(),
        };
        let start = Instant::now();
        let time_left = tree.context.deadline.saturating_duration_since(start);
        let mut schedule = Schedule::new(wait.limit, time_left);
        let mut may_ask_about_merge =
            time_left > 2 * MERGE_PAUSE && tree.context.forge_patience.is_none();
        let mut has_waited = false;
        loop {
            let requests_before = self.forge.usage().requests;
            let status = self.forge.status(&query);
            let usage = self.forge.usage();
            let result = status.map(|status| (wait.pending)(self.take_in(status), tree.settings));
            tracing::debug!(?result, "polled the forge");
            let poll = Poll {
                result: result.as_ref(),
                requests: usage.requests - requests_before,
                quota: usage.quota,
            };
            let pause = match schedule.after(&poll, start.elapsed()) {
                Some(pause) => pause,
                None if may_ask_about_merge && result == Ok(Pending::Merge) => MERGE_PAUSE,
                None => return result.map(drop),
            };
            may_ask_about_merge = false;
            let awaited = self.awaited(&poll);
            if !has_waited && result != Ok(Pending::Merge) {
                has_waited = true;
                (tree.context.on_wait)(&format!("Waiting for {awaited}."));
            }
            let seconds = pause.as_secs_f64();
            (tree.context.progress)(&format!(
                "Waiting for {awaited} (next look in {seconds:.0} s)"
            ));
            if !tree.context.cancel.sleep(pause) {
                return Err(ForgeError::Cancelled);
            }
        }
    }

    /// Completes an answer, and keeps it. A failure is diagnosed only when it is first seen.
    fn take_in(&mut self, status: ChangeStatus) -> &ChangeFacts {
        // A test merge is on no branch, but the commit that it merges is.
        let is_test_merge = status.head != *self.subject.tip.commit;
        let mut change = ChangeFacts {
            terms: self.forge.terms(),
            redactor: self.forge.redactor().clone(),
            closed: self.closed_pull_request(&status),
            git_says_pushed: self.git_says_pushed || is_test_merge,
            diagnoses: HashMap::new(),
            status,
        };
        if let Some(earlier) = self.change.take() {
            change.diagnoses = earlier.diagnoses;
        }
        if self.tree.settings.ci_check_block && change.is_subject_to_ci() {
            let checks = change.status.ci.checks.iter();
            let new_failures: Vec<&CiCheck> = checks
                .filter(|check| check.state == CheckState::Failed)
                .filter(|check| !change.diagnoses.contains_key(check))
                .collect();
            if self.tree.context.asks_forge_once {
                for check in new_failures {
                    let unexplained = Diagnosis::Fixable(SafeText::default());
                    change.diagnoses.insert(check.clone(), unexplained);
                }
            } else if !new_failures.is_empty() {
                let on_base = self.base_checks(&change.status);
                let diagnoses = diagnose(&new_failures, &on_base, self.forge);
                change.diagnoses.extend(diagnoses);
            }
        }
        self.change.insert(change)
    }

    /// The one that holds HEAD, and of several a merged one. An open pull request outranks them all.
    fn closed_pull_request(&self, status: &ChangeStatus) -> Option<ClosedPullRequest> {
        if status.pull_request.is_some() {
            return None;
        }
        let closed = status.closed_pull_requests.iter();
        closed
            .filter(|pull| self.tree.repo.is_ancestor(&status.head, &pull.head))
            .max_by_key(|pull| pull.is_merged)
            .cloned()
    }

    /// The checks that could excuse a failure. If they cannot be had, nothing is excused.
    fn base_checks(&self, status: &ChangeStatus) -> Vec<CiCheck> {
        if self.tree.settings.scope == Scope::Repository {
            return Vec::new();
        }
        let Provenance::Work { built_on } = self.subject.provenance(self.tree) else {
            return status.ci.checks.clone();
        };
        let Some(target) = &status.target else {
            return Vec::new();
        };
        let base = Base {
            project: &target.project,
            branch: &target.branch,
            head: &status.head,
            start: built_on.as_ref(),
        };
        self.forge.base_checks(&base).unwrap_or_default()
    }

    fn awaited(&self, poll: &Poll) -> String {
        let forge = self.forge.terms().name;
        match poll.result {
            Ok(Pending::Checks(names)) => names.to_string(),
            Ok(Pending::Start) => "CI to start".to_owned(),
            Err(ForgeError::RateLimited(_)) => format!("{forge}'s rate limit"),
            Ok(Pending::Review) => "reviews".to_owned(),
            _ => forge.to_owned(),
        }
    }
}
