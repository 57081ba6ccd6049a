//! What the session says that it did, from its transcript.
//!
//! The hooks, `maestro check --session` and `maestro run` each name a [`Source`], and all of it is
//! read here, so they cannot disagree. A transcript may be large, so each stop stores what it has
//! read, and the next goes on from there.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::facts::model::Writes;
use super::store::{Staged, Store, TIMELINES};
use crate::transcripts::Transcript;
use crate::transcripts::timeline::{Call, CallKind, Reading, Stamp, Task, Timeline, TurnEnd};
use crate::{Cancel, Env};

/// How long a host may take to write its last message to the transcript.
const LAG: Duration = Duration::from_millis(1500);
const POLL: Duration = Duration::from_millis(20);
/// A host that has logged nothing this long after the start keeps no transcript that we can read.
const FIRST_WRITE_WITHIN: SignedDuration = SignedDuration::from_secs(5);

/// A turn that ends now was logged just now. Otherwise the transcript goes by another clock, or is
/// no longer written, and its times say nothing of the files.
const LARGEST_SKEW: SignedDuration = SignedDuration::from_mins(10);

/// Where the evidence for one stop is.
#[derive(Clone, Default)]
pub struct Source {
    pub transcript: Option<PathBuf>,
    /// The agent's last message, if the host passed it on. It shows whether the transcript has ended.
    pub last_message: Option<String>,
    /// For a host that passes on no message: the time that shows the same.
    pub logged_by: Option<Timestamp>,
    /// Whether the host may still be writing the transcript.
    pub is_live: bool,
    /// What the caller saw for itself. It outranks the transcript, which shows only what the model
    /// asked for: a call may have been refused, or changed by a hook.
    pub witnessed: Option<Writes>,
    /// The time of an earlier stop, up to which the session is known to have only read.
    pub read_only_until: Option<Timestamp>,
    /// The session's end. Without a transcript, it alone shows that later changes are not its own.
    pub ended_at: Option<Timestamp>,
}

/// What a session did since its start, where the transcript shows that.
pub struct Activity {
    /// The calls that could write. Those that an earlier stop has judged no longer name paths.
    pub calls: Vec<Call>,
    /// How far the transcript had got at that stop.
    pub seen_until: Option<Timestamp>,
}

impl Source {
    pub fn started_at(&self) -> Option<Timestamp> {
        let transcript = Transcript::open(self.transcript.as_ref()?).ok()?;
        transcript.header().started_at?.try_into().ok()
    }

    /// What the session did since `start`, or `None` if nothing shows it. A transcript that has not
    /// appeared yet is waited for only if something `is_at_stake`.
    pub fn activity(
        &self,
        log: Option<&mut Log>,
        start: Timestamp,
        is_at_stake: bool,
        cancel: &Cancel,
    ) -> Option<Activity> {
        let only_read = || Activity {
            calls: Vec::new(),
            seen_until: None,
        };
        if self.witnessed == Some(Writes::None) {
            return Some(only_read());
        }
        if let Some(ended) = self.ended_at
            && self.read_only_until.is_none()
            && !self.transcript.as_deref().is_some_and(Path::exists)
        {
            return Some(Activity {
                calls: vec![Call::unknown(start, Some(ended))],
                seen_until: None,
            });
        }
        let Some(log) = log else {
            return self.read_only_until.map(|_| only_read());
        };
        let since = self.read_only_until.unwrap_or(start);
        let is_complete = self.wait_for_end(log, since, is_at_stake, cancel);
        let mut calls = calls_since(log.stored.timeline.calls(), since);
        tracing::debug!(transcript = ?self.transcript, calls = calls.len(), is_complete, "read the transcript");
        if calls.is_empty() {
            // The transcript may have been deleted since a stop, and what it showed then still holds.
            let is_proved = is_complete || self.read_only_until.is_some();
            return (is_proved && self.witnessed.is_none()).then(only_read);
        }
        if calls.iter().all(|call| call.kind == CallKind::Unknown) {
            return None;
        }
        let last_logged = log.stored.timeline.last_activity()?;
        if self.is_live && Timestamp::now().duration_since(last_logged).abs() > LARGEST_SKEW {
            return None;
        }
        if self.is_live && !is_complete {
            calls.push(Call::unknown(last_logged, None));
        }
        Some(Activity {
            calls,
            seen_until: log.seen_until,
        })
    }

    /// Returns whether the transcript has reached the end of the turn.
    fn wait_for_end(
        &self,
        log: &mut Log,
        since: Timestamp,
        is_at_stake: bool,
        cancel: &Cancel,
    ) -> bool {
        let began = Instant::now();
        let last_message = self.last_message.as_deref();
        let mut reading = log.reading.unwrap_or_else(|| log.read_on(last_message));
        loop {
            let may_yet_end = match reading {
                // After a resume, the turn that has ended may be an earlier one.
                Reading::Complete if log.wrote_only_before(since) => true,
                Reading::Complete if log.stored.timeline.last_activity() < self.logged_by => true,
                Reading::Complete => return true,
                Reading::Lagging => true,
                Reading::Absent if self.logged_by.is_some() => true,
                Reading::Absent => {
                    is_at_stake && Timestamp::now().duration_since(since) < FIRST_WRITE_WITHIN
                }
                Reading::Incomplete | Reading::Unusable => false,
            };
            if !may_yet_end || !self.is_live || began.elapsed() >= LAG || !cancel.sleep(POLL) {
                return false;
            }
            reading = log.read_on(last_message);
        }
    }
}

/// The calls since a session's start. Its transcript may hold earlier ones, from before a resume.
pub fn calls_since(mut calls: Vec<Call>, start: Timestamp) -> Vec<Call> {
    if calls.iter().all(|call| call.began < start) {
        return Vec::new();
    }
    calls.retain(|call| call.ended.unwrap_or(call.began) >= start);
    calls
}

/// A session's transcript, with what earlier stops have read of it.
pub struct Log {
    /// Where that is kept, and under which name.
    place: Option<(Store, String)>,
    stored: StoredTimeline,
    /// The files as they were when what the store holds was read from them.
    loaded: Vec<Stamp>,
    /// What is to be saved, if that has been written since the last reading.
    staged: Option<Staged>,
    seen_until: Option<Timestamp>,
    reading: Option<Reading>,
    path: PathBuf,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredTimeline {
    transcript: String,
    timeline: Timeline,
}

impl Log {
    /// Reads nothing yet.
    pub fn new(env: &Env, session_id: Option<&str>, path: &Path) -> Self {
        Self {
            place: Store::new(env).ok().zip(session_id.map(str::to_owned)),
            stored: StoredTimeline {
                transcript: path.to_string_lossy().into_owned(),
                timeline: Timeline::default(),
            },
            loaded: Vec::new(),
            staged: None,
            seen_until: None,
            reading: None,
            path: path.to_owned(),
        }
    }

    pub fn read_on(&mut self, last_message: Option<&str>) -> Reading {
        if self.reading.is_none() {
            self.load();
        }
        self.staged = None;
        let reading = self.stored.timeline.read_on(&self.path, last_message);
        *self.reading.insert(reading)
    }

    /// What cannot be loaded is read again from the transcript.
    fn load(&mut self) {
        if let Some((store, id)) = &self.place {
            match store.read_unless_damaged::<StoredTimeline>(TIMELINES, id) {
                Ok(Some(stored)) if stored.transcript == self.stored.transcript => {
                    self.stored = stored;
                }
                Ok(_) => {}
                // A newer release wrote it, so it is not ours to replace.
                Err(_) => self.place = None,
            }
        }
        self.seen_until = self.stored.timeline.last_activity();
        self.loaded = self.stored.timeline.stamps();
    }

    fn wrote_only_before(&self, time: Timestamp) -> bool {
        let timeline = &self.stored.timeline;
        timeline.closed_at().is_some_and(|closed| closed < time) && !timeline.calls().is_empty()
    }

    /// What has been read, which is all that is there unless a reading was made earlier.
    pub fn timeline(&mut self) -> &Timeline {
        if self.reading.is_none() {
            self.read_on(None);
        }
        &self.stored.timeline
    }

    pub fn task(&mut self) -> Option<Task> {
        self.timeline().task()
    }

    pub fn turn_end(&mut self) -> Option<TurnEnd> {
        self.timeline();
        self.stored.timeline.turn_end(&self.path)
    }

    pub fn into_timeline(self) -> Timeline {
        self.stored.timeline
    }

    /// Does the slow part of [`save`](Self::save) ahead of time. If it fails, that tries again.
    pub fn prepare_to_save(&mut self) {
        self.staged = self.stage().unwrap_or_default();
    }

    /// Keeps what has been read, without the paths that this stop has dealt with. From now on the
    /// session's record says which files are its own.
    pub fn save(mut self) -> Result<(), Error> {
        if self.staged.is_none() {
            self.staged = self.stage()?;
        }
        self.staged.map_or(Ok(()), Staged::commit)
    }

    /// `None` if there is nothing new to keep.
    fn stage(&self) -> Result<Option<Staged>, Error> {
        let (Some((store, id)), Some(settled)) =
            (&self.place, self.stored.timeline.last_activity())
        else {
            return Ok(None);
        };
        if self.stored.timeline.stamps() == self.loaded {
            return Ok(None);
        }
        let mut compacted = self.stored.clone();
        compacted.timeline.compact(settled);
        store.stage(TIMELINES, id, &compacted).map(Some)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn said(text: &str) -> String {
        let message = json!({"id": text, "content": [{"type": "text", "text": text}]});
        let at = Timestamp::now();
        json!({"type": "assistant", "sessionId": "s", "timestamp": at, "message": message})
            .to_string()
            + "\n"
    }

    #[test]
    fn a_stored_timeline_opens_whole() {
        let text = include_str!("../../hooks-fixtures/formats/gate-timeline-v1.json");
        let stored: StoredTimeline = serde_json::from_str(text).unwrap();
        assert_eq!(stored.timeline.calls().len(), 2);
        let mut written = serde_json::to_value(&stored).unwrap();
        written["schema"] = json!(1);
        assert_eq!(written, serde_json::from_str::<Value>(text).unwrap());
    }

    #[test]
    fn the_last_words_are_found_again_after_the_timeline_was_stored() {
        let dir = tempfile::tempdir().unwrap();
        let (env, path) = (
            Env::default().with("HOME", dir.path()),
            dir.path().join("s.jsonl"),
        );
        std::fs::write(&path, said("Hello.") + "\r\n" + &said("Shall I go on?")).unwrap();
        for _ in 0..2 {
            let mut log = Log::new(&env, Some("s"), &path);
            assert_eq!(
                log.turn_end(),
                Some(TurnEnd::Reply("Shall I go on?".to_owned()))
            );
            log.save().unwrap();
        }
        assert!(dir.path().join(".maestro/gate/timelines/s.json").exists());
    }
}
