//! GitHub as a [`Forge`]: from a query to a snapshot, and from that to the neutral model.

use std::cell::{OnceCell, RefCell};

use jiff::Timestamp;

use super::access::{Access, NoAccess};
use super::ci::CiReader;
use super::client::Client;
use super::probes::Probes;
use super::pull::PullRequest;
use super::question::Question;
use super::rights::Rights;
use super::snapshot::Snapshot;
use super::terms::TERMS;
use super::vars;
use crate::Env;
use crate::env::switch;
use crate::forge::error::{AccessError, ForgeError};
use crate::forge::model::{
    self, Awaited, Base, ChangeStatus, CiCheck, Failure, Part, Probe, ProjectBranch, Query,
    Reading, Terms, TestMerge, Usage,
};
use crate::forge::remote::Remote;
use crate::forge::runner::{self, Runner, pull_number};
use crate::forge::subject::Subject;
use crate::forge::traits::{Caller, Connector, Forge};
use crate::untrusted::Redactor;

pub struct GitHub;

impl Connector for GitHub {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    fn public_hosts(&self) -> &'static [&'static str] {
        &["github.com", "ssh.github.com", "www.github.com"]
    }

    fn is_named_for(&self, remote: &Remote, env: &Env) -> bool {
        Access::is_named_for(remote, env)
    }

    fn connect<'a>(
        &self,
        remote: &Remote,
        caller: Caller<'a>,
    ) -> Result<Option<Box<dyn Forge + 'a>>, AccessError> {
        match Access::find(remote, caller) {
            Ok(access) => Ok(Some(Box::new(Connection::new(access, caller)))),
            Err(NoAccess::NotGitHub) => Ok(None),
            Err(cause) => Err(AccessError::Unusable {
                forge: TERMS.name,
                cause: cause.to_string(),
                fix: cause.fix(caller.env),
            }),
        }
    }

    fn test_merge(&self, env: &Env) -> Option<TestMerge> {
        if Runner::detect(env) != Some(Runner::GitHub) {
            return None;
        }
        runner::test_merge(env)
    }
}

struct Connection<'a> {
    client: Client<'a>,
    redactor: Redactor,
    /// What the job that we are part of has checked out, if that belongs to this repository.
    test_merge: Option<TestMerge>,
    ci: CiReader,
    rights: Rights,
    probes: RefCell<Probes>,
}

impl Forge for Connection<'_> {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    fn token_source(&self) -> &str {
        self.client.access.token_source
    }

    fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    fn status(&self, query: &Query) -> Result<ChangeStatus, ForgeError> {
        let question = self.question(query);
        let mut snapshot = self.client.snapshot(&question)?;
        self.probes.borrow_mut().remember(question.head, &snapshot);
        // A branch that is at another commit is not the one that this commit was pushed to.
        let pushed_to = question
            .branch
            .filter(|_| snapshot.tip.as_ref() == Some(question.head));
        let (ci, error) = self
            .ci
            .read(&self.client, &snapshot, pushed_to, query.checkout);
        if let Some(error) = error {
            snapshot.shortfall.add_outage(Part::Checks, &error);
        }
        let pull_request = self.pull_request(&mut snapshot, query);
        let closed = snapshot.closed_pulls.iter();
        Ok(ChangeStatus {
            project: snapshot.repository.to_string(),
            head: question.head.clone(),
            committed_at: snapshot.committed_at,
            branch: question.branch.cloned(),
            target: target(&snapshot),
            ci,
            pull_request,
            closed_pull_requests: closed.map(PullRequest::to_closed).collect(),
            has_taken_pull_requests: snapshot.has_taken_pulls,
            tip: snapshot.tip,
            default_branch: snapshot.default_branch,
            issues: snapshot.issues,
            gaps: snapshot.shortfall.gaps,
            omissions: snapshot.shortfall.omissions,
        })
    }

    fn explain(&self, check: &CiCheck) -> Failure {
        self.client.explain(check, &self.redactor)
    }

    fn base_checks(&self, base: &Base) -> Result<Vec<CiCheck>, ForgeError> {
        let checks = self.client.base_checks(base)?;
        Ok(self.ci.read_other(&self.client, &checks))
    }

    fn probe(&self, awaited: &Awaited) -> Result<Probe, ForgeError> {
        self.probes.borrow_mut().probe(&self.client, awaited)
    }

    fn inspect(&self, query: &Query) -> Vec<Reading> {
        self.client.inspect(&self.question(query))
    }

    fn usage(&self) -> Usage {
        self.client.usage()
    }
}

impl<'a> Connection<'a> {
    fn new(access: Access, caller: Caller<'a>) -> Self {
        let env = caller.env;
        let is_in_job = Runner::detect(env) == Some(Runner::GitHub)
            && runner::is_job_in(&access.repository.to_string(), env);
        let run_id = env.get(vars::GITHUB_RUN_ID).filter(|_| is_in_job);
        let own_run = run_id.and_then(|id| id.parse().ok());
        let stated = env.get(vars::PUSH_STARTS_CI).and_then(switch);
        let push_starts_ci =
            !is_in_job || stated.unwrap_or_else(|| !access.may_be_workflow_token(env));
        Self {
            redactor: Redactor::new(env).with_secret(&access.token),
            ci: CiReader::new(own_run, push_starts_ci),
            rights: Rights::new(access.is_apps() || is_in_job),
            probes: RefCell::default(),
            test_merge: runner::test_merge(env).filter(|_| is_in_job),
            client: Client::new(access, caller),
        }
    }

    fn question<'b>(&'b self, query: &Query<'b>) -> Question<'b> {
        let number = query.tracked_ref.and_then(pull_number);
        let subject = Subject::new(query, number, self.test_merge.as_ref());
        Question {
            head: subject.head,
            committed_at: subject.committed_at,
            branch: subject.branch,
            number: subject.number,
            issues: query.wants_issues,
            all_reviews: query.wants_all_reviews,
        }
    }

    fn pull_request(&self, snapshot: &mut Snapshot, query: &Query) -> Option<model::PullRequest> {
        let at = snapshot.base_repository();
        let outage = OnceCell::new();
        let can_push = |login: &str, association: &str| {
            if outage.get().is_some() {
                return Some(false);
            }
            let found = self.rights.can_push(&self.client, at, login, association);
            found.unwrap_or_else(|error| {
                outage.get_or_init(|| error);
                Some(false)
            })
        };
        // Each comment may cost a request.
        let since = if query.wants_comments {
            snapshot.committed_at
        } else {
            Timestamp::MAX
        };
        let pull = snapshot.pull.as_ref()?.to_open(since, &can_push);
        if let Some(error) = outage.get() {
            snapshot.shortfall.add_outage(Part::PullRequest, error);
        }
        Some(pull)
    }
}

fn target(snapshot: &Snapshot) -> Option<ProjectBranch> {
    let pull = snapshot.pull.as_ref();
    let branch = pull
        .and_then(PullRequest::base_branch)
        .or(snapshot.default_branch.as_ref())?;
    Some(ProjectBranch {
        project: snapshot.base_repository().to_string(),
        branch: branch.clone(),
    })
}
