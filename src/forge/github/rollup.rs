//! A commit's checks and suites, as GraphQL gives them.

use jiff::Timestamp;
use serde::Deserialize;

use super::checks::{ACTIONS_APP, Check, Run, Source, state_of};
use super::response::{Page, Typed};
use crate::forge::model::CheckState;
use crate::forge::repository::Repository;
use crate::ids::CommitId;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Commit {
    pub oid: CommitId,
    pub committed_date: Option<Timestamp>,
    pub check_suites: Page<Suite>,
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
    creator: Typed,
    started_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Suite {
    status: String,
    conclusion: String,
    app: App,
    workflow_run: Option<WorkflowRun>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct App {
    database_id: Option<u64>,
    slug: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WorkflowRun {
    database_id: u64,
    event: String,
    workflow: Workflow,
    file: File,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    path: Option<String>,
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

    /// Whether a run of Actions has not passed, and the token may not see what run it is.
    pub fn hides_open_run(&self) -> bool {
        self.check_suites.iter().any(|suite| {
            suite.workflow_run.is_none()
                && suite.app.slug == ACTIONS_APP
                && !state_of(&suite.status, &suite.conclusion).is_fine()
        })
    }
}

impl Context {
    fn check(&self, repository: &Repository) -> Check {
        let (source, name, state, run) = if let Some(name) = &self.status_name {
            let source = Source::Status {
                created_at: self.created_at.clone(),
                is_by_app: self.creator.kind == "Bot",
            };
            (source, name, state_of(&self.state, ""), None)
        } else {
            let source = Source::Job {
                id: self.database_id,
                app: self.check_suite.app.slug.clone(),
                app_id: self.check_suite.app.database_id,
                times: self.started_at.zip(self.completed_at),
            };
            let state = state_of(&self.status, &self.conclusion);
            (source, &self.name, state, self.run())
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
            source: Source::Workflow {
                path: self.file.path.clone(),
            },
            name: self.workflow.name.clone(),
            state,
            run: Some(self.run()),
            title: String::new(),
            url: String::new(),
        }
    }
}
