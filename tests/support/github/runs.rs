//! How a commit's workflow runs follow from their jobs.

use serde_json::Value;

use super::Hub;

/// What GitHub shows of all that was reported on a commit.
pub struct Reports {
    pub suites: Vec<Value>,
    pub contexts: Vec<Value>,
}

impl Reports {
    /// A run that was reported itself stays as it is, since one can also fail without any job.
    pub fn on(hub: &Hub, repository: &str, sha: &str) -> Self {
        let reported = hub.reports.get(&(repository.to_owned(), sha.to_owned()));
        let reported = reported.into_iter().flatten().cloned();
        let (mut suites, contexts): (Vec<_>, Vec<_>) =
            reported.partition(|node| node["__typename"] == "CheckSuite");
        for job in &contexts {
            let mut suite = job["checkSuite"].clone();
            let run = run_of(&suite).clone();
            if run.is_null() || suites.iter().any(|known| *run_of(known) == run) {
                continue;
            }
            let jobs = contexts
                .iter()
                .filter(|job| *run_of(&job["checkSuite"]) == run);
            let (status, conclusion) = outcome(
                &jobs
                    .filter(|job| job["is_replaced"] != true)
                    .collect::<Vec<_>>(),
            );
            (suite["status"], suite["conclusion"]) = (status.into(), conclusion.into());
            suites.push(suite);
        }
        Self { suites, contexts }
    }
}

fn run_of(suite: &Value) -> &Value {
    &suite["workflowRun"]["databaseId"]
}

/// A run's status and conclusion.
fn outcome(jobs: &[&Value]) -> (&'static str, Option<&'static str>) {
    let mut open = jobs
        .iter()
        .filter(|job| job["status"] != "COMPLETED")
        .peekable();
    if open.peek().is_some() {
        let is_waiting = open.all(|job| job["status"] == "WAITING");
        return (if is_waiting { "WAITING" } else { "IN_PROGRESS" }, None);
    }
    let counted = || jobs.iter().filter(|job| job["continues_on_error"] != true);
    let worst_first = [
        "FAILURE",
        "TIMED_OUT",
        "STARTUP_FAILURE",
        "ACTION_REQUIRED",
        "CANCELLED",
        "STALE",
    ];
    let worst = worst_first
        .into_iter()
        .find(|bad| counted().any(|job| job["conclusion"] == *bad));
    let is_skipped = jobs.iter().all(|job| job["conclusion"] == "SKIPPED");
    (
        "COMPLETED",
        worst.or(Some(if is_skipped { "SKIPPED" } else { "SUCCESS" })),
    )
}
