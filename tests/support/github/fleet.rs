//! Many agents that wait for CI on one token, on a virtual clock.
//!
//! Each has the gate's own connection and schedule, and sends real requests to the fake. Only the
//! sleeping is left out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::{Duration, Instant};

use maestro::Cancel;
use maestro::internal::forge::model::{Awaited, Base, CheckState, Checkout, File, Pending, Query};
use maestro::internal::forge::{
    BranchName, Caller, CommitId, Forge, ForgeError, Turn, Wait, connect,
};
use serde_json::Value;

use super::super::sandbox::Sandbox;
use super::nodes::{RUN, With, id_of, job, job_log, pull, status};
use super::{GitHub, REPOSITORY};

/// The default of `ci_wait_seconds`.
pub const WAIT: Duration = Duration::from_mins(10);
pub const CI: Duration = Duration::from_mins(8);

/// After a push, its runs take this long to appear.
const CI_APPEARS: Duration = Duration::from_secs(4);

/// Takes the look that is due, given the forge, a way to query it, and the time waited.
pub type Policy =
    Box<dyn FnMut(&dyn Forge, &dyn Fn() -> Result<Awaited, ForgeError>, Duration) -> Turn>;

pub fn real_schedule(seed: u64) -> Policy {
    let mut wait = Wait::new(WAIT, Duration::from_hours(1), seed);
    Box::new(move |forge, query, waited| wait.look(forge, query, || waited))
}

#[derive(Clone, Copy)]
pub struct Fleet {
    pub agents: u32,
    /// They start evenly over this time.
    pub start_within: Duration,
    /// Of each allowance.
    pub hourly: u64,
    pub surcharge: u64,
    pub can_probe: bool,
    /// One agent in this many has a job that fails, after `fails_after`.
    pub one_failure_in: u32,
    pub fails_after: Duration,
    pub policy: fn(u64) -> Policy,
}

#[derive(Debug)]
pub struct Outcome {
    /// For each agent that got the right verdict, how long after there was one.
    pub delays: Vec<Duration>,
    pub refusals: u32,
    /// The least that was left at any time.
    pub points_left: u64,
    pub requests_left: u64,
}

struct Agent<'a> {
    forge: Box<dyn Forge + 'a>,
    policy: Policy,
    head: CommitId,
    start: Duration,
    fails_after: Option<Duration>,
    /// Two workflows, and a third with two jobs.
    jobs: [Value; 4],
}

impl Fleet {
    /// A hundred agents that start within 30 s on a job's token.
    pub fn hundred() -> Self {
        Self {
            agents: 100,
            start_within: Duration::from_secs(30),
            hourly: 1000,
            surcharge: 0,
            can_probe: true,
            one_failure_in: 10,
            fails_after: CI,
            policy: real_schedule,
        }
    }

    pub fn run(self) -> Outcome {
        let mut sandbox = Sandbox::new().with_repo();
        let github = GitHub::attach(&mut sandbox);
        let mut hub = github.hub();
        (hub.limits.hourly, hub.limits.surcharge) = (self.hourly, self.surcharge);
        (hub.has_every_commit, hub.pull) = (true, Some(pull()));
        if !self.can_probe {
            hub.forbidden = vec!["runs", "status"];
        }
        drop(hub);
        let caller = Caller {
            env: &sandbox.env,
            cancel: &Cancel::new(),
            deadline: Instant::now() + Duration::from_hours(1),
        };
        let mut agents: Vec<Agent> = (0..self.agents)
            .map(|number| self.agent(number, caller))
            .collect();
        let mut due: BinaryHeap<_> = agents
            .iter()
            .map(|agent| Reverse(agent.start))
            .zip(0..)
            .collect();
        let mut outcome = Outcome {
            delays: Vec::new(),
            refusals: 0,
            points_left: self.hourly,
            requests_left: self.hourly,
        };
        while let Some((Reverse(now), index)) = due.pop() {
            github.hub().limits.clock = Some(now);
            let agent: &mut Agent = &mut agents[index];
            match agent.look(&github, now.saturating_sub(agent.start)) {
                Ok(pause) => due.push((Reverse(now + pause), index)),
                Err(delay) => outcome.delays.extend(delay),
            }
            let mut hub = github.hub();
            hub.exchanges.clear();
            outcome.refusals = hub.limits.refusals;
            outcome.points_left = outcome.points_left.min(hub.limits.points_left());
            outcome.requests_left = outcome.requests_left.min(hub.limits.requests_left());
        }
        outcome.delays.sort();
        outcome
    }

    fn agent(self, number: u32, caller: Caller<'_>) -> Agent<'_> {
        let of_workflow = |name, workflow: u64| {
            job(name, "IN_PROGRESS")
                .with("/checkSuite/workflowRun/databaseId", RUN + workflow)
                .with("/checkSuite/workflowRun/workflow/databaseId", workflow)
        };
        Agent {
            forge: connect(&[format!("https://github.com/{REPOSITORY}")], caller).unwrap(),
            policy: (self.policy)(number.into()),
            head: CommitId::new(format!("{number:040x}")),
            start: self.start_within * number / self.agents,
            fails_after: number
                .is_multiple_of(self.one_failure_in)
                .then_some(self.fails_after),
            jobs: [("lint", 1), ("docs", 2), ("unit", 3), ("integration", 3)]
                .map(|(name, workflow)| of_workflow(name, workflow)),
        }
    }
}

impl Agent<'_> {
    /// The pause before its next look. Or its end, with the delay of its verdict if that is right.
    fn look(&mut self, github: &GitHub, waited: Duration) -> Result<Duration, Option<Duration>> {
        self.report_ci(github, waited);
        let (forge, head) = (&*self.forge, &self.head);
        let verdict = std::cell::Cell::new(None);
        let query = || {
            let (awaited, has_failed) = ask(forge, head)?;
            verdict.set((awaited.pending == Pending::Nothing).then_some(has_failed));
            Ok(awaited)
        };
        if let Turn::Pause(pause) = (self.policy)(forge, &query, waited) {
            return Ok(pause);
        }
        let is_right = verdict.get() == Some(self.fails_after.is_some());
        Err(waited
            .checked_sub(self.fails_after.unwrap_or(CI))
            .filter(|_| is_right))
    }

    /// Puts on its commit what CI has done by now. A preview reports beside the workflows.
    fn report_ci(&self, github: &GitHub, waited: Duration) {
        let mut hub = github.hub();
        let ends = [
            Duration::from_mins(1),
            Duration::from_mins(3),
            self.fails_after.unwrap_or(CI / 2),
            CI,
        ];
        let preview = if waited < Duration::from_mins(2) {
            "PENDING"
        } else {
            "SUCCESS"
        };
        let mut reports = vec![status("preview", preview)];
        for (job, end) in self.jobs.iter().zip(ends) {
            let mut job = job.clone();
            if waited >= end {
                let has_failed = job["name"] == "unit" && self.fails_after.is_some();
                job["status"] = "COMPLETED".into();
                job["conclusion"] = if has_failed { "FAILURE" } else { "SUCCESS" }.into();
                hub.logs
                    .entry(id_of(&job))
                    .or_insert_with(|| job_log("error: bent"));
            }
            reports.push(job);
        }
        reports.retain(|_| waited >= CI_APPEARS);
        *hub.reports_on(REPOSITORY, self.head.as_str()) = reports;
    }
}

/// Makes the requests of one poll by the gate. Also returns whether a check has failed.
fn ask(forge: &dyn Forge, head: &CommitId) -> Result<(Awaited, bool), ForgeError> {
    let status = forge.status(&Query {
        checkout: &OneWorkflow,
        head,
        committed_at: jiff::Timestamp::now(),
        branch: Some(&BranchName::new("topic")),
        tracked_ref: None,
        wants_issues: false,
        wants_comments: true,
        wants_all_reviews: false,
    })?;
    let mut checks = status.ci.checks;
    let failed = checks
        .iter()
        .find(|check| check.state == CheckState::Failed)
        .cloned();
    if let Some(failed) = &failed {
        let branch = &BranchName::new("main");
        forge.base_checks(&Base {
            project: REPOSITORY,
            branch,
            head,
            start: None,
        })?;
        forge.explain(failed);
    }
    checks.retain(|check| check.state == CheckState::Running);
    let pending = if status.ci.silence.is_some() {
        Pending::Start
    } else if failed.is_some() || checks.is_empty() {
        Pending::Nothing
    } else {
        #[expect(clippy::default_trait_access, reason = "the type is private")]
        Pending::Checks(Default::default())
    };
    Ok((
        Awaited {
            pending,
            checks,
            wants_reviews: true,
        },
        failed.is_some(),
    ))
}

struct OneWorkflow;

impl Checkout for OneWorkflow {
    fn files_in(&self, _: &str, _: &[&str]) -> Option<Vec<File>> {
        let (path, text) = (".github/workflows/ci.yml".to_owned(), "on: push".to_owned());
        Some(vec![File { path, text }])
    }

    fn text_of(&self, _: &str) -> Option<String> {
        None
    }

    fn first_of(&self, _: &[&'static str]) -> Option<&'static str> {
        None
    }

    fn pushed_at(&self) -> Option<jiff::Timestamp> {
        None
    }

    fn has_same_files_as(&self, _: &CommitId) -> Option<bool> {
        None
    }

    fn conflicts_with(&self, _: &CommitId) -> Option<bool> {
        None
    }

    fn pushed_paths(&self) -> Option<Vec<String>> {
        None
    }

    fn paths_since(&self, _: &BranchName) -> Option<Vec<String>> {
        None
    }
}

/// The schedule that this one is measured against: a query after 15, 20, 30 and 45 s and then every
/// minute, and more seldom as the allowance runs out. Its query cost two points.
pub fn timed_queries(_seed: u64) -> Policy {
    let mut pauses = [15, 20, 30, 45].into_iter();
    Box::new(move |forge, query, waited| {
        let is_over = match query() {
            Err(ForgeError::RateLimited(Some(pause))) if waited + pause < WAIT => {
                return Turn::Pause(pause.max(Duration::from_secs(15)));
            }
            answer => !answer.is_ok_and(|awaited| awaited.pending != Pending::Nothing),
        };
        let slowdown = match forge.usage().quota.remaining {
            Some(0) => return Turn::Over,
            Some(1..50) => 8,
            Some(50..150) => 4,
            Some(150..400) => 2,
            _ => 1,
        };
        let pause = Duration::from_secs(pauses.next().unwrap_or(60) * slowdown);
        match WAIT.saturating_sub(waited) {
            left if is_over || left.is_zero() => Turn::Over,
            left if pause + Duration::from_secs(15) > left => Turn::Pause(left),
            _ => Turn::Pause(pause),
        }
    })
}
