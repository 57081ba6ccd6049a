//! Handing news to an idle terminal.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::handle::Terminal;
use super::state::{Effect, Offer, Task, TerminalState};
use crate::gate::error::Error;
use crate::gate::log::Event;
use crate::gate::record::SessionRecord;
use crate::gate::rules::push_news::is_failure;
use crate::gate::settings::level::Level;
use crate::gate::store::UnknownKeys;
use crate::untrusted::Redactor;

/// An idle host takes an offer at once. One that comes later was queued behind a turn or a dialog,
/// and what the waiter saw may no longer hold.
const FRESH_FOR: SignedDuration = SignedDuration::from_secs(10);

/// The pauses before each resume of a task. The host has made its own quick retries by then.
const BACK_OFF_SECONDS: [i64; 5] = [10, 30, 60, 120, 300];
/// A server that asks for a longer pause has a limit, and no passing trouble.
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_mins(15);

/// What a waiter gives its host, which starts a turn with it.
#[derive(Debug)]
pub struct Wakeup {
    pub text: String,
    pub needs_person: bool,
}

/// What becomes of that turn. Each has a line for the person.
pub enum Admission {
    Admit(String),
    Withhold(String),
}

/// A request to the model that ended a turn, and that is likely to succeed later.
#[derive(Debug)]
pub struct ApiFailure {
    pub message: String,
    pub retry_after_seconds: Option<u32>,
}

impl Offer {
    pub(super) fn new(line: String, news: Vec<String>, effect: Effect) -> Self {
        Self {
            at: Timestamp::now(),
            line,
            news,
            effect,
            unknown: UnknownKeys::default(),
        }
    }
}

impl Terminal {
    /// Answers the turn that a waiter has had the host start. Only now is the budget spent.
    ///
    /// # Errors
    /// When the record cannot be kept.
    pub fn admit(&self, dir: &Path, turn: Option<&str>) -> Result<Admission, Error> {
        let stale = || {
            Admission::Withhold(
                "Maestro: that news is out of date, so it starts no turn.".to_owned(),
            )
        };
        if self.state()?.is_none() {
            return Ok(stale());
        }
        let taken = self.session.update(|record, _| take_offer(record, turn))?;
        let Some(Offer { line, effect, .. }) = taken else {
            return Ok(stale());
        };
        let message = format!("Maestro: {line}");
        Ok(match effect {
            Effect::Wake { .. } | Effect::Resume => {
                self.session.log_event(Event::Wake, dir, &line);
                Admission::Admit(message)
            }
            Effect::Notice | Effect::LastNotice => {
                self.session.log_event(Event::Notice, dir, &line);
                Admission::Withhold(message)
            }
        })
    }

    /// Sets the time to resume at, and offers a line that says so. `None` if the level is off.
    pub(super) fn plan_resume(
        &self,
        seen: &TerminalState,
        failure: &ApiFailure,
    ) -> Result<Option<Wakeup>, Error> {
        let max = self.session.settings()?.max_continuations;
        let cause = Redactor::new(&self.session.options.env).line(&failure.message, 80);
        let delivered = self.delivered_marker(seen);
        self.update(|state| {
            state.enter_turn(None, delivered);
            let now = Timestamp::now();
            if state.level() == Level::Off || max == 0 {
                return None;
            }
            let used = state.task.continuations;
            let step = BACK_OFF_SECONDS.len().min(used as usize + 1) - 1;
            let asked = i64::from(failure.retry_after_seconds.unwrap_or_default());
            let pause = SignedDuration::from_secs(BACK_OFF_SECONDS[step].max(asked));
            let seconds = pause.as_secs();
            let line = if used >= max {
                format!("not resuming, since the task has used up its continuations: {cause}")
            } else if pause > LONGEST_PAUSE {
                format!("not resuming, since the API asks for a pause of {seconds} s: {cause}")
            } else {
                state.resume_at = now.checked_add(pause).ok();
                state.idle_since = Some(now);
                format!("resuming in {seconds} s, unless you send a prompt first.")
            };
            let needs_person = state.resume_at.is_none();
            state.offer = Some(Offer::new(line.clone(), Vec::new(), Effect::Notice));
            Some(Wakeup {
                text: line,
                needs_person,
            })
        })
    }
}

/// Returns the offer if it still holds, with its effect on the record made.
fn take_offer(record: &mut SessionRecord, turn: Option<&str>) -> Option<Offer> {
    let state = record.terminal.as_mut()?;
    state.unanswered_offers = 0;
    let offer = state.offer.take()?;
    let starts_turn = matches!(offer.effect, Effect::Wake { .. } | Effect::Resume);
    if starts_turn && Timestamp::now().duration_since(offer.at) > FRESH_FOR {
        return None;
    }
    if let Some(watch) = &mut state.watch {
        watch.told.extend(offer.news.iter().cloned());
        watch.has_woken_for_ci |= starts_turn && offer.news.iter().any(|id| is_failure(id));
        watch.is_over |= offer.effect == Effect::LastNotice;
    }
    if let Effect::Wake {
        progress,
        delivered,
    } = &offer.effect
    {
        return_to_pushing_task(state, progress)?;
        record.delivered.extend(delivered.iter().cloned());
        record.just_delivered.extend(delivered.iter().cloned());
    }
    if starts_turn {
        state.leave_idle();
        state.task.turn = turn.map(str::to_owned);
        state.task.continuations += 1;
        state.share_budget();
    }
    Some(offer)
}

fn return_to_pushing_task(state: &mut TerminalState, progress: &str) -> Option<()> {
    let watch = state.watch.as_ref()?;
    state.task = Task {
        number: watch.task,
        level: state.task.level,
        is_fixing_push: true,
        continuations: watch.continuations,
        sent_back_at: Some(progress.to_owned()),
        ..Task::default()
    };
    Some(())
}
