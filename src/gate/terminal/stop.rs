//! A stop in a terminal.

use std::collections::BTreeSet;
use std::time::Instant;

use jiff::Timestamp;

use super::charge::{Charge, new_watch, newest_commits};
use super::handle::{Answer, Terminal};
use super::state::TerminalState;
use crate::gate::error::Error;
use crate::gate::examine::{self, Examination};
use crate::gate::facts::model::Facts;
use crate::gate::gathering::Depth;
use crate::gate::log::Event;
use crate::gate::progress::work_digest;
use crate::gate::record::SessionRecord;
use crate::gate::rules::levels;
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::gate::stop::{Pause, Stop};
use crate::gate::stopping::{remember_stop, settle_transcript};
use crate::gate::verdict::{self, Budget, Circumstances, Hindrance, Verdict};
use crate::sys;

impl Terminal {
    /// `None` if no prompt has concerned the gate, so that the rules of a terminal do not apply.
    ///
    /// # Errors
    /// When the directory or the record cannot be read, or a setting is wrong. Let the agent stop.
    pub fn stop(&self, stop: &Stop, pause: Option<&Pause>) -> Result<Option<Answer>, Error> {
        let began = Instant::now();
        // The road for other sessions logs a record that cannot be read.
        let Ok(Some(state)) = self.state() else {
            return Ok(None);
        };
        let delivered = self.delivered_marker(&state);
        let (deferred_by, is_on, is_watching) = self.update(|state| {
            state.enter_turn(stop.turn.as_deref(), delivered);
            state.task.awaits_agents = matches!(pause, Some(Pause::Tasks));
            state.unanswered_offers += u32::from(state.offer.take().is_some());
            (state.idle_since, state.resume_at) = (None, None);
            let is_on = state.level() > Level::Off;
            (defer(state, pause), is_on, state.open_watch().is_some())
        })?;
        if let Some(pause) = deferred_by {
            if is_on {
                self.session
                    .log_event(Event::Deferred, &stop.dir, pause.note());
            }
            return match pause {
                Pause::Shells(_) if is_on => self.watch_without_judging(stop).map(Some),
                _ => Ok(Some(Answer::default())),
            };
        }
        let has_news_to_fetch = is_watching && !self.can_wake;
        if !is_on && !has_news_to_fetch {
            tracing::debug!("left alone: the task is at the level off");
            self.update(|state| state.come_to_rest(None))?;
            return Ok(Some(Answer::default()));
        }
        sys::use_builtin_lookups();
        let mut answer = Answer::default();
        let judged = self.judge(stop, &mut answer);
        self.session.log_stop(stop, began, judged)?;
        Ok(Some(answer))
    }

    /// A push that the task has made is watched even though its verdict is deferred.
    fn watch_without_judging(&self, stop: &Stop) -> Result<Answer, Error> {
        sys::use_builtin_lookups();
        let mut seen = self.session.record()?.unwrap_or_default();
        let before = seen.terminal.clone().unwrap_or_default();
        let depth = |facts: &Facts, settings: &Settings| Depth::Partial {
            runs_verify: false,
            asks_about_push: Charge::of(&before, facts, settings).starts_watch,
        };
        let found = self.glance(&self.hurried_context(), &mut seen, &stop.dir, &depth)?;
        let (facts, settings) = (&found.facts, &found.settings);
        self.update(|state| {
            if Charge::of(&before, facts, settings).starts_watch {
                state.watch = new_watch(state, facts, settings);
            }
            self.answer_deferred(state, &seen.delivered, &found)
        })
    }

    fn judge(&self, stop: &Stop, answer: &mut Answer) -> Result<Verdict, Error> {
        let mut seen = self.session.record()?.unwrap_or_default();
        seen.attended = true;
        let before = seen.terminal.clone().unwrap_or_default();
        let depth = |facts: &Facts, settings: &Settings| self.depth(&before, facts, settings);
        let id = self.session.id.as_deref();
        // Whoever marks a task so has left it to the agent.
        let stop = &Stop {
            is_unanswered: before.task.marker == Some(Level::Ship),
            ..stop.clone()
        };
        let found = examine::run_to_depth(&self.hurried_context(), id, &mut seen, stop, &depth)?;
        let verdict = self.session.update(|record, _| {
            // A prompt that was typed during the check is for its own stop.
            let charge = Charge::of(&before, &found.facts, &found.settings);
            let mut state = record.terminal.take().unwrap_or_default();
            record.sandboxed |= seen.sandboxed;
            let verdict = self.decide(&mut state, record, &charge, &found);
            *answer = self.answer(&mut state, &record.delivered, &found, &verdict);
            if verdict.reason.is_none() {
                state.come_to_rest(Some(work_digest(&found.facts)));
            }
            record.terminal = Some(state);
            remember_stop(record, seen, stop, &found, &verdict);
            verdict
        })?;
        settle_transcript(found);
        Ok(verdict)
    }

    fn depth(&self, state: &TerminalState, facts: &Facts, settings: &Settings) -> Depth<'static> {
        let charge = Charge::of(state, facts, settings);
        if charge.level == Level::Ship {
            return Depth::Full { may_wait: false };
        }
        Depth::Partial {
            runs_verify: charge.level == Level::Commit,
            asks_about_push: charge.owns_push || (!self.can_wake && state.open_watch().is_some()),
        }
    }

    fn decide(
        &self,
        state: &mut TerminalState,
        record: &mut SessionRecord,
        charge: &Charge,
        found: &Examination,
    ) -> Verdict {
        let Examination {
            facts, settings, ..
        } = found;
        if charge.ends_decline {
            state.declined = None;
        }
        if charge.starts_watch {
            state.watch = new_watch(state, facts, settings);
        }
        let progress = found.progress();
        let has_stalled =
            state.task.sent_back_at.as_ref() == Some(&progress) && !found.has_new_loose_end();
        let hindrance = if self.session.options.cancel.is_cancelled() {
            Some(Hindrance::Interrupted)
        } else if has_stalled {
            let is_sandboxed = record.sandboxed;
            Some(Hindrance::Stalled { is_sandboxed })
        } else {
            None
        };
        let is_only_fixing = state.task.is_fixing_push && state.task.chosen_level() < Level::Ship;
        let asks_for = |kind| {
            let is_own = charge.level == Level::Ship || charge.owns_push;
            levels::asks_for(charge.level, kind, facts)
                && (is_own || !levels::follows_push(kind))
                && (!is_only_fixing || levels::belongs_to_fix(kind))
        };
        let now = Circumstances {
            level: charge.level,
            asks_for: &asks_for,
            hindrance,
            is_stuck: found.is_stuck,
        };
        let mut budget = Budget {
            owner: "task",
            max: settings.max_continuations,
            used: &mut state.task.continuations,
            delivered: &mut record.delivered,
        };
        let mut verdict = verdict::decide(found.report.clone(), now, &mut budget);
        if verdict.excuse.is_some() && charge.level < state.level() {
            verdict.excuse = Some("The task wrote nothing, so it is not sent back.".to_owned());
        }
        state.share_budget();
        if verdict.reason.is_some() {
            state.task.sent_back_at = Some(progress);
            state.task.is_fixing_push |= verdict.is_about_push;
        } else if has_stalled && verdict.gave_up.is_some() && !state.task.is_fixing_push {
            // To leave a flaky check alone says nothing of the person's wishes for drafts.
            state.declined = Some(newest_commits(facts).cloned().collect());
        }
        verdict
    }
}

/// Returns the pause, if it defers this stop.
fn defer<'a>(state: &mut TerminalState, pause: Option<&'a Pause>) -> Option<&'a Pause> {
    let running: BTreeSet<String> = match pause {
        Some(Pause::Plan | Pause::Tasks) => {
            // The task goes on in whichever turn comes next.
            state.task.turn = None;
            return pause;
        }
        Some(Pause::Shells(ids)) => ids.iter().cloned().collect(),
        None => BTreeSet::new(),
    };
    // A server never ends, and would otherwise switch the gate off.
    let has_new_shell = !running.is_subset(&state.shells);
    state.shells = running;
    if !has_new_shell {
        return None;
    }
    state.idle_since = Some(Timestamp::now());
    pause
}
