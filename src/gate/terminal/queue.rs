//! A marker that may never reach the model.
//!
//! Claude Code announces a prompt when it is typed. If a turn is running, the prompt waits in a
//! queue, from which the person can take it back. So its marker counts only once the transcript
//! shows that it was delivered, in that turn or the next.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::handle::Terminal;
use super::state::{QueuedMarker, TerminalState};
use crate::transcripts::{EventKind, Transcript};

/// A host may date a prompt by when it was typed, which is before its hook ran.
const HOOK_DELAY: SignedDuration = SignedDuration::from_secs(10);

impl Terminal {
    /// The queued marker of `state`, if its prompt has been delivered.
    pub(super) fn delivered_marker(&self, state: &TerminalState) -> Option<QueuedMarker> {
        let queued = state.task.queued_marker?;
        let transcript = self.session.transcript.as_deref();
        let is_missing = transcript.is_some_and(|path| lacks(path, queued));
        (!is_missing).then_some(queued)
    }
}

/// False for a transcript that shows no prompt at all, since that proves nothing.
fn lacks(path: &Path, queued: QueuedMarker) -> bool {
    let marker = format!("+{}", queued.level);
    let mut last_lacks_it = false;
    for event in Transcript::open(path).into_iter().flatten() {
        let logged = event.at.and_then(|at| Timestamp::try_from(at).ok());
        let is_new = logged.is_none_or(|at| queued.at.duration_since(at) <= HOOK_DELAY);
        let has_marker = match event.kind {
            EventKind::Human(text) => text.split_whitespace().any(|word| word == marker),
            // A command's arguments may be logged in another form than they were typed in.
            EventKind::Command => is_new,
            _ => continue,
        };
        if has_marker && is_new {
            return false;
        }
        last_lacks_it = !has_marker;
    }
    last_lacks_it
}
