//! What the runners of Actions have in common. Gitea's and Forgejo's set GitHub's variables too,
//! with their own server's address and token in them.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::model::TestMerge;
use super::{json, vars};
use crate::ids::{BranchName, CommitId};
use crate::{Env, files};

/// GitHub's own cap on an event is 25 MB.
const MAX_EVENT_BYTES: u64 = 32 << 20;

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
    full_name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    GitHub,
    Gitea,
    Forgejo,
}

impl Runner {
    pub fn detect(env: &Env) -> Option<Self> {
        let is_set = |name| env.get(name) == Some("true");
        let api = env.get(vars::GITHUB_API_URL).unwrap_or_default();
        if is_set(vars::FORGEJO_ACTIONS) {
            Some(Self::Forgejo)
        } else if is_set(vars::GITEA_ACTIONS) || api.trim_end_matches('/').ends_with("/api/v1") {
            Some(Self::Gitea)
        } else if is_set(vars::GITHUB_ACTIONS) {
            Some(Self::GitHub)
        } else {
            None
        }
    }
}

/// The number in `refs/pull/N/head` or `refs/pull/N/merge`.
pub fn pull_number(reference: &str) -> Option<u64> {
    let (number, _) = reference.strip_prefix("refs/pull/")?.split_once('/')?;
    number.parse().ok()
}

/// What a run on `pull_request` checks out.
pub fn test_merge(env: &Env) -> Option<TestMerge> {
    let reference = env.get(vars::GITHUB_REF).unwrap_or_default();
    // `pull_request_target` names a pull request too, but checks out its base branch.
    if reference.starts_with("refs/heads/") {
        return None;
    }
    let event = env
        .path(vars::GITHUB_EVENT_PATH)
        .and_then(|path| files::read(&path, MAX_EVENT_BYTES).ok())
        .and_then(|bytes| json::parse::<Event>(&bytes).ok());
    let Pull { number, head } = event.unwrap_or_default().pull_request;
    let branch = env.get(vars::GITHUB_HEAD_REF);
    if branch.is_none() && head.sha.is_none() {
        return None;
    }
    let is_fork = head
        .repo
        .full_name
        .is_some_and(|from| !is_job_in(&from, env));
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

/// Whether the job belongs to the repository of this name. A workflow may also check out others,
/// of which its event says nothing.
pub fn is_job_in(repository: &str, env: &Env) -> bool {
    let own = env.get(vars::GITHUB_REPOSITORY);
    own.is_none_or(|own| own.eq_ignore_ascii_case(repository))
}

/// A job's log without the time that starts each line.
pub fn without_timestamps(log: &str) -> Cow<'_, str> {
    static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\u{feff}?[0-9]{4}-[0-9-]{5}T[0-9:.]+Z ?").expect("the pattern is valid")
    });
    TIMESTAMP.replace_all(log, "")
}
