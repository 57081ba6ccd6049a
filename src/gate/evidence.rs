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
/// A host that has written no transcript this long after the start keeps none.
const FIRST_WRITE_WITHIN: SignedDuration = SignedDuration::from_secs(5);

/// Where the evidence for one stop is.
#[derive(Clone, Default)]
pub struct Source {
    pub transcript: Option<PathBuf>,
    /// The agent's last message, if the host passed it on. It shows whether the transcript has ended.
    pub last_message: Option<String>,
    /// Whether the host may still be writing the transcript.
    pub is_live: bool,
    /// The caller's word that the session only read. It counts where the transcript cannot tell.
    pub is_read_only: bool,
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
        let writes = match &self.transcript {
            Some(path) => self.scan_until_final(path, since, cancel),
            None => Writes::Unknown,
        };
        tracing::debug!(transcript = ?self.transcript, ?writes, "read the transcript");
        if writes == Writes::Unknown && self.is_read_only {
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
        Err(error) if is_yet_to_be_written(&error, path, since) => return Scan::Lagging,
        Err(_) => return Scan::Final(Writes::Unknown),
    };
    let mut has_earlier_writes = false;
    // The last thing that the agent said, unless something has happened since.
    let mut closing = None;
    for event in transcript.by_ref() {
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
    let is_complete = closing.is_some_and(|(text, at)| {
        // Writes from before a resume do not count, provided that the transcript has reached it.
        let has_caught_up = !has_earlier_writes || at.is_some_and(|at| at >= since);
        has_caught_up && last_message.is_none_or(|last| is_end_of(last, &text))
    });
    // A line that cannot be read may have been a call. Only the last can still be half written.
    match (is_complete, transcript.skipped_lines()) {
        (true, 0) => Scan::Final(Writes::None),
        (false, 0 | 1) => Scan::Lagging,
        _ => Scan::Final(Writes::Unknown),
    }
}

/// A message of several blocks has a line for each, so the last line holds only its end.
fn is_end_of(message: &str, block: &str) -> bool {
    !block.trim().is_empty() && message.trim_end().ends_with(block.trim())
}

/// Waiting cannot help with a file in another format, or one that we may not read.
fn is_yet_to_be_written(error: &transcripts::Error, path: &Path, since: Timestamp) -> bool {
    let is_absent = match error {
        transcripts::Error::Empty(_) => true,
        transcripts::Error::Unreadable { cause, .. } => {
            cause.kind() == ErrorKind::NotFound && path.parent().is_some_and(Path::is_dir)
        }
        _ => false,
    };
    is_absent && Timestamp::now().duration_since(since) < FIRST_WRITE_WITHIN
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
        for content in [None, Some("")] {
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
        assert_eq!(scan_of(Some(&whole), 60), Scan::Final(Writes::None));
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
