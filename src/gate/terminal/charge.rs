//! What a task answers for when it stops, and the watch that its push begins.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::state::{TerminalState, Watch};
use crate::gate::facts::model::Facts;
use crate::gate::progress::work_digest;
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::gate::store::UnknownKeys;
use crate::ids::CommitId;

const LONGEST_WATCH: Duration = Duration::from_hours(24);

/// What a task answers for at one stop.
pub struct Charge {
    /// It is `Off` for a task that wrote nothing and has no marker.
    pub level: Level,
    /// Whether the agent has committed since it declined.
    pub ends_decline: bool,
    /// Whether a watch on the session's newest push begins here.
    pub starts_watch: bool,
    /// Whether that push is this task's to fix.
    pub owns_push: bool,
}

impl Charge {
    pub fn of(state: &TerminalState, facts: &Facts, settings: &Settings) -> Self {
        let task = &state.task;
        let declined = state.declined.as_ref();
        let ends_decline =
            declined.is_some_and(|known| newest_commits(facts).any(|id| !known.contains(id)));
        let has_only_read = facts
            .evidence
            .quiet_since
            .is_some_and(|at| Some(at) < task.since);
        let has_written = !has_only_read && task.work != Some(work_digest(facts));
        let is_answerable = has_written
            || task.marker.is_some()
            || task.is_fixing_push
            || task.sent_back_at.is_some();
        let level = if !is_answerable {
            Level::Off
        } else if ends_decline && !task.is_fixing_push {
            task.chosen_level()
        } else {
            state.level()
        };
        let push = facts.newest_push().filter(|_| level > Level::Off);
        let (starts_watch, owns_push) = match (push, &state.watch) {
            (None, _) => (false, false),
            (Some((_, push)), Some(watch)) if watch.commit == push.commit => {
                let is_own = watch.task == task.number;
                // A marker covers what the session has left, and so takes an earlier push over.
                let takes_over = !is_own && task.marker.is_some();
                (takes_over, is_own || takes_over)
            }
            (Some(_), _) => (true, true),
        };
        Self {
            level,
            ends_decline,
            starts_watch,
            owns_push: owns_push && settings.needs_forge(),
        }
    }
}

pub fn newest_commits(facts: &Facts) -> impl Iterator<Item = &CommitId> {
    let trees = facts.trees.iter();
    trees.filter_map(|tree| tree.newest_commit.as_ref())
}

pub fn new_watch(state: &TerminalState, facts: &Facts, settings: &Settings) -> Option<Watch> {
    let (_, push) = facts.newest_push()?;
    let (task, now) = (&state.task, Timestamp::now());
    let length = Duration::from_secs(settings.watch_seconds).min(LONGEST_WATCH);
    let earlier = state
        .watch
        .as_ref()
        .filter(|watch| watch.task == task.number);
    Some(Watch {
        branch: push.branch.clone(),
        commit: push.commit.clone(),
        since: now,
        until: now.saturating_add(length).unwrap_or(now),
        is_over: length.is_zero() || !(settings.ci_check_block || settings.review_feedback_block),
        task: task.number,
        continuations: task.continuations,
        is_marked: task.marker.is_some() || earlier.is_some_and(|watch| watch.is_marked),
        has_woken_for_ci: false,
        told: BTreeSet::new(),
        unknown: UnknownKeys::default(),
    })
}
