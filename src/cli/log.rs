//! `maestro log`

use std::process::ExitCode;

use anstream::eprintln;
use jiff::tz::TimeZone;

use crate::Env;
use crate::cli::Exit;
use crate::cli::output::print;
use crate::cli::style::{BAD, DIM, GOOD, UNSURE};
use crate::gate::log::{Entry, Event, Logged, Reader};
use crate::untrusted::one_line;

/// Show the gate's recent decisions
#[derive(clap::Args)]
pub struct Args {
    /// How many entries to show
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,

    /// Only the sessions whose id starts with this
    #[arg(long, value_name = "ID")]
    session: Option<String>,

    /// Print each entry as a line of JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, env: &Env) -> Exit {
    let mut reader = Reader::open(env)?;
    let is_wanted = |entry: &Entry| {
        args.session.as_ref().is_none_or(|id| {
            entry
                .session
                .as_ref()
                .is_some_and(|session| session.starts_with(id))
        })
    };
    let entries: Vec<Entry> = reader.by_ref().filter(is_wanted).take(args.limit).collect();
    for entry in entries.iter().rev() {
        let text = if args.json {
            serde_json::to_string(entry)?
        } else {
            describe(entry)
        };
        print(&text)?;
    }
    warn(&reader.problems, entries.is_empty() && !args.json);
    Ok(ExitCode::SUCCESS)
}

fn warn(problems: &[String], is_empty: bool) {
    let hint = "No decisions are logged. The gate acts in headless sessions; to see whether it is wired in, run: maestro doctor";
    for line in problems
        .iter()
        .map(String::as_str)
        .chain(is_empty.then_some(hint))
    {
        eprintln!("{line}");
    }
}

fn describe(entry: &Entry) -> String {
    let style = match entry.outcome {
        None => DIM,
        Some(Logged::Done) => GOOD,
        Some(Logged::WorkRemains | Logged::GaveUp) => BAD,
        Some(Logged::NeedsHuman | Logged::Unverified) => UNSURE,
    };
    let outcome = entry
        .outcome
        .map_or("not judged".to_owned(), |outcome| outcome.to_string());
    let action = match (entry.event, entry.continuation) {
        (Event::SessionEnd, _) => "session ended".to_owned(),
        (Event::Stop, Some(number)) => format!("sent back ({number})"),
        (Event::Stop, None) => "let stop".to_owned(),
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
    if entry.event == Event::Stop {
        let details = entry
            .findings
            .iter()
            .map(|finding| &finding.summary)
            .chain(&entry.notes);
        lines.extend(details.map(|detail| format!("    {}", one_line(detail, 400))));
    }
    lines.join("\n")
}
