//! What `maestro exec` and `maestro status` need to know about a coding agent.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::Host;
use crate::transcripts::lines::Lines;
use crate::untrusted::from_json;

/// A host whose sessions can be started and resumed from outside.
pub trait Launch: Host {
    /// `None` unless `args` run one task with nobody watching.
    fn headless_run(&self, _args: &[String]) -> Option<Box<dyn Run>> {
        None
    }

    /// The arguments that open the session `id`, which is logged in `log`, for a person.
    fn reopen_args<'a>(&self, _id: &'a str, _log: Option<&'a Path>) -> Option<[&'a str; 2]> {
        None
    }
}

/// One headless command of a host.
pub trait Run {
    /// Asked once, before the first attempt.
    fn identity(&self) -> Identity;

    /// The variables to set for each attempt.
    fn variables(&self, _env: &crate::Env) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Where the agent is told to work, if not in the current directory.
    fn dir(&self) -> Option<&Path> {
        None
    }

    /// Where the arguments put the session's log, if not in the host's usual folders.
    fn log_dir(&self) -> Option<PathBuf> {
        None
    }

    /// Whether the agent's commands ran in a sandbox.
    fn is_sandboxed(&self, _past: &Past) -> bool {
        false
    }

    /// Whether its answer is a tool call, so that its log ends as if in the middle of a turn.
    fn answers_by_tool(&self) -> bool {
        false
    }

    /// Whether it was only to make a plan.
    fn is_planning(&self, _past: &Past) -> bool {
        false
    }

    /// The arguments that resume the session with the same model, no wider permissions, and what is
    /// left of the caller's caps. The prompt follows them.
    ///
    /// # Errors
    /// With the reason, when that cannot be done.
    fn resume_args(&self, past: &Past) -> Result<Vec<String>, String>;

    /// The argument that gives the agent `message` as mere text.
    fn as_prompt(&self, message: String) -> String {
        message
    }

    /// The flag whose cap the attempts have used up, if any.
    fn reached_cap(&self, _past: &Past) -> Option<&'static str> {
        None
    }

    /// When the usage limit that the error `message` tells of is lifted.
    fn limit_resets_at(&self, _past: &Past, _message: &str) -> Option<Timestamp> {
        None
    }
}

/// How the session's id is learnt.
#[derive(Clone, Debug)]
pub enum Identity {
    /// The caller's arguments name it.
    Known(String),
    /// It is ours to choose, and to give the first attempt with this flag.
    Assigned(&'static str),
    /// The host prints it as it starts.
    Announced(Announcement),
    /// From the one log that gains this prompt.
    ByPrompt(String),
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Announcement {
    pub stream: Stream,
    /// The id, if this line has it.
    pub read: fn(&str) -> Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// The attempts that are over.
pub struct Past<'a> {
    pub session_id: &'a str,
    pub transcript: Option<&'a Path>,
    /// When the first one began.
    pub since: Timestamp,
    /// Where the agent works.
    pub dir: &'a Path,
    pub env: &'a crate::Env,
}

impl Past<'_> {
    /// # Errors
    /// When the session has left no log, and so cannot be resumed.
    pub fn saved_transcript(&self) -> Result<&Path, String> {
        self.transcript
            .ok_or_else(|| "the session was not saved, so it cannot be resumed".to_owned())
    }

    /// The rows of the transcript whose text holds one of `needles`.
    pub(super) fn rows(&self, needles: &'static [&str]) -> impl Iterator<Item = Value> {
        let mut lines = self.transcript.and_then(|path| Lines::open(path).ok());
        std::iter::from_fn(move || {
            loop {
                let line = lines.as_mut()?.next_line()?;
                let holds = |needle: &&str| memchr::memmem::find(line, needle.as_bytes()).is_some();
                if needles.iter().any(holds)
                    && let Ok(row) = from_json(line)
                {
                    return Some(row);
                }
            }
        })
    }
}

impl Identity {
    pub(super) fn by_prompt(prompt: Option<impl Into<String>>) -> Self {
        prompt.map_or(Self::Unknown, |prompt| Self::ByPrompt(prompt.into()))
    }
}

/// For a host that reads the file which `@` names into the prompt. A reason quotes other people.
pub(super) fn without_mentions(message: &str) -> String {
    message.replace('@', "\\@")
}

pub(super) fn is_uuid(text: &str) -> bool {
    text.parse::<uuid::fmt::Hyphenated>().is_ok()
}

/// A time that is given in seconds since 1970.
pub(super) fn epoch_time(seconds: &Value) -> Option<Timestamp> {
    Timestamp::from_second(seconds.as_i64()?).ok()
}
