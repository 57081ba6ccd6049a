//! Which of a commit's checks still count.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::checks::{Check, Source, is_ci_event};
use crate::forge::model::CheckState;
use crate::forge::repository::Repository;

/// The checks that nothing newer has replaced, and the runs that are the commit's CI, in GitHub's
/// order.
pub fn latest(checks: &[Check]) -> Vec<Check> {
    let jobs = checks.iter().filter(|check| !check.is_whole_run());
    let with_jobs: HashSet<u64> = jobs.filter_map(Check::run_id).collect();
    let is_ci = |check: &&Check| {
        check.event().is_none_or(is_ci_event)
            || check.run_id().is_some_and(|run| with_jobs.contains(&run))
    };
    let all: Vec<&Check> = checks.iter().filter(is_ci).collect();
    let of_runs = run_states(all.iter().copied());
    let checks = newest(all.clone(), |check| {
        let run = check.run.as_ref()?;
        // A run that a label starts, and that skips everything, settles nothing.
        let has_run = of_runs.get(&run.id) != Some(&CheckState::Skipped);
        Some((
            (&check.repository, run.trigger.as_ref()?),
            (has_run, run.id),
        ))
    });
    let checks = newest(checks, |check| {
        let Source::Status { created_at, .. } = &check.source else {
            return None;
        };
        Some(((&check.repository, &check.name), created_at))
    });
    let mut checks = latest_jobs(checks, &of_runs);
    checks.extend(only_skipped_since(&all, &checks, &of_runs));
    checks.into_iter().cloned().collect()
}

/// What the attempts at a job have in common.
type JobKey<'a> = (&'a Repository, &'a str, Option<&'a (u64, String)>, &'a str);

/// With the job's id. `None` for what is no job.
fn job_key(check: &Check) -> Option<(JobKey<'_>, u64)> {
    let Source::Job { id, app, .. } = &check.source else {
        return None;
    };
    let trigger = check.run.as_ref().and_then(|run| run.trigger.as_ref());
    Some(((&check.repository, app, trigger, &check.name), *id))
}

/// A job is replaced by a later one of its name, which is usually a second attempt. But names need
/// not be unique. So a job that ended as badly as its run stays if nothing else explains that, or
/// if the later job cannot be an attempt at it.
fn latest_jobs<'a>(
    mut checks: Vec<&'a Check>,
    of_runs: &HashMap<u64, CheckState>,
) -> Vec<&'a Check> {
    let kept = newest(checks.clone(), job_key);
    let of_jobs = job_states(kept.iter().copied());
    let by_key = by_job_key(&kept);
    checks.retain(|check| {
        let Some(later) = job_key(check).map(|(key, _)| by_key[&key]) else {
            return true;
        };
        let Some(run) = check.run_id().filter(|_| later != *check) else {
            return later == *check;
        };
        let is_bad = matches!(check.state, CheckState::Failed | CheckState::Cancelled);
        let times = check.times().zip(later.times());
        let ran_together = times.is_some_and(|((_, end), (start, _))| start < end);
        let may_be_attempt = later.state != CheckState::Skipped && !ran_together;
        is_bad
            && of_runs.get(&run) == Some(&check.state)
            && (!may_be_attempt || !of_jobs.contains(&(run, check.state.clone())))
    });
    checks
}

/// The jobs of older runs that have failed or are running, where the newest run skipped them.
fn only_skipped_since<'a>(
    all: &[&'a Check],
    current: &[&'a Check],
    of_runs: &HashMap<u64, CheckState>,
) -> Vec<&'a Check> {
    let by_key = by_job_key(current);
    let was_skipped = |job: &&Check| {
        let newest = job_key(job).and_then(|(key, _)| by_key.get(&key));
        job.state != CheckState::Skipped
            && newest.is_some_and(|newest| {
                newest.state == CheckState::Skipped && newest.run_id() != job.run_id()
            })
    };
    let is_open = |state: &CheckState| matches!(state, CheckState::Failed | CheckState::Running);
    let mut jobs = newest(all.iter().copied().filter(was_skipped).collect(), job_key);
    // The `if: always()` jobs of a run that was cancelled often fail.
    jobs.retain(|job| {
        is_open(&job.state)
            && job
                .run_id()
                .and_then(|run| of_runs.get(&run))
                .is_some_and(is_open)
    });
    jobs
}

/// Of several jobs with one key, it has the last.
fn by_job_key<'a>(checks: &[&'a Check]) -> HashMap<JobKey<'a>, &'a Check> {
    let jobs = checks
        .iter()
        .filter_map(|check| Some((job_key(check)?.0, *check)));
    jobs.collect()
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
