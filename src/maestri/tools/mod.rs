//! The fourteen tools. [`catalog`] says what each takes, and how that becomes a [`Call`] of the CLI.

mod async_asks;
mod call;
mod catalog;
mod output;
mod params;
mod portal;
mod screenshot;

use std::path::PathBuf;

use serde_json::Value;

use call::Call;
use catalog::{CATALOG, Handler};
pub use output::Output;
use params::Args;

use crate::untrusted::one_line;
use crate::{Cancel, Env, vars};

/// A tool, as a model is told of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tool {
    /// The name to call it by, such as `maestri_list`.
    pub name: &'static str,
    /// What it does, and when to use it.
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// Whether every call of it leaves the canvas as it was.
    pub read_only: bool,
}

/// The tools of one Maestri terminal.
#[derive(Clone, Debug)]
pub struct Tools {
    env: Env,
    cwd: PathBuf,
    runner: PathBuf,
}

impl Tools {
    /// The tools, if `env` is that of a Maestri terminal on Linux. The CLI runs in `cwd`. `runner`
    /// is the path of the `mpo-extension` executable, which carries async asks to their end.
    #[must_use]
    pub fn new(env: &Env, cwd: impl Into<PathBuf>, runner: impl Into<PathBuf>) -> Option<Self> {
        let inside = [vars::MAESTRI_WORKSPACE_ID, vars::MAESTRI_SOCKET]
            .iter()
            .all(|name| env.get(name).is_some());
        if !inside || !cfg!(target_os = "linux") {
            return None;
        }
        Some(Self {
            env: env.clone(),
            cwd: cwd.into(),
            runner: runner.into(),
        })
    }

    /// Every tool.
    #[must_use]
    pub fn list(&self) -> Vec<Tool> {
        let tools = CATALOG.iter().map(|spec| Tool {
            name: spec.name,
            description: spec.description,
            parameters: params::schema(spec.required, spec.optional),
            read_only: spec.read_only,
        });
        tools.collect()
    }

    /// Calls a tool, and blocks until it is done: ten minutes at most, for `maestri_ask`. Nothing is
    /// ever retried. Every failure is an [`Output`] for the model to read.
    #[must_use]
    pub fn call(&self, name: &str, arguments: &Value, cancel: &Cancel) -> Output {
        self.try_call(name, arguments, cancel)
            .unwrap_or_else(|failure| failure)
    }

    fn try_call(&self, name: &str, arguments: &Value, cancel: &Cancel) -> Result<Output, Output> {
        let spec = CATALOG.iter().find(|spec| spec.name == name);
        let spec = spec
            .ok_or_else(|| Output::refusal(format!("There is no tool `{}`", one_line(name, 64))))?;
        let args = Args::parse(arguments, spec.required, spec.optional).map_err(Output::refusal)?;
        match spec.handler {
            Handler::Cli(plan) => self.perform(&plan(&args).map_err(Output::refusal)?, cancel),
            Handler::AskAsync => self.ask_async(&args, cancel),
            Handler::AskRequest => self.ask_request(&args),
        }
    }
}
