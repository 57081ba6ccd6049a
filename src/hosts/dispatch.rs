//! Serving one hook event, for any host.

use std::path::Path;

use tracing::debug;

use super::{EventKind, HookEvent, Host, Mode, Reply, Turn};
use crate::gate::{self, Gate, Session, Stop, switch};
use crate::{Env, sys, vars};

/// Answers the event that `host` wrote to a hook's stdin. Only a proved finding blocks.
#[must_use]
pub fn handle(host: &dyn Host, input: &[u8], gate: Gate, env: &Env) -> Reply {
    let event = match host.decode(input, env) {
        Ok(event) => event,
        Err(error) => return Reply::failure(&error),
    };
    dispatch(host, &event, gate, env).unwrap_or_else(|error| Reply::failure(&error))
}

fn dispatch(
    host: &dyn Host,
    event: &HookEvent,
    gate: Gate,
    env: &Env,
) -> Result<Reply, gate::Error> {
    match &event.kind {
        EventKind::SessionStart {
            mode,
            start,
            transcript,
        } => {
            let Some(session) = open_if_gated(host, event, *mode, gate, env)? else {
                return Ok(Reply::Allow);
            };
            if let Some(start) = start {
                let session = session.logged_in(transcript.as_deref());
                session.start(&event.dir, *start)?;
            } else {
                debug!("the baseline stays: the session only compacted or reloaded");
            }
            Ok(Reply::Allow)
        }
        EventKind::Stop { mode, turn } => {
            let Some(session) = open_if_gated(host, event, *mode, gate, env)? else {
                return Ok(Reply::Allow);
            };
            let verdict = session.stop(&stop_of(&event.dir, turn))?;
            Ok(Reply::from_verdict(&verdict))
        }
        EventKind::SessionEnd => {
            open(host, event, gate)?.end(&event.dir)?;
            Ok(Reply::Allow)
        }
        EventKind::Pause => {
            debug!("left alone: the agent only pauses, for a plan or a background task");
            Ok(Reply::Allow)
        }
        EventKind::Other => {
            debug!("left alone: this is not the main agent's start, final stop or end");
            Ok(Reply::Allow)
        }
    }
}

fn open(host: &dyn Host, event: &HookEvent, gate: Gate) -> Result<Session, gate::Error> {
    gate.into_session(host.info().name, event.session_id.as_deref())
}

/// The event's session, or `None` if the gate leaves such a session alone.
fn open_if_gated(
    host: &dyn Host,
    event: &HookEvent,
    mode: Mode,
    gate: Gate,
    env: &Env,
) -> Result<Option<Session>, gate::Error> {
    let headless = is_headless(mode, env);
    let session = open(host, event, gate.wait_for_ci(headless))?;
    let enforced = env.get(vars::ENFORCE).and_then(switch) == Some(true);
    debug!(
        host = host.info().name,
        ?mode,
        headless,
        enforced,
        "opened the session"
    );
    // The settings are read only if they decide, so that the gate itself meets and logs a wrong one.
    if !headless && !enforced && session.settings()?.headless_only {
        debug!("left alone: the session is interactive, and MAESTRO_ENFORCE=1 is not set");
        return Ok(None);
    }
    // This is not done in `main`, so that a session that is left alone does not pay for it.
    sys::use_builtin_lookups();
    Ok(Some(
        session.attended(mode == Mode::Interactive && !headless),
    ))
}

fn is_headless(mode: Mode, env: &Env) -> bool {
    let is_on = |name| {
        env.get(name)
            .is_some_and(|value| switch(value) != Some(false))
    };
    if is_on(vars::CLAUDE_CODE_HEADLESS) {
        return true;
    }
    match mode {
        Mode::Headless => true,
        Mode::Interactive => false,
        Mode::Unknown => is_on(vars::CI),
    }
}

/// What the gate is told about a turn that ends in `dir`.
pub(super) fn stop_of(dir: &Path, turn: &Turn) -> Stop {
    let mut stop = Stop::new(dir)
        .continued(turn.continued)
        .sandboxed(turn.sandboxed)
        .evidence(turn.transcript.as_deref(), turn.last_message.as_deref());
    stop.turn.clone_from(&turn.id);
    stop.started_at = turn.started_at;
    stop
}
