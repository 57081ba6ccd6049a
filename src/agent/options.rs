//! The agent and its options.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::budget::Budgets;
use super::hooks::Hooks;
use super::mcp::Mcp;
use super::providers::Providers;
use super::tools::{Background, WebOptions};
use super::{Error, ErrorKind, Sessions, Tool, Truncation};
use crate::{Env, vars};

/// A model with its prompt, tools and hooks, and the builder of all that.
///
/// Clone an agent to vary it: clones share only HTTP connections and child processes.
/// A wrong option shows as the [`Error`] of a query.
#[derive(Clone)]
pub struct Agent {
    pub(super) system_prompt: Arc<str>,
    pub(super) cwd: PathBuf,
    pub(super) env: Env,
    /// The options that stand in for variables, under the variables' names.
    overrides: Env,
    pub(super) effort: Effort,
    pub(super) max_iterations: Option<u32>,
    pub(super) budgets: Budgets,
    pub(super) tools: Vec<Tool>,
    pub(super) disallowed: BTreeSet<String>,
    pub(super) truncation: Option<Truncation>,
    pub(super) logger: Logger,
    pub(super) providers: Providers,
    pub(super) hooks: Hooks,
    pub(super) mcp: Mcp,
    pub(super) web: WebOptions,
    pub(super) background: Background,
}

/// How hard the model should work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effort {
    /// The shortest route.
    Low,
    /// The usual care.
    #[default]
    Medium,
    /// Checks its work.
    High,
    /// Weighs alternatives, and checks the edges.
    XHigh,
    /// Exhaustive.
    Max,
}

impl FromStr for Effort {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self, Error> {
        serde_json::from_value(word.into())
            .map_err(|_| ErrorKind::Config.because("the effort is low, medium, high, xhigh or max"))
    }
}

/// How much a logged line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// What an MCP server prints.
    Debug,
    /// The same notes as [`Event::Status`](super::Event::Status).
    Info,
    /// Something failed, and the query went on without it.
    Warn,
}

type LogLine = dyn Fn(Level, &str) + Send + Sync;

#[derive(Clone)]
pub(super) struct Logger(Arc<LogLine>);

impl Logger {
    pub fn log(&self, level: Level, line: &str) {
        (self.0)(level, line);
    }
}

impl Agent {
    /// An agent that works in `cwd`, with this process's environment and the default model.
    pub fn new(system_prompt: impl Into<String>, cwd: impl Into<PathBuf>) -> Self {
        let cwd = cwd.into();
        Self {
            system_prompt: system_prompt.into().into(),
            cwd: std::path::absolute(&cwd).unwrap_or(cwd),
            env: Env::current(),
            overrides: Env::default(),
            effort: Effort::default(),
            max_iterations: None,
            budgets: Budgets::default(),
            tools: Vec::new(),
            disallowed: BTreeSet::new(),
            truncation: None,
            logger: Logger(Arc::new(|_, _| {})),
            providers: Providers::default(),
            hooks: Hooks::default(),
            mcp: Mcp::default(),
            web: WebOptions::default(),
            background: Background::default(),
        }
    }

    /// Replaces the system prompt.
    #[must_use]
    pub fn system_prompt(mut self, prompt: impl Into<String>) -> Self {
        self.system_prompt = prompt.into().into();
        self
    }

    /// Replaces the directory in which Bash, Glob, Grep and MCP servers start.
    #[must_use]
    pub fn cwd(mut self, cwd: impl Into<PathBuf>) -> Self {
        let cwd = cwd.into();
        self.cwd = std::path::absolute(&cwd).unwrap_or(cwd);
        self
    }

    /// Replaces the environment that is read, and that children get without its model keys.
    #[must_use]
    pub fn env(mut self, env: Env) -> Self {
        self.env = env;
        self
    }

    /// Where sessions and saved outputs go, in place of `MAESTRO_DATA_DIR`.
    #[must_use]
    pub fn data_dir(self, dir: impl Into<PathBuf>) -> Self {
        self.overriding(vars::DATA_DIR, dir.into())
    }

    /// How hard the model should work.
    #[must_use]
    pub fn effort(mut self, effort: Effort) -> Self {
        self.effort = effort;
        self
    }

    /// The most model calls that one query may make. Above 3, the last three carry no tools.
    #[must_use]
    pub fn max_iterations(mut self, calls: u32) -> Self {
        self.max_iterations = Some(calls);
        self
    }

    /// Adds a tool of the host's to the built-in ones. To replace a built-in tool, use
    /// [`run`](Self::run) with a registry of your own.
    #[must_use]
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Hides the tools of exactly these names, and refuses calls to them before any hook runs.
    #[must_use]
    pub fn disallow(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.disallowed.extend(names.into_iter().map(Into::into));
        self
    }

    /// Shortens long tool results.
    #[must_use]
    pub fn truncation(mut self, truncation: Truncation) -> Self {
        self.truncation = Some(truncation);
        self
    }

    /// Receives each status, each warning, and what MCP servers print.
    #[must_use]
    pub fn logger(mut self, logger: impl Fn(Level, &str) + Send + Sync + 'static) -> Self {
        self.logger = Logger(Arc::new(logger));
        self
    }

    /// The store in which this agent's queries keep their sessions.
    ///
    /// # Errors
    /// When there is no data directory.
    pub fn sessions(&self) -> Result<Sessions, Error> {
        Ok(Sessions::new(self.data()?.join("sessions")))
    }

    pub(super) fn data(&self) -> Result<PathBuf, Error> {
        let dir = self.overrides.data_dir().or_else(|_| self.env.data_dir());
        dir.map_err(|error| ErrorKind::Config.because(error.to_string()))
    }

    pub(super) fn overriding(mut self, name: &str, value: impl Into<std::ffi::OsString>) -> Self {
        self.overrides = self.overrides.with(name, value);
        self
    }

    /// The option that stands in for the variable `name`, else the variable.
    pub(super) fn setting(&self, name: &str) -> Option<&str> {
        let value = self.overrides.get(name).or_else(|| self.env.get(name))?;
        match value.trim() {
            "" => None,
            value => Some(value),
        }
    }

    pub(super) fn number<N: FromStr>(&self, name: &str) -> Result<Option<N>, Error> {
        let parse = |text: &str| {
            text.parse().map_err(|_| {
                ErrorKind::Config.because(format!("{name} is {text:?}: set it to a whole number"))
            })
        };
        self.setting(name).map(parse).transpose()
    }

    /// The environment of commands and servers.
    pub(super) fn child_env(&self) -> Env {
        let is_key = |name: &std::ffi::OsStr| vars::MODEL_KEYS.iter().any(|key| name == *key);
        self.env.iter().filter(|(name, _)| !is_key(name)).collect()
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("cwd", &self.cwd)
            .field("effort", &self.effort)
            .field("max_iterations", &self.max_iterations)
            .finish_non_exhaustive()
    }
}
