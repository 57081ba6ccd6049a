//! The findings that GitHub can prove, and the wait for CI.
//!
//! [`examine`] polls on a [`Schedule`]. Each poll gathers [`Facts`], with follow-up requests only
//! after a failure (`diagnosis`). A [`Judge`] turns them into findings and notes, and says what is
//! [`Pending`]. The schedule and the judge are pure.

mod ci;
mod current;
mod diagnosis;
mod judge;
mod names;
mod review;
mod wait;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::assessment::Assessment;
use super::settings::{Scope, Settings};
use super::{Context, Finding};
use crate::Env;
use crate::github::{
    Access, Actions, Check, Client, Error, NoAccess, PullRequest, Question, Remote, Snapshot,
    TestMerge, pull_number,
};
use crate::repo::Repo;
use diagnosis::{Diagnoses, diagnose};
use judge::{Facts, Judge};
use wait::{Pending, Poll, Schedule};

/// GitHub starts to work out whether a pull request conflicts when it is first asked.
const MERGE_PAUSE: Duration = Duration::from_secs(2);

/// The commit and the branch that GitHub is asked about.
pub(super) struct Subject<'a> {
    pub repo: &'a Repo,
    /// The push remote's URL after `insteadOf` rewriting, then as it is configured.
    pub urls: &'a [String],
    /// The branch's name on that remote, or `refs/pull/N/head`. `None` when HEAD is detached.
    pub branch: Option<&'a str>,
    pub head: &'a str,
    /// Whether git has proved that HEAD is on a remote.
    pub pushed: bool,
    /// Asked only after a failure, since it may run git.
    pub provenance: &'a dyn Fn() -> Provenance,
    /// How long to wait for running checks.
    pub wait: Duration,
    /// The findings that have had their one delivery, and so do not end a wait.
    pub delivered: &'a BTreeSet<String>,
}

/// Whose commit a subject is.
pub(super) enum Provenance {
    /// It is on a default branch, and the session did not put it there.
    Base,
    /// With the commit that the session's pushes started from, if that is known.
    Work { built_on: Option<String> },
}

/// Whether any of `urls` may name a forge. Runs no child.
pub(super) fn applies(urls: &[String]) -> bool {
    urls.iter().any(|url| Remote::parse(url).is_some())
}

/// What GitHub Actions checked out for a pull request. It is nobody's unpushed work.
pub(super) fn actions_checkout(env: &Env) -> Option<TestMerge> {
    Actions::detect(env)?.test_merge
}

/// Returns whether GitHub proves that HEAD is published.
pub(super) fn examine(
    context: &Context,
    settings: &Settings,
    subject: &Subject,
    assessment: &mut Assessment,
) -> bool {
    if !settings.needs_github() {
        assessment.note("GitHub was not asked: the settings switch off every check that needs it.");
        return false;
    }
    match Access::find(
        subject.urls,
        &context.env,
        &context.cancel,
        context.deadline,
    ) {
        Ok(access) => return inquire(&access, context, settings, subject, assessment),
        Err(cause @ NoAccess::NotGitHub) => {
            assessment.note(format!("CI and reviews were skipped: {cause}."));
        }
        Err(cause) => assessment.unverified(format!("CI and reviews were not checked: {cause}.")),
    }
    false
}

fn inquire(
    access: &Access,
    context: &Context,
    settings: &Settings,
    subject: &Subject,
    assessment: &mut Assessment,
) -> bool {
    let redactor = &context.redactor().with_secret(&access.token);
    let actions = Actions::detect(&context.env).filter(|actions| actions.is_in(&access.repository));
    let ci = ci::Setting {
        own_run: actions.as_ref().and_then(|actions| actions.run_id),
        has_workflows: has_workflows(subject.repo),
        workflow_token: actions.is_some() && access.may_be_workflows(&context.env),
    };
    let test_merge = actions.and_then(|actions| actions.test_merge);
    let mut inquiry = Inquiry {
        context,
        subject,
        client: Client::new(access, &context.cancel, context.deadline),
        judge: Judge {
            settings,
            question: question(subject, test_merge.as_ref(), settings),
            ci,
            redactor,
        },
        facts: None,
    };
    if let Err(error) = inquiry.watch() {
        let how = if inquiry.facts.is_some() {
            "followed to the end"
        } else {
            "checked"
        };
        let cause = redactor.line(&error.to_string(), 200);
        assessment.unverified(format!(
            "CI and reviews were not {how}: {}.",
            cause.trim_end_matches('.')
        ));
    }
    inquiry.facts.is_some_and(|facts| {
        inquiry.judge.judge(&facts, assessment);
        facts.is_published(inquiry.judge.question.sha)
    })
}

/// On a test merge, it is the pull request's own head that has the checks and the reviews.
fn question<'a>(
    subject: &'a Subject,
    test_merge: Option<&'a TestMerge>,
    settings: &Settings,
) -> Question<'a> {
    let mut question = Question {
        sha: subject.head,
        branch: subject.branch,
        number: subject.branch.and_then(pull_number),
        issues: settings.open_issues_block,
        all_reviews: !settings.trusted_reviewers.is_empty(),
    };
    if let Some(merge) = test_merge {
        let merged = merge
            .head
            .as_deref()
            .filter(|_| merge.commit == subject.head);
        question.sha = merged.unwrap_or(subject.head);
        question.branch = question.branch.or(merge.branch.as_deref());
        if question.branch.is_none() {
            question.number = merge.number;
        }
    }
    question.branch = question.branch.filter(|_| question.number.is_none());
    question
}

fn has_workflows(repo: &Repo) -> bool {
    let entries = std::fs::read_dir(repo.root().join(".github/workflows"));
    let mut paths = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths.any(|path| {
        path.extension()
            .is_some_and(|kind| kind == "yml" || kind == "yaml")
    })
}

struct Inquiry<'a> {
    context: &'a Context,
    subject: &'a Subject<'a>,
    client: Client<'a>,
    judge: Judge<'a>,
    /// From the last poll that was answered.
    facts: Option<Facts>,
}

impl Inquiry<'_> {
    /// Polls until there is something to tell the agent, nothing to wait for, or no time left.
    fn watch(&mut self) -> Result<(), Error> {
        let start = Instant::now();
        let time_left = self.context.deadline.saturating_duration_since(start);
        let mut schedule = Schedule::new(self.subject.wait, time_left);
        let mut may_ask_again = time_left > 2 * MERGE_PAUSE;
        loop {
            let before = self.client.requests();
            let snapshot = self.client.snapshot(&self.judge.question);
            let (requests, quota) = (self.client.requests() - before, self.client.quota());
            let result = snapshot.map(|snapshot| self.take_in(snapshot));
            let poll = Poll {
                result: result.as_ref(),
                requests,
                quota,
            };
            let pause = match schedule.after(&poll, start.elapsed()) {
                Some(pause) => pause,
                None if may_ask_again && result == Ok(Pending::Merge) => MERGE_PAUSE,
                None => return result.map(drop),
            };
            may_ask_again = false;
            (self.context.progress)(&progress(&poll, pause));
            if !self.context.cancel.sleep(pause) {
                return Err(Error::Cancelled);
            }
        }
    }

    /// Completes a snapshot, and says what is still worth waiting for.
    fn take_in(&mut self, snapshot: Snapshot) -> Pending {
        let head = self.judge.question.sha;
        let holds_head = |pull: &&PullRequest| {
            snapshot.pull.is_none() && self.subject.repo.is_ancestor(head, &pull.head_ref_oid)
        };
        let finished = snapshot
            .finished_pulls
            .iter()
            .filter(holds_head)
            .max_by_key(|pull| pull.is_merged());
        let mut facts = Facts {
            finished: finished.cloned(),
            snapshot,
            // A test merge is on no branch, but the commit that it merges is.
            git_says_pushed: self.subject.pushed || head != self.subject.head,
            diagnoses: self
                .facts
                .take()
                .map(|facts| facts.diagnoses)
                .unwrap_or_default(),
        };
        facts.diagnoses.extend(self.diagnose_new_failures(&facts));
        let mut trial = Assessment::default();
        let pending = self.judge.judge(&facts, &mut trial);
        self.facts = Some(facts);
        let is_news = |finding: &Finding| finding.is_due(self.subject.delivered);
        if trial.findings.iter().any(is_news) {
            Pending::Nothing
        } else {
            pending
        }
    }

    fn diagnose_new_failures(&self, facts: &Facts) -> Diagnoses {
        let mut failed = self
            .judge
            .ci(facts)
            .map(|ci| ci.failed())
            .unwrap_or_default();
        failed.retain(|check| !facts.diagnoses.contains_key(check));
        if failed.is_empty() {
            return Diagnoses::new();
        }
        let base = self.base_checks(&facts.snapshot).unwrap_or_default();
        diagnose(&failed, &base, &self.client, self.judge.redactor)
    }

    fn base_checks(&self, snapshot: &Snapshot) -> Option<Vec<Check>> {
        if self.judge.settings.scope == Scope::Repository {
            return None;
        }
        let Provenance::Work { built_on } = (self.subject.provenance)() else {
            return Some(snapshot.checks.clone());
        };
        let pull = snapshot.pull.as_ref();
        let repository = pull
            .and_then(PullRequest::base_repository)
            .unwrap_or(&snapshot.repository);
        let branch = pull
            .and_then(PullRequest::base_branch)
            .or(snapshot.default_branch.as_deref())?;
        let (head, start) = (self.judge.question.sha, built_on.as_deref());
        self.client
            .base_checks(repository, branch, head, start)
            .ok()
    }
}

fn progress(poll: &Poll, pause: Duration) -> String {
    let awaited = match poll.result {
        Ok(Pending::Checks(names)) => names,
        Ok(Pending::Start) => "CI to start",
        Err(Error::RateLimited(_)) => "GitHub's rate limit",
        _ => "GitHub",
    };
    format!(
        "Waiting for {awaited} (next look in {:.0} s)",
        pause.as_secs_f64()
    )
}
