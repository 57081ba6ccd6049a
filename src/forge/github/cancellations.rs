//! Why a job was cancelled. One that overran its time, or lost its runner, is reported just as one
//! that somebody cancelled, and only its annotations tell them apart.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::hash_map::{Entry, HashMap};

use super::annotations::Mishap;
use super::checks::Check;
use super::client::Client;
use super::current::job_states;
use crate::forge::error::ForgeError;
use crate::forge::model::CheckState;

/// How many jobs are looked into, at a request each.
const MAX_JOBS: usize = 20;
/// The same beside a failed job, which usually has cancelled the rest of its matrix.
const MAX_JOBS_BESIDE_FAILURES: usize = 3;

#[derive(Default)]
pub struct Cancellations {
    /// By job.
    is_mishap: RefCell<HashMap<u64, bool>>,
}

impl Cancellations {
    /// Makes a failure of each job that was cancelled for a mishap, up to the first error.
    pub fn fail_mishaps(&self, client: &Client, checks: &mut [Check]) -> Result<(), ForgeError> {
        let of_jobs = job_states(checks.iter());
        let mut cancelled: Vec<(u64, &mut Check)> = checks
            .iter_mut()
            .filter(|check| check.state == CheckState::Cancelled && check.is_actions())
            .filter_map(|check| Some((check.job_id()?, check)))
            .collect();
        // A job that overran has run longer than those that were cancelled with it.
        cancelled.sort_by_key(|(_, job)| {
            Reverse(job.times().map(|(start, end)| end.duration_since(start)))
        });
        let has_failure = |run| of_jobs.contains(&(run, CheckState::Failed));
        let (beside_failures, others): (Vec<_>, Vec<_>) = cancelled
            .into_iter()
            .partition(|(_, job)| job.run_id().is_some_and(has_failure));
        let beside_failures = beside_failures.into_iter().take(MAX_JOBS_BESIDE_FAILURES);
        let mut is_mishap = self.is_mishap.borrow_mut();
        for (id, job) in others.into_iter().take(MAX_JOBS).chain(beside_failures) {
            if let Entry::Vacant(entry) = is_mishap.entry(id) {
                let annotations = client.annotations(&job.repository.to_string(), id)?;
                entry.insert(Mishap::among(&annotations).is_some());
            }
            if is_mishap[&id] {
                job.state = CheckState::Failed;
            }
        }
        Ok(())
    }
}
