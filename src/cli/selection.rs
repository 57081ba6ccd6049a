//! What `--since` and `--project` take, wherever they are flags.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil};

#[derive(Clone)]
pub struct Project {
    /// As it was given and with symlinks resolved, since agents record either.
    dirs: Vec<PathBuf>,
    name: Option<String>,
}

impl Project {
    pub fn holds(&self, dir: &Path) -> bool {
        let is_named = |name: &String| dir.to_string_lossy().to_lowercase().contains(name);
        self.dirs.iter().any(|own| dir.starts_with(own)) || self.name.as_ref().is_some_and(is_named)
    }
}

pub fn project(text: &str) -> std::io::Result<Project> {
    let is_path = text.starts_with('/') || text.split('/').any(|part| matches!(part, "." | ".."));
    let mut dirs = vec![std::path::absolute(text)?];
    dirs.extend(std::fs::canonicalize(text));
    let name = if is_path {
        None
    } else {
        Some(text.trim_end_matches('/').to_lowercase())
    };
    Ok(Project { dirs, name })
}

pub fn since(text: &str) -> Result<Timestamp, &'static str> {
    let zone = TimeZone::system();
    let ago = || {
        let span = text.parse::<Span>().ok()?.abs();
        let now = Timestamp::now().to_zoned_datetime(zone.clone());
        Some(now.checked_sub(span).ok()?.timestamp())
    };
    let local = || {
        zone.to_timestamp(text.parse::<civil::DateTime>().ok()?)
            .ok()
    };
    let time = text.parse().ok().or_else(local).or_else(ago);
    time.ok_or("give an age such as 3h, 2d or 1w, or a date such as 2026-12-01")
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().map(SignedDuration::from_secs);
    let from_span = |span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
    let length = seconds.or_else(|| from_span(text.parse().ok()?));
    let length = length.filter(SignedDuration::is_positive);
    length
        .map(SignedDuration::unsigned_abs)
        .ok_or("give a number of seconds, or a time such as 30m or 2h")
}
