//! Plays a person's tasks in Claude Code's terminal: the hook events, and the transcript.

use std::cell::Cell;
use std::io::Write;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use super::hook::{Hook, maestro};
use super::sandbox::{Ran, Sandbox};
use super::transcript::Transcript;

/// Longer than the gate allows for the lag of the file clock.
const BETWEEN_STEPS: Duration = Duration::from_millis(20);
pub const WAKE: &str =
    "<task-notification>\n<summary>Maestro has news</summary>\n</task-notification>";

pub struct Tasks<'a> {
    sandbox: &'a Sandbox,
    hook: Hook<'a>,
    transcript: Transcript,
    turn: Cell<u32>,
}

/// A hook's answer. What it leaves out is empty.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Told {
    pub model: String,
    pub person: String,
    /// Whether a prompt was kept from starting a turn.
    pub is_withheld: bool,
    pub rings: bool,
}

impl From<Ran> for Told {
    fn from(ran: Ran) -> Self {
        assert_eq!(ran.code, Some(0), "{ran:#?}");
        if ran.stdout.is_empty() {
            return Self::default();
        }
        let answer: Value = serde_json::from_str(&ran.stdout).unwrap();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            model: text(&answer["hookSpecificOutput"]["additionalContext"]),
            person: text(&answer["systemMessage"]) + &text(&answer["reason"]),
            is_withheld: answer["decision"] == "block",
            rings: answer["terminalSequence"].is_string(),
        }
    }
}

impl Told {
    #[track_caller]
    pub fn assert_nothing(&self) {
        assert_eq!(self, &Self::default());
    }

    #[track_caller]
    pub fn assert_model_hears(&self, words: &str) {
        assert!(self.model.contains(words), "{self:#?}");
    }

    #[track_caller]
    pub fn assert_only_person_hears(&self, words: &str) {
        assert!(
            self.person.contains(words) && self.model.is_empty(),
            "{self:#?}"
        );
    }
}

impl<'a> Tasks<'a> {
    /// Starts the session `s1` in `work`, after `maestro level LEVEL`.
    pub fn at_level(sandbox: &'a Sandbox, level: &str) -> Self {
        assert_eq!(maestro(sandbox, &["level", level]).code, Some(0));
        let transcript = Transcript::new(sandbox, "s1", "work");
        let path = transcript.path().to_str().unwrap();
        let hook = Hook::new(sandbox)
            .in_terminal()
            .with("transcript_path", path);
        hook.start();
        Self {
            sandbox,
            hook,
            transcript,
            turn: Cell::new(0),
        }
    }

    /// For an event of the running turn.
    pub fn hook(&self) -> Hook<'a> {
        self.hook
            .with("prompt_id", format!("turn-{}", self.turn.get()))
    }

    pub fn prompt(&self, text: &str) -> Told {
        self.turn.set(self.turn.get() + 1);
        self.steer(text)
    }

    /// A prompt that is typed while a turn runs.
    pub fn steer(&self, text: &str) -> Told {
        sleep(BETWEEN_STEPS);
        let told = Told::from(self.hook().with("prompt", text).send("UserPromptSubmit"));
        if !told.is_withheld {
            self.transcript.prompt(text);
        }
        told
    }

    /// A turn that begins with no prompt event, as after a `!command`.
    pub fn begin_unannounced_turn(&self) {
        self.turn.set(self.turn.get() + 1);
        self.transcript.prompt("<bash-input>git diff</bash-input>");
    }

    /// The prompt that Claude Code makes of a waiter's news.
    pub fn wake(&self) -> Told {
        self.prompt(WAKE)
    }

    /// The agent runs a command.
    pub fn run(&self, script: &str) {
        sleep(BETWEEN_STEPS);
        let call = self
            .transcript
            .start_call("Bash", &json!({"command": script}));
        let output = self.sandbox.sh("work", script);
        self.transcript.end_call(&call, &output, false, &json!({}));
        sleep(BETWEEN_STEPS);
    }

    pub fn stop(&self) -> Told {
        self.stop_with(&self.hook())
    }

    pub fn stop_with(&self, hook: &Hook) -> Told {
        self.stop_saying(hook, "Done.")
    }

    pub fn stop_saying(&self, hook: &Hook, words: &str) -> Told {
        self.transcript.say(words);
        let told = Told::from(hook.with("last_assistant_message", words).stop());
        if !told.model.is_empty() {
            self.transcript.feedback(&told.model);
        }
        told
    }

    /// A prompt, one command, and the first stop.
    pub fn task(&self, prompt: &str, script: &str) -> Told {
        self.prompt(prompt);
        self.run(script);
        self.stop()
    }

    /// Starts the waiter that follows a stop. The test is its host.
    pub fn start_waiter(&self) -> Child {
        let hook = self.hook().args(&["--wait", "--deadline", "3600"]);
        let mut command = hook.command();
        command.stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(hook.payload("Stop").as_bytes()).unwrap();
        child
    }

    /// The news with which a waiter exits, if any.
    pub fn wait(&self) -> Option<String> {
        let ran = Ran::from(self.start_waiter().wait_with_output().unwrap());
        (ran.code == Some(2)).then_some(ran.stderr)
    }
}
