//! What the gate remembers of a terminal. These types are plain data, and do no I/O.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::gate::settings::level::Level;
use crate::gate::store::UnknownKeys;
use crate::ids::{BranchName, CommitId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TerminalState {
    /// How many tasks have begun.
    pub tasks: u32,
    pub task: Task,
    /// Set while an agent that declined is held at `watch`, to its newest commits at that time.
    pub declined: Option<BTreeSet<CommitId>>,
    pub watch: Option<Watch>,
    /// `None` while a turn runs, and after one that the person interrupted.
    pub idle_since: Option<Timestamp>,
    /// The id of the one waiter that may act. Any other ends.
    pub waiter: Option<String>,
    pub offer: Option<Offer>,
    /// How many offers in a row led to a turn without passing the prompt hook.
    pub unanswered_offers: u32,
    /// When to resume after a failed request to the model.
    pub resume_at: Option<Timestamp>,
    /// The background commands that have deferred a stop, and still run.
    pub shells: BTreeSet<String>,
    /// What the person was last told at a stop, or would have been. It is not said again.
    pub said: Vec<String>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

/// What follows from one prompt of the person's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub number: u32,
    /// The host's name for its turn.
    pub turn: Option<String>,
    /// The person's default when it began.
    pub level: Level,
    pub marker: Option<Level>,
    pub queued_marker: Option<QueuedMarker>,
    /// Whether its last stop was put off for sub-agents, so that a prompt now only steers it.
    pub awaits_agents: bool,
    /// Whether the agent is fixing a push, and so has to push the fix at any level.
    pub is_fixing_push: bool,
    pub continuations: u32,
    /// When it began or last came to rest, and a digest of the session's work at that time.
    pub since: Option<Timestamp>,
    pub work: Option<String>,
    /// If the gate began the running turn, the progress at that time.
    pub sent_back_at: Option<String>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

/// The marker of a prompt that is not yet known to have reached the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueuedMarker {
    pub level: Level,
    pub at: Timestamp,
}

/// A push whose CI and reviews are followed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    pub branch: BranchName,
    pub commit: CommitId,
    pub since: Timestamp,
    pub until: Timestamp,
    /// It is kept when it is over, so that the same push is not watched again.
    pub is_over: bool,
    /// The task that pushed, whose budget a wake spends.
    pub task: u32,
    pub continuations: u32,
    /// Whether the person asked for it with a marker, so that it holds at any default.
    pub is_marked: bool,
    /// Whether red CI on this commit has woken the agent.
    pub has_woken_for_ci: bool,
    /// The ids of the news that the agent or the person has had.
    pub told: BTreeSet<String>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

/// News that a waiter has handed to the host, and that the prompt hook has yet to see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub at: Timestamp,
    /// For the person.
    pub line: String,
    /// The ids to add to [`Watch::told`].
    pub news: Vec<String>,
    pub effect: Effect,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Effect {
    /// A turn to fix the push. `delivered` has the ids of the findings that block only once.
    Wake {
        progress: String,
        delivered: Vec<String>,
    },
    /// A turn to go on after a failed request.
    Resume,
    /// No turn, and the watch ends.
    LastNotice,
    /// No turn.
    #[serde(other)]
    Notice,
}

impl Task {
    pub fn chosen_level(&self) -> Level {
        self.marker.unwrap_or(self.level)
    }
}

impl TerminalState {
    /// The level in force.
    pub fn level(&self) -> Level {
        let chosen = self.task.chosen_level();
        if self.task.is_fixing_push {
            Level::Ship
        } else if self.declined.is_some() {
            chosen.min(Level::Watch)
        } else {
            chosen
        }
    }

    pub fn open_watch(&self) -> Option<&Watch> {
        self.watch.as_ref().filter(|watch| !watch.is_over)
    }

    pub fn set_marker(&mut self, level: Level) {
        self.task.marker = Some(level);
        self.declined = None;
    }

    /// Notes the turn of an event that is not the person's prompt, and the queued marker that has
    /// been `delivered` by now.
    pub fn enter_turn(&mut self, turn: Option<&str>, delivered: Option<QueuedMarker>) {
        let task = &mut self.task;
        let is_another = turn
            .zip(task.turn.as_deref())
            .is_some_and(|(new, old)| new != old);
        task.turn = turn.map(str::to_owned);
        let delivered = task
            .queued_marker
            .take_if(|queued| Some(*queued) == delivered);
        if is_another && self.idle_since.is_none() {
            // The turn before never stopped, so the person has interrupted it. Its half-done work
            // is not to be asked for.
            task.marker = Some(Level::Off);
            task.is_fixing_push = false;
            task.sent_back_at = None;
        } else if let Some(queued) = delivered {
            self.set_marker(queued.level);
        }
    }

    /// A turn begins or the session ends, so whatever was meant for an idle terminal is off.
    pub fn leave_idle(&mut self) {
        self.idle_since = None;
        self.waiter = None;
        self.offer = None;
        self.resume_at = None;
    }

    /// Keeps the watch's copy of the budget in step, since it outlives its task.
    pub fn share_budget(&mut self) {
        if let Some(watch) = &mut self.watch
            && watch.task == self.task.number
        {
            watch.continuations = self.task.continuations;
        }
    }

    /// The agent has been allowed to stop. A turn that now begins without a prompt, as after a
    /// `!command`, must not inherit what the person allowed for this one.
    pub fn come_to_rest(&mut self, work: Option<String>) {
        let now = Timestamp::now();
        self.idle_since = Some(now);
        let task = &mut self.task;
        task.marker = None;
        task.is_fixing_push = false;
        task.sent_back_at = None;
        task.since = Some(now);
        task.work = work;
    }
}
