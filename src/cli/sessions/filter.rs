//! Which sessions are wanted.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};

use crate::transcripts::catalog::Catalog;
use crate::transcripts::{Agent, Header};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Only sessions active since then: 3h, 2d, 1w, or a date such as 2026-12-01
    #[arg(long, value_name = "WHEN", value_parser = since, conflicts_with = "session")]
    pub since: Option<Timestamp>,
    /// Only this agent's sessions (may be repeated)
    #[arg(long, value_parser = agent(), value_delimiter = ',', ignore_case = true)]
    #[arg(conflicts_with = "session")]
    agent: Vec<Agent>,
    /// Only sessions started in or below this directory, or in one whose path holds this name
    #[arg(long, value_name = "DIR", value_parser = project, conflicts_with = "session")]
    project: Option<Project>,
}

#[derive(Clone)]
struct Project {
    /// As it was given and with symlinks resolved, since agents record either.
    dirs: Vec<PathBuf>,
    name: Option<String>,
}

impl Filter {
    pub fn agents(&self) -> impl Iterator<Item = Agent> {
        let wanted = |agent: &Agent| self.agent.is_empty() || self.agent.contains(agent);
        Agent::ALL.iter().copied().filter(wanted)
    }

    pub fn admits(&self, header: &Header) -> bool {
        self.project.as_ref().is_none_or(|project| {
            let cwd = header.cwd.as_deref().unwrap_or(Path::new(""));
            let holds = |name: &String| cwd.to_string_lossy().to_lowercase().contains(name);
            project.dirs.iter().any(|dir| cwd.starts_with(dir))
                || project.name.as_ref().is_some_and(holds)
        })
    }

    pub fn why_nothing_matched(&self, catalog: &Catalog) -> String {
        if self.since.is_some() || self.project.is_some() {
            return "no session matches: try an earlier --since, or no --project".to_owned();
        }
        let folders = self.agents().flat_map(|agent| catalog.folders(agent));
        let folders: Vec<String> = folders.map(|dir| dir.display().to_string()).collect();
        if folders.is_empty() {
            return "HOME is not set, so there is nowhere to look for sessions".to_owned();
        }
        format!("no sessions in {}", folders.join(", "))
    }
}

fn agent() -> impl TypedValueParser<Value = Agent> {
    PossibleValuesParser::new(Agent::ALL.iter().map(|agent| agent.name())).try_map(|name| {
        let named = |agent: &Agent| name.eq_ignore_ascii_case(agent.name());
        Agent::ALL.iter().copied().find(named).ok_or("unknown")
    })
}

fn project(text: &str) -> std::io::Result<Project> {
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

fn since(text: &str) -> Result<Timestamp, &'static str> {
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
