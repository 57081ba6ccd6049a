//! Admitting a request: one for each key, and one at a time for each agent.

use super::receipt::Ending;
use super::{Error, Id, Launch, Receipt, Store};
use crate::maestri::cli::Termination;
use crate::maestri::sha256;

/// What the caller asked for.
pub struct Ask<'a> {
    pub agent: &'a str,
    pub prompt: &'a str,
    pub key: &'a str,
}

impl Store {
    /// The request that was already made with this key. `None` means that a new one may be sent.
    pub(crate) fn replay(&self, ask: &Ask) -> Result<Option<Receipt>, Error> {
        let _lock = self.lock("create")?;
        self.prune()?;
        self.admit(ask)
    }

    /// Records the request and starts its runner, unless another process was first with the key.
    pub(crate) fn send(&self, ask: &Ask, launch: &Launch) -> Result<Receipt, Error> {
        let token = Id::random().to_string();
        let lock = self.lock("create")?;
        if let Some(earlier) = self.admit(ask)? {
            return Ok(earlier);
        }
        self.insert(&Receipt::accept(&self.scope, launch.id, ask, &token))?;
        drop(lock);
        self.launch(launch, token)
    }

    fn admit(&self, ask: &Ask) -> Result<Option<Receipt>, Error> {
        let Some(first) = self.indexed(ask.key)? else {
            return self.check_free(ask.agent).map(|()| None);
        };
        if first.agent != ask.agent || first.prompt_digest != sha256(ask.prompt) {
            return Err(Error::KeyReused(first.request_id));
        }
        match self.reconcile(first.request_id) {
            Err(Error::Unknown(_)) => {
                let mut ended = first.clone();
                ended.end(Ending::unsent(
                    "record-commit-interrupted",
                    Termination::LaunchUnknown,
                ));
                self.save(&first, ended)
            }
            receipt => receipt,
        }
        .map(Some)
    }

    /// A receipt that cannot be read holds no agent: the check of the screen still stands guard.
    fn check_free(&self, agent: &str) -> Result<(), Error> {
        for receipt in self.receipts()?.flatten() {
            let is_open = receipt.agent == agent && receipt.terminal.is_none();
            if is_open && self.reconcile(receipt.request_id)?.terminal.is_none() {
                return Err(Error::AgentTaken(receipt.request_id));
            }
        }
        Ok(())
    }
}
