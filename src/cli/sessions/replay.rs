//! Following a session from stop to stop, to tell what each level of the gate would have done.

use std::collections::HashMap;
use std::path::PathBuf;

use super::advice::{Outcome, Tally};
use crate::gate::settings::Level;
use crate::hosts::{HOSTS, api_error};
use crate::transcripts::nudge::{Delivery, Request};
use crate::transcripts::timeline::effect::{self, Effect};
use crate::transcripts::{EventKind, Header, Nudge};

pub struct Replay {
    dir: PathBuf,
    /// Whether Maestro can begin a turn in this agent's idle terminal.
    can_wake: bool,
    /// How the agent has stopped, until it goes on.
    stop: Option<Stop>,
    /// Whether the person has run a slash command since, which may or may not be their answer.
    was_commanded: bool,
    work: Work,
    /// Whether its latest push was to another branch than the default one.
    has_watched_push: bool,
    /// What the calls that have not ended will have done.
    running: HashMap<String, Vec<Effect>>,
}

#[derive(Clone, Copy)]
enum Stop {
    Reply,
    /// A request failed, so no stop hook ran.
    Failure {
        is_resumed: bool,
    },
}

#[derive(Default)]
struct Work {
    is_uncommitted: bool,
    is_unpushed: bool,
    /// Whether any of it is from this task. An earlier task's would have been asked for then.
    is_new: bool,
}

impl Replay {
    pub fn new(header: &Header) -> Self {
        let mut hosts = HOSTS.iter().map(|host| host.info());
        Self {
            dir: header.cwd.clone().unwrap_or_default(),
            can_wake: hosts.any(|host| host.log_format == Some(header.agent) && host.can_wake),
            stop: None,
            was_commanded: false,
            work: Work::default(),
            has_watched_push: false,
            running: HashMap::new(),
        }
    }

    /// Takes an event and the nudge that it is, if any. Returns a tally if it settles a stop.
    pub fn follow(&mut self, event: &EventKind, nudge: Option<Request>) -> Option<Tally> {
        match event {
            EventKind::Human(_) => return self.answer(nudge),
            EventKind::Command if nudge.is_some() => return self.answer(nudge),
            EventKind::Command => self.was_commanded = true,
            EventKind::Assistant(_) => return self.go_on(Some(Stop::Reply)),
            EventKind::ApiError(message) => {
                let is_resumed = self.can_wake && api_error::is_transient(message);
                return self.go_on(Some(Stop::Failure { is_resumed }));
            }
            EventKind::Continuation { .. } => return self.go_on(None),
            EventKind::Interrupt => {
                self.stop = None;
                self.work.is_new = false;
            }
            EventKind::ToolCall(call) => {
                let effects = effect::of(call, &self.dir);
                if !effects.is_empty() {
                    self.running.insert(call.id.clone(), effects);
                }
                return self.go_on(None);
            }
            EventKind::ToolResult(result) => {
                let effects = self.running.remove(&result.id).unwrap_or_default();
                if result.error.is_none() {
                    for effect in effects {
                        self.apply(effect);
                    }
                }
            }
            _ => {}
        }
        None
    }

    /// The agent has acted. After a slash command, that shows that the command gave it a task.
    fn go_on(&mut self, stop: Option<Stop>) -> Option<Tally> {
        let tally = if self.was_commanded {
            self.answer(None)
        } else {
            None
        };
        self.stop = stop;
        tally
    }

    fn answer(&mut self, nudge: Option<Request>) -> Option<Tally> {
        self.was_commanded = false;
        let stop = self.stop.take()?;
        let tally = Tally::of_stop(nudge.is_some(), |level| match stop {
            Stop::Reply => self.after_reply(level, nudge),
            Stop::Failure { is_resumed } => Outcome {
                is_spared: is_resumed && nudge.is_some_and(|nudge| nudge.kind == Nudge::KeepGoing),
                is_unasked: is_resumed && nudge.is_none(),
            },
        });
        if matches!(stop, Stop::Reply) {
            self.work.is_new = false;
        }
        Some(tally)
    }

    fn apply(&mut self, effect: Effect) {
        let work = &mut self.work;
        match effect {
            Effect::Edit => {
                work.is_uncommitted = true;
                work.is_new = true;
            }
            Effect::Commit => {
                // Without an edit before it, something that the log does not show made the changes.
                if !work.is_uncommitted {
                    work.is_new = true;
                }
                work.is_uncommitted = false;
                work.is_unpushed = true;
            }
            Effect::Push { to_default_branch } => {
                work.is_unpushed = false;
                self.has_watched_push = !to_default_branch;
            }
        }
    }

    fn after_reply(&self, level: Level, nudge: Option<Request>) -> Outcome {
        let is_left = self.work.is_uncommitted || self.work.is_unpushed;
        let asked = nudge.and_then(|nudge| nudge.delivery);
        let is_about_push = nudge.is_some_and(|nudge| {
            matches!(
                nudge.kind,
                Nudge::FixCi | Nudge::AddressReview | Nudge::ResolveConflicts
            )
        });
        // An agent is not woken over drafts, of which `ship` leaves none.
        let is_woken = self.can_wake && self.has_watched_push && (!is_left || level == Level::Ship);
        // A pull request and local tests are asked for only under further settings.
        let is_delivered = match (level, asked) {
            (Level::Commit | Level::Ship, Some(Delivery::Commit)) => self.work.is_uncommitted,
            (Level::Ship, Some(Delivery::Push)) => is_left,
            _ => false,
        };
        let goes_too_far = match (level, asked) {
            (Level::Commit, None) => self.work.is_uncommitted,
            (Level::Ship, None | Some(Delivery::Commit)) => is_left,
            _ => false,
        };
        Outcome {
            is_spared: is_delivered || (is_about_push && is_woken),
            is_unasked: goes_too_far && self.work.is_new,
        }
    }
}
