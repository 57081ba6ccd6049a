//! The workflow run that we are part of.

use serde::Deserialize;

use super::repository::Repository;
use super::response;
use super::vars;
use crate::forge::model::TestMerge;
use crate::ids::{BranchName, CommitId};
use crate::{Env, files};

/// GitHub's own cap on an event is 25 MB.
const MAX_EVENT_BYTES: u64 = 32 << 20;

#[derive(Debug)]
pub struct Actions {
    pub run_id: Option<u64>,
    repository: Option<Repository>,
    pub test_merge: Option<TestMerge>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    pull_request: Pull,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pull {
    number: Option<u64>,
    head: Head,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    sha: Option<CommitId>,
    repo: Repo,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repo {
    full_name: Option<Repository>,
}

pub(super) fn is_in_actions(env: &Env) -> bool {
    env.get(vars::GITHUB_ACTIONS) == Some("true")
}

impl Actions {
    pub fn detect(env: &Env) -> Option<Self> {
        if !is_in_actions(env) {
            return None;
        }
        let repository = env.get(vars::GITHUB_REPOSITORY).and_then(Repository::parse);
        Some(Self {
            run_id: env.get(vars::GITHUB_RUN_ID).and_then(|id| id.parse().ok()),
            test_merge: test_merge(env, repository.as_ref()),
            repository,
        })
    }

    /// A workflow may also check out other repositories, of which its event says nothing.
    pub fn is_in(&self, repository: &Repository) -> bool {
        self.repository
            .as_ref()
            .is_none_or(|own| own.is(repository))
    }
}

/// What a run on `pull_request` checks out.
fn test_merge(env: &Env, repository: Option<&Repository>) -> Option<TestMerge> {
    let reference = env.get(vars::GITHUB_REF).unwrap_or_default();
    // `pull_request_target` names a pull request too, but checks out its base branch.
    if reference.starts_with("refs/heads/") {
        return None;
    }
    let event = env
        .path(vars::GITHUB_EVENT_PATH)
        .and_then(|path| files::read(&path, MAX_EVENT_BYTES).ok())
        .and_then(|bytes| response::parse::<Event>(&bytes).ok());
    let Pull { number, head } = event.unwrap_or_default().pull_request;
    let branch = env.get(vars::GITHUB_HEAD_REF);
    if branch.is_none() && head.sha.is_none() {
        return None;
    }
    let from = head.repo.full_name.as_ref();
    let is_fork = from.zip(repository).is_some_and(|(from, to)| !from.is(to));
    Some(TestMerge {
        commit: CommitId::new(env.get(vars::GITHUB_SHA)?),
        head: head.sha,
        number: number.or_else(|| pull_number(reference)),
        branch: if is_fork {
            None
        } else {
            branch.map(BranchName::new)
        },
    })
}

/// The number in `refs/pull/N/head` or `refs/pull/N/merge`.
pub fn pull_number(reference: &str) -> Option<u64> {
    let (number, _) = reference.strip_prefix("refs/pull/")?.split_once('/')?;
    number.parse().ok()
}
