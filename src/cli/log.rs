//! `maestro log`

use std::path::Path;
use std::process::ExitCode;

use anstream::eprintln;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::Env;
use crate::cli::Exit;
use crate::cli::output::print;
use crate::cli::selection::{self, Project};
use crate::cli::style::{BAD, DIM, GOOD, UNSURE};
use crate::gate::log::{Entry, Event, Reader};
use crate::gate::stored::StoredOutcome;
use crate::untrusted::one_line;

/// Show the gate's recent decisions
#[derive(clap::Args)]
pub struct Args {
    /// How many entries to show [default: 20, or all with --since]
    #[arg(short = 'n', long)]
    limit: Option<usize>,

    /// Only the sessions whose id starts with this
    #[arg(long, value_name = "ID")]
    session: Option<String>,

    /// Only entries since then: 3h, 2d, 1w, or a date such as 2026-12-01
    #[arg(long, value_name = "WHEN", value_parser = selection::since)]
    since: Option<Timestamp>,

    /// Only entries in or below this directory, or in one whose path holds this name
    #[arg(long, value_name = "DIR", value_parser = selection::project)]
    project: Option<Project>,

    /// Print each entry as a line of JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    fn admits(&self, entry: &Entry) -> bool {
        let session = entry.session.as_deref();
        let is_session = |start: &String| session.is_some_and(|id| id.starts_with(start));
        let dir = Path::new(&entry.directory);
        self.session.as_ref().is_none_or(is_session)
            && self.since.is_none_or(|since| entry.time >= since)
            && self
                .project
                .as_ref()
                .is_none_or(|project| project.holds(dir))
    }
}

pub fn run(args: &Args, env: &Env) -> Exit {
    let mut reader = Reader::open(env)?;
    if let Some(since) = args.since {
        reader.skip_days_before(since);
    }
    let limit = match (args.limit, args.since) {
        (Some(limit), _) => limit,
        (None, Some(_)) => usize::MAX,
        (None, None) => 20,
    };
    let wanted = reader.by_ref().filter(|entry| args.admits(entry));
    let entries: Vec<Entry> = wanted.take(limit).collect();
    for entry in entries.iter().rev() {
        let text = if args.json {
            serde_json::to_string(entry)?
        } else {
            describe(entry)
        };
        print(&text)?;
    }
    for problem in &reader.problems {
        eprintln!("{problem}");
    }
    let is_filtered = args.since.is_some() || args.project.is_some();
    if entries.is_empty() && !args.json && is_filtered {
        eprintln!("No decision matches. Try an earlier --since, or no --project.");
    } else if entries.is_empty() && !args.json {
        eprintln!(
            "No decisions are logged. To see where the gate acts, run: maestro level. To see \
             whether it is wired in: maestro doctor"
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(entry: &Entry) -> String {
    let style = match entry.outcome {
        None | Some(StoredOutcome::Unknown(_)) => DIM,
        Some(StoredOutcome::Done) => GOOD,
        Some(StoredOutcome::WorkRemains | StoredOutcome::GaveUp) => BAD,
        Some(StoredOutcome::NeedsHuman | StoredOutcome::Unverified) => UNSURE,
    };
    let outcome = match (&entry.outcome, &entry.event) {
        (Some(outcome), _) => outcome.to_string(),
        (None, Event::Waiting | Event::Wake | Event::Notice | Event::Resume) => String::new(),
        (None, _) => "not judged".to_owned(),
    };
    let action = match (&entry.event, entry.continuation) {
        (Event::SessionEnd, _) => "session ended".to_owned(),
        (Event::Stop, Some(number)) => format!("sent back ({number})"),
        (Event::Stop, None) => "allowed".to_owned(),
        (Event::Deferred, _) => "stop deferred".to_owned(),
        (Event::Waiting, _) => "waiting".to_owned(),
        (Event::Wake, _) => "woken".to_owned(),
        (Event::Notice, _) => "told you".to_owned(),
        (Event::Resume, _) => "resumed".to_owned(),
        (Event::Unknown(name), _) => one_line(name, 13),
    };
    let session: String = one_line(entry.session.as_deref().unwrap_or("-"), 128)
        .chars()
        .take(13)
        .collect();
    let mut lines = vec![format!(
        "{}  {:7} {session:13}  {action:13}  {style}{outcome:12}{style:#} {DIM}{:>5} ms  {}{DIM:#}",
        entry
            .time
            .to_zoned_datetime(TimeZone::system())
            .strftime("%Y-%m-%d %H:%M:%S"),
        one_line(&entry.host, 20),
        entry.duration_ms,
        one_line(&entry.directory, 200),
    )];
    // The end of a session that was judged only repeats its last stop's findings.
    if entry.event != Event::SessionEnd || entry.findings.is_empty() {
        let details = entry
            .findings
            .iter()
            .map(|finding| &finding.summary)
            .chain(&entry.notes);
        lines.extend(details.map(|detail| format!("    {}", one_line(detail, 400))));
    }
    lines.join("\n")
}
