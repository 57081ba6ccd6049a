//! The views for a terminal.

use std::fmt::Write;
use std::ops::Range;

use clap::builder::styling::Style;

use super::advice::{self, Advice};
use super::format::{self, DAY_AND_MINUTE, count, grouped};
use super::report::{Detail, SessionReport};
use super::trend::Trend;
use crate::cli::style::{BAD, BOLD, DIM, UNSURE};
use crate::transcripts::{TodoStatus, Tokens};
use crate::untrusted::one_line;

const DAY_AND_SECOND: &str = "%Y-%m-%d %H:%M:%S";
/// How many lines are shown of each end of an error.
const ERROR_LINES: usize = 4;

pub fn list(sessions: &[SessionReport]) -> String {
    let headings = [
        "Last active",
        "Agent",
        "Session",
        "Project",
        "Messages",
        "Nudges",
        "Outcome",
        "First message",
    ];
    let rows = sessions.iter().map(|session| {
        vec![
            format::time(session.ended_at, DAY_AND_MINUTE),
            session.agent.name().to_owned(),
            one_line(&session.id, 128),
            one_line(format::project(session), 20),
            grouped(session.counts.human_messages),
            grouped(session.counts.nudges),
            session.outcome.as_deref().unwrap_or("-").to_owned(),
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
        format::hours(total.active),
    );
    if total.nudges > 0 {
        let _ = write!(
            out,
            ": {BOLD}one every {}{BOLD:#}",
            format::between_nudges(total)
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
        &format::WEEK_COLUMNS,
        rows.map(format::week_row).collect(),
        &(1..format::WEEK_COLUMNS.len() - 1),
    );
    if trend.skipped_lines > 0 {
        let lines = count(trend.skipped_lines, "unreadable line");
        let _ = writeln!(out, "\n{DIM}Skipped {lines}.{DIM:#}");
    }
    out
}

pub fn advice(advice: &Advice) -> String {
    format!(
        "{}\n\n{}\n{DIM}{}{DIM:#}\n\n{}\n  {BOLD}{}{BOLD:#}",
        advice.opening().replacen(". ", ".\n", 1),
        table(&advice::COLUMNS, advice.rows(), &(1..3)),
        advice::CAVEAT.replacen(". ", ".\n", 1),
        advice.conclusion(),
        advice.command,
    )
}

pub fn heading(session: &SessionReport) -> String {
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

pub fn summary(session: &SessionReport) -> String {
    let counts = &session.counts;
    let kinds = counts.nudges_by_kind.iter().filter(|(_, n)| *n > 0);
    let kinds: Vec<String> = kinds
        .map(|(kind, n)| format!("{n} {}", kind.label()))
        .collect();
    let by_maestro = format!("{} by Maestro", counts.maestro_continuations);
    let mut out = heading(session);
    let mut field = |name: &str, value: &str| {
        let _ = writeln!(out, "  {DIM}{name:<15}{DIM:#}{value}");
    };
    if let Some(title) = &session.title {
        field("Task", &one_line(title, 80));
    }
    if let Some(cwd) = &session.cwd {
        field("Directory", cwd);
    }
    field("Log", &session.path);
    if let Some(parent) = &session.parent {
        field("Parent", parent);
    }
    field("Started", &format::time(session.started_at, DAY_AND_SECOND));
    field("Ended", &format::time(session.ended_at, DAY_AND_SECOND));
    field("Active", &format::duration(counts.active.as_millis()));
    field("Your messages", &grouped(counts.human_messages));
    field("Nudges", &of_which(counts.nudges, &kinds.join(", ")));
    field(
        "Continuations",
        &of_which(counts.continuations, &by_maestro),
    );
    if let Some(outcome) = &session.outcome {
        field("Outcome", &format::outcome(outcome));
    }
    field("Tool calls", &grouped(session.tool_calls));
    field("Tool errors", &grouped(session.tool_errors));
    if let Some(Detail { todos, .. }) = &session.detail
        && !todos.is_empty()
    {
        let done = todos
            .iter()
            .filter(|todo| todo.status == TodoStatus::Completed);
        field(
            "Todos",
            &format!("{} of {} done", done.count(), todos.len()),
        );
    }
    field("Tokens", &tokens(session.tokens));
    if session.subagent_tokens.total() > 0 {
        field("In sub-agents", &tokens(session.subagent_tokens));
    }
    if session.skipped_lines > 0 {
        field("Skipped lines", &grouped(session.skipped_lines));
    }
    out
}

pub fn timeline(session: &SessionReport) -> String {
    section(session, "No messages from a person.", |detail, out| {
        for message in &detail.timeline {
            let at = format::time(message.at, DAY_AND_SECOND);
            let _ = write!(out, "  {DIM}{at}{DIM:#}  ");
            if let Some(nudge) = message.what.nudge {
                let _ = write!(out, "{UNSURE}[nudge: {}]{UNSURE:#} ", nudge.label());
            }
            let _ = writeln!(out, "{}", one_line(&message.what.text, 200));
        }
    })
}

pub fn errors(session: &SessionReport) -> String {
    section(session, "No errors.", |detail, out| {
        for error in &detail.errors {
            let at = format::time(error.at, DAY_AND_SECOND);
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

pub fn todos(session: &SessionReport) -> String {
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

fn section(
    session: &SessionReport,
    if_empty: &str,
    write: impl Fn(&Detail, &mut String),
) -> String {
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

/// A table whose columns in `figures` are aligned to the right, and the others to the left.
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
