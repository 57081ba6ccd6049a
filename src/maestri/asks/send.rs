//! Admitting a request: one for each key, and one at a time for each agent.

use super::receipt::Completion;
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
        self.find_earlier(ask)
    }

    /// Records the request and starts its runner, unless another process was first with the key.
    pub(crate) fn send(&self, ask: &Ask, launch: &Launch) -> Result<Receipt, Error> {
        let token = Id::random().to_string();
        let lock = self.lock("create")?;
        if let Some(earlier) = self.find_earlier(ask)? {
            return Ok(earlier);
        }
        self.insert(&Receipt::accept(&self.scope, launch.id, ask, &token))?;
        drop(lock);
        self.launch(launch, token)
    }

    /// The earlier request with this key. If there is none, fails unless the agent is free.
    fn find_earlier(&self, ask: &Ask) -> Result<Option<Receipt>, Error> {
        let Some(first) = self.indexed(ask.key)? else {
            self.check_free(ask.agent)?;
            return Ok(None);
        };
        if first.agent != ask.agent || first.prompt_digest != sha256(ask.prompt) {
            return Err(Error::KeyReused(first.request_id));
        }
        match self.reconcile(first.request_id) {
            // The sender died after it took the key, and before it wrote the receipt.
            Err(Error::Unknown(_)) => {
                let mut ended = first.clone();
                ended.end(Completion::unsent(
                    "record-commit-interrupted",
                    Termination::LaunchUnknown,
                ));
                self.save(&first, ended)
            }
            receipt => receipt,
        }
        .map(Some)
    }

    /// A receipt that cannot be read blocks no agent. The check of its screen still keeps a prompt
    /// from a busy one.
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
