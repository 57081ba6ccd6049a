//! From a pipeline to its checks: its jobs, and those of the pipelines that it triggers.

use std::cell::Cell;
use std::collections::HashSet;

use serde::Deserialize;

use super::api::Api;
use super::pipelines::Pipeline;
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, CiCheck, Locator, Part};
use crate::forge::shortfall::Shortfall;

/// How many pipelines are read for one commit, at two requests each, and how deep they may nest.
const MAX_PIPELINES: usize = 50;
const MAX_DEPTH: usize = 5;

/// The failure reasons, or their starts, that no change to the code would mend.
const OBSTRUCTIONS: [&str; 10] = [
    "api_failure",
    "ci_quota_exceeded",
    "deployment_rejected",
    "insufficient_",
    "no_matching_runner",
    "no_updates_",
    "protected_environment_failure",
    "runner_",
    "scheduler_failure",
    "stuck_",
];

/// A job, a trigger job, or another service's status.
#[derive(Deserialize)]
pub struct Job {
    pub id: u64,
    name: String,
    status: String,
    #[serde(default)]
    allow_failure: bool,
    #[serde(default)]
    failure_reason: String,
    #[serde(default)]
    web_url: String,
    downstream_pipeline: Option<Pipeline>,
    // Only a status has the rest.
    pub pipeline_id: Option<u64>,
    #[serde(default)]
    target_url: String,
    #[serde(default)]
    description: String,
}

fn state_of(status: &str) -> CheckState {
    match status {
        "success" => CheckState::Passed,
        "skipped" => CheckState::Skipped,
        "failed" => CheckState::Failed,
        "created"
        | "waiting_for_resource"
        | "preparing"
        | "waiting_for_callback"
        | "pending"
        | "running"
        | "scheduled" => CheckState::Running,
        "manual" => CheckState::AwaitsHuman,
        "canceling" | "canceled" => CheckState::Cancelled,
        other => CheckState::Unknown(other.to_owned()),
    }
}

/// What `state` comes to for a job with `allow_failure`.
fn allowed(state: CheckState) -> CheckState {
    match state {
        CheckState::Failed | CheckState::Obstructed(_) => CheckState::FailedButAllowed,
        CheckState::AwaitsHuman | CheckState::Cancelled => CheckState::Skipped,
        other => other,
    }
}

impl Job {
    /// Whether it links to another service, as GitLab's own jobs do not.
    pub fn links_elsewhere(&self) -> bool {
        !self.target_url.is_empty() && !self.target_url.contains("/-/jobs/")
    }

    pub fn to_external_check(&self) -> CiCheck {
        CiCheck {
            name: self.name.clone(),
            state: self.state(),
            title: self.description.clone(),
            url: self.target_url.clone(),
            ..CiCheck::default()
        }
    }

    fn to_check(&self, pipeline: &Pipeline) -> CiCheck {
        // Behind a manual job, the later stages stay `created` for good.
        let is_never_run =
            self.status == "created" && state_of(&pipeline.status) != CheckState::Running;
        CiCheck {
            name: self.name.clone(),
            state: if is_never_run {
                CheckState::Skipped
            } else {
                self.state()
            },
            title: match self.failure_reason.as_str() {
                "" => String::new(),
                reason => format!(
                    "{}, on {} ({})",
                    reason.replace('_', " "),
                    pipeline.reference,
                    pipeline.source
                ),
            },
            url: self.web_url.clone(),
            ..check_of(pipeline)
        }
    }

    fn state(&self) -> CheckState {
        let reason = &self.failure_reason;
        let is_obstructed = OBSTRUCTIONS.iter().any(|start| reason.starts_with(start));
        let state = match state_of(&self.status) {
            CheckState::Failed if is_obstructed => CheckState::Obstructed(reason.clone()),
            other => other,
        };
        if self.allow_failure {
            allowed(state)
        } else {
            state
        }
    }
}

/// A pipeline as a whole.
fn check_of(pipeline: &Pipeline) -> CiCheck {
    CiCheck {
        name: "pipeline".to_owned(),
        state: state_of(&pipeline.status),
        url: pipeline.web_url.clone(),
        is_native: true,
        locator: Locator {
            project: pipeline.project().to_string(),
            run: Some(pipeline.id),
            ..Locator::default()
        },
        ..CiCheck::default()
    }
}

/// Adds `whole`, unless `parts` already account for its state.
fn add_unless_explained(parts: &mut Vec<CiCheck>, whole: CiCheck) {
    let explains = |part: &CiCheck| match (&whole.state, &part.state) {
        // A job that runs has been retried since the whole was read.
        (
            CheckState::Failed,
            CheckState::Obstructed(_) | CheckState::Cancelled | CheckState::Running,
        ) => true,
        (of_whole, of_part) => of_whole == of_part || of_whole.is_fine(),
    };
    if !parts.iter().any(explains) {
        parts.push(whole);
    }
}

/// One pass over the pipelines of a commit.
pub struct Walk<'a> {
    api: &'a Api<'a>,
    /// Whether the server is one before 19.2, which calls trigger jobs bridges.
    has_bridges: &'a Cell<bool>,
    own_pipeline: Option<u64>,
    pub shortfall: &'a mut Shortfall,
    pipelines_read: usize,
    /// The id of each job that has been read.
    pub jobs: HashSet<u64>,
}

impl<'a> Walk<'a> {
    pub fn new(
        api: &'a Api<'a>,
        has_bridges: &'a Cell<bool>,
        own_pipeline: Option<u64>,
        shortfall: &'a mut Shortfall,
    ) -> Self {
        Self {
            api,
            has_bridges,
            own_pipeline,
            shortfall,
            pipelines_read: 0,
            jobs: HashSet::new(),
        }
    }

    /// `None` for the pipeline that we are part of, and for those that have triggered it. They
    /// cannot finish before we do.
    pub fn checks(
        &mut self,
        pipeline: &Pipeline,
        depth: usize,
    ) -> Result<Option<Vec<CiCheck>>, ForgeError> {
        if Some(pipeline.id) == self.own_pipeline {
            return Ok(None);
        }
        if depth > MAX_DEPTH || self.pipelines_read >= MAX_PIPELINES {
            let cause = format!(
                "it has over {MAX_PIPELINES} pipelines, or they nest over {MAX_DEPTH} deep"
            );
            self.shortfall.add_gap(Part::Checks, &cause);
            return Ok(Some(Vec::new()));
        }
        self.pipelines_read += 1;
        let jobs = self.list(&format!("{}/jobs", pipeline.path()))?;
        let mut checks = Vec::new();
        for job in jobs {
            let mut check = job.to_check(pipeline);
            check.locator.job = Some(job.id);
            checks.push(check);
        }
        let triggers = self.triggers(pipeline);
        let triggers = self.shortfall.or_gap(Part::Checks, triggers)?;
        for trigger in triggers.unwrap_or_default() {
            let Some(below) = self.checks_below(&trigger, pipeline, depth)? else {
                return Ok(None);
            };
            checks.extend(below);
        }
        Ok(Some(checks))
    }

    /// Without `strategy`, a trigger job passes whatever becomes of the pipeline that it starts.
    fn checks_below(
        &mut self,
        trigger: &Job,
        pipeline: &Pipeline,
        depth: usize,
    ) -> Result<Option<Vec<CiCheck>>, ForgeError> {
        let mut checks = Vec::new();
        if let Some(downstream) = trigger.downstream_pipeline.clone() {
            let downstream = downstream.or_in(pipeline.project());
            checks = match self.checks(&downstream, depth + 1) {
                Ok(Some(checks)) => checks,
                Ok(None) => return Ok(None),
                // It is in a project that the token may not read, so its status is all there is.
                Err(ForgeError::Status(403 | 404, _)) => Vec::new(),
                Err(error) => self
                    .shortfall
                    .or_gap(Part::Checks, Err(error))?
                    .unwrap_or_default(),
            };
            add_whole(&mut checks, &downstream);
        }
        for check in &mut checks {
            check.name = format!("{} / {}", trigger.name, check.name);
            if trigger.allow_failure {
                check.state = allowed(std::mem::take(&mut check.state));
            }
        }
        let mut own = trigger.to_check(pipeline);
        own.locator.run = None;
        add_unless_explained(&mut checks, own);
        Ok(Some(checks))
    }

    fn triggers(&mut self, pipeline: &Pipeline) -> Result<Vec<Job>, ForgeError> {
        if !self.has_bridges.get() {
            match self.list(&format!("{}/trigger_jobs", pipeline.path())) {
                Err(ForgeError::Status(404, _)) => self.has_bridges.set(true),
                answer => return answer,
            }
        }
        self.list(&format!("{}/bridges", pipeline.path()))
    }

    fn list(&mut self, path: &str) -> Result<Vec<Job>, ForgeError> {
        let jobs: Vec<Job> = self.api.list(path, Part::Checks, self.shortfall)?;
        self.jobs.extend(jobs.iter().map(|job| job.id));
        Ok(jobs)
    }
}

/// Adds the pipeline itself to its `checks`, if it has a state that none of them shows. One whose
/// configuration is not valid fails without any job.
pub fn add_whole(checks: &mut Vec<CiCheck>, pipeline: &Pipeline) {
    add_unless_explained(checks, check_of(pipeline));
}
