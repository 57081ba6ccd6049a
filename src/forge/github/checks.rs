//! Check runs, commit statuses and workflow runs, as one kind of fact.

use serde::Deserialize;

use super::client::Client;
use super::repository::Repository;
use super::response::Page;
use crate::forge::error::ForgeError;
use crate::forge::model::{CheckState, CiCheck, Locator};
use crate::ids::CommitId;

const ACTIONS_APP: &str = "github-actions";

/// One report on a commit. GitHub keeps superseded ones too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    /// Where it ran: for a fork, that may be upstream.
    pub repository: Repository,
    pub source: Source,
    pub name: String,
    pub state: CheckState,
    /// The workflow run that it is, or is part of.
    pub run: Option<Run>,
    /// What it says about itself.
    pub title: String,
    /// For people to open. It is anybody's address, and is never fetched.
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A check run. For Actions its id is the job's too.
    Job {
        id: u64,
        app: String,
    },
    Status {
        created_at: String,
    },
    /// A workflow run as a whole, which exists before its jobs do.
    Workflow,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub id: u64,
    /// The workflow's id and the event that started it, unless the token may not see them.
    pub trigger: Option<(u64, String)>,
}

/// A check's `status` and `conclusion` as one state. A commit status has only the first.
pub fn state_of(status: &str, conclusion: &str) -> CheckState {
    let is_over = status.is_empty() || status.eq_ignore_ascii_case("completed");
    let value = if is_over { conclusion } else { status };
    match value.to_ascii_uppercase().as_str() {
        "SUCCESS" | "NEUTRAL" | "SKIPPED" => CheckState::Passed,
        "FAILURE" | "TIMED_OUT" | "STARTUP_FAILURE" | "ERROR" => CheckState::Failed,
        "QUEUED" | "IN_PROGRESS" | "PENDING" | "REQUESTED" | "EXPECTED" => CheckState::Running,
        "WAITING" | "ACTION_REQUIRED" => CheckState::AwaitsHuman,
        "CANCELLED" | "STALE" => CheckState::Cancelled,
        _ => CheckState::Unknown(value.to_owned()),
    }
}

impl Check {
    pub fn to_model(&self) -> CiCheck {
        let trigger = self.run.as_ref().and_then(|run| run.trigger.as_ref());
        let job = match self.source {
            Source::Job { id, .. } => Some(id),
            Source::Status { .. } | Source::Workflow => None,
        };
        CiCheck {
            name: self.name.clone(),
            state: self.state.clone(),
            title: self.title.clone(),
            url: self.url.clone(),
            workflow: trigger.map(|(workflow, _)| *workflow),
            is_native: self.is_actions(),
            locator: Locator {
                project: self.repository.to_string(),
                run: self.run_id(),
                job,
            },
        }
    }

    pub fn run_id(&self) -> Option<u64> {
        self.run.as_ref().map(|run| run.id)
    }

    /// Whether it comes from GitHub Actions, as far as can be told.
    pub fn is_actions(&self) -> bool {
        match &self.source {
            Source::Job { app, .. } => app == ACTIONS_APP || app.is_empty(),
            Source::Status { .. } => false,
            Source::Workflow => true,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Commit {
    pub oid: CommitId,
    check_suites: Page<Suite>,
    status_check_rollup: Rollup,
}

/// Its own `state` is not read: a superseded failure keeps it red for good.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Rollup {
    contexts: Page<Context>,
}

/// A `CheckRun` or a `StatusContext`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Context {
    database_id: u64,
    name: String,
    status: String,
    conclusion: String,
    #[serde(alias = "description")]
    title: String,
    #[serde(alias = "detailsUrl", alias = "targetUrl")]
    url: String,
    check_suite: Suite,
    #[serde(rename = "context")]
    status_name: Option<String>,
    state: String,
    created_at: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Suite {
    status: String,
    conclusion: String,
    app: App,
    workflow_run: Option<WorkflowRun>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct App {
    slug: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WorkflowRun {
    database_id: u64,
    event: String,
    workflow: Workflow,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Workflow {
    database_id: Option<u64>,
    name: String,
}

impl Commit {
    pub fn contexts(&mut self) -> &mut Page<Context> {
        &mut self.status_check_rollup.contexts
    }

    pub fn checks(&self, repository: &Repository) -> Vec<Check> {
        let contexts = self.status_check_rollup.contexts.iter();
        let suites = self.check_suites.iter();
        contexts
            .map(|context| context.check(repository))
            .chain(suites.filter_map(|suite| suite.check(repository)))
            .collect()
    }
}

impl Context {
    fn check(&self, repository: &Repository) -> Check {
        let (source, name, state, run) = if let Some(name) = &self.status_name {
            let created_at = self.created_at.clone();
            let state = state_of(&self.state, "");
            (Source::Status { created_at }, name, state, None)
        } else {
            let (id, app) = (self.database_id, self.check_suite.app.slug.clone());
            let state = state_of(&self.status, &self.conclusion);
            (Source::Job { id, app }, &self.name, state, self.run())
        };
        Check {
            repository: repository.clone(),
            source,
            name: name.clone(),
            state,
            run,
            title: self.title.clone(),
            url: self.url.clone(),
        }
    }

    /// A token without `actions: read` sees no workflow run, but a job's address still names it.
    fn run(&self) -> Option<Run> {
        let seen = self.check_suite.workflow_run.as_ref();
        seen.map(WorkflowRun::run).or_else(|| {
            let (_, rest) = self.url.split_once("/actions/runs/")?;
            let id = rest.split('/').next()?.parse().ok()?;
            Some(Run { id, trigger: None })
        })
    }
}

impl Suite {
    /// Other apps get a suite for every push, which stays queued if they have nothing to say.
    fn check(&self, repository: &Repository) -> Option<Check> {
        let run = self.workflow_run.as_ref()?;
        let state = state_of(&self.status, &self.conclusion);
        Some(run.check(repository, state))
    }
}

impl WorkflowRun {
    fn run(&self) -> Run {
        Run {
            id: self.database_id,
            trigger: self.workflow.database_id.map(|id| (id, self.event.clone())),
        }
    }

    fn check(&self, repository: &Repository, state: CheckState) -> Check {
        Check {
            repository: repository.clone(),
            source: Source::Workflow,
            name: self.workflow.name.clone(),
            state,
            run: Some(self.run()),
            title: String::new(),
            url: String::new(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RestRuns {
    total_count: usize,
    workflow_runs: Vec<RestRun>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RestRun {
    id: u64,
    workflow_id: Option<u64>,
    event: String,
    name: String,
    status: String,
    conclusion: String,
}

impl Client<'_> {
    /// The workflow runs on a commit, which even a fine-grained personal token may read.
    pub(super) fn workflow_runs(
        &self,
        at: &Repository,
        sha: &CommitId,
    ) -> Result<Vec<Check>, ForgeError> {
        let runs: RestRuns = self.get(&format!(
            "repos/{at}/actions/runs?head_sha={sha}&per_page=100"
        ))?;
        if runs.total_count > runs.workflow_runs.len() {
            return Err(ForgeError::Malformed(
                "the list of runs is cut short".to_owned(),
            ));
        }
        let check = |run: RestRun| {
            let workflow = Workflow {
                database_id: run.workflow_id,
                name: run.name,
            };
            let whole = WorkflowRun {
                database_id: run.id,
                event: run.event,
                workflow,
            };
            whole.check(at, state_of(&run.status, &run.conclusion))
        };
        Ok(runs.workflow_runs.into_iter().map(check).collect())
    }
}
