//! Plays a story: what an agent, its neighbour and a person do in turn, with the transcripts that
//! Claude Code would write of it. `tests/situations/main.rs` describes the steps.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::hook::Hook;
use super::sandbox::{Ran, Sandbox};
use super::transcript::Transcript;

/// Longer than the gate allows for the lag of the file clock.
const BETWEEN_STEPS: Duration = Duration::from_millis(20);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub agent: Option<String>,
    pub subagent: Option<String>,
    pub neighbour: Option<String>,
    pub both: Option<String>,
    pub person: Option<String>,
    pub edit: Option<String>,
    pub line: Option<String>,
    pub stop: Option<String>,
    pub start: Option<String>,
    pub by: Option<Actor>,
    pub dir: Option<String>,
    pub unnamed: bool,
    pub background: bool,
    pub seconds: Option<u64>,
    pub meanwhile: Vec<Step>,
    pub outcome: Option<String>,
    pub names: Vec<String>,
    pub omits: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    Agent,
    Subagent,
    Neighbour,
    Person,
}

impl Actor {
    /// A sub-agent's work is its agent's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agent | Self::Subagent => "agent",
            Self::Neighbour => "neighbour",
            Self::Person => "person",
        }
    }
}

impl Step {
    pub fn call(actor: Actor, script: String) -> Self {
        let mut step = Self::default();
        let key = match actor {
            Actor::Agent => &mut step.agent,
            Actor::Subagent => &mut step.subagent,
            Actor::Neighbour => &mut step.neighbour,
            Actor::Person => &mut step.person,
        };
        *key = Some(script);
        step
    }

    pub fn script(&self) -> Option<&str> {
        let scripts = [
            &self.agent,
            &self.subagent,
            &self.neighbour,
            &self.both,
            &self.person,
        ];
        scripts.into_iter().find_map(Option::as_deref)
    }

    /// The sessions that take part in it: the agent's, the neighbour's, both or none.
    pub fn sessions(&self) -> BTreeSet<Actor> {
        let mut sessions: BTreeSet<Actor> =
            self.meanwhile.iter().flat_map(Self::sessions).collect();
        if self.both.is_some() {
            sessions.extend([Actor::Agent, Actor::Neighbour]);
        } else if self.neighbour.is_some() || self.by == Some(Actor::Neighbour) {
            sessions.insert(Actor::Neighbour);
        } else if self.person.is_none() {
            sessions.insert(Actor::Agent);
        }
        sessions
    }

    pub fn needs_neighbour(&self) -> bool {
        self.sessions().contains(&Actor::Neighbour)
    }
}

/// A gated session.
struct Session<'a> {
    hook: Hook<'a>,
    transcript: Transcript,
    /// Whether its last stop was allowed, so that it waits for a prompt.
    is_idle: Cell<bool>,
    was_sent_back: Cell<bool>,
}

impl Session<'_> {
    /// The transcript, after a prompt if the session needs one to go on.
    fn in_turn(&self) -> &Transcript {
        if self.is_idle.replace(false) {
            self.transcript.prompt("Do the next task.");
        }
        &self.transcript
    }
}

pub struct Story<'a> {
    sandbox: &'a Sandbox,
    hook: Hook<'a>,
    /// Where the sessions start, below the sandbox's root.
    cwd: String,
    agent: OnceCell<Session<'a>>,
    neighbour: OnceCell<Session<'a>>,
    /// When the last step ended.
    last_ended: Cell<Option<Instant>>,
    numbers: Cell<u32>,
}

impl<'a> Story<'a> {
    /// The agent is the session `s1`, and the neighbour is `s2`.
    pub fn new(sandbox: &'a Sandbox, hook: &Hook<'a>, cwd: &str) -> Self {
        Self {
            sandbox,
            hook: hook.in_dir(cwd),
            cwd: cwd.to_owned(),
            agent: OnceCell::new(),
            neighbour: OnceCell::new(),
            last_ended: Cell::new(Some(Instant::now())),
            numbers: Cell::new(0),
        }
    }

    /// Sends SessionStart, with a `source` such as `startup` or `resume`.
    pub fn start(&self, actor: Actor, source: &str) {
        let session = self.session(actor);
        session.hook.with("source", source).start();
        session.in_turn();
    }

    /// Ends the turn in `dir`, and returns what the hook answered.
    pub fn stop(&self, actor: Actor, dir: Option<&str>) -> Ran {
        let session = self.session(actor);
        let dir = dir.unwrap_or(&self.cwd);
        let words = format!("That was part {}.", self.next_number());
        session.transcript.move_to(&self.sandbox.path(dir));
        session.in_turn().say(&words);
        let hook = session.hook.in_dir(dir);
        let hook = hook.with("stop_hook_active", session.was_sent_back.get());
        let ran = hook.with("last_assistant_message", words).stop();
        let is_blocked = ran.code == Some(2);
        if is_blocked {
            session.transcript.feedback(&ran.stderr);
        }
        session.was_sent_back.set(is_blocked);
        session.is_idle.set(!is_blocked);
        ran
    }

    /// Plays any step but a stop. The result is that of the first of its commands that failed.
    pub fn play(&self, step: &Step) -> Result<(), Ran> {
        let dir = self.sandbox.path(step.dir.as_ref().unwrap_or(&self.cwd));
        let by = step.by.unwrap_or(Actor::Agent);
        if let Some(source) = &step.start {
            self.start(by, source);
            Ok(())
        } else if let Some(path) = &step.edit {
            let line = step.line.as_deref().unwrap_or("edited");
            self.act(by, &dir, |log| edit(log, &dir.join(path), line));
            Ok(())
        } else if let Some(script) = &step.person {
            self.wait_for_turn();
            let result = self.sandbox.try_sh(&dir, script).map(drop);
            self.last_ended.set(Some(Instant::now()));
            result
        } else if let Some(script) = &step.both {
            let inner = Step {
                neighbour: Some(script.clone()),
                both: None,
                ..step.clone()
            };
            let outer = Step {
                agent: Some("true".to_owned()),
                unnamed: true,
                meanwhile: vec![inner],
                ..Step::default()
            };
            self.play(&outer)
        } else {
            let (actor, script) = match (&step.agent, &step.subagent, &step.neighbour) {
                (Some(script), None, None) => (Actor::Agent, script),
                (None, Some(script), None) => (Actor::Subagent, script),
                (None, None, Some(script)) => (Actor::Neighbour, script),
                _ => panic!("a step needs one actor: {step:?}"),
            };
            self.act(actor, &dir, |log| self.call_shell(log, step, script, &dir))
        }
    }

    /// Gives `calls` the transcript of `actor`, who works in `dir`.
    fn act<T>(&self, actor: Actor, dir: &Path, calls: impl FnOnce(&Transcript) -> T) -> T {
        self.wait_for_turn();
        let log = self.session(actor).in_turn();
        let result = if actor == Actor::Subagent {
            let id = format!("a{:016x}", self.next_number());
            let input = json!({"description": "part", "prompt": "Do a part.", "subagent_type": "general-purpose"});
            let call = log.start_call("Agent", &input);
            let own = log.subagent(&id, dir);
            own.prompt("Do a part.");
            let result = calls(&own);
            own.say("Done.");
            let details = json!({"status": "completed", "agentId": id});
            log.end_call(&call, "Done.", false, &details);
            result
        } else {
            log.move_to(dir);
            calls(log)
        };
        self.last_ended.set(Some(Instant::now()));
        result
    }

    fn call_shell(
        &self,
        log: &Transcript,
        step: &Step,
        script: &str,
        dir: &Path,
    ) -> Result<(), Ran> {
        let mut command = script.to_owned();
        if step.unnamed {
            // Bash finds the script on PATH, so the command names no folder either.
            let name = format!("task-{}", self.next_number());
            self.sandbox.write(format!("bin/{name}"), script);
            command = format!("bash -e {name}");
        }
        let work = || {
            let began = Instant::now();
            self.sandbox.try_sh(dir, script)?;
            for inner in &step.meanwhile {
                self.play(inner)?;
            }
            let length = Duration::from_secs(step.seconds.unwrap_or(0));
            sleep(length.saturating_sub(began.elapsed()));
            Ok(())
        };
        if step.background {
            let task = format!("b{}", self.next_number());
            let input = json!({"command": command, "run_in_background": true});
            let call = log.start_call("Bash", &input);
            let text = format!("Command running in background with ID: {task}.");
            log.end_call(&call, &text, false, &json!({"backgroundTaskId": task}));
            sleep(BETWEEN_STEPS);
            let result = work();
            log.end_background(&call, &task);
            return result;
        }
        let call = log.start_call("Bash", &json!({"command": command}));
        let result = work();
        let text = match &result {
            Ok(()) => "(Bash completed with no output)".to_owned(),
            Err(ran) => format!("Exit code {}\n{}", ran.code.unwrap_or(1), ran.stderr),
        };
        let details = json!({"stdout": "", "stderr": "", "interrupted": false});
        log.end_call(&call, &text, result.is_err(), &details);
        result
    }

    /// Keeps the changes of one step out of the call of the next, as a model's thinking does.
    fn wait_for_turn(&self) {
        if let Some(ended) = self.last_ended.take() {
            sleep(BETWEEN_STEPS.saturating_sub(ended.elapsed()));
        }
    }

    fn session(&self, actor: Actor) -> &Session<'a> {
        let (session, id) = match actor {
            Actor::Agent | Actor::Subagent => (&self.agent, "s1"),
            Actor::Neighbour => (&self.neighbour, "s2"),
            Actor::Person => panic!("a person has no session"),
        };
        session.get_or_init(|| {
            let transcript = Transcript::new(self.sandbox, id, &self.cwd);
            let hook = self.hook.with("session_id", id);
            Session {
                hook: hook.with("transcript_path", transcript.path().to_str().unwrap()),
                transcript,
                is_idle: Cell::new(true),
                was_sent_back: Cell::new(false),
            }
        })
    }

    fn next_number(&self) -> u32 {
        self.numbers.set(self.numbers.get() + 1);
        self.numbers.get()
    }
}

/// Adds `line` to a file with the Edit tool, or with Write if the file is new.
fn edit(log: &Transcript, path: &Path, line: &str) {
    let call = if let Ok(old) = fs::read_to_string(path) {
        let new = format!("{old}{line}\n");
        let input = json!({"file_path": path, "old_string": old, "new_string": new});
        log.start_call("Edit", &input)
    } else {
        let input = json!({"file_path": path, "content": format!("{line}\n")});
        log.start_call("Write", &input)
    };
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = OpenOptions::new().create(true).append(true).open(path);
    writeln!(file.unwrap(), "{line}").unwrap();
    let text = "The file has been updated successfully.";
    log.end_call(&call, text, false, &json!({"filePath": path}));
}
