//! A session in a terminal, and access to its state.

use std::time::Duration;

use super::state::TerminalState;
use crate::gate::context::Context;
use crate::gate::error::Error;
use crate::gate::session::Session;
use crate::gate::settings::layers::Files;
use crate::gate::settings::level::Level;

/// How long the forge may keep a person waiting for their prompt.
const FORGE_PATIENCE: Duration = Duration::from_secs(8);

pub struct Terminal {
    pub(super) session: Session,
    /// Whether the host runs a waiter. If not, news of a push is looked for at each stop.
    pub(super) can_wake: bool,
}

/// What the gate has to say at a stop.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// The message that sends the agent back.
    pub reason: Option<String>,
    /// For the person. With a reason, it sums that up for a host that does not show it.
    pub message: Option<String>,
    pub needs_person: bool,
}

impl Terminal {
    pub fn new(session: Session, can_wake: bool) -> Self {
        Self {
            session: session.headless(false).attended(true),
            can_wake,
        }
    }

    /// `None` until a prompt has concerned the gate.
    pub(super) fn state(&self) -> Result<Option<TerminalState>, Error> {
        Ok(self.session.record()?.and_then(|record| record.terminal))
    }

    pub(super) fn update<T>(
        &self,
        change: impl FnOnce(&mut TerminalState) -> T,
    ) -> Result<T, Error> {
        let session = &self.session;
        session.update(|record, _| change(record.terminal.get_or_insert_default()))
    }

    /// The person's level as it is now. Unlike the other settings it is not kept from the start,
    /// so that `maestro level` reaches the terminals that are open.
    pub(super) fn default_level(&self) -> Result<Level, Error> {
        let env = &self.session.options.env;
        Ok(Files::read(env, None)?.settings(env)?.interactive_level)
    }

    /// For a check that the person is waiting for.
    pub(super) fn hurried_context(&self) -> Context {
        Context {
            forge_patience: Some(FORGE_PATIENCE),
            ..self.session.options.context()
        }
    }
}
