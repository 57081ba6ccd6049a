//! GitHub as a [`Forge`]: from a query to a snapshot, and from that to the neutral model.

use std::cell::{OnceCell, RefCell};

use jiff::Timestamp;

use super::access::{Access, NoAccess};
use super::actions::{Actions, pull_number};
use super::ci::CiReader;
use super::client::Client;
use super::probes::Probes;
use super::pull::PullRequest;
use super::question::Question;
use super::repository::Repository;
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
use crate::forge::traits::{Caller, Connector, Forge};
use crate::untrusted::Redactor;

pub struct GitHub;

impl Connector for GitHub {
    fn terms(&self) -> &'static Terms {
        &TERMS
    }

    fn may_serve(&self, remote: &Remote) -> bool {
        Repository::of(remote).is_some()
    }

    fn connect<'a>(
        &self,
        remotes: &[Remote],
        caller: Caller<'a>,
    ) -> Result<Option<Box<dyn Forge + 'a>>, AccessError> {
        match Access::find(remotes, caller) {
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
        Actions::detect(env)?.test_merge
    }
}

struct Connection<'a> {
    client: Client<'a>,
    redactor: Redactor,
    /// The run of Actions that we are part of, if it belongs to this repository.
    actions: Option<Actions>,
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
        let actions = Actions::detect(env).filter(|actions| actions.is_in(&access.repository));
        let own_run = actions.as_ref().and_then(|actions| actions.run_id);
        let stated = env.get(vars::PUSH_STARTS_CI).and_then(switch);
        let push_starts_ci =
            actions.is_none() || stated.unwrap_or_else(|| !access.may_be_workflow_token(env));
        Self {
            redactor: Redactor::new(env).with_secret(&access.token),
            ci: CiReader::new(own_run, push_starts_ci),
            rights: Rights::new(access.is_apps() || actions.is_some()),
            probes: RefCell::default(),
            actions,
            client: Client::new(access, caller),
        }
    }

    fn question<'b>(&'b self, query: &Query<'b>) -> Question<'b> {
        let mut question = Question {
            head: query.head,
            committed_at: Some(query.committed_at),
            branch: query.branch,
            number: query.tracked_ref.and_then(pull_number),
            issues: query.wants_issues,
            all_reviews: query.wants_all_reviews,
        };
        let actions = self.actions.as_ref();
        if let Some(merge) = actions.and_then(|actions| actions.test_merge.as_ref()) {
            // It is the pull request's own head that has the checks and the reviews.
            if merge.commit == *query.head
                && let Some(merged) = &merge.head
            {
                question.head = merged;
                question.committed_at = None;
            }
            question.branch = question.branch.or(merge.branch.as_ref());
            if question.branch.is_none() {
                question.number = merge.number;
            }
        }
        // The local name of a checked-out pull request is no branch on GitHub.
        if question.number.is_some() {
            question.branch = None;
        }
        question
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
