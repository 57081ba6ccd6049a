//! GitLab as a [`Forge`]: the requests of one look, put together in the neutral model.

use super::api::Api;
use super::ci::{Change, CiReader};
use super::discussion::Reader;
use super::members::Members;
use super::merge_request::{Found, MergeRequest, number_in};
use super::pipelines::Pipeline;
use super::project::Project;
use super::terms::TERMS;
use super::trace::script_output;
use super::{inspection, job, vars};
use crate::Env;
use crate::env::switch;
use crate::forge::error::ForgeError;
use crate::forge::model::{
    Annotation, Base, ChangeStatus, CiCheck, Failure, Locator, Part, ProjectBranch, PullRequest,
    Query, Reading, Terms, TestMerge,
};
use crate::forge::shortfall::Shortfall;
use crate::forge::subject::Subject;
use crate::forge::traits::Forge;
use crate::untrusted::Redactor;

pub struct Connection<'a> {
    api: Api<'a>,
    /// The project's whole path, as the remote has it.
    path: String,
    redactor: Redactor,
    /// What the job that we are part of has checked out, if that belongs to this project.
    checked_out: Option<TestMerge>,
    ci: CiReader,
    members: Members,
}

impl Forge for Connection<'_> {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    fn token_source(&self) -> &str {
        self.api.rest.token.source
    }

    fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    fn status(&self, query: &Query) -> Result<ChangeStatus, ForgeError> {
        let api = &self.api;
        let subject = self.subject(query);
        let project = api.project(&self.path)?;
        let mut status = self.commit_and_branch(&project, subject)?;
        let mut shortfall = Shortfall::new(TERMS.name);
        let found = self.merge_requests(&project, subject, &mut shortfall);
        let found = shortfall
            .or_gap(Part::PullRequest, found)?
            .unwrap_or_default();
        let target = match &found.open {
            Some(request) if request.project_id != project.id => {
                api.project(&request.project_id.to_string())?
            }
            _ => project.clone(),
        };
        let change = Change {
            query,
            subject,
            project: &project,
            request: found.open.as_ref().map(|request| (request, &target)),
        };
        let (ci, dequeued) = self.ci.read(api, change, &mut shortfall)?;
        if let Some(request) = &found.open {
            let mut pull = self.pull_request(request, query, &status, &mut shortfall)?;
            pull.dequeued = dequeued;
            status.pull_request = Some(pull);
        }
        if query.wants_issues {
            let issues = shortfall.or_gap(Part::Issues, api.issues(&project))?;
            status.issues = issues.unwrap_or_default();
        }
        let base = found.open.map(|request| request.target_branch);
        Ok(ChangeStatus {
            target: base.or(target.default_branch).map(|branch| ProjectBranch {
                project: target.id.to_string(),
                branch,
            }),
            closed_pull_requests: found.closed,
            has_taken_pull_requests: found.has_taken_others,
            ci,
            gaps: shortfall.gaps,
            omissions: shortfall.omissions,
            ..status
        })
    }

    fn explain(&self, check: &CiCheck) -> Failure {
        let Locator {
            project, run, job, ..
        } = &check.locator;
        let log = job.map(|job| {
            let trace = self.api.trace(project, job)?;
            Ok(script_output(&trace, &self.redactor))
        });
        let errors = run.filter(|_| job.is_none()).and_then(|pipeline| {
            let path = format!("projects/{project}/pipelines/{pipeline}");
            self.api.get::<Pipeline>(&path).ok()?.yaml_errors
        });
        let annotation = errors.map(|message| Annotation {
            location: None,
            message,
        });
        Failure::Ran {
            annotations: Vec::from_iter(annotation),
            log,
        }
    }

    fn base_checks(&self, base: &Base) -> Result<Vec<CiCheck>, ForgeError> {
        let project = base.project.parse();
        let project =
            project.map_err(|_| ForgeError::Malformed("the base has no project".into()))?;
        let tip = self.api.tip(project, base.branch)?;
        let Some(commit) = base.commit(tip.as_ref()) else {
            return Ok(Vec::new());
        };
        let mut shortfall = Shortfall::new(TERMS.name);
        let checks = self
            .ci
            .read_other(&self.api, project, commit, &mut shortfall)?;
        shortfall.if_whole(checks)
    }

    fn inspect(&self, query: &Query) -> Vec<Reading> {
        inspection::inspect(&self.api, &self.path, self.subject(query))
    }
}

impl<'a> Connection<'a> {
    pub fn new(api: Api<'a>, path: &str, env: &Env) -> Self {
        let is_in_job = job::is_job_in(path, env);
        // A job's own token may push only where a project has allowed it, so another is assumed.
        let stated = env.get(vars::PUSH_STARTS_CI).and_then(switch);
        Self {
            redactor: Redactor::new(env).with_secret(&api.rest.token.text),
            api,
            path: path.to_owned(),
            checked_out: job::checked_out(env).filter(|_| is_in_job),
            ci: CiReader::new(job::own_pipeline(env), !is_in_job || stated != Some(false)),
            members: Members::default(),
        }
    }

    fn subject<'b>(&'b self, query: &Query<'b>) -> Subject<'b> {
        let number = query.tracked_ref.and_then(number_in);
        Subject::new(query, number, self.checked_out.as_ref())
    }

    fn commit_and_branch(
        &self,
        project: &Project,
        subject: Subject,
    ) -> Result<ChangeStatus, ForgeError> {
        let committed_at = match subject.committed_at {
            Some(known) => Some(known),
            None => self
                .api
                .commit(project.id, subject.head)?
                .map(|commit| commit.committed_date),
        };
        let tip = subject
            .branch
            .map(|branch| self.api.tip(project.id, branch));
        Ok(ChangeStatus {
            project: project.id.to_string(),
            head: subject.head.clone(),
            committed_at: committed_at.unwrap_or_default(),
            branch: subject.branch.cloned(),
            tip: tip.transpose()?.flatten(),
            default_branch: project.default_branch.clone(),
            ..ChangeStatus::default()
        })
    }

    fn merge_requests(
        &self,
        project: &Project,
        subject: Subject,
        shortfall: &mut Shortfall,
    ) -> Result<Found, ForgeError> {
        match (subject.branch, subject.number) {
            (Some(branch), _) => self.api.merge_requests_from(project, branch, shortfall),
            (None, Some(number)) => self.api.merge_request(project, number),
            (None, None) => Ok(Found::default()),
        }
    }

    fn pull_request(
        &self,
        request: &MergeRequest,
        query: &Query,
        status: &ChangeStatus,
        shortfall: &mut Shortfall,
    ) -> Result<PullRequest, ForgeError> {
        let mut pull = PullRequest {
            number: request.iid,
            url: request.web_url.clone(),
            head: request.sha.clone(),
            base_branch: Some(request.target_branch.clone()),
            mergeability: request.mergeability(),
            is_draft: request.draft,
            ..PullRequest::default()
        };
        if query.wants_comments {
            let mut reader = Reader {
                api: &self.api,
                members: &self.members,
                request,
                committed_at: status.committed_at,
                shortfall,
            };
            let read = reader.read_into(&mut pull);
            shortfall.or_gap(Part::PullRequest, read)?;
        }
        Ok(pull)
    }
}
