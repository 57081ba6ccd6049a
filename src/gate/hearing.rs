//! Serving an event once, though the user, the project and a plugin may each have a hook for it.
//!
//! No settings file says which of those hooks the host really runs, so they find out from each
//! other. All get the same payload, and the first to bring it serves it. Equal payloads alone prove
//! nothing, since two stops can look alike: a payload is new if its wiring has brought it before.

use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::session::Session;
use super::store::{EVENTS, Store};
use crate::files::{self, Lock};

/// A prompt, a stop and their waiters can all be under way at once.
const KEPT_EVENTS: usize = 8;
const FILE_LIMIT: u64 = 64 * 1024;
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// An event, as one hook has got it.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    /// What the host has written to its stdin.
    pub payload: &'a [u8],
    /// The name of the place where the hook is wired.
    pub wiring: &'a str,
}

/// A host gives one payload to a hook of each kind.
#[derive(Clone, Copy)]
pub enum Role {
    Gate,
    Waiter,
}

#[derive(Default, Serialize, Deserialize)]
struct Heard {
    schema: u32,
    /// Oldest first.
    events: Vec<HeardEvent>,
}

#[derive(Serialize, Deserialize)]
struct HeardEvent {
    digest: String,
    wirings: Vec<String>,
}

impl Heard {
    /// Returns whether the event is a new one.
    fn add(&mut self, digest: String, wiring: &str) -> bool {
        if let Some(event) = self.events.iter_mut().rfind(|event| event.digest == digest)
            && !event.wirings.iter().any(|earlier| earlier == wiring)
        {
            event.wirings.push(wiring.to_owned());
            return false;
        }
        if self.events.len() >= KEPT_EVENTS {
            self.events.remove(0);
        }
        let wirings = vec![wiring.to_owned()];
        self.events.push(HeardEvent { digest, wirings });
        true
    }
}

impl Session {
    /// Whether this hook is the one to serve the event. In doubt it is, since a stop that nobody
    /// judges is worse than one that is judged twice.
    pub(crate) fn is_first_to_hear(&self, delivery: Delivery, role: Role) -> bool {
        self.id.is_none() || self.hear(delivery, role).unwrap_or(true)
    }

    fn hear(&self, delivery: Delivery, role: Role) -> io::Result<bool> {
        let path = Store::new(&self.options.env)
            .and_then(|store| store.prepare(EVENTS, self.id()))
            .map_err(io::Error::other)?;
        let lock = Lock::acquire(&path, LOCK_TIMEOUT)?;
        let stored = files::read_limited(lock.file(), FILE_LIMIT)?;
        let mut heard: Heard = serde_json::from_slice(&stored).unwrap_or_default();
        if heard.schema > EVENTS.version {
            return Ok(true);
        }
        heard.schema = EVENTS.version;
        let digest = Sha256::new()
            .chain_update([role as u8])
            .chain_update(delivery.payload)
            .finalize();
        let is_new = heard.add(hex::encode(&digest[..16]), delivery.wiring);

        // Every stop pays for this, so it is one write in place. A torn file reads as an empty one.
        let mut bytes = serde_json::to_vec(&heard)?;
        bytes.resize(bytes.len().max(stored.len()), b' ');
        lock.file().write_all_at(&bytes, 0)?;
        Ok(is_new)
    }
}
