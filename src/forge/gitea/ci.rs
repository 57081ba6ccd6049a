//! From the statuses of a commit to the state of its CI.

use std::cell::OnceCell;

use globset::Glob;
use serde::Deserialize;

use super::api::Api;
use super::pulls::Pull;
use super::repository::{Branch, Details};
use super::statuses::Status;
use crate::forge::error::ForgeError;
use crate::forge::model::{ChangeStatus, CheckState, Checkout, Ci, CiCheck, Part, Query, Silence};
use crate::forge::repository::Repository;
use crate::forge::shortfall::Shortfall;
use crate::forge::wait::may_yet_start;
use crate::forge::workflow::{Proposal, Push, Workflows};
use crate::ids::CommitId;

/// The server reads only the first of these that exists, and Gitea does not know the first.
const FOLDERS: [&str; 3] = [
    ".forgejo/workflows",
    ".gitea/workflows",
    ".github/workflows",
];

/// Many of these servers have Woodpecker or Drone in place of Actions.
const OTHER_CI: [&str; 4] = [
    ".woodpecker",
    ".woodpecker.yaml",
    ".woodpecker.yml",
    ".drone.yml",
];

const JOB_TOKEN_STARTS_NOTHING: &str =
    "A push made with the job's own token starts no workflow: push with a person's token.";

/// It lasts for a wait, and keeps what need not be fetched again.
pub struct CiReader {
    /// The repository and the number of the run that we are part of, which cannot finish before
    /// we do.
    own_run: Option<(Repository, u64)>,
    workflows: OnceCell<Workflows>,
}

/// What is asked about, and where.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub query: &'a Query<'a>,
    /// Its commit and its branch are filled in.
    pub status: &'a ChangeStatus,
    pub own: &'a Details,
    pub pull: Option<&'a Pull>,
    pub push_starts_ci: bool,
}

#[derive(Deserialize)]
struct Version {
    version: String,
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
        let mut has_begun = false;
        for at in std::iter::once(own).chain(upstream) {
            let listed = api.statuses(at, head, shortfall);
            let statuses = shortfall.or_gap(Part::Checks, listed)?.unwrap_or_default();
            has_begun |= statuses.iter().any(|status| status.job().is_some());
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
        if !has_begun {
            self.explain_silence(api, change, &mut ci);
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
        let own_run = self.own_run.as_ref().filter(|(own, _)| own.is(at));
        let is_ours =
            |check: &CiCheck| own_run.is_some_and(|(_, run)| check.locator.run == Some(*run));
        let checks = statuses
            .iter()
            .map(|status| status.to_check(&api.server, at, commit));
        checks.filter(|check| !is_ours(check)).collect()
    }

    fn explain_silence(&self, api: &Api, change: Change, ci: &mut Ci) {
        let (status, checkout) = (change.status, change.query.checkout);
        let pull = change.pull.filter(|pull| pull.base.repo.has_actions);
        if change.own.has_actions || pull.is_some() {
            // A branch that is at another commit is not the one that this commit was pushed to.
            let is_tip = status.tip.as_ref() == Some(&status.head);
            let push = Push {
                branch: status.branch.as_ref().filter(|_| is_tip),
                runs_workflows: change.own.has_actions,
                pull_request: pull.map(|pull| Proposal {
                    base: Some(&pull.base.branch),
                    is_new: pull.created_at >= status.committed_at,
                }),
            };
            let workflows = self.workflows.get_or_init(|| workflows(api, checkout));
            ci.silence = workflows.silence(&push, ci.is_blank(), checkout);
            ci.unreadable = workflows.unreadable().map(str::to_owned);
        }
        let is_awaited = ci.silence == Some(Silence::Total);
        if !is_awaited && ci.checks.is_empty() && checkout.first_of(&OTHER_CI).is_some() {
            ci.silence = if may_yet_start(change.query) {
                Some(Silence::Total)
            } else {
                ci.silence.or(Some(Silence::NotTriggered))
            };
        }
    }
}

fn workflows(api: &Api, checkout: &dyn Checkout) -> Workflows {
    let is_gitea = || {
        let found = api.get::<Version>("version");
        found.is_ok_and(|found| !found.version.contains("+gitea-"))
    };
    let mut folder = checkout.first_of(&FOLDERS);
    if folder == Some(FOLDERS[0]) && is_gitea() {
        folder = checkout.first_of(&FOLDERS[1..]);
    }
    match folder {
        Some(folder) => Workflows::parse(folder, checkout.files_in(folder, &[".yml", ".yaml"])),
        None => Workflows::parse("", Some(Vec::new())),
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
