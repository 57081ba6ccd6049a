//! Gitea as a [`Forge`]: the requests of one look, put together in the neutral model.

use super::absence::Change;
use super::accounts::{is_in_job, is_jobs};
use super::api::Api;
use super::ci::CiReader;
use super::log::failed_step;
use super::people::{People, User};
use super::pulls::{Found, MergeTests, Pull};
use super::repository::Details;
use super::reviews::Reader;
use super::statuses::JobAddress;
use super::{inspection, vars};
use crate::Env;
use crate::env::switch;
use crate::forge::error::ForgeError;
use crate::forge::model::{
    Base, ChangeStatus, CiCheck, Failure, Issue, JobLog, Part, ProjectBranch, PullRequest, Query,
    Reading, Terms, TestMerge,
};
use crate::forge::repository::Repository;
use crate::forge::runner::{self, pull_number};
use crate::forge::shortfall::Shortfall;
use crate::forge::subject::Subject;
use crate::forge::traits::Forge;
use crate::forge::wait::Grace;
use crate::untrusted::Redactor;

pub struct Connection<'a> {
    api: Api<'a>,
    repository: Repository,
    terms: &'static Terms,
    redactor: Redactor,
    /// The job that we are part of, if it belongs to this repository.
    job: Option<Job>,
    ci: CiReader,
    grace: Grace,
    merge_tests: MergeTests,
    people: People,
}

struct Job {
    checked_out: Option<TestMerge>,
    /// `None` if it depends on whose the token is.
    push_starts_ci: Option<bool>,
}

impl Forge for Connection<'_> {
    fn terms(&self) -> &'static Terms {
        self.terms
    }

    fn token_source(&self) -> &str {
        self.api.rest.token.source
    }

    fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    fn status(&self, query: &Query) -> Result<ChangeStatus, ForgeError> {
        let (api, subject) = (&self.api, self.subject(query));
        let own = api.details(&self.repository)?;
        let tip = subject.branch.map(|branch| api.tip(&own.full_name, branch));
        let mut status = ChangeStatus {
            project: own.full_name.to_string(),
            head: subject.head.clone(),
            committed_at: query.committed_at,
            branch: subject.branch.cloned(),
            tip: tip.transpose()?.flatten(),
            default_branch: own.default_branch.clone(),
            ..ChangeStatus::default()
        };
        let mut shortfall = Shortfall::new(self.terms.name);
        let found = self.pulls(&own, subject, &mut shortfall);
        let found = shortfall
            .or_gap(Part::PullRequest, found)?
            .unwrap_or_default();
        let opened_at = found.open.as_ref().map(|pull| pull.created_at);
        let change = Change {
            query,
            status: &status,
            own: &own,
            pull: found.open.as_ref(),
            push_starts_ci: self.push_starts_ci()?,
            may_yet_start: self.grace.lasts(query, opened_at),
        };
        let ci = self.ci.read(api, change, &mut shortfall)?;
        if let Some(pull) = &found.open {
            status.pull_request = Some(self.pull_request(pull, query, &mut shortfall)?);
        }
        if query.wants_issues {
            let issues = shortfall.or_gap(Part::Issues, self.issues(&own))?;
            status.issues = issues.unwrap_or_default();
        }
        let (project, base) = match found.open {
            Some(pull) => (pull.base.repo.full_name, Some(pull.base.branch)),
            None => (own.full_name, own.default_branch),
        };
        Ok(ChangeStatus {
            target: base.map(|branch| ProjectBranch {
                project: project.to_string(),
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
        Failure::Ran {
            annotations: Vec::new(),
            log: self.log_of(check),
        }
    }

    fn base_checks(&self, base: &Base) -> Result<Vec<CiCheck>, ForgeError> {
        let at = Repository::parse(base.project)
            .ok_or_else(|| ForgeError::Malformed("the base has no repository".to_owned()))?;
        let tip = self.api.tip(&at, base.branch)?;
        let Some(commit) = base.commit(tip.as_ref()) else {
            return Ok(Vec::new());
        };
        let mut shortfall = Shortfall::new(self.terms.name);
        let statuses = self.api.statuses(&at, commit, &mut shortfall)?;
        shortfall.if_whole(self.ci.checks(&self.api, &at, commit, &statuses))
    }

    fn inspect(&self, query: &Query) -> Vec<Reading> {
        inspection::inspect(&self.api, self.terms, &self.repository, self.subject(query))
    }
}

impl<'a> Connection<'a> {
    pub fn new(api: Api<'a>, repository: Repository, terms: &'static Terms, env: &Env) -> Self {
        let is_in_job = is_in_job(env) && runner::is_job_in(&repository.to_string(), env);
        let stated = env.get(vars::PUSH_STARTS_CI).and_then(switch);
        let job = is_in_job.then(|| Job {
            checked_out: runner::test_merge(env),
            push_starts_ci: stated.or(is_jobs(&api.rest.token, env).then_some(false)),
        });
        let number = env.get(vars::GITHUB_RUN_NUMBER).filter(|_| is_in_job);
        let own_run = number.and_then(|number| Some((repository.clone(), number.parse().ok()?)));
        Self {
            redactor: Redactor::new(env).with_secret(&api.rest.token.text),
            api,
            repository,
            terms,
            job,
            ci: CiReader::new(own_run),
            grace: Grace::new(),
            merge_tests: MergeTests::default(),
            people: People::default(),
        }
    }

    fn subject<'b>(&'b self, query: &Query<'b>) -> Subject<'b> {
        let checked_out = self.job.as_ref().and_then(|job| job.checked_out.as_ref());
        Subject::new(query, query.tracked_ref.and_then(pull_number), checked_out)
    }

    /// A job is taken to push with the token that we are given.
    fn push_starts_ci(&self) -> Result<bool, ForgeError> {
        match self.job.as_ref().map(|job| job.push_starts_ci) {
            None => Ok(true),
            Some(Some(known)) => Ok(known),
            Some(None) => Ok(!self.people.viewer(&self.api)?.is_some_and(User::is_of_jobs)),
        }
    }

    fn pulls(
        &self,
        own: &Details,
        subject: Subject,
        shortfall: &mut Shortfall,
    ) -> Result<Found, ForgeError> {
        match (subject.branch, subject.number) {
            (Some(branch), _) => self.api.pulls_from(own, branch, shortfall),
            (None, Some(number)) => self.api.pull(&own.full_name, number),
            (None, None) => Ok(Found::default()),
        }
    }

    fn pull_request(
        &self,
        pull: &Pull,
        query: &Query,
        shortfall: &mut Shortfall,
    ) -> Result<PullRequest, ForgeError> {
        let mut model = PullRequest {
            number: pull.number,
            url: pull.html_url.clone(),
            head: pull.head.sha.clone(),
            base_branch: Some(pull.base.branch.clone()),
            is_draft: pull.draft,
            ..PullRequest::default()
        };
        if !query.wants_comments {
            return Ok(model);
        }
        model.mergeability = self
            .merge_tests
            .mergeability(pull, query, &self.grace, shortfall);
        let reader = Reader {
            api: &self.api,
            people: &self.people,
            pull,
            checkout: query.checkout,
            head: query.head,
            committed_at: query.committed_at,
        };
        let read = reader.read_into(&mut model, shortfall);
        shortfall.or_gap(Part::PullRequest, read)?;
        Ok(model)
    }

    fn issues(&self, own: &Details) -> Result<Vec<Issue>, ForgeError> {
        match self.people.viewer(&self.api)? {
            Some(viewer) if viewer.is_of_jobs() => Ok(Vec::new()),
            Some(viewer) => self.api.issues(&own.full_name, &viewer.login),
            None => Err(ForgeError::Withheld(
                "says whose the token is only if it has the scope read:user",
            )),
        }
    }

    /// `None` for another service's check.
    fn log_of(&self, check: &CiCheck) -> Option<Result<JobLog, ForgeError>> {
        let at = Repository::parse(&check.locator.project)?;
        let job = JobAddress::parse(&check.url)?;
        let log = self.api.log(&at, check.locator.commit.as_ref()?, job);
        Some(log.map(|log| failed_step(&log, &self.redactor)))
    }
}
