//! What the session says that it did, from its transcript.
//!
//! The hooks, `maestro check --session` and `maestro run` each name a [`Source`], and all of it is
//! read here, so they cannot disagree. A transcript may be large, so each question is asked only
//! when something depends on it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::facts::model::Writes;
use crate::Cancel;
use crate::transcripts::{self, EventKind, Transcript};

/// How long a host may take to write its last message to the transcript.
const LAG: Duration = Duration::from_millis(1500);
const POLL: Duration = Duration::from_millis(50);
/// A host that has logged nothing this long after the start keeps no transcript that we can read.
const FIRST_WRITE_WITHIN: SignedDuration = SignedDuration::from_secs(5);

/// Where the evidence for one stop is.
#[derive(Clone, Default)]
pub struct Source {
    pub transcript: Option<PathBuf>,
    /// The agent's last message, if the host passed it on. It shows whether the transcript has ended.
    pub last_message: Option<String>,
    /// Whether the host may still be writing the transcript.
    pub is_live: bool,
    /// What the caller saw for itself. It outranks the transcript, which shows only what the model
    /// asked for: a call may have been refused, or changed by a hook.
    pub witnessed: Option<Writes>,
    /// The time of an earlier stop, up to which the session is known to have only read.
    pub read_only_until: Option<Timestamp>,
}

/// The result of one pass over a transcript.
#[derive(Debug, PartialEq, Eq)]
enum Scan {
    Final(Writes),
    /// The end is missing, and may yet be written.
    Lagging,
}

impl Source {
    pub fn started_at(&self) -> Option<Timestamp> {
        let transcript = Transcript::open(self.transcript.as_ref()?).ok()?;
        transcript.header().started_at?.try_into().ok()
    }

    pub fn last_message(&self) -> Option<String> {
        if self.last_message.is_some() {
            return self.last_message.clone();
        }
        let mut last = None;
        for event in Transcript::open(self.transcript.as_ref()?).ok()? {
            match event.kind {
                EventKind::Assistant(text) => last = Some(text),
                EventKind::Usage(_) => {}
                // What was said before a later call or prompt is not how the turn ended.
                _ => last = None,
            }
        }
        last
    }

    /// Whether any tool call since `since` could write.
    pub fn writes(&self, since: Timestamp, cancel: &Cancel) -> Writes {
        if let Some(writes) = self.witnessed {
            return writes;
        }
        let since = self.read_only_until.unwrap_or(since);
        let writes = match &self.transcript {
            Some(path) => self.scan_until_final(path, since, cancel),
            None => Writes::Unknown,
        };
        tracing::debug!(transcript = ?self.transcript, ?writes, "read the transcript");
        // The transcript may have been deleted since that stop, and then what it showed still holds.
        if writes == Writes::Unknown && self.read_only_until.is_some() {
            return Writes::None;
        }
        writes
    }

    fn scan_until_final(&self, path: &Path, since: Timestamp, cancel: &Cancel) -> Writes {
        let began = Instant::now();
        loop {
            if let Scan::Final(writes) = scan(path, since, self.last_message.as_deref()) {
                return writes;
            }
            if !self.is_live || began.elapsed() >= LAG || !cancel.sleep(POLL) {
                return Writes::Unknown;
            }
        }
    }
}

fn scan(path: &Path, since: Timestamp, last_message: Option<&str>) -> Scan {
    let mut transcript = match Transcript::open(path) {
        Ok(transcript) => transcript,
        Err(error) if is_absent(&error, path) => return nothing_yet(since),
        // Waiting cannot help with a file in another format, or one that we may not read.
        Err(_) => return Scan::Final(Writes::Unknown),
    };
    let (mut has_events, mut has_earlier_writes, mut has_holes) = (false, false, false);
    // The last thing that the agent said, unless something has happened since.
    let mut closing = None;
    while let Some(event) = transcript.next() {
        has_events = true;
        has_holes = transcript.skipped_lines() > 0;
        let at = event.at.and_then(|at| Timestamp::try_from(at).ok());
        match event.kind {
            EventKind::Assistant(text) => closing = Some((text, at)),
            EventKind::ToolCall(call) if call.could_write() => {
                if at.is_none_or(|at| at >= since) {
                    return Scan::Final(Writes::Possible);
                }
                has_earlier_writes = true;
                closing = None;
            }
            EventKind::Usage(_) => {}
            _ => closing = None,
        }
    }
    // A line that cannot be read may have been a call. Only the last can still be half written.
    if has_holes || transcript.skipped_lines() > 1 {
        return Scan::Final(Writes::Unknown);
    }
    // No line can show that a turn without words has ended.
    if last_message.is_some_and(|last| last.trim().is_empty()) {
        return Scan::Final(Writes::Unknown);
    }
    if !has_events {
        return nothing_yet(since);
    }
    let is_complete = closing.is_some_and(|(text, at)| {
        // Writes from before a resume do not count, provided that the transcript has reached it.
        let has_caught_up = !has_earlier_writes || at.is_some_and(|at| at >= since);
        has_caught_up && last_message.is_none_or(|last| is_end_of(last, &text))
    });
    if is_complete && transcript.skipped_lines() == 0 {
        Scan::Final(Writes::None)
    } else {
        Scan::Lagging
    }
}

/// For a transcript that does not even hold the prompt.
fn nothing_yet(since: Timestamp) -> Scan {
    if Timestamp::now().duration_since(since) < FIRST_WRITE_WITHIN {
        Scan::Lagging
    } else {
        Scan::Final(Writes::Unknown)
    }
}

/// A message of several blocks has a line for each, so the last line holds only its end.
fn is_end_of(message: &str, block: &str) -> bool {
    !block.trim().is_empty() && message.trim_end().ends_with(block.trim())
}

fn is_absent(error: &transcripts::Error, path: &Path) -> bool {
    match error {
        transcripts::Error::Empty(_) => true,
        transcripts::Error::Unreadable { cause, .. } => {
            cause.kind() == ErrorKind::NotFound && path.parent().is_some_and(Path::is_dir)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const UNKNOWN: Scan = Scan::Final(Writes::Unknown);

    fn said(text: &str) -> String {
        let message = json!({"id": text, "content": [{"type": "text", "text": text}]});
        json!({"type": "assistant", "sessionId": "s", "message": message}).to_string() + "\n"
    }

    /// Scans a file that holds `content`, or is missing, for a session that is `age` seconds old.
    fn scan_of(content: Option<&str>, age: i64) -> Scan {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log.jsonl");
        if let Some(content) = content {
            std::fs::write(&path, content).unwrap();
        }
        let since = Timestamp::now() - SignedDuration::from_secs(age);
        scan(&path, since, Some("Done."))
    }

    #[test]
    fn a_transcript_in_an_unknown_format_is_not_waited_for() {
        let newer = r#"{"_meta":{"version":99}}"#;
        for content in ["plain text\n", "{\"kind\":\"turn\"}\n", "[1]", newer] {
            assert_eq!(scan_of(Some(content), 0), UNKNOWN, "{content}");
        }
    }

    #[test]
    fn damage_that_more_lines_cannot_undo_is_not_waited_for() {
        let before_the_end = said("Hello.") + "{\"torn\n" + &said("Done.");
        assert_eq!(scan_of(Some(&before_the_end), 0), UNKNOWN);
        let twice = said("Hello.") + "{\"torn\n{\"torn\n";
        assert_eq!(scan_of(Some(&twice), 0), UNKNOWN);
    }

    #[test]
    fn a_missing_transcript_is_waited_for_only_in_a_new_session() {
        let without_events = r#"{"type":"user","sessionId":"s"}"#;
        for content in [None, Some(""), Some(without_events)] {
            assert_eq!(scan_of(content, -60), Scan::Lagging);
            assert_eq!(scan_of(content, 60), UNKNOWN);
        }
    }

    #[test]
    fn a_missing_or_half_written_end_is_waited_for() {
        assert_eq!(scan_of(Some(&said("Hello.")), 60), Scan::Lagging);
        let half = said("Hello.") + "{\"type\":\"assis";
        assert_eq!(scan_of(Some(&half), 60), Scan::Lagging);
        let whole = said("Hello.") + &said("Done.");
        let after_the_end = whole.clone() + "{\"type\":\"sys";
        assert_eq!(scan_of(Some(&after_the_end), 60), Scan::Lagging);
        assert_eq!(scan_of(Some(&whole), 60), Scan::Final(Writes::None));
    }

    #[test]
    fn a_last_message_without_words_is_not_waited_for() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, said("Hello.")).unwrap();
        assert_eq!(scan(file.path(), Timestamp::now(), Some(" ")), UNKNOWN);
    }

    #[test]
    fn the_last_message_is_the_hosts_or_else_the_transcripts() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, said("Hello.") + &said("Shall I go on?")).unwrap();
        let mut source = Source {
            transcript: Some(file.path().to_owned()),
            ..Source::default()
        };
        assert_eq!(source.last_message().unwrap(), "Shall I go on?");
        source.last_message = Some("From the host.".to_owned());
        assert_eq!(source.last_message().unwrap(), "From the host.");
    }
}
