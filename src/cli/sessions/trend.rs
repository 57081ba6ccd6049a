//! Nudges and continuations, added up by week.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use super::counts::Counts;
use super::report::SessionReport;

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
        let at = at?;
        if self.since.is_some_and(|since| at < since) {
            return None;
        }
        if let Some((monday, week)) = &self.last
            && week.contains(&at)
        {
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
    /// The week's Monday, or `None` for all weeks together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub week: Option<Date>,
    pub sessions: u64,
    #[serde(flatten)]
    pub counts: Counts,
    minutes_between_nudges: Option<f64>,
    /// How many of the sessions that Maestro continued ended with each outcome.
    pub outcomes: BTreeMap<String, u64>,
}

impl Period {
    fn add(&mut self, counts: &Counts) {
        self.counts += counts;
        let minutes = |time: Duration| (time.as_secs_f64() / 60.0 * 100.0).round() / 100.0;
        self.minutes_between_nudges = self.counts.between_nudges().map(minutes);
    }

    fn count_outcome(&mut self, session: &SessionReport) {
        let outcome = session.outcome.as_deref().unwrap_or("unknown");
        *self.outcomes.entry(outcome.to_owned()).or_default() += 1;
    }
}

#[derive(Serialize)]
pub struct Trend {
    #[serde(flatten)]
    pub total: Period,
    pub skipped_lines: u64,
    /// The weeks with any activity, oldest first.
    pub weeks: Vec<Period>,
}

impl Trend {
    pub fn of(sessions: &[SessionReport]) -> Self {
        let mut total = Period::default();
        let mut weeks: BTreeMap<Date, Period> = BTreeMap::new();
        for session in sessions {
            total.sessions += 1;
            let mut outcome_counted = false;
            // A session's outcome goes to the last week in which Maestro continued it.
            for (monday, counts) in session.weeks.iter().rev() {
                let week = weeks.entry(*monday).or_default();
                week.week = Some(*monday);
                week.sessions += 1;
                week.add(counts);
                total.add(counts);
                if counts.maestro_continuations > 0 && !outcome_counted {
                    outcome_counted = true;
                    week.count_outcome(session);
                    total.count_outcome(session);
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
