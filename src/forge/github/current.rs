//! Which of a commit's checks still count.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::checks::{Check, Source, is_ci_event};
use crate::forge::model::CheckState;

/// The checks that nothing newer has replaced, and the runs that are the commit's CI, in GitHub's
/// order.
pub fn latest(checks: &[Check]) -> Vec<Check> {
    let jobs = checks.iter().filter(|check| !check.is_whole_run());
    let with_jobs: HashSet<u64> = jobs.filter_map(Check::run_id).collect();
    let is_ci = |check: &&Check| {
        check.event().is_none_or(is_ci_event)
            || check.run_id().is_some_and(|run| with_jobs.contains(&run))
    };
    let checks = newest(checks.iter().filter(is_ci).collect(), |check| {
        let run = check.run.as_ref()?;
        Some(((&check.repository, run.trigger.as_ref()?), run.id))
    });
    let checks = newest(checks, |check| {
        let Source::Status { created_at, .. } = &check.source else {
            return None;
        };
        Some(((&check.repository, &check.name), created_at))
    });
    latest_jobs(checks).into_iter().cloned().collect()
}

/// A job is replaced by a later one of its name, which is usually a second attempt. But names need
/// not be unique. So a job stays if its run ended badly in the same way, and no other job did.
fn latest_jobs(mut checks: Vec<&Check>) -> Vec<&Check> {
    let kept = newest(checks.clone(), |check| {
        let Source::Job { id, app, .. } = &check.source else {
            return None;
        };
        let trigger = check.run.as_ref().and_then(|run| run.trigger.as_ref());
        Some(((&check.repository, app, trigger, &check.name), id))
    });
    let of_runs = run_states(kept.iter().copied());
    let of_jobs = job_states(kept.iter().copied());
    let explains_its_run = |job: &Check| {
        matches!(job.state, CheckState::Failed | CheckState::Cancelled)
            && job.run_id().is_some_and(|run| {
                of_runs.get(&run) == Some(&job.state)
                    && !of_jobs.contains(&(run, job.state.clone()))
            })
    };
    let kept: HashSet<&Check> = kept.into_iter().collect();
    checks.retain(|check| kept.contains(check) || explains_its_run(check));
    checks
}

/// Drops each workflow run whose jobs already say what it says.
pub fn drop_explained_runs(checks: &mut Vec<Check>) {
    let of_jobs = job_states(checks.iter());
    checks.retain(|check| {
        let Some(run) = check.run_id().filter(|_| check.is_whole_run()) else {
            return true;
        };
        let has = |state: CheckState| of_jobs.contains(&(run, state));
        let is_explained = match check.state {
            CheckState::Running => has(CheckState::AwaitsHuman),
            // A job that overran its time cancels its run.
            CheckState::Cancelled => has(CheckState::Failed),
            CheckState::Passed => has(CheckState::Skipped),
            // A job that cannot be set up, as with a bad matrix, fails its run and is never listed.
            _ => false,
        };
        !is_explained && !has(check.state.clone())
    });
}

/// The state of each workflow run, by its id.
pub fn run_states<'a>(checks: impl Iterator<Item = &'a Check>) -> HashMap<u64, CheckState> {
    checks
        .filter(|check| check.is_whole_run())
        .filter_map(|run| Some((run.run_id()?, run.state.clone())))
        .collect()
}

/// Each run's id, with each state that one of its jobs is in.
pub fn job_states<'a>(checks: impl Iterator<Item = &'a Check>) -> HashSet<(u64, CheckState)> {
    checks
        .filter(|check| !check.is_whole_run())
        .filter_map(|job| Some((job.run_id()?, job.state.clone())))
        .collect()
}

/// Of the checks to which `rank` gives one key, keeps those of the highest rank.
fn newest<'a, K: Eq + Hash, R: Ord + Copy>(
    mut checks: Vec<&'a Check>,
    rank: impl Fn(&'a Check) -> Option<(K, R)>,
) -> Vec<&'a Check> {
    let mut highest = HashMap::new();
    for (key, rank) in checks.iter().filter_map(|check| rank(check)) {
        let best = highest.entry(key).or_insert(rank);
        *best = rank.max(*best);
    }
    checks.retain(|check| rank(check).is_none_or(|(key, rank)| highest[&key] == rank));
    checks
}
