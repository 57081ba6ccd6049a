//! Calling `stop-validator` as a headless host would, and reading the gate's log.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::sandbox::{Ran, Sandbox, run, run_with_input};

const ATTENDED: &str = "CLAUDE_CODE_SESSION_ATTENDED";

#[derive(Clone)]
pub struct Hook<'a> {
    sandbox: &'a Sandbox,
    payload: Value,
    arguments: Vec<String>,
    program: PathBuf,
    /// What marks the kind of session.
    variables: &'static [(&'static str, &'static str)],
}

impl<'a> Hook<'a> {
    /// For the session `s1`, in `work`.
    pub fn new(sandbox: &'a Sandbox) -> Self {
        Self {
            sandbox,
            payload: json!({"session_id": "s1"}),
            arguments: Vec::new(),
            program: env!("CARGO_BIN_EXE_stop-validator").into(),
            variables: &[(ATTENDED, "0")],
        }
        .in_dir("work")
    }

    pub fn in_dir(&self, dir: &str) -> Self {
        self.with("cwd", self.sandbox.path(dir).to_str().unwrap())
    }

    /// With one more field in its payloads.
    pub fn with(&self, key: &str, value: impl Into<Value>) -> Self {
        let mut hook = self.clone();
        hook.payload[key] = value.into();
        hook
    }

    pub fn args(&self, arguments: &[&str]) -> Self {
        Self {
            arguments: arguments.iter().map(ToString::to_string).collect(),
            ..self.clone()
        }
    }

    /// In a terminal, where a person has turned the gate on.
    pub fn attended(&self) -> Self {
        Self {
            variables: &[(ATTENDED, "1"), ("MAESTRO_ENFORCE", "1")],
            ..self.clone()
        }
    }

    /// In a terminal, at whatever level the settings give.
    pub fn in_terminal(&self) -> Self {
        Self {
            variables: &[(ATTENDED, "1")],
            ..self.clone()
        }
    }

    /// With another build of `stop-validator`.
    pub fn program(&self, path: &Path) -> Self {
        Self {
            program: path.to_owned(),
            ..self.clone()
        }
    }

    pub fn command(&self) -> Command {
        let mut command = self.sandbox.command(&self.program);
        command.args(&self.arguments);
        command.envs(self.variables.iter().copied());
        command
    }

    pub fn payload(&self, event: &str) -> String {
        self.with("hook_event_name", event).payload.to_string()
    }

    pub fn send(&self, event: &str) -> Ran {
        run_with_input(&mut self.command(), self.payload(event))
    }

    /// Sends SessionStart, which must succeed without a word.
    pub fn start(&self) {
        let ran = self.send("SessionStart");
        assert_eq!(
            (ran.code, ran.stdout.as_str(), ran.stderr.as_str()),
            (Some(0), "", "")
        );
    }

    pub fn stop(&self) -> Ran {
        self.send("Stop")
    }

    /// A stop after the agent was sent back.
    pub fn stop_again(&self) -> Ran {
        self.with("stop_hook_active", true).stop()
    }
}

pub fn maestro(sandbox: &Sandbox, arguments: &[&str]) -> Ran {
    run(sandbox
        .command(env!("CARGO_BIN_EXE_maestro"))
        .args(arguments))
}

/// The gate's log, oldest first.
pub fn log(sandbox: &Sandbox) -> Vec<Value> {
    let ran = maestro(sandbox, &["log", "--json", "-n", "1000"]);
    ran.stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The outcome of each stop in the log.
pub fn outcomes(sandbox: &Sandbox) -> Vec<String> {
    let stops = log(sandbox)
        .into_iter()
        .filter(|entry| entry["event"] == "stop");
    stops
        .map(|entry| entry["outcome"].as_str().unwrap().to_owned())
        .collect()
}
