//! The agents that call the gate: a payload in, a host's answer out.
//!
//! [`answer`] reads one hook event, decides whether the gate acts, and gives the [`Answer`] to
//! print. All that differs between hosts is in a [`Host`], one for each file here.

mod claude;
mod codex;
mod droid;
mod payload;
mod pi;
mod read_only;

use std::path::Path;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::json;

pub use codex::notify::handle_notification;
use payload::Payload;

use crate::gate::settings::Settings;
use crate::gate::{self, Gate, Outcome, Session, Start, Stop, Verdict, switch};
use crate::transcripts::Transcript;
use crate::{Env, files, untrusted, vars};

/// The most that a payload may hold.
pub const PAYLOAD_LIMIT: u64 = 16 * 1024 * 1024;
const SETTINGS_LIMIT: u64 = 16 * 1024 * 1024;

/// Every host that `stop-validator` serves.
pub const HOSTS: [Host; 4] = [claude::HOST, codex::HOST, droid::HOST, pi::HOST];

/// How to read one agent's events.
#[derive(Clone, Copy)]
pub struct Host {
    pub name: &'static str,
    /// Whether a session may be sent back after the host's process has exited.
    continues_after_exit: bool,
    describe: fn(&Payload, &Env) -> Circumstances,
}

/// What a host's payload, variables and files tell about a session.
#[derive(Default)]
struct Circumstances {
    /// `None` when the host gives no sign.
    headless: Option<bool>,
    sandboxed: bool,
    /// What a SessionStart means. `None` keeps the baseline.
    start: Option<Start>,
    /// When this turn began, if the host says.
    turn_started: Option<Timestamp>,
}

/// What a hook prints, and how it exits.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Answer {
    pub code: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Answer {
    /// Lets the agent stop, and tells the person why the gate could not judge it.
    #[must_use]
    pub fn failure(cause: &dyn std::fmt::Display) -> Self {
        Self::tell(&format!("Maestro could not check this session: {cause}"))
    }

    fn tell(message: &str) -> Self {
        Self {
            code: 0,
            stdout: format!("{}\n", json!({"systemMessage": message})),
            stderr: format!("{message}\n"),
        }
    }

    /// Claude Code ignores an exit 2 whose stderr mentions a missing file, unless there is JSON
    /// too. Droid and older versions read the exit code alone.
    fn block(reason: &str) -> Self {
        let stdout = format!("{}\n", json!({"decision": "block", "reason": reason}));
        Self {
            code: 2,
            stdout,
            stderr: format!("{reason}\n"),
        }
    }

    fn to_verdict(verdict: &Verdict) -> Self {
        let report = &verdict.report;
        let summaries: Vec<&str> = report
            .findings
            .iter()
            .take(3)
            .map(|finding| finding.summary.as_str())
            .collect();
        let note = report.notes.first().map_or("", String::as_str);
        match (&verdict.reason, &verdict.gave_up, report.outcome) {
            (Some(reason), ..) => Self::block(reason),
            (_, Some(why), _) => {
                let unsaved = verdict.unsaved.iter().map(String::as_str);
                let rest: Vec<&str> = summaries.into_iter().chain(unsaved).collect();
                Self::tell(&format!(
                    "Maestro let the agent stop with work left, since {why}.\n{}",
                    rest.join("\n")
                ))
            }
            (.., Outcome::NeedsHuman) => {
                Self::tell(&format!("Maestro: this needs a person. {note}"))
            }
            (.., Outcome::Unverified) => {
                Self::tell(&format!("Maestro could not verify the work: {note}"))
            }
            _ => verdict
                .unsaved
                .as_ref()
                .map(|why| Self::tell(&format!("Maestro {why}")))
                .unwrap_or_default(),
        }
    }
}

/// Whether a session of the host `name` may be sent back after the host's process has exited.
#[must_use]
pub fn continues_after_exit(name: &str) -> bool {
    HOSTS
        .iter()
        .any(|host| host.name == name && host.continues_after_exit)
}

/// Answers one hook event. Only a proved finding blocks.
#[must_use]
pub fn answer(host: Host, input: &[u8], gate: Gate, env: &Env) -> Answer {
    match Payload::parse(input) {
        Ok(payload) => {
            dispatch(host, &payload, gate, env).unwrap_or_else(|error| Answer::failure(&error))
        }
        Err(cause) => Answer::failure(&cause),
    }
}

fn dispatch(host: Host, payload: &Payload, gate: Gate, env: &Env) -> Result<Answer, gate::Error> {
    let open = |gate| Session::open(gate, host.name, payload.session_id());
    let is_start = match payload.hook_event_name.as_deref().unwrap_or("Stop") {
        "SessionEnd" => return open(gate)?.end(payload.dir()).map(|()| Answer::default()),
        "SessionStart" => true,
        "Stop" if !payload.is_pause() => false,
        _ => return Ok(Answer::default()),
    };
    let circumstances = (host.describe)(payload, env);
    let headless = is_headless(circumstances.headless, env);
    let session = open(gate.wait_for_ci(headless))?;
    if !acts(headless, &session.settings()?, env) {
        return Ok(Answer::default());
    }
    // Not in `main`, so that a session that is left alone does not pay for it.
    crate::sys::use_builtin_lookups();
    if is_start {
        circumstances
            .start
            .map(|start| session.start(payload.dir(), start))
            .transpose()?;
        return Ok(Answer::default());
    }
    Ok(Answer::to_verdict(&session.stop(&stop_of(
        payload,
        &circumstances,
        &session,
    ))?))
}

fn is_headless(hosts_sign: Option<bool>, env: &Env) -> bool {
    let is_on = |name| {
        env.get(name)
            .is_some_and(|value| switch(value) != Some(false))
    };
    is_on(vars::CLAUDE_CODE_HEADLESS) || hosts_sign.unwrap_or_else(|| is_on(vars::CI))
}

fn acts(headless: bool, settings: &Settings, env: &Env) -> bool {
    headless || !settings.headless_only || env.get(vars::ENFORCE).and_then(switch) == Some(true)
}

fn stop_of(payload: &Payload, circumstances: &Circumstances, session: &Session) -> Stop {
    let transcript = payload.transcript_path.clone();
    let last_message = payload.last_assistant_message.clone();
    let mut stop = Stop::new(payload.dir())
        .continued(payload.stop_hook_active == Some(true))
        .sandboxed(circumstances.sandboxed);
    stop.turn.clone_from(&payload.turn_id);
    if !session.has_start() {
        stop.started_at = circumstances
            .turn_started
            .or_else(|| started_at(transcript.as_deref()?));
    }
    stop.read_only = Box::new(move |since| {
        transcript
            .as_deref()
            .is_some_and(|path| read_only::is_proved(path, since, last_message.as_deref()))
    });
    stop
}

/// What a host's own JSON settings file says, if it can be read.
fn read_settings<T: DeserializeOwned>(file: &Path) -> Option<T> {
    untrusted::from_json(&files::read(file, SETTINGS_LIMIT).ok()?).ok()
}

fn started_at(transcript: &Path) -> Option<Timestamp> {
    Transcript::open(transcript)
        .ok()?
        .header()
        .started_at?
        .try_into()
        .ok()
}

#[cfg(fuzzing)]
pub mod fuzzing {
    pub use super::codex::resume_flags;
    pub use super::read_only::only_reads;

    pub fn payload(input: &[u8]) -> Result<String, String> {
        super::Payload::parse(input).map(|payload| format!("{payload:?}"))
    }
}
