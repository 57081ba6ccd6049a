//! From the statuses of a commit to the state of its CI.

use std::cell::OnceCell;

use globset::Glob;

use super::absence::{Change, workflows};
use super::api::Api;
use super::pulls::Pull;
use super::repository::Branch;
use super::statuses::Status;
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, Ci, CiCheck, Part};
use crate::forge::repository::Repository;
use crate::forge::shortfall::Shortfall;
use crate::forge::workflow::Workflows;
use crate::ids::CommitId;

const JOB_TOKEN_STARTS_NOTHING: &str =
    "A push made with the job's own token starts no workflow: push with a person's token.";

/// It lasts for a wait, and keeps what need not be fetched again.
pub struct CiReader {
    /// The repository and the number of the run that we are part of, which cannot finish before
    /// we do.
    own_run: Option<(Repository, u64)>,
    workflows: OnceCell<Workflows>,
}

impl CiReader {
    pub fn new(own_run: Option<(Repository, u64)>) -> Self {
        Self {
            own_run,
            workflows: OnceCell::new(),
        }
    }

    pub fn read(
        &self,
        api: &Api,
        change: Change,
        shortfall: &mut Shortfall,
    ) -> Result<Ci, ForgeError> {
        let (head, own) = (&change.status.head, &change.own.full_name);
        let upstream = change
            .pull
            .map(Pull::repository)
            .filter(|base| !base.is(own));
        let mut ci = Ci {
            cannot_start: (!change.push_starts_ci).then_some(JOB_TOKEN_STARTS_NOTHING),
            ..Ci::default()
        };
        let (mut has_begun, mut has_begun_for_pull) = (false, false);
        for at in std::iter::once(own).chain(upstream) {
            let listed = api.statuses(at, head, shortfall);
            let statuses = shortfall.or_gap(Part::Checks, listed)?.unwrap_or_default();
            has_begun |= statuses.iter().any(|status| status.job().is_some());
            has_begun_for_pull |= statuses.iter().any(Status::is_for_pull_request);
            let mut checks = self.checks(api, at, head, &statuses);
            // A fork's own run of a check does not count upstream.
            if let Some(pull) = change.pull.filter(|pull| pull.repository().is(at)) {
                ci.missing_required = missing(api, pull, &statuses, shortfall)?;
                if pull.is_from_fork() {
                    mark_unapproved(api, at, &statuses, &mut checks);
                }
            }
            ci.checks.extend(checks);
        }
        // When a branch moves on, its jobs are cancelled, and their statuses may stay as they were.
        if change.status.tip.as_ref().is_some_and(|tip| tip != head) {
            let running = ci
                .checks
                .iter_mut()
                .filter(|check| check.state == CheckState::Running);
            for job in running.filter(|check| check.is_native) {
                job.state = CheckState::Cancelled;
            }
        }
        if let Some(push) = change.push() {
            let checkout = change.query.checkout;
            let workflows = self.workflows.get_or_init(|| workflows(api, checkout));
            if has_begun {
                change.note_broken_workflow(workflows, shortfall);
                if workflows.has_namesakes() {
                    let at = upstream.unwrap_or(own);
                    let hidden =
                        shortfall.or_gap(Part::Checks, api.hidden_jobs(at, head, &ci.checks))?;
                    ci.checks.extend(
                        hidden
                            .into_iter()
                            .flatten()
                            .filter(|job| !self.is_ours(at, job)),
                    );
                }
            } else {
                ci.silence = workflows.silence(&push, ci.is_blank(), checkout);
                ci.unreadable = workflows.unreadable().map(str::to_owned);
            }
            if has_begun && !has_begun_for_pull {
                ci.checks.extend(change.due_for_pull_request(workflows));
            }
        }
        if !has_begun {
            change.await_other_ci(&mut ci);
        }
        Ok(ci)
    }

    pub fn checks(
        &self,
        api: &Api,
        at: &Repository,
        commit: &CommitId,
        statuses: &[Status],
    ) -> Vec<CiCheck> {
        let checks = statuses
            .iter()
            .map(|status| status.to_check(&api.server, at, commit));
        checks.filter(|check| !self.is_ours(at, check)).collect()
    }

    fn is_ours(&self, at: &Repository, check: &CiCheck) -> bool {
        let own_run = self.own_run.as_ref();
        own_run.is_some_and(|(own, run)| own.is(at) && check.locator.run == Some(*run))
    }
}

/// The patterns that the base branch requires, and that no status has.
fn missing(
    api: &Api,
    pull: &Pull,
    statuses: &[Status],
    shortfall: &mut Shortfall,
) -> Result<Vec<String>, ForgeError> {
    let base = api.branch(pull.repository(), &pull.base.branch);
    let base = shortfall.or_omission(Part::Checks, "The base branch's rules", base)?;
    let is_met = |pattern: &&String| {
        let glob = Glob::new(pattern).map(|glob| glob.compile_matcher());
        statuses.iter().any(|Status { context, .. }| {
            context == *pattern || glob.as_ref().is_ok_and(|glob| glob.is_match(context))
        })
    };
    let required = base.iter().flatten().flat_map(Branch::required_checks);
    Ok(required
        .filter(|pattern| !is_met(pattern))
        .cloned()
        .collect())
}

/// A stranger's run waits for approval with all its jobs blocked. In any other, the first is not.
fn mark_unapproved(api: &Api, at: &Repository, statuses: &[Status], checks: &mut [CiCheck]) {
    let run_of = |status: &Status| status.job().map(|job| job.run);
    let mut runs: Vec<u64> = statuses.iter().filter_map(run_of).collect();
    runs.sort_unstable();
    runs.dedup();
    for run in runs {
        let mut jobs = statuses.iter().filter(|status| run_of(status) == Some(run));
        if jobs.all(Status::is_blocked) && !api.has_started(at, run) {
            for check in checks
                .iter_mut()
                .filter(|check| check.locator.run == Some(run))
            {
                check.state = CheckState::AwaitsHuman;
            }
        }
    }
}
