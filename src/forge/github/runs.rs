//! A commit's workflow runs, as REST gives them. Even a fine-grained personal token may read those.

use serde::Deserialize;

use super::checks::{Check, Run, Source, state_of};
use super::client::Client;
use crate::forge::error::ForgeError;
use crate::forge::repository::Repository;
use crate::ids::CommitId;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Runs {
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
    path: Option<String>,
    status: String,
    conclusion: String,
}

impl Client<'_> {
    pub(super) fn workflow_runs(
        &self,
        at: &Repository,
        sha: &CommitId,
    ) -> Result<Vec<Check>, ForgeError> {
        let runs: Runs = self.get(&format!(
            "repos/{at}/actions/runs?head_sha={sha}&per_page=100"
        ))?;
        if runs.total_count > runs.workflow_runs.len() {
            return Err(ForgeError::Malformed(
                "the list of runs is cut short".to_owned(),
            ));
        }
        let check = |run: RestRun| Check {
            repository: at.clone(),
            source: Source::Workflow { path: run.path },
            name: run.name,
            state: state_of(&run.status, &run.conclusion),
            run: Some(Run {
                id: run.id,
                trigger: run.workflow_id.map(|id| (id, run.event)),
            }),
            title: String::new(),
            url: String::new(),
        };
        Ok(runs.workflow_runs.into_iter().map(check).collect())
    }
}
