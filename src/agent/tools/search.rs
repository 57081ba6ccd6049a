//! ToolSearch, by which the model loads deferred tools.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::registry::LoadedTools;
use super::{Tool, Tools};
use crate::agent::BoxError;

const NAME: &str = "ToolSearch";
const DESCRIPTION: &str = "Loads tools that you know only by name, and shows their schemas. \
    They can be called from your next reply on.";
const DEFAULT_RESULTS: usize = 5;
const MAX_RESULTS: usize = 25;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// "select:" and exact names between commas, or keywords.
    query: String,
    /// How many tools keywords may load. Default 5, at most 25.
    max_results: Option<usize>,
}

struct Catalog {
    deferred: Vec<Tool>,
    /// The names of the tools that need no loading.
    offered: BTreeSet<String>,
    loaded: LoadedTools,
}

impl Tools {
    /// Adds ToolSearch if any tool is deferred. A host's own tool of that name stays.
    pub(in crate::agent) fn with_search(mut self) -> Self {
        let catalog = Catalog {
            deferred: self.deferred().cloned().collect(),
            offered: self
                .offered()
                .iter()
                .map(|tool| tool.name().to_owned())
                .collect(),
            loaded: self.loader(),
        };
        if !catalog.deferred.is_empty() {
            let body = move |input: Input| std::future::ready(catalog.search(&input));
            let _ = self.add(Tool::new(NAME, DESCRIPTION, body).parallel_safe());
        }
        self
    }
}

impl Catalog {
    fn search(&self, input: &Input) -> Result<String, BoxError> {
        let query = input.query.trim();
        let selection = query.strip_prefix("select:");
        if selection
            .unwrap_or(query)
            .trim_matches([' ', ','])
            .is_empty()
        {
            return Err("the query is empty: give \"select:NAME,NAME\", or keywords".into());
        }
        let names: Vec<_> = match selection {
            Some(list) => list
                .split(',')
                .map(str::trim)
                .filter(|name| !name.is_empty())
                .collect(),
            None => self.best_matches(query, input.max_results.unwrap_or(DEFAULT_RESULTS)),
        };
        if names.is_empty() {
            return Ok("No tool matches these keywords.".into());
        }
        let (mut report, mut schemas) = (String::new(), String::new());
        for name in names {
            let status = match self.deferred.iter().find(|tool| tool.name() == name) {
                Some(tool) if self.loaded.insert(name) => {
                    let (description, schema) = (tool.description(), tool.input_schema());
                    let entry =
                        json!({"name": name, "description": description, "input_schema": schema});
                    write!(schemas, "\n{entry}")?;
                    "OK"
                }
                None if !self.offered.contains(name) => "NOT_FOUND",
                _ => "ALREADY_ACTIVE",
            };
            writeln!(report, "{name}: {status}")?;
        }
        Ok((report + &schemas).trim_end().to_owned())
    }

    fn best_matches(&self, keywords: &str, count: usize) -> Vec<&str> {
        let keywords = keywords.to_lowercase();
        let score = |tool: &Tool| -> usize {
            let (name, description) = (
                tool.name().to_lowercase(),
                tool.description().to_lowercase(),
            );
            let mut score = 0;
            for word in keywords.split_whitespace() {
                if name.contains(word) {
                    score += 2;
                }
                if description.contains(word) {
                    score += 1;
                }
            }
            score
        };
        let mut scored: Vec<_> = self
            .deferred
            .iter()
            .map(|tool| (score(tool), tool.name()))
            .collect();
        scored.retain(|(score, _)| *score > 0);
        scored.sort_by_key(|(score, _)| Reverse(*score));
        scored.truncate(count.clamp(1, MAX_RESULTS));
        scored.into_iter().map(|(_, name)| name).collect()
    }
}
