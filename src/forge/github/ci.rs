//! From all that is reported on a commit to the state of its CI.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::cancellations::Cancellations;
use super::checks::{Check, Source};
use super::client::Client;
use super::current::{drop_explained_runs, latest, run_states};
use super::required::Requirement;
use super::snapshot::Snapshot;
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, Checkout, Ci, CiCheck};
use crate::forge::workflow::{Proposal, Push, Tolerance, Workflows};
use crate::ids::BranchName;

const FOLDER: &str = ".github/workflows";

const WORKFLOW_TOKEN_STARTS_NOTHING: &str =
    "A push made with GITHUB_TOKEN starts no workflow: push with an app's or a person's token.";
const WORKFLOWS_ONLY: &str =
    "The token cannot read check runs, so only workflow runs and statuses were judged.";

/// It lasts for a wait, and keeps what need not be fetched again.
pub struct CiReader {
    /// The run that we are part of, which cannot finish before we do.
    own_run: Option<u64>,
    push_starts_ci: bool,
    workflows: OnceCell<Workflows>,
    cancellations: Cancellations,
}

impl CiReader {
    pub fn new(own_run: Option<u64>, push_starts_ci: bool) -> Self {
        Self {
            own_run,
            push_starts_ci,
            workflows: OnceCell::new(),
            cancellations: Cancellations::default(),
        }
    }

    /// Also returns the error that kept a cancelled job from being looked into. `branch` is the one
    /// that the commit was pushed to, if that is known.
    pub fn read(
        &self,
        client: &Client,
        snapshot: &Snapshot,
        branch: Option<&BranchName>,
        checkout: &dyn Checkout,
    ) -> (Ci, Option<ForgeError>) {
        let pull = snapshot.pull.as_ref();
        let required = pull.map_or(Vec::new(), |pull| pull.base_ref.requirements());
        let mut checks = self.latest(&snapshot.checks);
        let examined = self.cancellations.fail_mishaps(client, &mut checks);
        allow_failures(&mut checks, &required, |path, job| {
            self.workflows(checkout).tolerance(path, job)
        });
        drop_explained_runs(&mut checks);
        let mut ci = Ci {
            missing_required: missing(&required, snapshot),
            silence: None,
            unreadable: None,
            checks: checks.iter().map(Check::to_model).collect(),
            cannot_start: (!self.push_starts_ci).then_some(WORKFLOW_TOKEN_STARTS_NOTHING),
            caveat: snapshot.workflows_only.then_some(WORKFLOWS_ONLY),
        };
        // Our own run and superseded ones also show that Actions works.
        if !snapshot.checks.iter().any(Check::shows_ci_began) {
            let push = Push {
                branch,
                runs_workflows: true,
                pull_request: pull.map(|pull| Proposal {
                    base: pull.base_branch(),
                    is_new: pull.created_at >= snapshot.committed_at,
                }),
            };
            let workflows = self.workflows(checkout);
            ci.silence = workflows.silence(&push, ci.is_blank(), checkout);
            ci.unreadable = workflows.unreadable().map(str::to_owned);
        }
        (ci, examined.err())
    }

    /// The checks that count on another commit, whose workflow files are not at hand.
    pub fn read_other(&self, client: &Client, all: &[Check]) -> Vec<CiCheck> {
        let mut checks = self.latest(all);
        // A job that stays cancelled excuses nothing, and is not green.
        let _ = self.cancellations.fail_mishaps(client, &mut checks);
        allow_failures(&mut checks, &[], |_, _| Tolerance::Never);
        drop_explained_runs(&mut checks);
        checks.iter().map(Check::to_model).collect()
    }

    fn latest(&self, all: &[Check]) -> Vec<Check> {
        let mut checks = latest(all);
        checks.retain(|check| self.own_run.is_none() || check.run_id() != self.own_run);
        checks
    }

    fn workflows(&self, checkout: &dyn Checkout) -> &Workflows {
        let read = || Workflows::parse(FOLDER, checkout.files_in(FOLDER, &[".yml", ".yaml"]));
        self.workflows.get_or_init(read)
    }
}

/// A job with `continue-on-error` is reported as failed, and its run passes all the same. Until it
/// has, `tolerance` decides, by the path of the run's file and the job's name.
fn allow_failures(
    checks: &mut [Check],
    required: &[Requirement],
    tolerance: impl Fn(Option<&str>, &str) -> Tolerance,
) {
    let of_runs = run_states(checks.iter());
    let path_of = |check: &Check| match &check.source {
        Source::Workflow { path } => check.run_id().zip(path.clone()),
        _ => None,
    };
    let paths: HashMap<u64, String> = checks.iter().filter_map(path_of).collect();
    for job in checks {
        let is_required = || required.iter().any(|required| required.is_met_by(job));
        if job.state != CheckState::Failed || job.is_whole_run() || is_required() {
            continue;
        }
        let Some((run, of_run)) = job.run_id().and_then(|run| of_runs.get_key_value(&run)) else {
            continue;
        };
        if *of_run == CheckState::Passed {
            job.state = CheckState::FailedButAllowed;
            continue;
        }
        job.state = match tolerance(paths.get(run).map(String::as_str), &job.name) {
            Tolerance::Always => CheckState::FailedButAllowed,
            Tolerance::Perhaps if *of_run == CheckState::Running => CheckState::Running,
            Tolerance::Perhaps | Tolerance::Never => CheckState::Failed,
        };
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
        .map(|required| match *required {
            Requirement::Check {
                name,
                app: Some(app),
            } if checks().any(|check| check.name == name) => {
                format!("{name} (from app {app})")
            }
            Requirement::Check { name, .. } | Requirement::Workflow(name) => name.to_owned(),
        })
        .collect()
}
