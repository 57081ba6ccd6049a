//! `maestro run`, against the strict model fake and real git.

#[path = "../support/mod.rs"]
mod support;

mod budgets;
mod hook_settings;
mod hooks;
mod job;
mod maestri;
mod options;
mod output;
mod ownership;
mod pdf;
mod project;
mod signals;
mod vendors;

use std::process::Command;

use serde_json::{Value, json};
use support::chat::{Api, Dialect, Turn, said_by};
use support::sandbox::{Ran, Sandbox, run};

const EDIT: &str = "git switch -qc topic && echo x >> README";
const DELIVER: &str = "git commit -qm work -- README && git push -qu origin topic";

/// A repository, and a model to work on it.
struct Job {
    sandbox: Sandbox,
    api: Api,
}

impl Job {
    fn new(script: impl IntoIterator<Item = Turn>) -> Self {
        Self::in_sandbox(Sandbox::new().with_repo(), script)
    }

    fn in_sandbox(sandbox: Sandbox, script: impl IntoIterator<Item = Turn>) -> Self {
        Self::with_api(sandbox, Api::start(Dialect::DeepSeek, script))
    }

    fn with_api(mut sandbox: Sandbox, api: Api) -> Self {
        sandbox.env = api.env(&sandbox.env);
        Self { sandbox, api }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        maestro_run(&self.sandbox, arguments)
    }

    #[track_caller]
    fn exits(&self, code: i32, arguments: &[&str]) -> Ran {
        exits(code, &mut self.command(arguments))
    }

    fn system_prompt(&self) -> String {
        said_by("system", &self.api.last_turn()).concat()
    }

    /// All that the user's side has said, reminders included.
    fn told(&self) -> String {
        said_by("user", &self.api.last_turn()).join("\n")
    }
}

fn maestro_run(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_maestro"));
    command.arg("run").args(arguments);
    command
}

#[track_caller]
fn exits(code: i32, command: &mut Command) -> Ran {
    let ran = run(command);
    assert_eq!(ran.code, Some(code), "{}{}", ran.stdout, ran.stderr);
    ran
}

fn bash(command: &str) -> Turn {
    Turn::call("Bash", json!({"command": command}))
}

fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    text.lines().map(parse).collect()
}

fn session_of(ran: &Ran) -> &str {
    &ran.stderr.split_once("· Session ").unwrap().1[..36]
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in:\n{text}");
}

#[track_caller]
fn assert_lacks(text: &str, words: &str) {
    assert!(!text.contains(words), "{words:?} in:\n{text}");
}
