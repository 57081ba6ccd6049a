//! `maestro sessions`: what happened in agents' sessions, and how often a person had to nudge them.
//!
//! A `Catalog` finds logs, a `SessionReader` turns each into a `SessionReport`, and `Trend` adds
//! the reports up by week, and `Advice` by level. `text` and `html` show them.

mod advice;
mod counts;
mod decisions;
mod filter;
mod format;
mod html;
mod reader;
mod recorder;
mod replay;
mod report;
mod sweep;
mod text;
mod trend;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anstream::eprintln;
use serde::Serialize;

use crate::Env;
use crate::cli::Exit;
use crate::cli::output::print;
use crate::hosts::HOSTS;
use crate::transcripts::catalog::{Catalog, FindError};
use crate::transcripts::{self, Agent};
use crate::{files, untrusted};
use advice::Advice;
use filter::Filter;
use reader::SessionReader;
use report::SessionReport;
use trend::Trend;

/// Show what happened in agents' sessions, and how often you had to nudge them
#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
#[command(
    group = clap::ArgGroup::new("chosen").args(["session", "recent"]),
    after_help = "Examples:
  maestro sessions --nudges
  maestro sessions --advise --since 4w
  maestro sessions --list --since 2d --project .
  maestro sessions 7f529d54 --errors
  maestro sessions --since 4w --html sessions.html"
)]
pub struct Args {
    /// A log's path, or a session's id or the start of it
    session: Option<String>,
    /// List the sessions, newest first (the default)
    #[arg(long, conflicts_with_all = ["chosen", "nudges", "html"])]
    list: bool,
    /// Show the newest session of each agent
    #[arg(long)]
    recent: bool,
    /// Count nudges and Maestro's continuations, by week
    #[arg(long, conflicts_with_all = ["errors", "timeline", "todos"])]
    nudges: bool,
    /// Estimate which level would have spared you more nudges than it cost
    #[arg(long, conflicts_with_all = ["list", "nudges", "errors", "timeline", "todos", "sweep"])]
    advise: bool,
    /// Show the session's failed tool calls and model requests
    #[arg(long, requires = "chosen")]
    errors: bool,
    /// Show the person's messages in the session
    #[arg(long, requires = "chosen")]
    timeline: bool,
    /// Show the agent's task list as the session left it
    #[arg(long, requires = "chosen")]
    todos: bool,
    /// Write one page with the nudge trend, the advice and each session's timeline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["errors", "timeline", "todos"])]
    html: Option<PathBuf>,
    /// Delete the sessions of `maestro run` that are older than this, such as 30d or 12w
    #[arg(long, value_name = "AGE", value_parser = sweep::age)]
    #[arg(conflicts_with_all = ["chosen", "list", "nudges", "html", "since", "agent", "project"])]
    sweep: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Log(#[from] transcripts::Error),
    #[error("no file or session is named `{0}`: `maestro sessions --list` shows the sessions")]
    Unknown(String),
    #[error("`{0}` could be any of {1}: give more of the id, or the log's path")]
    Ambiguous(String, String),
    #[error("cannot write {}: {cause}", path.display())]
    Page {
        path: PathBuf,
        cause: std::io::Error,
    },
}

pub fn run(args: &Args, env: &Env) -> Exit {
    if let Some(max_age) = args.sweep {
        return sweep::run(max_age, args.json, env);
    }
    // Errors quote the names of files and sessions.
    let output = render(args, env).map_err(|error| untrusted::name(&error.to_string()))?;
    if !output.is_empty() {
        print(output.trim_end_matches('\n'))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn warn(message: &str) {
    eprintln!("maestro: {}", untrusted::name(message));
}

fn render(args: &Args, env: &Env) -> Result<String, Error> {
    let catalog = catalog(env);
    let sessions = gather(args, &catalog, env)?;
    if sessions.is_empty() {
        warn(&args.filter.why_nothing_matched(&catalog));
    }
    if args.nudges || args.advise || args.html.is_some() {
        return render_trend(args, &sessions);
    }
    Ok(match (args.json, &sessions[..]) {
        (true, [session]) if args.session.is_some() => as_json(session),
        (true, _) => as_json(&sessions),
        (false, _) => as_text(args, &sessions),
    })
}

/// The logs of every host whose format Maestro reads, and those of its own agent loop.
fn catalog(env: &Env) -> Catalog {
    let mut catalog = Catalog::default();
    for host in HOSTS {
        let Some(agent) = host.info().log_format else {
            continue;
        };
        for dir in host.log_dirs(env) {
            catalog.add_folder(agent, dir);
        }
    }
    if let Ok(data_dir) = env.data_dir() {
        catalog.add_folder(Agent::Maestro, data_dir.join("sessions"));
    }
    catalog
}

fn find(name: &str, catalog: &Catalog) -> Result<PathBuf, Error> {
    const MAX_IDS_SHOWN: usize = 5;
    match catalog.find(name) {
        Ok(path) => Ok(path),
        Err(FindError::Unknown) => Err(Error::Unknown(name.to_owned())),
        Err(FindError::Ambiguous(mut ids)) => {
            if ids.len() > MAX_IDS_SHOWN {
                ids.truncate(MAX_IDS_SHOWN);
                ids.push("…".to_owned());
            }
            Err(Error::Ambiguous(name.to_owned(), ids.join(", ")))
        }
    }
}

/// The sessions that the arguments ask for, newest first.
fn gather(args: &Args, catalog: &Catalog, env: &Env) -> Result<Vec<SessionReport>, Error> {
    let advises = args.advise || args.html.is_some();
    let reader = SessionReader::new(catalog, &args.filter, advises, env);
    let mut sessions = if let Some(name) = &args.session {
        vec![reader.one(&find(name, catalog)?)?]
    } else if args.recent {
        let newest = |agent: Agent| reader.newest(agent).transpose();
        let sessions = args.filter.agents().filter_map(newest);
        sessions.collect::<Result<_, _>>()?
    } else if args.html.is_some() {
        reader.all(html::MAX_TIMELINES)
    } else {
        reader.all(0)
    };
    decisions::join(&mut sessions, args.filter.since, env);
    sessions.sort_by_key(|session| std::cmp::Reverse(session.ended_at));
    Ok(sessions)
}

fn render_trend(args: &Args, sessions: &[SessionReport]) -> Result<String, Error> {
    let (trend, advice) = (Trend::of(sessions), Advice::of(sessions));
    if let Some(path) = &args.html {
        // The page quotes private conversations.
        let page = html::Page(&trend, &advice, sessions).to_string();
        files::replace(path, page.as_bytes(), 0o600).map_err(|cause| Error::Page {
            path: path.clone(),
            cause,
        })?;
        eprintln!("Wrote {}", path.display());
    }
    Ok(if args.json && args.advise {
        as_json(&advice)
    } else if args.json {
        as_json(&trend)
    } else if args.advise && !sessions.is_empty() {
        text::advice(&advice)
    } else if args.nudges && !sessions.is_empty() {
        text::nudges(&trend)
    } else {
        String::new()
    })
}

fn as_text(args: &Args, sessions: &[SessionReport]) -> String {
    if args.session.is_none() && !args.recent && !sessions.is_empty() {
        return text::list(sessions);
    }
    let views: Vec<String> = sessions.iter().map(|one| view(args, one)).collect();
    views.join("\n")
}

fn view(args: &Args, session: &SessionReport) -> String {
    let mut parts = Vec::new();
    if args.timeline {
        parts.push(text::timeline(session));
    }
    if args.errors {
        parts.push(text::errors(session));
    }
    if args.todos {
        parts.push(text::todos(session));
    }
    if parts.is_empty() {
        text::summary(session)
    } else {
        text::heading(session) + &parts.join("\n")
    }
}

fn as_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every key is a string")
}
