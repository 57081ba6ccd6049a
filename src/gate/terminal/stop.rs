//! A stop in a terminal.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::handle::{Answer, Terminal};
use super::news::{self, Line, News};
use super::state::{TerminalState, Watch};
use crate::gate::error::Error;
use crate::gate::examine::{self, Examination, work_digest};
use crate::gate::facts::model::{Facts, ForgeProblem};
use crate::gate::gathering::Depth;
use crate::gate::log::Event;
use crate::gate::record::SessionRecord;
use crate::gate::rules::push_news::{self, Standing};
use crate::gate::rules::{RULES, drafts, judgment, levels};
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::gate::stop::{Pause, Stop};
use crate::gate::stopping::{remember_stop, settle_transcript};
use crate::gate::store::UnknownKeys;
use crate::gate::verdict::{self, Budget, Circumstances, Hindrance, Verdict};
use crate::ids::CommitId;
use crate::sys;
use crate::untrusted::one_line;
use crate::untrusted::safe::{SafeText, text};

const LONGEST_WATCH: Duration = Duration::from_hours(24);
/// In [`Watch::told`], once the person knows what is waited for.
const ANNOUNCED: &str = "announced";

/// What a task answers for at one stop.
struct Charge {
    /// It is `Off` for a task that wrote nothing and has no marker.
    level: Level,
    /// Whether the agent has committed since it declined.
    ends_decline: bool,
    /// Whether a watch on the session's newest push begins here.
    starts_watch: bool,
    /// Whether that push is this task's to fix.
    owns_push: bool,
}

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
        let has_news_to_fetch = !self.can_wake && state.open_watch().is_some();
        let is_on = state.level() > Level::Off;
        let deferred_by = self.update(|state| {
            state.unanswered_offers += u32::from(state.offer.take().is_some());
            (state.idle_since, state.resume_at) = (None, None);
            defer(state, pause)
        })?;
        if let Some(pause) = deferred_by {
            if is_on {
                self.session
                    .log_event(Event::Deferred, &stop.dir, pause.note());
            }
            return Ok(Some(Answer::default()));
        }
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

    fn judge(&self, stop: &Stop, answer: &mut Answer) -> Result<Verdict, Error> {
        let mut seen = self.session.record()?.unwrap_or_default();
        seen.attended = true;
        let before = seen.terminal.clone().unwrap_or_default();
        let depth = |facts: &Facts, settings: &Settings| self.depth(&before, facts, settings);
        let id = self.session.id.as_deref();
        let found = examine::run_to_depth(&self.hurried_context(), id, &mut seen, stop, &depth)?;
        let verdict = self.session.update(|record, _| {
            // A prompt that was typed during the check finds its own stop, and its own state kept.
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
        let has_stalled = state.task.sent_back_at.as_ref() == Some(&progress);
        let hindrance = if self.session.options.cancel.is_cancelled() {
            Some(Hindrance::Interrupted)
        } else if has_stalled {
            let is_sandboxed = record.sandboxed;
            Some(Hindrance::Stalled { is_sandboxed })
        } else {
            None
        };
        let asks_for = |kind| {
            let is_own = charge.level == Level::Ship || charge.owns_push;
            levels::asks_for(charge.level, kind, facts) && (is_own || !levels::follows_push(kind))
        };
        let now = Circumstances {
            level: charge.level,
            asks_for: &asks_for,
            hindrance,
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
        } else if has_stalled && verdict.gave_up.is_some() {
            state.declined = Some(newest_commits(facts).cloned().collect());
        }
        verdict
    }

    fn answer(
        &self,
        state: &mut TerminalState,
        delivered: &BTreeSet<String>,
        found: &Examination,
        verdict: &Verdict,
    ) -> Answer {
        let first = verdict.asked.as_deref().unwrap_or_default();
        if let (Some(reason), Some(number)) = (&verdict.reason, verdict.continuation) {
            let max = found.settings.max_continuations;
            let first = one_line(first, 200);
            return Answer {
                reason: Some(reason.clone()),
                message: Some(format!(
                    "Maestro sent the agent back ({number} of {max}): {first}"
                )),
                needs_person: false,
            };
        }
        let mut lines = Vec::new();
        let mut needs_person = false;
        if state.level() > Level::Off {
            let standing = standing_lines(state, found, verdict);
            let is_new = |line: &&String| !state.said.contains(line);
            if verdict.gave_up.is_some() {
                // It names the work, so the drafts need no line of their own.
                lines.extend(standing.first().filter(is_new).cloned());
                needs_person = !lines.is_empty();
            } else {
                lines.extend(standing.iter().filter(is_new).cloned());
            }
            state.said = standing;
        }
        if let Some(watch) = state.watch.as_mut().filter(|watch| !watch.is_over)
            && let Some(line) = self.push_line(watch, delivered, found, verdict)
        {
            lines.push(format!("Maestro: {}", line.text));
            needs_person |= line.needs_person;
            watch.told.extend(line.ids);
        }
        Answer {
            reason: None,
            message: (!lines.is_empty()).then(|| lines.join("\n")),
            needs_person,
        }
    }

    /// What to say about the watched push, which is ended here if it is stale.
    fn push_line(
        &self,
        watch: &mut Watch,
        delivered: &BTreeSet<String>,
        found: &Examination,
        verdict: &Verdict,
    ) -> Option<Line> {
        let Some(forge) = news::forge_facts(watch, &found.facts) else {
            // Where git has failed, nothing is known about the push.
            watch.is_over = found.facts.trees.iter().all(|tree| tree.error.is_none());
            return None;
        };
        let branch = news::branch_name(watch);
        let announcement = |text| Line {
            text,
            ids: vec![ANNOUNCED.to_owned()],
            needs_person: false,
        };
        let is_announced = watch.told.contains(ANNOUNCED);
        let about_push = forge.change.as_ref();
        let Some(change) = about_push.filter(|change| change.status.head == watch.commit) else {
            return match &forge.problem {
                Some(ForgeProblem::NotNeeded(_) | ForgeProblem::NotServed(_)) => {
                    watch.is_over = true;
                    None
                }
                Some(ForgeProblem::NoAccess(cause)) => {
                    watch.is_over = true;
                    let text = text!("CI on {branch} is not watched: {cause}.", branch, cause);
                    Some(announcement(text))
                }
                Some(ForgeProblem::Failed(cause)) if !is_announced => Some(announcement(text!(
                    "waiting for CI on {branch}, which could not be read yet: {cause}.",
                    branch,
                    cause
                ))),
                _ => None,
            };
        };
        if verdict.gave_up.is_some() {
            // The person has just been told that these are left.
            let items = push_news::items(change, &found.settings);
            watch.told.extend(items.into_iter().map(|item| item.id));
        }
        let news = News::of(watch, change, &found.settings, delivered);
        let is_late = !self.can_wake && Timestamp::now() >= watch.until;
        watch.is_over = is_late || matches!(news.standing, Standing::Overtaken);
        if let Some(text) = news.headline(watch) {
            // A waiter finds the same at once, and knows whether to wake the agent.
            return (!self.can_wake).then(|| Line {
                text,
                ids: news.item_ids(),
                needs_person: true,
            });
        }
        let later = if self.can_wake {
            ""
        } else {
            " You will hear of it at a later stop."
        };
        match news.standing {
            _ if news.ending.is_some() => news.ending,
            _ if is_announced => None,
            Standing::Running(checks) => Some(announcement(text!(
                "waiting for CI on {branch} ({checks}).{later}",
                branch,
                checks,
                later
            ))),
            Standing::NoChecks(Some(pull)) => Some(announcement(text!(
                "watching {pull} for reviews.{later}",
                pull,
                later
            ))),
            _ => None,
        }
    }
}

impl Charge {
    fn of(state: &TerminalState, facts: &Facts, settings: &Settings) -> Self {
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
            task.marker.unwrap_or(task.level)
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

/// Returns the pause, if it defers this stop.
fn defer<'a>(state: &mut TerminalState, pause: Option<&'a Pause>) -> Option<&'a Pause> {
    let running: BTreeSet<String> = match pause {
        Some(Pause::Plan | Pause::Tasks) => return pause,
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

fn newest_commits(facts: &Facts) -> impl Iterator<Item = &CommitId> {
    let trees = facts.trees.iter();
    trees.filter_map(|tree| tree.newest_commit.as_ref())
}

fn new_watch(state: &TerminalState, facts: &Facts, settings: &Settings) -> Option<Watch> {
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
        told: BTreeSet::new(),
        unknown: UnknownKeys::default(),
    })
}

/// How the work stands apart from the push, the most urgent line first.
fn standing_lines(state: &TerminalState, found: &Examination, verdict: &Verdict) -> Vec<String> {
    let mut lines = Vec::new();
    if let (Some(why), Some(first)) = (&verdict.gave_up, &verdict.asked) {
        let first = one_line(first, 200);
        let mut line = format!("Maestro let the agent stop, since {why}. Left: {first}");
        if state.declined.is_some() && state.task.level > Level::Watch {
            line +=
                "\nDrafts are left alone until it commits, or a prompt ends in +commit or +ship.";
        }
        lines.push(line);
    }
    let remarks: Vec<Option<SafeText>> = vec![
        drafts::line(&found.facts),
        judgment::local_concern(RULES, &found.facts, &found.settings),
    ];
    let remarks = remarks.iter().flatten().chain(&found.unknown_keys);
    lines.extend(remarks.map(|remark| format!("Maestro: {remark}")));
    lines
}
