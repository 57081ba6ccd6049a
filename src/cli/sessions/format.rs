//! Figures as people read them, the same in the terminal and on the page.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::counts::Counts;
use super::report::SessionReport;
use super::trend::Period;

pub const DAY_AND_MINUTE: &str = "%Y-%m-%d %H:%M";

/// The headings of [`week_row`]. All but the first and the last hold figures.
pub const WEEK_COLUMNS: [&str; 13] = [
    "Week of",
    "Sessions",
    "Hours",
    "Nudges",
    "Keep going",
    "Push",
    "Fix CI",
    "Review",
    "Conflict",
    "Tests",
    "One every",
    "Sent back",
    "Outcomes",
];

pub fn week_row(period: &Period) -> Vec<String> {
    let counts = &period.counts;
    let mut row = vec![
        period.week.map_or("Total".into(), |week| week.to_string()),
        grouped(period.sessions),
        hours(counts.active),
        grouped(counts.nudges),
    ];
    row.extend(counts.nudges_by_kind.iter().map(|(_, n)| grouped(n)));
    row.extend([
        between_nudges(counts),
        grouped(counts.maestro_continuations),
        outcomes(period),
    ]);
    row
}

pub fn between_nudges(counts: &Counts) -> String {
    match counts.between_nudges().map(|time| time.as_secs()) {
        None => "-".to_owned(),
        Some(seconds @ ..60) => format!("{seconds} s"),
        Some(seconds) => format!("{} min", grouped((seconds + 30) / 60)),
    }
}

/// A period's outcomes, such as `12 done, 1 gave up`.
pub fn outcomes(period: &Period) -> String {
    let each = |(name, sessions): (&String, &u64)| format!("{sessions} {}", outcome(name));
    let parts: Vec<String> = period.outcomes.iter().map(each).collect();
    parts.join(", ")
}

pub fn outcome(name: &str) -> String {
    name.replace('_', " ")
}

pub fn hours(time: Duration) -> String {
    format!("{:.1}", time.as_secs_f64() / 3600.0)
}

pub fn duration(milliseconds: u128) -> String {
    let seconds = milliseconds / 1000;
    match seconds {
        0 => format!("{milliseconds} ms"),
        1..60 => format!("{seconds}.{} s", milliseconds % 1000 / 100),
        60..3600 => format!("{} min {:02} s", seconds / 60, seconds % 60),
        _ => format!("{} h {:02} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// A time in the local time zone, or a dash.
pub fn time(at: Option<Timestamp>, format: &str) -> String {
    let Some(at) = at else {
        return "-".to_owned();
    };
    let local = TimeZone::system().to_datetime(at);
    local.strftime(format).to_string()
}

/// A number with a comma between thousands.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A number with its noun, such as `1 nudge` or `2 nudges`.
pub fn count(number: u64, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number))
}

/// The last part of the session's directory.
pub fn project(session: &SessionReport) -> &str {
    let cwd = session.cwd.as_deref().unwrap_or("-");
    cwd.rsplit('/').find(|part| !part.is_empty()).unwrap_or(cwd)
}
