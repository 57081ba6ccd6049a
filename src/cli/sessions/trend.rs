//! Nudges and continuations, added up by week.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::{Serialize, Serializer};

use super::session::Session;
use crate::transcripts::Nudge;

/// What is counted for a session, a week, or all of them.
#[derive(Default, Serialize)]
pub struct Tally {
    #[serde(rename = "active_hours", serialize_with = "hours")]
    pub active: Duration,
    pub human_messages: u64,
    pub nudges: u64,
    pub nudges_by_kind: Kinds,
    /// By any stop hook.
    pub continuations: u64,
    pub maestro_continuations: u64,
}

/// A count for each of [`Nudge::ALL`].
#[derive(Default)]
pub struct Kinds([u64; Nudge::ALL.len()]);

impl Kinds {
    pub fn iter(&self) -> impl Iterator<Item = (Nudge, u64)> {
        Nudge::ALL.iter().copied().zip(self.0)
    }
}

impl Serialize for Kinds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

fn hours<S: Serializer>(active: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64((active.as_secs_f64() / 3600.0 * 1e6).round() / 1e6)
}

impl Tally {
    pub fn message(nudge: Option<Nudge>) -> Self {
        let of_kind = |index| u64::from(nudge == Some(Nudge::ALL[index]));
        Self {
            human_messages: 1,
            nudges: nudge.is_some().into(),
            nudges_by_kind: Kinds(std::array::from_fn(of_kind)),
            ..Self::default()
        }
    }

    pub fn continuation(by_maestro: bool) -> Self {
        Self {
            continuations: 1,
            maestro_continuations: by_maestro.into(),
            ..Self::default()
        }
    }

    /// How long agents worked for each nudge.
    pub fn between_nudges(&self) -> Option<Duration> {
        self.active.checked_div(self.nudges.try_into().ok()?)
    }
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.active += other.active;
        self.human_messages += other.human_messages;
        self.nudges += other.nudges;
        for (sum, count) in self.nudges_by_kind.0.iter_mut().zip(other.nudges_by_kind.0) {
            *sum += count;
        }
        self.continuations += other.continuations;
        self.maestro_continuations += other.maestro_continuations;
    }
}

/// Local weeks, which begin on Monday.
#[derive(Clone)]
pub struct Calendar {
    zone: TimeZone,
    since: Option<Timestamp>,
    /// The week asked about last, which is nearly always the one asked about next.
    last: Option<(Date, Range<Timestamp>)>,
}

impl Calendar {
    pub fn new(since: Option<Timestamp>) -> Self {
        Self {
            zone: TimeZone::system(),
            since,
            last: None,
        }
    }

    /// The Monday before `at`, unless `at` is too early to count.
    pub fn week_of(&mut self, at: Option<Timestamp>) -> Option<Date> {
        let at = at.filter(|_| at >= self.since)?;
        if let Some((monday, _)) = self.last.as_ref().filter(|(_, week)| week.contains(&at)) {
            return Some(*monday);
        }
        let day = self.zone.to_datetime(at).date();
        let monday = day.saturating_sub(day.weekday().to_monday_zero_offset().days());
        let start = |day: Date| self.zone.to_timestamp(day.at(0, 0, 0, 0)).ok();
        self.last = Some((
            monday,
            start(monday)?..start(monday.saturating_add(1.week()))?,
        ));
        Some(monday)
    }
}

/// A week, or all weeks together.
#[derive(Default, Serialize)]
pub struct Period {
    /// Its Monday.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub week: Option<Date>,
    pub sessions: u64,
    #[serde(flatten)]
    pub counts: Tally,
    minutes_between_nudges: Option<f64>,
    /// How the sessions ended that Maestro continued.
    pub outcomes: BTreeMap<String, u64>,
}

impl Period {
    fn add(&mut self, counts: &Tally) {
        self.counts += counts;
        let minutes = |time: Duration| (time.as_secs_f64() / 60.0 * 100.0).round() / 100.0;
        self.minutes_between_nudges = self.counts.between_nudges().map(minutes);
    }

    fn ended(&mut self, session: &Session) {
        let outcome = session.outcome.as_deref().unwrap_or("unknown");
        *self.outcomes.entry(outcome.to_owned()).or_default() += 1;
    }
}

#[derive(Serialize)]
pub struct Trend {
    #[serde(flatten)]
    pub total: Period,
    pub skipped_lines: u64,
    /// Those with any activity, oldest first.
    pub weeks: Vec<Period>,
}

impl Trend {
    pub fn of(sessions: &[Session]) -> Self {
        let mut total = Period::default();
        let mut weeks: BTreeMap<Date, Period> = BTreeMap::new();
        for session in sessions {
            total.sessions += 1;
            let mut continued = false;
            // A session's outcome goes to the last week in which Maestro continued it.
            for (monday, counts) in session.weeks.iter().rev() {
                let week = weeks.entry(*monday).or_default();
                week.week = Some(*monday);
                week.sessions += 1;
                week.add(counts);
                total.add(counts);
                if counts.maestro_continuations > 0 && !std::mem::replace(&mut continued, true) {
                    week.ended(session);
                    total.ended(session);
                }
            }
        }
        Self {
            total,
            skipped_lines: sessions.iter().map(|session| session.skipped_lines).sum(),
            weeks: weeks.into_values().collect(),
        }
    }
}
