//! Serving one hook event, for any host.

use std::path::Path;

use tracing::debug;

use super::{EventKind, HookEvent, Host, Mode, Reply, Turn};
use crate::env::switch;
use crate::gate::hearing::{Delivery, Role};
use crate::gate::log::Event;
use crate::gate::settings::Level;
use crate::gate::terminal::{Admission, Terminal};
use crate::gate::{self, Gate, Session, Stop, is_enforced};
use crate::{Env, sys, vars};

/// Answers the event that `host` wrote to a hook's stdin. Only a proved finding blocks.
#[must_use]
pub fn handle(host: &dyn Host, delivery: Delivery, gate: Gate, env: &Env) -> Reply {
    let event = match host.decode(delivery.payload, env) {
        Ok(event) => event,
        Err(error) => return Reply::failure(&error),
    };
    dispatch(host, &event, delivery, gate, env).unwrap_or_else(|error| Reply::failure(&error))
}

fn dispatch(
    host: &dyn Host,
    event: &HookEvent,
    delivery: Delivery,
    gate: Gate,
    env: &Env,
) -> Result<Reply, gate::Error> {
    if matches!(event.kind, EventKind::Other | EventKind::Failure(_)) {
        debug!("left alone: this is not the main agent's start, prompt, final stop or end");
        return Ok(Reply::Allow);
    }
    let headless = is_headless(event.mode, env);
    let session = open(host, event, gate.wait_for_ci(headless))?
        .headless(headless)
        .attended(event.mode == Mode::Interactive && !headless);
    debug!(host = host.info().name, mode = ?event.mode, headless, "opened the session");
    if may_act_on(event, &session, headless, env) && !session.is_first_to_hear(delivery, Role::Gate)
    {
        debug!("left alone: another of Maestro's hooks serves this event");
        return Ok(Reply::Allow);
    }
    let terminal = (!headless && event.session_id.is_some()).then(|| {
        let can_wake = host.info().can_wake && event.mode == Mode::Interactive;
        Terminal::new(session.clone(), can_wake)
    });
    let dir = &event.dir;
    match (&event.kind, terminal) {
        (EventKind::SessionStart(Some(start)), _) => {
            if is_gated(&session, headless, env)? {
                session.start(dir, *start)?;
            }
        }
        (EventKind::SessionStart(None), _) => {
            debug!("the baseline stays: the session only compacted or reloaded");
        }
        (EventKind::Prompt(prompt), Some(terminal)) => {
            let briefing = terminal.begin_task(dir, prompt)?;
            return Ok(briefing.map_or(Reply::Allow, Reply::Brief));
        }
        (EventKind::Notice(turn), Some(terminal)) => terminal.resume_task(turn.as_deref())?,
        (EventKind::Wake(turn), Some(terminal)) => {
            // A wake that cannot be shown to hold must not start a turn.
            return Ok(match terminal.admit(dir, turn.as_deref()) {
                Ok(Admission::Admit(message)) => Reply::Warn(message),
                Ok(Admission::Withhold(message)) => Reply::Withhold(message),
                Err(error) => Reply::Withhold(format!("Maestro dropped its news: {error}")),
            });
        }
        (EventKind::Stop(turn), terminal) => {
            let stop = stop_of(dir, event.transcript.as_deref(), turn);
            if let Some(terminal) = terminal
                && let Some(answer) = terminal.stop(&stop, turn.pause.as_ref())?
            {
                return Ok(Reply::InTerminal(answer));
            }
            if !is_gated(&session, headless, env)? {
                return Ok(Reply::Allow);
            }
            let Some(pause) = &turn.pause else {
                return Ok(Reply::from_verdict(&session.stop(&stop)?));
            };
            debug!("left alone: the agent only pauses, for a plan or a background task");
            session.log_event(Event::Deferred, dir, pause.note());
        }
        (EventKind::SessionEnd, _) => session.end(dir)?,
        (EventKind::CutShort(cause), _) => {
            session.end_because(dir, Some(cause))?;
            return Ok(Reply::Warn(format!("Maestro: {cause}")));
        }
        _ => debug!("left alone: only a terminal has tasks"),
    }
    Ok(Reply::Allow)
}

pub(super) fn open(host: &dyn Host, event: &HookEvent, gate: Gate) -> Result<Session, gate::Error> {
    let session = gate.into_session(host.info().name, event.session_id.as_deref())?;
    Ok(session.logged_in(event.transcript.as_deref()))
}

/// False for the starts, prompts and stops of a terminal that is left alone, which write nothing.
fn may_act_on(event: &HookEvent, session: &Session, headless: bool, env: &Env) -> bool {
    let always_matters = match &event.kind {
        EventKind::Prompt(prompt) => prompt.marker > Some(Level::Off),
        EventKind::SessionEnd | EventKind::CutShort(_) => true,
        _ => false,
    };
    if always_matters || headless || is_enforced(env) || session.has_record() {
        return true;
    }
    !matches!(session.settings(), Ok(settings) if settings.interactive_level == Level::Off)
}

/// Whether the gate acts on a session of which it has seen no prompt.
fn is_gated(session: &Session, headless: bool, env: &Env) -> Result<bool, gate::Error> {
    // The settings are read only if they decide, so that the gate itself meets and logs a wrong one.
    if !headless && !is_enforced(env) && session.settings()?.interactive_level == Level::Off {
        debug!("left alone: the session is interactive, and the level for those is off");
        return Ok(false);
    }
    // This is not done in `main`, so that a session that is left alone does not pay for it.
    sys::use_builtin_lookups();
    Ok(true)
}

pub(super) fn is_headless(mode: Mode, env: &Env) -> bool {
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
pub(super) fn stop_of(dir: &Path, transcript: Option<&Path>, turn: &Turn) -> Stop {
    let mut stop = Stop::new(dir)
        .continued(turn.continued)
        .sandboxed(turn.sandboxed)
        .evidence(transcript, turn.last_message.as_deref())
        .logged_by(turn.logged_by);
    stop.turn.clone_from(&turn.id);
    stop.started_at = turn.started_at;
    stop.is_final = turn.is_final;
    stop.is_uncounted = turn.is_uncounted;
    stop
}
