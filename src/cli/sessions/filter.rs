//! Which sessions are wanted.

use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;

use crate::cli::selection::{Project, project, since};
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

impl Filter {
    pub fn agents(&self) -> impl Iterator<Item = Agent> {
        let wanted = |agent: &Agent| self.agent.is_empty() || self.agent.contains(agent);
        Agent::ALL.iter().copied().filter(wanted)
    }

    pub fn admits(&self, header: &Header) -> bool {
        let cwd = header.cwd.as_deref().unwrap_or(Path::new(""));
        self.project
            .as_ref()
            .is_none_or(|project| project.holds(cwd))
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
