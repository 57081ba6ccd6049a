//! Gemini CLI's hook events.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{INFO, launch};
use crate::gate::{Pause, Start};
use crate::hosts::caller::Caller;
use crate::hosts::folder::setting;
use crate::hosts::payload::{self, Payload};
use crate::hosts::{EventKind, HookEvent, Mode, PayloadError, Turn};
use crate::transcripts::locate::is_named_after;
use crate::{Env, files, untrusted, vars};

/// More than the rows that follow a failed request.
const TAIL_BYTES: u64 = 16 << 10;

/// `user_dir` is the folder of the user's settings, if there is one.
pub fn decode(input: &[u8], user_dir: Option<&Path>, env: &Env) -> Result<HookEvent, PayloadError> {
    let mut payload: Payload = payload::parse(input)?;
    let caller = Caller::find(INFO.program, &launch::GRAMMAR);
    let kind = match payload.event_name() {
        "SessionStart" => {
            if payload.start() == Some(Start::Resume) {
                payload.transcript_path = resumed_transcript(&payload);
            }
            EventKind::SessionStart(payload.start())
        }
        _ if env.get(vars::SUPERVISED).is_some() => EventKind::Other,
        "BeforeAgent" if !payload.repeats_block() => EventKind::Prompt(payload.typed_prompt()),
        // In a terminal, a turn that a failed request has ended fires this event too.
        "AfterAgent" | "Stop"
            if !payload
                .transcript_path
                .as_deref()
                .is_some_and(ends_in_error) =>
        {
            let log = payload.transcript_path.as_deref();
            let is_planning = caller.as_ref().is_some_and(|caller| {
                caller.arguments.has("-p --prompt") && launch::is_planning(&caller.arguments, log)
            });
            // The payload has all the replies of the task in one, so the last is left to the log.
            EventKind::Stop(Turn {
                is_uncounted: true,
                sandboxed: is_sandboxed(user_dir, payload.dir()),
                pause: is_planning.then_some(Pause::Plan),
                ..payload.turn()
            })
        }
        "SessionEnd" => EventKind::SessionEnd,
        _ => EventKind::Other,
    };
    Ok(payload.into_event(caller.as_ref().map_or(Mode::Unknown, mode), kind))
}

fn mode(caller: &Caller) -> Mode {
    match caller.mode(caller.arguments.has("-p --prompt")) {
        // On a terminal, a bare prompt runs headless only if `CI` is set.
        Mode::Interactive if !caller.arguments.operands.is_empty() => Mode::Unknown,
        mode => mode,
    }
}

/// Under `--sandbox` the hooks run inside it too, so only this setting leaves them outside one.
pub fn is_sandboxed(user_dir: Option<&Path>, cwd: &Path) -> bool {
    let dirs = user_dir
        .map(Path::to_owned)
        .into_iter()
        .chain([cwd.join(".gemini")]);
    let mut files = dirs.map(|dir| dir.join("settings.json"));
    files.any(|file| setting(&file, "/security/toolSandboxing") == true)
}

/// A resume announces a new log and then drops it, to go on with the oldest one of that name.
fn resumed_transcript(payload: &Payload) -> Option<PathBuf> {
    let (announced, id) = (
        payload.transcript_path.as_ref()?,
        payload.session_id.as_ref()?,
    );
    let entries = announced.parent()?.read_dir().ok()?.flatten();
    let logs = entries.map(|entry| entry.path());
    logs.filter(|log| is_named_after(log, id)).min()
}

fn ends_in_error(log: &Path) -> bool {
    let tail = || {
        let mut file = files::open_regular(log)?;
        file.seek(SeekFrom::Start(
            file.metadata()?.len().saturating_sub(TAIL_BYTES),
        ))?;
        let mut tail = Vec::new();
        file.take(TAIL_BYTES).read_to_end(&mut tail).map(|_| tail)
    };
    let tail = tail().unwrap_or_default();
    let lines = tail.trim_ascii_end().rsplit(|byte| *byte == b'\n');
    let mut rows = lines.map(|line| untrusted::from_json::<Value>(line).unwrap_or_default());
    let last = rows.find(|row| row["type"] != "info" && row["$set"].is_null());
    last.is_some_and(|row| row["type"] == "error" || row["$rewindTo"].is_string())
}
