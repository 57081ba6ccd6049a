//! Finding the copies that a fork does not mark, by remembering the lines of other logs.

use foldhash::HashSet;

use super::{Agent, Event, Header, Transcript};

/// What the logs read so far have held, in eight bytes an event. Read an original before its forks.
#[derive(Debug, Default)]
pub struct History(HashSet<u64>);

impl History {
    /// Whether such a log can hold another's lines. Only Claude Code forks without saying so.
    #[must_use]
    pub fn may_copy(header: &Header) -> bool {
        header.agent == Agent::Claude || header.parent.is_some()
    }

    /// Adds the lines of `other` unless the two have one in common, and returns whether it did.
    pub fn merge_if_disjoint(&mut self, other: Self) -> bool {
        let is_new = self.0.is_disjoint(&other.0);
        if is_new {
            self.0.extend(other.0);
        }
        is_new
    }

    /// The next event of `transcript`, marked as inherited if it has been met before.
    pub fn next_of(&mut self, transcript: &mut Transcript) -> Option<Event> {
        let (mut event, fingerprint) = transcript.next_with_fingerprint()?;
        if !event.inherited
            && let Some(fingerprint) = fingerprint
        {
            let is_new = self.0.insert(fingerprint);
            event.inherited = !is_new && Self::may_copy(transcript.header());
        }
        Some(event)
    }
}
