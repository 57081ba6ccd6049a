//! Serving an event once, though the user, the project and a plugin may each have a hook for it.
//!
//! No settings file says which of those hooks the host really runs, so they find out from each
//! other. All get the same payload, and the first to bring it serves it. Equal payloads alone prove
//! nothing, since two stops can look alike: a payload is new if its wiring has brought it before.
//!
//! A person may have adapted their own hook. Once it has shown that it runs, the others let it go first.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::session::Session;
use super::store::{EVENTS, Store};
use crate::files::{self, Lock};

/// A prompt, a stop and their waiters can all be under way at once.
const KEPT_EVENTS: usize = 8;
const FILE_LIMIT: u64 = 64 * 1024;
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// The wiring in the person's own settings.
pub const OWN_WIRING: &str = "user";
/// How long the others wait for it. Codex ends a hook after 3 s at the end of a session.
const HEAD_START: Duration = Duration::from_millis(1500);
const TICK: Duration = Duration::from_millis(5);
/// A host runs the hooks of one event together. Much later, an equal payload is another event.
const SAME_EVENT_WITHIN: Duration = Duration::from_mins(5);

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
    /// The event, if other wirings have brought it and `wiring` has not.
    fn brought_by_others(&mut self, digest: &str, wiring: &str) -> Option<&mut HeardEvent> {
        let event = self.events.iter_mut().rfind(|event| event.digest == digest);
        event.filter(|event| !event.wirings.iter().any(|earlier| earlier == wiring))
    }

    fn has_own_wiring(&self) -> bool {
        let mut wirings = self.events.iter().flat_map(|event| &event.wirings);
        wirings.any(|wiring| wiring == OWN_WIRING)
    }

    fn push(&mut self, digest: &str, wiring: &str) {
        if self.events.len() >= KEPT_EVENTS {
            self.events.remove(0);
        }
        self.events.push(HeardEvent {
            digest: digest.to_owned(),
            wirings: vec![wiring.to_owned()],
        });
    }
}

enum Claim {
    Won,
    Lost,
    /// The person's own hook is probably on its way.
    Postponed,
}

impl Session {
    /// Whether this hook is the one to serve the event. In doubt it is, since a stop that nobody
    /// judges is worse than one that is judged twice.
    pub(crate) fn is_first_to_hear(&self, delivery: Delivery, role: Role) -> bool {
        let (Some(id), Ok(store)) = (&self.id, Store::new(&self.options.env)) else {
            return true;
        };
        let Ok(path) = store.prepare(EVENTS, id) else {
            return true;
        };
        let digest = Sha256::new()
            .chain_update([role as u8])
            .chain_update(delivery.payload)
            .finalize();
        let digest = hex::encode(&digest[..16]);
        let began = Instant::now();
        loop {
            let gives_way = delivery.wiring != OWN_WIRING && began.elapsed() < HEAD_START;
            match claim(&path, &digest, delivery.wiring, gives_way) {
                Ok(Claim::Won) | Err(_) => return true,
                Ok(Claim::Lost) => return false,
                Ok(Claim::Postponed) => std::thread::sleep(TICK),
            }
        }
    }
}

fn claim(path: &Path, digest: &str, wiring: &str, gives_way: bool) -> io::Result<Claim> {
    let lock = Lock::acquire(path, LOCK_TIMEOUT)?;
    let stored = files::read_limited(lock.file(), FILE_LIMIT)?;
    let mut heard: Heard = serde_json::from_slice(&stored).unwrap_or_default();
    if heard.schema > EVENTS.version {
        return Ok(Claim::Won);
    }
    heard.schema = EVENTS.version;
    let claim = if let Some(event) = heard.brought_by_others(digest, wiring)
        && !files::is_older_than(path, SAME_EVENT_WITHIN)
    {
        event.wirings.push(wiring.to_owned());
        Claim::Lost
    } else if gives_way && heard.has_own_wiring() {
        return Ok(Claim::Postponed);
    } else {
        heard.push(digest, wiring);
        Claim::Won
    };
    // Every stop pays for this, so it is one write in place. A torn file reads as an empty one.
    let mut bytes = serde_json::to_vec(&heard)?;
    bytes.resize(bytes.len().max(stored.len()), b' ');
    lock.file().write_all_at(&bytes, 0)?;
    Ok(claim)
}
