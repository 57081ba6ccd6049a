//! What the gate's log says about the sessions.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::counts::Counts;
use super::report::{Entry, SessionReport, Timed};
use super::trend::Calendar;
use super::warn;
use crate::Env;
use crate::gate::log::{self, Event, Reader};
use crate::untrusted::one_line;

/// Gives each session the gate's last outcome, and puts its decisions among the events.
pub fn join(sessions: &mut [SessionReport], since: Option<Timestamp>, env: &Env) {
    let Ok(mut reader) = Reader::open(env) else {
        return;
    };
    // The gate may have judged a session a moment before its log began, but not a day.
    let starts = sessions.iter().filter_map(|session| session.started_at);
    let earliest = starts.min().map(|at| at.as_second() - 24 * 3600);
    let places: HashMap<String, usize> = sessions.iter().map(|s| s.id.clone()).zip(0..).collect();
    let recent = |entry: &log::Entry| earliest.is_some_and(|at| entry.time.as_second() >= at);
    let mut blocks: HashMap<usize, Vec<Timestamp>> = HashMap::new();
    for entry in reader.by_ref().take_while(recent) {
        if let Some(place) = entry.session.as_ref().and_then(|id| places.get(id)) {
            add(&mut sessions[*place], &entry);
            if entry.continuation.is_some() && entry.event == Event::Stop {
                blocks.entry(*place).or_default().push(entry.time);
            }
        }
    }
    let mut calendar = Calendar::new(since);
    for (place, times) in blocks {
        count_unlogged(&mut sessions[place], &times, &mut calendar);
    }
    for detail in sessions.iter_mut().filter_map(|s| s.detail.as_mut()) {
        detail.events.sort_by_key(|event| event.at);
    }
    for problem in &reader.problems {
        warn(problem);
    }
}

/// Counts the gate's `blocks` for an agent that logs none. It does log those of `maestro exec`,
/// which come last.
fn count_unlogged(session: &mut SessionReport, blocks: &[Timestamp], calendar: &mut Calendar) {
    if session.agent.logs_blocks() {
        return;
    }
    let counted = usize::try_from(session.counts.maestro_continuations).unwrap_or(usize::MAX);
    let one = Counts::continuation(true);
    for at in blocks.iter().skip(counted) {
        session.counts += &one;
        if let Some(week) = calendar.week_of(Some(*at)) {
            *session.weeks.entry(week).or_default() += &one;
        }
    }
}

/// Entries come newest first, so the first outcome that a session gets is its last one.
fn add(session: &mut SessionReport, entry: &log::Entry) {
    let Some(outcome) = entry.outcome.as_ref().map(ToString::to_string) else {
        return;
    };
    session.outcome.get_or_insert_with(|| outcome.clone());
    if let (Event::Stop, Some(detail)) = (&entry.event, &mut session.detail) {
        let findings = entry.findings.iter().map(|finding| &finding.summary);
        let what = Entry::Decision {
            outcome,
            findings: findings.map(|summary| one_line(summary, 400)).collect(),
            duration_ms: entry.duration_ms.into(),
        };
        // The gate logs a decision when it is made, and a timeline shows when each thing began.
        let duration = Duration::from_millis(entry.duration_ms);
        let at = entry.time.checked_sub(duration).ok();
        detail.events.push(Timed { at, what });
    }
}
