//! GitHub as a [`Forge`]: from a query to a snapshot, and from that to the neutral model.

use std::path::Path;

use super::access::{Access, NoAccess};
use super::actions::{Actions, pull_number};
use super::checks::Check;
use super::client::Client;
use super::current::current;
use super::pull::PullRequest;
use super::repository::Repository;
use super::snapshot::{Question, Snapshot};
use super::terms::TERMS;
use crate::Env;
use crate::forge::error::{AccessError, ForgeError};
use crate::forge::model::{
    Base, ChangeStatus, Ci, CiCheck, Failure, ProjectBranch, Query, Silence, Terms, TestMerge,
    Usage,
};
use crate::forge::remote::Remote;
use crate::forge::traits::{Caller, Connector, Forge};
use crate::untrusted::Redactor;

const WORKFLOW_TOKEN_STARTS_NOTHING: &str =
    "A push made with GITHUB_TOKEN starts no workflow: push with an app's or a person's token.";
const WORKFLOWS_ONLY: &str =
    "The token cannot read check runs, so only workflow runs and statuses were judged.";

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
    /// Whether our pushes are probably made with a workflow's own token.
    has_workflow_token: bool,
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
        let snapshot = self.client.snapshot(&question)?;
        let closed = snapshot.closed_pulls.iter();
        Ok(ChangeStatus {
            head: question.head.clone(),
            branch: question.branch.cloned(),
            target: target(&snapshot),
            ci: self.ci(&snapshot, query.root),
            pull_request: snapshot.pull.as_ref().map(PullRequest::to_open),
            closed_pull_requests: closed.map(PullRequest::to_closed).collect(),
            tip: snapshot.tip,
            default_branch: snapshot.default_branch,
            issues: snapshot.issues,
            gaps: snapshot.gaps,
        })
    }

    fn explain(&self, check: &CiCheck) -> Failure {
        self.client.explain(check, &self.redactor)
    }

    fn base_checks(&self, base: &Base) -> Result<Vec<CiCheck>, ForgeError> {
        let checks = self.client.base_checks(base)?;
        Ok(current(&checks).into_iter().map(Check::to_model).collect())
    }

    fn usage(&self) -> Usage {
        self.client.usage()
    }
}

impl<'a> Connection<'a> {
    fn new(access: Access, caller: Caller<'a>) -> Self {
        let env = caller.env;
        let actions = Actions::detect(env).filter(|actions| actions.is_in(&access.repository));
        Self {
            redactor: Redactor::new(env).with_secret(&access.token),
            has_workflow_token: actions.is_some() && access.may_be_workflow_token(env),
            actions,
            client: Client::new(access, caller),
        }
    }

    fn question<'b>(&'b self, query: &Query<'b>) -> Question<'b> {
        let mut question = Question {
            head: query.head,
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

    fn ci(&self, snapshot: &Snapshot, root: &Path) -> Ci {
        let own_run = self.actions.as_ref().and_then(|actions| actions.run_id);
        let is_ours = |check: &Check| own_run.is_some() && check.run_id() == own_run;
        let checks = current(&snapshot.checks).into_iter();
        Ci {
            checks: checks
                .filter(|check| !is_ours(check))
                .map(Check::to_model)
                .collect(),
            missing_required: missing_required(snapshot),
            silence: silence(&snapshot.checks, root),
            cannot_start: self
                .has_workflow_token
                .then_some(WORKFLOW_TOKEN_STARTS_NOTHING),
            caveat: snapshot.workflows_only.then_some(WORKFLOWS_ONLY),
        }
    }
}

fn target(snapshot: &Snapshot) -> Option<ProjectBranch> {
    let pull = snapshot.pull.as_ref();
    let repository = pull
        .and_then(PullRequest::base_repository)
        .unwrap_or(&snapshot.repository);
    let branch = pull
        .and_then(PullRequest::base_branch)
        .or(snapshot.default_branch.as_ref())?;
    Some(ProjectBranch {
        project: repository.to_string(),
        branch: branch.clone(),
    })
}

fn missing_required(snapshot: &Snapshot) -> Vec<String> {
    // Required checks are named by job, and such a token sees no jobs.
    if snapshot.workflows_only {
        return Vec::new();
    }
    let required = snapshot.pull.iter().flat_map(PullRequest::required_checks);
    required
        .filter(|name| snapshot.checks.iter().all(|check| check.name != *name))
        .map(str::to_owned)
        .collect()
}

/// `checks` holds our own run and superseded ones too, since those also show that Actions works.
fn silence(checks: &[Check], root: &Path) -> Option<Silence> {
    if checks.iter().any(Check::is_actions) || !has_workflows(root) {
        None
    } else if checks.is_empty() {
        Some(Silence::Total)
    } else {
        Some(Silence::OthersReported)
    }
}

fn has_workflows(root: &Path) -> bool {
    let Ok(entries) = std::fs::read_dir(root.join(".github/workflows")) else {
        return false;
    };
    entries.flatten().any(|entry| {
        let path = entry.path();
        path.extension()
            .is_some_and(|kind| kind == "yml" || kind == "yaml")
    })
}
