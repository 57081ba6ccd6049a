//! The views for a terminal.

use std::fmt::Write;
use std::ops::Range;

use clap::builder::styling::Style;

use super::session::{Detail, Session};
use super::trend::Trend;
use super::words::{self, DAY_AND_MINUTE, count, grouped};
use crate::cli::style::{BAD, BOLD, DIM, UNSURE};
use crate::transcripts::{TodoStatus, Tokens};
use crate::untrusted::one_line;

const DAY_AND_SECOND: &str = "%Y-%m-%d %H:%M:%S";
/// How many lines are shown of each end of an error.
const ERROR_LINES: usize = 4;

pub fn list(sessions: &[Session]) -> String {
    let headings = [
        "Last active",
        "Agent",
        "Session",
        "Project",
        "Messages",
        "Nudges",
        "First message",
    ];
    let rows = sessions.iter().map(|session| {
        vec![
            words::time(session.ended_at, DAY_AND_MINUTE),
            session.agent.name().to_owned(),
            one_line(&session.id, 128),
            one_line(words::project(session), 20),
            grouped(session.counts.human_messages),
            grouped(session.counts.nudges),
            one_line(session.title.as_deref().unwrap_or(""), 40),
        ]
    });
    table(&headings, rows.collect(), &(4..6))
}

pub fn nudges(trend: &Trend) -> String {
    let total = &trend.total.counts;
    let mut out = format!(
        "{BOLD}{}{BOLD:#} in {} and {} active agent-hours",
        count(total.nudges, "nudge"),
        count(trend.total.sessions, "session"),
        words::hours(total.active),
    );
    if total.nudges > 0 {
        let _ = write!(
            out,
            ": {BOLD}one every {}{BOLD:#}",
            words::between_nudges(total)
        );
    }
    let _ = write!(
        out,
        ".\nMaestro sent agents back {}",
        count(total.maestro_continuations, "time")
    );
    let by_others = total.continuations - total.maestro_continuations;
    if by_others > 0 {
        let _ = write!(out, ", and other stop hooks {}", count(by_others, "time"));
    }
    out.push_str(".\n\n");
    let rows = trend.weeks.iter().chain([&trend.total]);
    out += &table(
        &words::WEEK_COLUMNS,
        rows.map(words::week_row).collect(),
        &(1..10),
    );
    if trend.skipped_lines > 0 {
        let lines = count(trend.skipped_lines, "unreadable line");
        let _ = writeln!(out, "\n{DIM}Skipped {lines}.{DIM:#}");
    }
    out
}

pub fn heading(session: &Session) -> String {
    let kind = if session.subagent {
        "sub-agent"
    } else {
        "session"
    };
    format!(
        "{BOLD}{} {kind} {}{BOLD:#}\n",
        session.agent.name(),
        session.id
    )
}

pub fn summary(session: &Session) -> String {
    let counts = &session.counts;
    let kinds = counts.nudges_by_kind.iter().filter(|(_, n)| *n > 0);
    let kinds: Vec<String> = kinds
        .map(|(kind, n)| format!("{n} {}", kind.label()))
        .collect();
    let by_maestro = format!("{} by Maestro", counts.maestro_continuations);
    let todos = session
        .detail
        .as_ref()
        .map_or(&[][..], |detail| &detail.todos);
    let done = todos
        .iter()
        .filter(|todo| todo.status == TodoStatus::Completed);
    let helped = session.subagent_tokens.total() > 0;
    let skipped = session.skipped_lines;
    let fields = [
        (
            "Task",
            session.title.as_deref().map(|title| one_line(title, 80)),
        ),
        ("Directory", session.cwd.clone()),
        ("Log", Some(session.path.clone())),
        ("Parent", session.parent.clone()),
        (
            "Started",
            Some(words::time(session.started_at, DAY_AND_SECOND)),
        ),
        ("Ended", Some(words::time(session.ended_at, DAY_AND_SECOND))),
        ("Active", Some(words::duration(counts.active.as_millis()))),
        ("Your messages", Some(grouped(counts.human_messages))),
        ("Nudges", Some(of_which(counts.nudges, &kinds.join(", ")))),
        (
            "Continuations",
            Some(of_which(counts.continuations, &by_maestro)),
        ),
        ("Outcome", session.outcome.as_deref().map(words::outcome)),
        ("Tool calls", Some(grouped(session.tool_calls))),
        ("Tool errors", Some(grouped(session.tool_errors))),
        (
            "Todos",
            (!todos.is_empty()).then(|| format!("{} of {} done", done.count(), todos.len())),
        ),
        ("Tokens", Some(tokens(session.tokens))),
        (
            "In sub-agents",
            helped.then(|| tokens(session.subagent_tokens)),
        ),
        ("Skipped lines", (skipped > 0).then(|| grouped(skipped))),
    ];
    let mut out = heading(session);
    for (name, value) in fields {
        if let Some(value) = value {
            let _ = writeln!(out, "  {DIM}{name:<15}{DIM:#}{value}");
        }
    }
    out
}

pub fn timeline(session: &Session) -> String {
    section(session, "No messages from a person.", |detail, out| {
        for message in &detail.timeline {
            let at = words::time(message.at, DAY_AND_SECOND);
            let _ = write!(out, "  {DIM}{at}{DIM:#}  ");
            if let Some(nudge) = message.what.nudge {
                let _ = write!(out, "{UNSURE}[nudge: {}]{UNSURE:#} ", nudge.label());
            }
            let _ = writeln!(out, "{}", one_line(&message.what.text, 200));
        }
    })
}

pub fn errors(session: &Session) -> String {
    section(session, "No errors.", |detail, out| {
        for error in &detail.errors {
            let at = words::time(error.at, DAY_AND_SECOND);
            let tool = error.what.tool.as_deref().unwrap_or("model request");
            let input = one_line(error.what.input.as_deref().unwrap_or(""), 80);
            let call = format!("  {DIM}{at}{DIM:#}  {BAD}{tool}{BAD:#}  {input}");
            let _ = writeln!(out, "{}", call.trim_end());
            let mut lines: Vec<&str> = error.what.text.lines().collect();
            lines.retain(|line| !line.trim().is_empty());
            if lines.len() > 2 * ERROR_LINES + 1 {
                lines.splice(ERROR_LINES..lines.len() - ERROR_LINES, ["…"]);
            }
            for line in lines {
                let _ = writeln!(out, "      {}", one_line(line, 160));
            }
        }
    })
}

pub fn todos(session: &Session) -> String {
    section(session, "No task list.", |detail, out| {
        for todo in &detail.todos {
            let status = match todo.status {
                TodoStatus::Completed => "completed",
                TodoStatus::InProgress => "in progress",
                _ => "pending",
            };
            let _ = writeln!(out, "  {DIM}{status:<13}{DIM:#}{}", todo.text);
        }
    })
}

fn section(session: &Session, if_empty: &str, write: impl Fn(&Detail, &mut String)) -> String {
    let mut out = String::new();
    if let Some(detail) = &session.detail {
        write(detail, &mut out);
    }
    if out.is_empty() {
        out = format!("  {if_empty}\n");
    }
    out
}

fn of_which(number: u64, parts: &str) -> String {
    match number {
        0 => "0".to_owned(),
        _ => format!("{} ({parts})", grouped(number)),
    }
}

fn tokens(tokens: Tokens) -> String {
    let [input, output, read, written] = [
        tokens.input,
        tokens.output,
        tokens.cache_read,
        tokens.cache_write,
    ]
    .map(grouped);
    let parts = format!("{input} in, {output} out, {read} cache read, {written} cache write");
    of_which(tokens.total(), &parts)
}

/// Aligned columns, of which `figures` go to the right.
fn table(headings: &[&str], mut rows: Vec<Vec<String>>, figures: &Range<usize>) -> String {
    rows.insert(0, headings.iter().map(|&text| text.to_owned()).collect());
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..headings.len()).filter_map(width).collect();
    let mut out = String::new();
    for (index, row) in rows.iter().enumerate() {
        let mut line = String::new();
        for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
            let _ = if figures.contains(&column) {
                write!(line, "{cell:>width$}  ")
            } else {
                write!(line, "{cell:<width$}  ")
            };
        }
        let style = if index == 0 { BOLD } else { Style::new() };
        let _ = writeln!(out, "{style}{}{style:#}", line.trim_end());
    }
    out
}
