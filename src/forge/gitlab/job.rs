//! The job of GitLab CI that we are part of.

use super::vars;
use crate::Env;
use crate::forge::model::TestMerge;
use crate::ids::{BranchName, CommitId};

pub fn is_in_job(env: &Env) -> bool {
    env.get(vars::GITLAB_CI) == Some("true")
}

/// Whether the job belongs to the project at `path`. It may also clone others.
pub fn is_job_in(path: &str, env: &Env) -> bool {
    let own = env.get(vars::CI_PROJECT_PATH);
    is_in_job(env) && own.is_none_or(|own| own.eq_ignore_ascii_case(path))
}

pub fn own_pipeline(env: &Env) -> Option<u64> {
    env.get(vars::CI_PIPELINE_ID)
        .filter(|_| is_in_job(env))?
        .parse()
        .ok()
}

/// A job always leaves HEAD detached. Only for merged results and trains is that a temporary merge.
pub fn checked_out(env: &Env) -> Option<TestMerge> {
    if !is_in_job(env) {
        return None;
    }
    let source = env.get(vars::CI_MERGE_REQUEST_SOURCE_PROJECT_PATH);
    let branch = match env.get(vars::CI_MERGE_REQUEST_SOURCE_BRANCH_NAME) {
        // The parent project may run a fork's pipeline.
        Some(branch) => Some(branch).filter(|_| source.is_none_or(|path| is_job_in(path, env))),
        // Work that starts on the default branch gets a branch of its own.
        None => env
            .get(vars::CI_COMMIT_BRANCH)
            .filter(|branch| Some(*branch) != env.get(vars::CI_DEFAULT_BRANCH)),
    };
    let number = env.get(vars::CI_MERGE_REQUEST_IID);
    Some(TestMerge {
        commit: CommitId::new(env.get(vars::CI_COMMIT_SHA)?),
        head: env
            .get(vars::CI_MERGE_REQUEST_SOURCE_BRANCH_SHA)
            .map(CommitId::new)
            .filter(CommitId::is_well_formed),
        number: number.and_then(|number| number.parse().ok()),
        branch: branch.map(BranchName::new),
    })
}
