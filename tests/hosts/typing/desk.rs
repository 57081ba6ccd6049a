//! A person's set-up, and one agent open in their terminal.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::agents::{Agent, sandbox};
use crate::gate::install;
use crate::support::github::nodes::{id_of, job, job_log, pull};
use crate::support::github::{GitHub, REPOSITORY, TOKEN};
use crate::support::hook::{log, maestro};
use crate::support::model::{Model, Reply};
use crate::support::process::{Process, living};
use crate::support::sandbox::{Sandbox, fixture, wait_until};
use crate::teams::trust_in_codex;
use crate::terminal::Terminal;

/// How every message begins that sends an agent back.
pub const SENT_BACK: &str = "Maestro (automatic";
pub const PUSH_A_BUG: &str =
    "echo bug >> README && git commit -qam bug && git push -qu origin topic";
pub const PUSH_A_FIX: &str = "echo fix >> README && git commit -qam fix && git push -q";

/// A clone on the branch `topic`, whose CI passes, and an agent with Maestro installed.
pub struct Desk {
    pub agent: Agent,
    pub sandbox: Sandbox,
    pub model: Model,
    pub github: GitHub,
}

impl Desk {
    pub fn new(agent: Agent) -> Self {
        let mut sandbox = sandbox();
        let github = GitHub::attach(&mut sandbox);
        github.hub().pull = Some(pull());
        sandbox.sh("work", "git switch -qc topic");
        let model = Model::start([]);
        agent.configure(&mut sandbox, &model);
        if agent == Agent::Codex {
            trust_in_codex(&sandbox);
        }
        if agent == Agent::Copilot {
            // It keeps `GITHUB_TOKEN` from hooks.
            sandbox.set("GH_TOKEN", TOKEN);
        }
        install(agent, &sandbox);
        let desk = Self {
            agent,
            sandbox,
            model,
            github,
        };
        desk.set_ci(&["SUCCESS"]);
        desk
    }

    pub fn at_level(agent: Agent, level: &str) -> Self {
        let desk = Self::new(agent);
        assert_eq!(maestro(&desk.sandbox, &["level", level]).code, Some(0));
        desk
    }

    /// From now on, the polls of each commit find its CI in these states. The last one stays.
    pub fn set_ci(&self, states: &'static [&'static str]) {
        self.answer_polls(move |_, earlier| states[earlier.min(states.len() - 1)]);
    }

    /// On any other commit, CI is found running once, and then passes.
    pub fn fail_ci_on(&self, commit: String) {
        self.answer_polls(move |sha, earlier| match earlier {
            _ if sha == commit => "FAILURE",
            0 => "IN_PROGRESS",
            _ => "SUCCESS",
        });
    }

    /// `state` is given the commit, and how often that has been polled before.
    fn answer_polls(&self, state: impl Fn(&str, usize) -> &'static str + Send + 'static) {
        let log = job_log(&fs::read_to_string(fixture("ci-logs/cargo-test.txt")).unwrap());
        let mut polled: Vec<String> = Vec::new();
        let mut jobs = HashMap::new();
        self.github.hub().on_poll = Some(Box::new(move |hub, sha| {
            let earlier = polled.iter().filter(|known| *known == sha).count();
            polled.push(sha.to_owned());
            let state = state(sha, earlier);
            // A job with a new id would be a new run.
            let test = jobs
                .entry((sha.to_owned(), state))
                .or_insert_with(|| job("test-suite", state));
            hub.logs.insert(id_of(test), log.clone());
            *hub.reports_on(REPOSITORY, sha) = vec![test.clone()];
        }));
    }

    pub fn open(&self) -> Seat<'_> {
        let (arguments, ready) = match self.agent {
            Agent::Claude => (
                "--allowedTools Bash --permission-mode acceptEdits",
                "accept edits",
            ),
            Agent::Codex => (
                "--no-daemon -s danger-full-access -a never --dangerously-bypass-hook-trust",
                "/work",
            ),
            Agent::Pi => ("--model mock/m", "/work (topic)"),
            Agent::Gemini => ("--yolo -m gemini-2.5-pro", "Type your message"),
            Agent::Copilot => ("--allow-all-tools", "/work"),
            Agent::Qwen => ("--yolo", "Type your message"),
            Agent::OpenCode => ("--auto", "Ask anything"),
            Agent::Droid => unreachable!("its terminal interface needs an account"),
        };
        // The shell outlives the agent, so that its terminal is not hung up.
        let script = format!(
            "sh -c 'echo $$ > $TMP/agent.pid; exec {} {arguments}'; sleep 600",
            self.agent.name()
        );
        let terminal = Terminal::open(&self.sandbox, "tui", &script);
        terminal.wait_for(ready);
        Seat {
            desk: self,
            terminal,
            answers: Cell::new(0),
        }
    }

    pub fn shell(&self, script: &str) -> Reply {
        self.agent.shell(script)
    }

    /// The messages that have sent the agent back, or woken it.
    pub fn blocks(&self) -> Vec<String> {
        let mut heard = self.model.heard();
        heard.retain(|text| text.contains(SENT_BACK));
        heard
    }

    /// The first note of each such event in the gate's log.
    pub fn logged(&self, event: &str) -> Vec<String> {
        let entries = log(&self.sandbox).into_iter();
        entries
            .filter(|entry| entry["event"] == event)
            .map(|entry| entry["notes"][0].as_str().unwrap_or_default().to_owned())
            .collect()
    }

    pub fn polls(&self) -> usize {
        self.github.hub().exchanges.len()
    }

    pub fn waiters(&self) -> Vec<Process> {
        let mut processes = living();
        processes.retain(|process| {
            let line = String::from_utf8_lossy(&process.command_line()).into_owned();
            let is_here = |dir: std::path::PathBuf| dir.starts_with(self.sandbox.root());
            line.contains("stop-validator\0--wait\0") && process.cwd().is_some_and(is_here)
        });
        processes
    }

    pub fn wait_for_waiters(&self, count: usize) {
        wait_until(&format!("{count} waiters"), || {
            self.waiters().len() == count
        });
    }

    /// Whether the gate knows of a turn that it has not seen the end of.
    fn is_in_turn(&self) -> bool {
        let records = fs::read_dir(self.sandbox.path("home/.maestro/gate/sessions"));
        records.into_iter().flatten().any(|file| {
            let text = fs::read(file.unwrap().path()).unwrap_or_default();
            let record: Value = serde_json::from_slice(&text).unwrap_or_default();
            record["ended_at"].is_null()
                && record["terminal"].is_object()
                && record["terminal"]["idle_since"].is_null()
        })
    }
}

pub struct Seat<'a> {
    desk: &'a Desk,
    pub terminal: Terminal<'a>,
    answers: Cell<u32>,
}

impl Seat<'_> {
    /// Has the model give `replies` and then an answer that no other turn has. Returns that answer.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) -> String {
        self.answers.set(self.answers.get() + 1);
        let answer = format!("This is answer {}.", self.answers.get());
        self.desk.model.extend(replies);
        self.desk.model.extend([Reply::text(&answer)]);
        answer
    }

    /// Types `prompt`, and waits until the model has given `replies`, has answered, and may stop.
    pub fn task(&self, prompt: &str, replies: impl IntoIterator<Item = Reply>) {
        let answer = self.script(replies);
        self.terminal.submit(prompt);
        self.wait_for_rest(&answer);
    }

    pub fn wait_for_rest(&self, answer: &str) {
        wait_until(answer, || {
            let screen = self.terminal.screen();
            let is_busy = [
                "esc to interrupt",
                "esc to cancel",
                "esc interrupt",
                "Working",
            ]
            .iter()
            .any(|sign| screen.contains(sign));
            screen.contains(answer) && !is_busy && !self.desk.is_in_turn()
        });
        // The host has yet to read its hook's answer.
        sleep(Duration::from_millis(300));
    }

    /// Waits for a line of Maestro's, wherever the host has wrapped it.
    pub fn wait_for_line(&self, line: &str) {
        wait_until(line, || self.shows(line));
    }

    pub fn shows(&self, line: &str) -> bool {
        let screen = self.terminal.screen();
        let words: Vec<&str> = screen.split_whitespace().collect();
        words.join(" ").contains(line)
    }
}
