//! The real agents under `maestro exec`.

mod caps;
mod failures;
mod gating;
mod processes;
mod resumes;

use std::process::Command;

use crate::agents::{Agent, sandbox};
use crate::gate::install;
use crate::support::model::{Model, Reply};
use crate::support::sandbox::{Ran, Sandbox, run};

/// A repository with the person's own changes in it, and an agent that retries no request itself.
struct Bench {
    agent: Agent,
    sandbox: Sandbox,
    model: Model,
}

impl Bench {
    /// Maestro is not installed.
    fn new(agent: Agent, script: Vec<Reply>) -> Self {
        let mut sandbox = sandbox();
        sandbox.sh("work", "echo mine > notes && echo mine >> src/lib.txt");
        let model = Model::start(script);
        agent.configure(&mut sandbox, &model);
        sandbox.set("CLAUDE_CODE_MAX_RETRIES", "0");
        sandbox.write(
            "home/.pi/agent/settings.json",
            r#"{"retry": {"enabled": false}}"#,
        );
        if agent == Agent::Codex {
            let retries = "request_max_retries = 0\nstream_max_retries = 0\n";
            let config = sandbox.read("home/.codex/config.toml") + retries;
            sandbox.write("home/.codex/config.toml", config);
        }
        Self {
            agent,
            sandbox,
            model,
        }
    }

    /// Codex's hooks are not approved, so it has only `notify`.
    fn installed(agent: Agent, script: Vec<Reply>) -> Self {
        let bench = Self::new(agent, script);
        install(agent, &bench.sandbox);
        bench
    }

    /// `maestro exec FLAGS --`, to which the agent's command is added.
    fn maestro(&self, flags: &[&str]) -> Command {
        let mut command = self.sandbox.command(env!("CARGO_BIN_EXE_maestro"));
        command.arg("exec").args(flags).arg("--");
        command
    }

    /// With the agent's usual flags, and then `arguments`.
    fn command(&self, flags: &[&str], arguments: &[&str]) -> Command {
        let agent = self.agent.headless(&self.sandbox);
        let mut command = self.maestro(flags);
        command
            .arg(agent.get_program())
            .args(agent.get_args())
            .args(arguments);
        command
    }

    #[track_caller]
    fn exits(&self, code: i32, arguments: &[&str]) -> Ran {
        self.expect(code, &mut self.command(&[], arguments))
    }

    #[track_caller]
    fn expect(&self, code: i32, command: &mut Command) -> Ran {
        let ran = run(command);
        let Ran { stdout, stderr, .. } = &ran;
        assert_eq!(
            ran.code,
            Some(code),
            "{:?}:\n{stdout}\n{stderr}",
            self.agent
        );
        ran
    }

    fn requests(&self) -> usize {
        self.model.turns().len()
    }
}

#[track_caller]
fn assert_says(ran: &Ran, words: &str) {
    assert!(
        ran.stderr.contains(words),
        "no {words:?} in:\n{}",
        ran.stderr
    );
}
