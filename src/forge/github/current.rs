//! Which of a commit's checks still count.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::checks::{Check, Source};
use crate::forge::model::CheckState;

/// The checks that nothing newer has replaced, in GitHub's order. A workflow run is among them
/// only if its jobs do not already say what it says.
pub fn current(checks: &[Check]) -> Vec<&Check> {
    let explained: HashSet<u64> = checks
        .iter()
        .filter(|check| check.source != Source::Workflow && check.state != CheckState::Passed)
        .filter_map(Check::run_id)
        .collect();
    let checks = newest(checks.iter().collect(), |check| {
        let run = check.run.as_ref()?;
        Some(((&check.repository, run.trigger.as_ref()?), run.id))
    });
    let checks = newest(checks, |check| {
        let Source::Job { id, app } = &check.source else {
            return None;
        };
        let trigger = check.run.as_ref().and_then(|run| run.trigger.as_ref());
        Some(((&check.repository, app, trigger, &check.name), id))
    });
    let mut checks = newest(checks, |check| {
        let Source::Status { created_at } = &check.source else {
            return None;
        };
        Some(((&check.repository, &check.name), created_at))
    });
    let jobs = checks
        .iter()
        .filter(|check| check.source != Source::Workflow);
    let jobs: HashSet<_> = jobs
        .filter_map(|job| Some((job.run_id()?, &job.state)))
        .collect();
    let has = |run, state: &CheckState| jobs.contains(&(run, state));
    checks.retain(|check| match (&check.source, &check.run, &check.state) {
        (Source::Workflow, Some(run), CheckState::Running) => {
            !has(run.id, &CheckState::Running) && !has(run.id, &CheckState::AwaitsHuman)
        }
        // A job that cannot be set up, as with a bad matrix, fails its run and is never listed.
        (Source::Workflow, Some(run), CheckState::Failed) => !explained.contains(&run.id),
        (Source::Workflow, Some(run), state) => !has(run.id, state),
        _ => true,
    });
    checks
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
