//! From all that is reported on a commit to the state of its CI.

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::hash_map::{Entry, HashMap};

use super::annotations::Mishap;
use super::checks::{Check, Source};
use super::client::Client;
use super::current::{drop_explained_runs, job_states, latest, run_states};
use super::required::Requirement;
use super::snapshot::Snapshot;
use crate::forge::model::{CheckState, Checkout, Ci, Silence};
use crate::forge::workflow::{Event, Tolerance, Workflows};
use crate::ids::BranchName;

const WORKFLOW_TOKEN_STARTS_NOTHING: &str =
    "A push made with GITHUB_TOKEN starts no workflow: push with an app's or a person's token.";
const WORKFLOWS_ONLY: &str =
    "The token cannot read check runs, so only workflow runs and statuses were judged.";

/// How many cancelled jobs are looked into, at a request each.
const MAX_CANCELLED_JOBS: usize = 20;

/// It lasts for a wait, and keeps what need not be fetched again.
pub struct CiReader {
    /// The run that we are part of, which cannot finish before we do.
    own_run: Option<u64>,
    push_starts_ci: bool,
    workflows: OnceCell<Workflows>,
    /// By job: whether it was cancelled for a mishap, and not by somebody's wish.
    mishaps: RefCell<HashMap<u64, bool>>,
}

impl CiReader {
    pub fn new(own_run: Option<u64>, push_starts_ci: bool) -> Self {
        Self {
            own_run,
            push_starts_ci,
            workflows: OnceCell::new(),
            mishaps: RefCell::default(),
        }
    }

    pub fn read(
        &self,
        client: &Client,
        snapshot: &Snapshot,
        branch: Option<&BranchName>,
        checkout: &dyn Checkout,
    ) -> Ci {
        let pull = snapshot.pull.as_ref();
        let required = pull.map_or(Vec::new(), |pull| pull.base_ref.requirements());
        let mut checks = self.latest(client, &snapshot.checks);
        self.allow_failures(&mut checks, &required, checkout);
        drop_explained_runs(&mut checks);
        Ci {
            missing_required: missing(&required, snapshot),
            silence: self.silence(snapshot, &checks, branch, checkout),
            checks: checks.iter().map(Check::to_model).collect(),
            cannot_start: (!self.push_starts_ci).then_some(WORKFLOW_TOKEN_STARTS_NOTHING),
            caveat: snapshot.workflows_only.then_some(WORKFLOWS_ONLY),
        }
    }

    /// The checks that count, with the runs that they are part of.
    pub fn latest(&self, client: &Client, all: &[Check]) -> Vec<Check> {
        let mut checks = latest(all);
        checks.retain(|check| self.own_run.is_none() || check.run_id() != self.own_run);
        self.fail_mishaps(client, &mut checks);
        checks
    }

    /// A job that overran its time, or lost its runner, is reported as cancelled. Only its
    /// annotations tell it from one that somebody cancelled.
    fn fail_mishaps(&self, client: &Client, checks: &mut [Check]) {
        let of_jobs = job_states(checks.iter());
        // A failure cancels the rest of its matrix.
        let follows_failure = |run| of_jobs.contains(&(run, CheckState::Failed));
        let mut cancelled: Vec<&mut Check> = checks
            .iter_mut()
            .filter(|check| check.state == CheckState::Cancelled && check.is_actions())
            .filter(|check| !check.run_id().is_some_and(follows_failure))
            .collect();
        cancelled.sort_by_key(|check| match check.source {
            Source::Job { seconds, .. } => Reverse(seconds),
            _ => Reverse(i64::MIN),
        });
        let mut mishaps = self.mishaps.borrow_mut();
        for check in cancelled.into_iter().take(MAX_CANCELLED_JOBS) {
            let Some(job) = check.job_id() else {
                continue;
            };
            if let Entry::Vacant(entry) = mishaps.entry(job) {
                let Ok(annotations) = client.annotations(&check.repository.to_string(), job) else {
                    return;
                };
                entry.insert(Mishap::among(&annotations).is_some());
            }
            if mishaps[&job] {
                check.state = CheckState::Failed;
            }
        }
    }

    /// A job with `continue-on-error` is reported as failed, and its run passes all the same.
    fn allow_failures(
        &self,
        checks: &mut [Check],
        required: &[Requirement],
        checkout: &dyn Checkout,
    ) {
        let of_runs = run_states(checks.iter());
        for job in checks {
            let is_required = required.iter().any(|required| required.is_met_by(job));
            if job.state != CheckState::Failed || job.is_whole_run() || is_required {
                continue;
            }
            let Some(of_run) = job.run_id().and_then(|run| of_runs.get(&run)) else {
                continue;
            };
            if *of_run == CheckState::Passed {
                job.state = CheckState::FailedButAllowed;
                continue;
            }
            job.state = match self.workflows(checkout).tolerance(&job.name) {
                Tolerance::Always => CheckState::FailedButAllowed,
                Tolerance::Perhaps if *of_run == CheckState::Running => CheckState::Running,
                Tolerance::Perhaps | Tolerance::Never => CheckState::Failed,
            };
        }
    }

    fn silence(
        &self,
        snapshot: &Snapshot,
        current: &[Check],
        branch: Option<&BranchName>,
        checkout: &dyn Checkout,
    ) -> Option<Silence> {
        // Our own run and superseded ones also show that Actions works.
        if snapshot.checks.iter().any(Check::shows_ci_began) || self.workflows(checkout).is_empty()
        {
            return None;
        }
        let is_alone = current
            .iter()
            .all(|check| check.state == CheckState::Skipped);
        match (self.starts_a_workflow(snapshot, branch, checkout), is_alone) {
            (true, true) => Some(Silence::Total),
            (true, false) => Some(Silence::OthersReported),
            (false, true) => Some(Silence::NotTriggered),
            (false, false) => None,
        }
    }

    fn starts_a_workflow(
        &self,
        snapshot: &Snapshot,
        branch: Option<&BranchName>,
        checkout: &dyn Checkout,
    ) -> bool {
        let workflows = self.workflows(checkout);
        let pushed = OnceCell::new();
        let push = Event {
            name: "push",
            branch: branch.map(BranchName::as_str),
            paths: &|| pushed.get_or_init(|| checkout.pushed_paths()).as_deref(),
        };
        if workflows.start_on(&push) {
            return true;
        }
        let Some(pull) = &snapshot.pull else {
            return false;
        };
        let (base, proposed) = (pull.base_branch(), OnceCell::new());
        ["pull_request", "pull_request_target"]
            .into_iter()
            .any(|name| {
                workflows.start_on(&Event {
                    name,
                    branch: base.map(BranchName::as_str),
                    paths: &|| {
                        proposed
                            .get_or_init(|| checkout.paths_since(base?))
                            .as_deref()
                    },
                })
            })
    }

    fn workflows(&self, checkout: &dyn Checkout) -> &Workflows {
        let read = || Workflows::parse(checkout.files_in(".github/workflows", &[".yml", ".yaml"]));
        self.workflows.get_or_init(read)
    }
}

fn missing(required: &[Requirement], snapshot: &Snapshot) -> Vec<String> {
    // A fork's own run of a check does not count upstream.
    let base = snapshot.base_repository();
    let checks = || {
        snapshot
            .checks
            .iter()
            .filter(|check| check.repository.is(base))
    };
    // Required checks are named by job, and some tokens see no jobs.
    let can_be_seen = |required: &&Requirement| {
        !snapshot.workflows_only || matches!(required, Requirement::Workflow(_))
    };
    required
        .iter()
        .filter(can_be_seen)
        .filter(|required| !checks().any(|check| required.is_met_by(check)))
        .map(|required| required.name().to_owned())
        .collect()
}
