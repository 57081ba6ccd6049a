//! Plays a headless Claude Code session: the hook events, and the transcript.

use std::cell::Cell;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use super::hook::{Hook, maestro};
use super::sandbox::{Ran, Sandbox};
use super::transcript::Transcript;

/// Longer than the gate allows for the lag of the file clock.
const BETWEEN_STEPS: Duration = Duration::from_millis(20);

pub struct Headless<'a> {
    sandbox: &'a Sandbox,
    dir: &'a str,
    pub hook: Hook<'a>,
    pub transcript: Transcript,
    was_sent_back: Cell<bool>,
}

impl<'a> Headless<'a> {
    /// Starts the session `id` in `dir`, with `prompt`.
    pub fn start(sandbox: &'a Sandbox, id: &str, dir: &'a str, prompt: &str) -> Self {
        let transcript = Transcript::new(sandbox, id, dir);
        let hook = Hook::new(sandbox)
            .in_dir(dir)
            .with("session_id", id)
            .with("transcript_path", transcript.path().to_str().unwrap());
        hook.start();
        transcript.prompt(prompt);
        Self {
            sandbox,
            dir,
            hook,
            transcript,
            was_sent_back: Cell::new(false),
        }
    }

    /// The session is resumed with another prompt.
    pub fn resume(&self, prompt: &str) {
        self.hook.with("source", "resume").start();
        self.transcript.prompt(prompt);
        self.was_sent_back.set(false);
    }

    /// The agent runs a command.
    pub fn run(&self, script: &str) -> &Self {
        sleep(BETWEEN_STEPS);
        let call = self
            .transcript
            .start_call("Bash", &json!({"command": script}));
        let output = self.sandbox.sh(self.dir, script);
        self.transcript.end_call(&call, &output, false, &json!({}));
        sleep(BETWEEN_STEPS);
        self
    }

    /// The agent writes its list of to-dos, each with its status.
    pub fn list(&self, todos: &[(&str, &str)]) -> &Self {
        let item = |(text, status): &(&str, &str)| json!({"content": text, "status": status});
        let todos: Vec<Value> = todos.iter().map(item).collect();
        let call = self
            .transcript
            .start_call("TodoWrite", &json!({"todos": todos}));
        self.transcript.end_call(&call, "Noted.", false, &json!({}));
        self
    }

    /// The agent ends its turn with `words`.
    pub fn say(&self, words: &str) -> Ran {
        self.transcript.say(words);
        let hook = self.hook.with("stop_hook_active", self.was_sent_back.get());
        let ran = hook.with("last_assistant_message", words).stop();
        if ran.code == Some(2) {
            self.was_sent_back.set(true);
            self.transcript.feedback(&ran.stderr);
        }
        ran
    }

    pub fn end(&self) {
        assert_eq!(self.hook.send("SessionEnd").code, Some(0));
    }
}

/// The tasks that `maestro status` lists.
pub fn open_tasks(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    let ran = maestro(sandbox, &[&["status", "--json"], arguments].concat());
    assert_eq!(ran.code, Some(0), "{ran:#?}");
    let listing: Value = serde_json::from_str(&ran.stdout).unwrap();
    listing["tasks"].as_array().unwrap().clone()
}

/// The session and the state of each, as in `s1 unfinished`.
pub fn states(sandbox: &Sandbox) -> Vec<String> {
    let tasks = open_tasks(sandbox, &[]);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |task: &Value| text(&task["session"]) + " " + &text(&task["state"]);
    tasks.iter().map(line).collect()
}
