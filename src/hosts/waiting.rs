//! Serving a hook that the host runs in the background, to wake its terminal with.

use std::io::Write;

use nix::unistd::{Pid, getppid};
use tracing::debug;

use super::dispatch::{is_headless, open};
use super::reply::notification;
use super::{EventKind, HookEvent, Host, Mode, Reply};
use crate::Env;
use crate::gate::hearing::{Delivery, Role};
use crate::gate::log::Event;
use crate::gate::terminal::{Cue, Terminal};
use crate::gate::{self, Gate};
use crate::sys::Process;

/// Waits until there is news for the terminal that wrote the event. Nobody sees any other answer.
#[must_use]
pub fn wait(host: &dyn Host, delivery: Delivery, gate: Gate, env: &Env) -> Reply {
    let Ok(event) = host.decode(delivery.payload, env) else {
        return Reply::Allow;
    };
    // A headless host would wait for this hook.
    let is_terminal = event.mode == Mode::Interactive && !is_headless(event.mode, env);
    if !host.info().can_wake || !is_terminal {
        debug!("left alone: only a terminal is woken");
        return Reply::Allow;
    }
    wait_for_news(host, &event, delivery, gate).unwrap_or(Reply::Allow)
}

fn wait_for_news(
    host: &dyn Host,
    event: &HookEvent,
    delivery: Delivery,
    gate: Gate,
) -> Result<Reply, gate::Error> {
    let cue = match &event.kind {
        EventKind::Stop(_) => Cue::Stop,
        EventKind::Wake(_) => Cue::Handover,
        EventKind::Failure(failure) => Cue::Failure(failure),
        _ => return Ok(Reply::Allow),
    };
    let id = event.host_process.map_or_else(getppid, Pid::from_raw);
    let Some(process) = Process::find(id) else {
        debug!(%id, "left alone: the host is gone");
        return Ok(Reply::Allow);
    };
    let session = open(host, event, gate)?;
    if !session.has_record() || !session.is_first_to_hear(delivery, Role::Waiter) {
        return Ok(Reply::Allow);
    }
    let terminal = Terminal::new(session.clone(), true);
    let wakeup = match terminal.wait(&event.dir, &cue, process) {
        Ok(Some(wakeup)) => wakeup,
        Ok(None) => return Ok(Reply::Allow),
        Err(error) => {
            let note = format!("The wait for news has failed: {error}");
            session.log_event(Event::Waiting, &event.dir, &note);
            return Err(error);
        }
    };
    // Claude Code passes on no notification from a hook in the background, nor from one that
    // withholds a turn.
    if wakeup.needs_person
        && let Some(mut screen) = process.terminal()
    {
        let sequence = notification(&format!("Maestro: {}", wakeup.text));
        let _ = screen.write_all(sequence.as_bytes());
    }
    Ok(Reply::Wake(wakeup.text))
}
