//! One stop of a session: examining it, deciding, and remembering the verdict.

use std::time::Instant;

use jiff::Timestamp;

use super::error::Error;
use super::examine::{self, Examination};
use super::facts::model::{Facts, Obstacle, Writes};
use super::gathering::Depth;
use super::log::{self, Event};
use super::progress::Position;
use super::record::{LastStop, SessionRecord};
use super::report::Outcome;
use super::rules::{drafts, levels};
use super::session::Session;
use super::settings::keys::Settings;
use super::settings::level::Level;
use super::stop::Stop;
use super::store::UnknownKeys;
use super::stored::StoredFinding;
use super::verdict::{self, Budget, Circumstances, Hindrance, Verdict};
use crate::transcripts::latest_task;

/// What the store holds of a session at a stop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Memory {
    Kept,
    /// Nothing, until this stop.
    Blank,
    /// Nothing, even after this stop.
    Failed,
}

impl Session {
    /// Judges a stop, counts it against the budget if it sends the agent back, and logs it.
    ///
    /// # Errors
    /// When the directory or the record cannot be read, or a setting is wrong. Let the agent stop.
    pub fn stop(&self, stop: &Stop) -> Result<Verdict, Error> {
        let began = Instant::now();
        self.log_stop(stop, began, self.judge(stop))
    }

    pub(super) fn log_stop(
        &self,
        stop: &Stop,
        began: Instant,
        judged: Result<Verdict, Error>,
    ) -> Result<Verdict, Error> {
        let mut entry = self.entry(Event::Stop, &stop.dir, began);
        match &judged {
            Ok(verdict) => entry.describe(verdict),
            Err(error) => entry.describe_failure(error),
        }
        let logged = log::append(&self.options.env, &entry);
        let mut verdict = judged?;
        if verdict.unsaved.is_none()
            && let Err(error) = logged
        {
            verdict.unsaved = Some(error.to_string());
        }
        verdict.report.notes.extend(verdict.unsaved.clone());
        Ok(verdict)
    }

    fn judge(&self, stop: &Stop) -> Result<Verdict, Error> {
        let stop = &Stop {
            is_unanswered: self.is_headless,
            ..stop.clone()
        };
        let mut seen = self.record()?.unwrap_or_default();
        seen.attended = self.is_attended;
        let context = self.waiting_context(&stop.dir);
        let depth = |_: &Facts, settings: &Settings| Depth::Full {
            may_wait: self.level(settings) > Level::Off && !stop.is_final,
        };
        let found = examine::run_to_depth(&context, self.id.as_deref(), &mut seen, stop, &depth)?;
        let saved = self.update(|record, is_known| {
            let memory = match &self.id {
                None => Memory::Failed,
                Some(_) if is_known => Memory::Kept,
                Some(_) => Memory::Blank,
            };
            let verdict = self.decide(stop, &found, record, memory);
            remember_stop(record, seen, stop, &found, &verdict);
            if let Some(last) = record.last.as_mut().filter(|_| !stop.is_final) {
                last.attempt = self.attempt();
            }
            verdict
        });
        let mut verdict = saved.unwrap_or_else(|error| Verdict {
            unsaved: Some(error.to_string()),
            ..self.decide(stop, &found, &mut SessionRecord::default(), Memory::Failed)
        });
        let warnings = found.unknown_keys.iter().map(ToString::to_string);
        verdict.warnings.extend(warnings);
        if verdict.unsaved.is_none() {
            settle_transcript(found);
        }
        Ok(verdict)
    }

    fn decide(
        &self,
        stop: &Stop,
        found: &Examination,
        record: &mut SessionRecord,
        memory: Memory,
    ) -> Verdict {
        let continued =
            stop.continued || (stop.is_uncounted && was_continued(stop, record, memory));
        let progress = found.progress();
        let last = record.last.as_ref();
        let has_moved =
            last.is_none_or(|last| last.progress != progress) || found.has_new_loose_end();
        let hindrance = if self.options.cancel.is_cancelled() {
            Some(Hindrance::Interrupted)
        } else if stop.is_final {
            Some(Hindrance::Final)
        } else if let Some(why) = &stop.cannot_resume {
            Some(Hindrance::Gone(why))
        } else if stop.is_uncounted && memory == Memory::Failed {
            Some(Hindrance::Uncountable)
        } else if continued && !has_moved {
            let is_sandboxed = record.sandboxed;
            Some(Hindrance::Stalled { is_sandboxed })
        } else if continued && memory != Memory::Kept {
            Some(Hindrance::Forgotten)
        } else {
            None
        };
        let chosen = self.level(&found.settings);
        let level = if record.is_fixing_push {
            Level::Ship
        } else {
            chosen
        };
        let now = Circumstances {
            level,
            asks_for: &|kind| {
                levels::asks_for(level, kind, &found.facts)
                    && (level == chosen || levels::belongs_to_fix(kind))
            },
            hindrance,
            is_stuck: found.is_stuck,
        };
        let mut budget = Budget {
            owner: "session",
            max: found.settings.max_continuations,
            used: &mut record.continuations,
            delivered: &mut record.delivered,
        };
        let mut verdict = verdict::decide(found.report.clone(), now, &mut budget);
        // Where a person is, the next stop after an allowed one ends another task.
        if verdict.reason.is_none() && !self.is_headless {
            record.is_fixing_push = false;
        }
        record.is_fixing_push |= verdict.is_about_push && level < Level::Ship;
        if verdict.excuse.is_some() && has_moved && level > Level::Off {
            let line = drafts::line(&found.facts);
            verdict.warnings.extend(line.map(String::from));
        }
        verdict
    }
}

/// For a host that does not say. The record may have been deleted since the last stop.
fn was_continued(stop: &Stop, record: &SessionRecord, memory: Memory) -> bool {
    match &stop.evidence.transcript {
        Some(log) if memory == Memory::Blank => latest_task::was_continued(log),
        _ => record.was_sent_back(),
    }
}

/// `seen` is the record as the examination left it.
pub(super) fn remember_stop(
    record: &mut SessionRecord,
    seen: SessionRecord,
    stop: &Stop,
    found: &Examination,
    verdict: &Verdict,
) {
    record.just_delivered = &record.delivered - &seen.delivered;
    record.start = seen.start;
    record.sandboxed = seen.sandboxed;
    record.attended = seen.attended;
    record.ended_at = None;
    record.cut_short = None;
    record.is_waiting = false;
    record.sent_back_at = verdict.reason.is_some().then(|| Position::of(&found.facts));
    record.last = Some(last_stop(stop, found, verdict));
}

/// Only once the record holds what the calls proved may their paths be forgotten.
pub(super) fn settle_transcript(found: Examination) {
    if let Some(log) = found.settled_log
        && let Err(error) = log.save()
    {
        tracing::debug!(%error, "the next stop reads this part of the transcript again");
    }
}

fn last_stop(stop: &Stop, found: &Examination, verdict: &Verdict) -> LastStop {
    let (facts, report) = (&found.facts, &found.report);
    let writes = facts.evidence.writes.or(stop.evidence.witnessed);
    let read_only = writes == Some(Writes::None);
    let is_tampering = |obstacle| matches!(obstacle, &Obstacle::ProgramsChanged { .. });
    let loose_ends = facts.evidence.loose_ends.clone();
    LastStop {
        root: facts.root.clone(),
        branch: facts.branch_here(),
        attempt: None,
        is_open_on_forge: report.outcome != Outcome::Done && facts.involves_forge(),
        // It changes with each turn, and a quiet stop would have to write the record for it.
        task: found.task.filter(|_| loose_ends.is_some()),
        loose_ends,
        turn: stop.turn.clone(),
        outcome: report.outcome.into(),
        findings: report.findings.iter().map(StoredFinding::from).collect(),
        gave_up: verdict.gave_up.clone(),
        is_excused: verdict.excuse.is_some(),
        progress: found.progress(),
        transcript: stop.evidence.transcript.clone(),
        read_only,
        read_only_until: read_only.then(Timestamp::now),
        may_have_written: writes.is_some() && !read_only,
        tampered: facts.obstacles.iter().any(is_tampering),
        trees: found.memory.clone(),
        unknown: UnknownKeys::default(),
    }
}
