//! Telling the asking agent that a request is over, until it has read the result.
//!
//! A notice is claimed by a process, and the claim lasts as long as that process. So each session
//! hears of a result once, and no crash loses the notice: the next session claims it again.
//! A headless run that a session starts shares its terminal, and must not read its results for it.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use serde_json::{Value, json};

use super::identity::ProcessIdentity;
use super::receipt::{Claim, NoticeState, Notification, Time};
use super::{Error, Id, Receipt, Store};
use crate::files::Lock;
use crate::maestri::canonical_json;

/// One exchange with the agent's session: it is shown a JSON object, and says whether it is idle.
/// If it is, it has also delivered the object's `message`. It shows the person any `warning`.
pub type Exchange<'a> = dyn FnMut(&Value) -> bool + 'a;

/// One session's view of a store.
pub struct Notifier {
    store: Store,
    /// Requests that need no further look in this session.
    done: BTreeSet<Id>,
    warned: BTreeSet<String>,
    /// Tells other notifiers that this terminal has a session.
    session_lock: Option<Lock>,
}

impl Notifier {
    #[must_use]
    pub fn new(store: Store) -> Self {
        Self {
            store,
            done: BTreeSet::new(),
            warned: BTreeSet::new(),
            session_lock: None,
        }
    }

    /// Makes this session known in its terminal. Returns `false` if another one was there first.
    pub fn is_first(&mut self) -> bool {
        if self.session_lock.is_none() {
            match Lock::acquire(&self.store.lock_path("session"), Duration::ZERO) {
                Ok(lock) => self.session_lock = Some(lock),
                // Until its first send, a terminal has no folder for locks.
                Err(error) => return error.kind() != io::ErrorKind::TimedOut,
            }
        }
        true
    }

    /// Ends the requests whose runner has died, and announces each result that is unread.
    pub fn scan(&mut self, exchange: &mut Exchange) {
        let errors = match self.store.ids("json") {
            Ok(ids) => ids
                .into_iter()
                .filter_map(|id| self.visit(id, exchange).err())
                .collect(),
            Err(error) => vec![error],
        };
        for error in errors {
            let warning = format!("Maestri: {error}.");
            // A request may be pruned between the listing and the reading.
            if !matches!(error, Error::Unknown(_)) && self.warned.insert(warning.clone()) {
                exchange(&json!({"warning": warning}));
            }
        }
    }

    fn visit(&mut self, id: Id, exchange: &mut Exchange) -> Result<(), Error> {
        if self.done.contains(&id) {
            return Ok(());
        }
        let receipt = self.store.reconcile(id)?;
        if receipt.notification.state == NoticeState::Acked {
            self.done.insert(id);
        } else if receipt.is_due() {
            // An empty object only asks whether the session is idle.
            let is_idle = exchange(&json!({}));
            if is_idle && self.announce(id, exchange)? {
                self.done.insert(id);
            }
        }
        Ok(())
    }

    /// Claims the notice and offers it. Returns whether it was delivered.
    fn announce(&self, id: Id, exchange: &mut Exchange) -> Result<bool, Error> {
        let pid = std::process::id().cast_signed();
        let claim = ProcessIdentity::of(pid).map(|identity| Claim { pid, identity });
        let mut is_ours = false;
        let receipt = self.store.update(id, |receipt| {
            is_ours = receipt.is_due();
            if is_ours {
                receipt.notification.dispatch(claim);
            }
            Ok(())
        })?;
        if !is_ours {
            return Ok(false);
        }
        let was_sent = exchange(&json!({"message": message(&receipt)}));
        self.store.update(id, |receipt| {
            receipt.notification.record_attempt(was_sent);
            Ok(())
        })?;
        Ok(was_sent)
    }
}

impl Store {
    /// Records that the result has been read, which ends its notices.
    pub(crate) fn acknowledge(&self, id: Id) -> Result<(), Error> {
        let acknowledged = self.update(id, |receipt| {
            receipt.notification.state = NoticeState::Acked;
            receipt.notification.claim = None;
            Ok(())
        });
        acknowledged.map(drop)
    }
}

impl Receipt {
    fn is_due(&self) -> bool {
        let Notification { state, claim, .. } = &self.notification;
        let is_claimed = claim
            .iter()
            .any(|claim| claim.identity.is_alive_as(claim.pid));
        self.terminal.is_some() && *state != NoticeState::Acked && !is_claimed
    }
}

impl Notification {
    fn dispatch(&mut self, claim: Option<Claim>) {
        self.state = NoticeState::Dispatching;
        self.attempts = self.attempts.saturating_add(1);
        self.claim = claim;
    }

    fn record_attempt(&mut self, was_sent: bool) {
        if self.state == NoticeState::Acked {
            return;
        }
        if was_sent {
            self.state = NoticeState::Sent;
            self.sent_at = Some(Time::now());
        } else {
            self.state = NoticeState::Pending;
            self.claim = None;
        }
    }
}

fn message(receipt: &Receipt) -> Value {
    let notice = json!({
        "schema": "mpo.ask-terminal-followup.v1",
        "request_id": receipt.request_id,
        "digest": receipt.digest(),
        "next_action": "Call maestri_ask_request once, with action result and this request_id. \
            Do not resend the prompt.",
    });
    json!({
        "customType": "mpo.ask-terminal",
        "content": canonical_json(notice.clone()),
        "display": true,
        "details": notice,
    })
}
