//! Which events a hook is for: its group's `matcher`, and its own `if`.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use regex::Regex;
use serde_json::Value;

#[derive(Clone)]
pub enum Matcher {
    All,
    Names(Vec<String>),
    Pattern(Regex),
}

impl Matcher {
    /// Plain names, separated by `|` or `,`, match exactly. Anything else is a pattern.
    pub fn new(text: &str) -> Result<Self, regex::Error> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-|, ".contains(c);
        Ok(match text.trim() {
            "" | "*" => Self::All,
            names if names.chars().all(is_plain) => Self::Names(
                names
                    .split(['|', ','])
                    .map(|name| name.trim().into())
                    .collect(),
            ),
            pattern => Self::Pattern(Regex::new(pattern)?),
        })
    }

    /// Whether it can never match a tool, or has a name that only its case keeps from matching one.
    /// The names of MCP's and Maestri's tools are not known yet, so any such name is taken on trust.
    pub fn misses(&self, built_in: &[&str]) -> bool {
        let is_external = |text: &str| text.contains("mcp_") || text.contains("maestri");
        let matches_built_in = built_in.iter().any(|tool| self.matches(tool));
        match self {
            Self::All => false,
            Self::Pattern(pattern) => !matches_built_in && !is_external(pattern.as_str()),
            Self::Names(names) => {
                let is_miswritten = |name: &String| {
                    let is_like = |tool: &&str| tool.eq_ignore_ascii_case(name) && tool != name;
                    built_in.iter().any(is_like)
                };
                let matches_any = matches_built_in || names.iter().any(|name| is_external(name));
                !matches_any || names.iter().any(is_miswritten)
            }
        }
    }

    pub fn matches(&self, subject: &str) -> bool {
        match self {
            Self::All => true,
            Self::Names(names) => names.iter().any(|name| name == subject),
            Self::Pattern(pattern) => pattern.is_match(subject),
        }
    }
}

/// Whether a call falls under a rule such as `Bash(git push *)` or `Edit(*.ts)`. In doubt it does,
/// since a guard that runs needlessly costs less than one that is skipped.
pub fn satisfies(rule: &str, tool: &str, input: &Value, cwd: &Path) -> bool {
    let (name, pattern) = rule.split_once('(').unwrap_or((rule, "*)"));
    let pattern = pattern.strip_suffix(')').unwrap_or(pattern);
    // As in Claude Code, a rule for Edit covers Write too.
    let names_tool = name == tool || (name == "Edit" && tool == "Write");
    if !names_tool {
        // A rule such as `mcp__docs` or `mcp__docs__*` covers every tool of that server.
        return tool.starts_with(&format!("{}__", name.trim_end_matches("__*")));
    }
    match (input["command"].as_str(), input["file_path"].as_str()) {
        (Some(command), _) => command_matches(command, pattern),
        (_, Some(file)) => path_matches(Path::new(file), pattern, cwd),
        _ => true,
    }
}

/// Whether `pattern` fits any simple command in `script`.
fn command_matches(script: &str, pattern: &str) -> bool {
    let stem = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *"));
    let body = regex::escape(stem.unwrap_or(pattern))
        .replace(r"\*", ".*")
        .replace(' ', r"\s+");
    let rest = if stem.is_some() { r"(\s.*)?" } else { "" };
    let keyword = "if|elif|then|else|while|until|do";
    let wrapper = r"(time|timeout|nohup|nice|env|xargs|stdbuf|command|exec)(\s+[^\s;&|]+)*";
    let start = format!(r"(^|[;&|({{!`\n]|\b({keyword}|{wrapper})\s)\s*");
    let variables = r#"(\w+=("[^"]*"|'[^']*'|\S*)\s+)*"#;
    Regex::new(&format!(
        r"(?s){start}{variables}{body}{rest}\s*($|[;&|)<>`\n])"
    ))
    .map_or(true, |command| command.is_match(script))
}

fn path_matches(file: &Path, pattern: &str, cwd: &Path) -> bool {
    let (subject, pattern) = match (pattern.strip_prefix("//"), pattern.strip_prefix("~/")) {
        (Some(absolute), _) => (file, format!("/{absolute}")),
        (_, Some(below_home)) => (file, format!("**/{below_home}")),
        _ => {
            let relative = pattern.trim_start_matches("./").trim_start_matches('/');
            let anywhere = if pattern.contains('/') { "" } else { "**/" };
            (
                file.strip_prefix(cwd).unwrap_or(file),
                format!("{anywhere}{relative}"),
            )
        }
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
    let set = glob.and_then(|glob| GlobSet::new([glob]));
    set.map_or(true, |set| set.is_match(subject))
}
