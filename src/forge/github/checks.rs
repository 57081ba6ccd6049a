//! Check runs, commit statuses and workflow runs, as one kind of fact.

use jiff::Timestamp;

use crate::forge::model::{CheckState, CiCheck, Locator};
use crate::forge::repository::Repository;

pub const ACTIONS_APP: &str = "github-actions";

/// The events whose runs a push starts.
const PUSH_EVENTS: [&str; 4] = ["push", "pull_request", "pull_request_target", "merge_group"];

/// The other events whose runs GitHub shows as a commit's checks. Runs of the rest, such as
/// `schedule`, are filed under whichever commit the default branch was at.
const OTHER_CI_EVENTS: [&str; 4] = [
    "pull_request_review",
    "deployment",
    "deployment_status",
    "workflow_dispatch",
];

/// One report on a commit. GitHub keeps superseded ones too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    /// Where it ran: for a fork, that may be upstream.
    pub repository: Repository,
    pub source: Source,
    pub name: String,
    pub state: CheckState,
    /// The workflow run that it is, or is part of.
    pub run: Option<Run>,
    /// What it says about itself.
    pub title: String,
    /// For people to open. It is anybody's address, and is never fetched.
    pub url: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A check run. For Actions its id is the job's too.
    Job {
        id: u64,
        app: String,
        app_id: Option<u64>,
        /// When it started and ended, once it has.
        times: Option<(Timestamp, Timestamp)>,
    },
    Status {
        created_at: String,
        is_by_app: bool,
    },
    /// A workflow run as a whole, which exists before its jobs do.
    Workflow {
        /// Its file, unless the token may not see that.
        path: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub id: u64,
    /// The workflow's id and the event that started it, unless the token may not see them.
    pub trigger: Option<(u64, String)>,
}

/// A check's `status` and `conclusion` as one state. A commit status has only the first.
pub fn state_of(status: &str, conclusion: &str) -> CheckState {
    let is_over = status.is_empty() || status.eq_ignore_ascii_case("completed");
    let value = if is_over { conclusion } else { status };
    match value.to_ascii_uppercase().as_str() {
        "SUCCESS" | "NEUTRAL" => CheckState::Passed,
        "SKIPPED" => CheckState::Skipped,
        "FAILURE" | "TIMED_OUT" | "STARTUP_FAILURE" | "ERROR" => CheckState::Failed,
        "QUEUED" | "IN_PROGRESS" | "PENDING" | "REQUESTED" | "EXPECTED" => CheckState::Running,
        "WAITING" | "ACTION_REQUIRED" => CheckState::AwaitsHuman,
        "CANCELLED" | "STALE" => CheckState::Cancelled,
        _ => CheckState::Unknown(value.to_owned()),
    }
}

pub fn is_ci_event(event: &str) -> bool {
    PUSH_EVENTS.contains(&event) || OTHER_CI_EVENTS.contains(&event)
}

impl Check {
    pub fn to_model(&self) -> CiCheck {
        let trigger = self.run.as_ref().and_then(|run| run.trigger.as_ref());
        CiCheck {
            name: self.name.clone(),
            state: self.state.clone(),
            title: self.title.clone(),
            url: self.url.clone(),
            workflow: trigger.map(|(workflow, _)| *workflow),
            is_native: self.is_actions(),
            locator: Locator {
                project: self.repository.to_string(),
                run: self.run_id(),
                job: self.job_id(),
                commit: None,
            },
        }
    }

    pub fn run_id(&self) -> Option<u64> {
        self.run.as_ref().map(|run| run.id)
    }

    pub fn job_id(&self) -> Option<u64> {
        match self.source {
            Source::Job { id, .. } => Some(id),
            Source::Status { .. } | Source::Workflow { .. } => None,
        }
    }

    pub fn times(&self) -> Option<(Timestamp, Timestamp)> {
        match self.source {
            Source::Job { times, .. } => times,
            Source::Status { .. } | Source::Workflow { .. } => None,
        }
    }

    pub fn is_whole_run(&self) -> bool {
        matches!(self.source, Source::Workflow { .. })
    }

    /// The event that started its run, if that is known.
    pub fn event(&self) -> Option<&str> {
        let (_, event) = self.run.as_ref()?.trigger.as_ref()?;
        Some(event)
    }

    /// Whether it shows that Actions has taken the commit up.
    pub fn shows_ci_began(&self) -> bool {
        let is_sign = |event| {
            PUSH_EVENTS.contains(&event)
                || (is_ci_event(event) && self.state != CheckState::Skipped)
        };
        self.is_actions() && self.event().is_none_or(is_sign)
    }

    /// Whether it comes from GitHub Actions, as far as can be told.
    pub fn is_actions(&self) -> bool {
        match &self.source {
            Source::Job { app, .. } => app == ACTIONS_APP || app.is_empty(),
            Source::Status { .. } => false,
            Source::Workflow { .. } => true,
        }
    }
}
