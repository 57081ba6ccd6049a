//! From all the pipelines and statuses of a commit to the state of its CI.

use std::cell::Cell;

use super::api::Api;
use super::jobs::{Job, Walk, add_whole};
use super::merge_request::MergeRequest;
use super::pipelines::{Pipeline, current};
use super::project::Project;
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, Ci, CiCheck, Dequeued, Part, Query, Silence};
use crate::forge::rest::{encoded, if_found};
use crate::forge::shortfall::Shortfall;
use crate::forge::subject::Subject;
use crate::forge::wait::may_yet_start;
use crate::ids::CommitId;

const CONFIGURATION: &str = ".gitlab-ci.yml";

const JOB_TOKEN_STARTS_NOTHING: &str =
    "A push made with CI_JOB_TOKEN starts no pipeline: push with an access token.";

/// It lasts for a wait.
pub struct CiReader {
    /// The pipeline that we are part of.
    own_pipeline: Option<u64>,
    push_starts_ci: bool,
    has_bridges: Cell<bool>,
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
        // The last commit had a pipeline for its merge request, so this one's is likely to follow.
        let awaits_another = has_begun
            && earlier.is_some_and(|earlier| earlier.is_for_merge_request())
            && !pipelines.iter().any(Pipeline::is_for_merge_request)
            && may_yet_start(change.query);
        // A train tests other people's changes too.
        let trains: Vec<Pipeline> = pipelines.extract_if(.., |each| each.is_train()).collect();
        let dequeued = trains.iter().find(|train| train.status == "failed");
        let mut ci = Ci {
            checks: self.checks(api, &pipelines, head, shortfall)?,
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
            ci.silence = silence(change, ci.is_blank());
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
        self.checks(api, &pipelines, commit, shortfall)
    }

    fn checks(
        &self,
        api: &Api,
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
        let statuses = statuses(api, &read, commit, &mut walk)?;
        let mut all = Vec::new();
        for (pipeline, mut checks) in read {
            let is_in_it = |status: &&Job| match status.pipeline_id {
                Some(id) => id == pipeline.id,
                // Old servers list the jobs of every other pipeline in just the same way.
                None => pipeline.is_external() && status.has_link(),
            };
            checks.extend(statuses.iter().filter(is_in_it).map(Job::to_external_check));
            add_whole(&mut checks, pipeline);
            let replaces_it = |other: &Pipeline| other.id > pipeline.id && !other.is_external();
            if pipeline.is_cancelled() && pipelines.iter().any(replaces_it) {
                checks.retain(|check| check.state != CheckState::Cancelled);
            }
            all.extend(checks);
        }
        Ok(all)
    }
}

/// What other services have reported. GitLab files each under a pipeline, and lists them among
/// all the commit's jobs.
fn statuses(
    api: &Api,
    read: &[(&Pipeline, Vec<CiCheck>)],
    commit: &CommitId,
    walk: &mut Walk,
) -> Result<Vec<Job>, ForgeError> {
    let on_commit = read.iter().filter(|(pipeline, _)| pipeline.sha == *commit);
    let mut projects: Vec<u64> = on_commit.map(|(pipeline, _)| pipeline.project()).collect();
    projects.sort_unstable();
    projects.dedup();
    let mut statuses: Vec<Job> = Vec::new();
    for project in projects {
        let listed = api.list(
            &statuses_path(project, commit),
            Part::Checks,
            walk.shortfall,
        );
        let listed = walk.shortfall.or_gap(Part::Checks, if_found(listed))?;
        statuses.extend(listed.flatten().unwrap_or_default());
    }
    statuses.retain(|status| !walk.jobs.contains(&status.id));
    Ok(statuses)
}

pub fn statuses_path(project: u64, commit: &CommitId) -> String {
    let commit = encoded(commit.as_str());
    format!("projects/{project}/repository/commits/{commit}/statuses")
}

/// What it means that the commit has no pipeline. Rules take the server's variables to evaluate, so
/// a configuration that has any is believed once its pipeline is overdue.
fn silence(change: Change, is_alone: bool) -> Option<Silence> {
    let project = change.project;
    if !project.has_ci() {
        return None;
    }
    let path = match project.ci_config_path.as_str() {
        "" => CONFIGURATION,
        path => path,
    };
    let is_elsewhere = path.contains('@') || path.contains("://");
    let text = if is_elsewhere {
        None
    } else {
        change.query.checkout.text_of(path)
    };
    if text.as_ref().is_some_and(String::is_empty) {
        return None;
    }
    let has = |key: &str| text.as_ref().is_some_and(|text| text.contains(key));
    let has_rules = text.is_none()
        || ["rules:", "only:", "except:", "include:"]
            .into_iter()
            .any(has);
    // Rules often leave out a topic branch, and seldom a merge request or the default branch.
    let is_topic_alone =
        change.request.is_none() && change.subject.branch != project.default_branch.as_ref();
    let is_overdue = !may_yet_start(change.query);
    Some(if is_overdue && has("changes:") {
        Silence::FilteredOut
    } else if is_overdue && has_rules && is_topic_alone {
        Silence::NotTriggered
    } else if is_alone {
        Silence::Total
    } else {
        Silence::OthersReported
    })
}
