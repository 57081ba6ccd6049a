//! From all the pipelines and statuses of a commit to the state of its CI.

use std::cell::Cell;

use super::api::Api;
use super::configuration::{Applies, applies};
use super::jobs::{Job, Walk, add_whole};
use super::merge_request::MergeRequest;
use super::pipelines::{Pipeline, current};
use super::project::Project;
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, Ci, CiCheck, Dequeued, Part, Query, Silence};
use crate::forge::rest::{encoded, if_found};
use crate::forge::shortfall::Shortfall;
use crate::forge::subject::Subject;
use crate::forge::wait::Grace;
use crate::ids::{BranchName, CommitId};

const JOB_TOKEN_STARTS_NOTHING: &str =
    "A push made with CI_JOB_TOKEN starts no pipeline: push with an access token.";

/// It lasts for a wait.
pub struct CiReader {
    /// The pipeline that we are part of.
    own_pipeline: Option<u64>,
    push_starts_ci: bool,
    has_bridges: Cell<bool>,
    grace: Grace,
}

/// What is asked about, and where.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub query: &'a Query<'a>,
    pub subject: Subject<'a>,
    pub project: &'a Project,
    /// The open merge request, and the project that it is in.
    pub request: Option<(&'a MergeRequest, &'a Project)>,
}

impl CiReader {
    pub fn new(own_pipeline: Option<u64>, push_starts_ci: bool) -> Self {
        Self {
            own_pipeline,
            push_starts_ci,
            has_bridges: Cell::default(),
            grace: Grace::new(),
        }
    }

    /// Also returns why the merge request has left its train, if it has.
    pub fn read(
        &self,
        api: &Api,
        change: Change,
        shortfall: &mut Shortfall,
    ) -> Result<(Ci, Option<Dequeued>), ForgeError> {
        let (project, head) = (change.project, change.subject.head);
        let upstream = change.request.map(|(_, target)| target);
        let upstream = upstream.filter(|target| target.id != project.id);
        let mut all = Vec::new();
        for project in std::iter::once(project).chain(upstream) {
            if project.has_ci() {
                let listed = api.pipelines_on(project.id, head, shortfall);
                all.extend(shortfall.or_gap(Part::Checks, listed)?.unwrap_or_default());
            }
        }
        let mut earlier = None;
        if let Some((request, _)) = change.request
            && let Some(pipeline) = request.head_pipeline.clone()
        {
            let pipeline = pipeline.or_in(request.project_id);
            match shortfall.or_gap(Part::Checks, api.has_tested(&pipeline, head))? {
                Some(true) => all.push(pipeline),
                _ => earlier = Some(pipeline),
            }
        }
        let mut pipelines = current(all);
        let has_begun = pipelines.iter().any(|pipeline| !pipeline.is_external());
        let awaits_another = has_begun
            && lacks_one(change, &pipelines, earlier.as_ref())
            && self.may_yet_start(change);
        // A train tests other people's changes too.
        let trains: Vec<Pipeline> = pipelines.extract_if(.., |each| each.is_train()).collect();
        let dequeued = trains.iter().find(|train| train.status == "failed");
        let mut ci = Ci {
            checks: self.checks(api, project.id, &pipelines, head, shortfall)?,
            cannot_start: (!self.push_starts_ci).then_some(JOB_TOKEN_STARTS_NOTHING),
            ..Ci::default()
        };
        if awaits_another {
            ci.checks.push(CiCheck {
                name: "pipeline".to_owned(),
                is_native: true,
                ..CiCheck::default()
            });
        }
        if !has_begun {
            ci.silence = self.silence(change, ci.is_blank());
        }
        if let Some((request, target)) = change.request
            && target.only_allow_merge_if_pipeline_succeeds
            && request.sha == *head
            && pipelines.is_empty()
            && trains.is_empty()
        {
            ci.missing_required.push("pipeline".to_owned());
        }
        let dequeued = dequeued.map(|train| Dequeued {
            at: train.updated_at,
            cause: "its pipeline failed, perhaps for another merge request".to_owned(),
        });
        Ok((ci, dequeued))
    }

    /// The checks on a commit that is no merge request's.
    pub fn read_other(
        &self,
        api: &Api,
        project: u64,
        commit: &CommitId,
        shortfall: &mut Shortfall,
    ) -> Result<Vec<CiCheck>, ForgeError> {
        let pipelines = current(api.pipelines_on(project, commit, shortfall)?);
        self.checks(api, project, &pipelines, commit, shortfall)
    }

    fn may_yet_start(&self, change: Change) -> bool {
        let opened_at = change.request.map(|(request, _)| request.created_at);
        self.grace.lasts(change.query, opened_at)
    }

    /// What it means that the commit has no pipeline. A configuration with rules is believed once
    /// its pipeline is overdue.
    fn silence(&self, change: Change, is_alone: bool) -> Option<Silence> {
        let project = change.project;
        // Rules often leave out a topic branch, and seldom a merge request or the default branch.
        let is_topic_alone =
            change.request.is_none() && change.subject.branch != project.default_branch.as_ref();
        let is_overdue = !self.may_yet_start(change);
        Some(match applies(project, change.query.checkout)? {
            Applies::PerhapsByPaths if is_overdue => Silence::FilteredOut,
            Applies::Perhaps if is_overdue && is_topic_alone => Silence::NotTriggered,
            _ if is_alone => Silence::Total,
            _ => Silence::OthersReported,
        })
    }

    fn checks(
        &self,
        api: &Api,
        project: u64,
        pipelines: &[Pipeline],
        commit: &CommitId,
        shortfall: &mut Shortfall,
    ) -> Result<Vec<CiCheck>, ForgeError> {
        let mut walk = Walk::new(api, &self.has_bridges, self.own_pipeline, shortfall);
        let mut read = Vec::new();
        for pipeline in pipelines {
            let jobs = if pipeline.is_external() {
                Ok(Some(Vec::new()))
            } else {
                walk.checks(pipeline, 0)
            };
            let jobs = walk.shortfall.or_gap(Part::Checks, jobs)?.flatten();
            read.extend(jobs.map(|jobs| (pipeline, jobs)));
        }
        let mut statuses = statuses(api, project, pipelines, commit, &mut walk)?;
        let mut all = Vec::new();
        for (pipeline, mut checks) in read {
            let is_in_it = |status: &mut Job| match status.pipeline_id {
                Some(id) => id == pipeline.id,
                None => pipeline.is_external() && status.links_elsewhere(),
            };
            checks.extend(
                statuses
                    .extract_if(.., is_in_it)
                    .map(|status| status.to_external_check()),
            );
            add_whole(&mut checks, pipeline);
            // The pipelines come newest first, and a newer one may have taken over from this.
            let is_taken_over = |check: &CiCheck| {
                let runs_it = |newer: &CiCheck| {
                    newer.name == check.name && newer.state != CheckState::Skipped
                };
                check.state == CheckState::Cancelled && all.iter().any(runs_it)
            };
            checks.retain(|check| !is_taken_over(check));
            all.extend(checks);
        }
        // The jobs of the pipelines that do not count are among the rest.
        statuses.retain(Job::links_elsewhere);
        all.extend(statuses.iter().map(Job::to_external_check));
        Ok(all)
    }
}

/// Whether `pipelines` lack one that the push is likely to start. `earlier` is the merge request's
/// own, if that is another commit's.
fn lacks_one(change: Change, pipelines: &[Pipeline], earlier: Option<&Pipeline>) -> bool {
    if pipelines.iter().any(Pipeline::is_for_merge_request) {
        return false;
    }
    // The commit may have been on another branch before.
    let is_for = |branch: &BranchName| {
        pipelines
            .iter()
            .any(|each| each.reference == branch.as_str())
    };
    earlier.is_some_and(Pipeline::is_for_merge_request)
        || change.subject.branch.is_some_and(|branch| !is_for(branch))
            && applies(change.project, change.query.checkout).is_some()
}

/// What other services have reported. GitLab files each under a pipeline, and lists them among
/// all the commit's jobs.
fn statuses(
    api: &Api,
    project: u64,
    pipelines: &[Pipeline],
    commit: &CommitId,
    walk: &mut Walk,
) -> Result<Vec<Job>, ForgeError> {
    let on_commit = pipelines.iter().filter(|pipeline| pipeline.sha == *commit);
    let upstream = on_commit
        .map(Pipeline::project)
        .find(|other| *other != project);
    let mut statuses: Vec<Job> = Vec::new();
    for project in std::iter::once(project).chain(upstream) {
        let listed = match api.list(
            &statuses_path(project, commit),
            Part::Checks,
            walk.shortfall,
        ) {
            // That is the answer where CI is switched off.
            Err(ForgeError::Status(403, _)) if pipelines.is_empty() => continue,
            listed => walk.shortfall.or_gap(Part::Checks, if_found(listed))?,
        };
        statuses.extend(listed.flatten().unwrap_or_default());
    }
    statuses.retain(|status| !walk.jobs.contains(&status.id));
    Ok(statuses)
}

pub fn statuses_path(project: u64, commit: &CommitId) -> String {
    let commit = encoded(commit.as_str());
    format!("projects/{project}/repository/commits/{commit}/statuses")
}
