//! The process that waits beside an idle terminal.
//!
//! The host starts one at each stop, and again whenever one has handed news over. Each takes the
//! place of the one before, and ends with the next prompt, with its session and with its host.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::follow::{self, Followed, Handover};
use super::glance::remember_owners;
use super::handle::Terminal;
use super::news;
use super::offer::{ApiFailure, Wakeup};
use super::state::{Effect, Offer, TerminalState};
use crate::files::Lock;
use crate::gate::error::Error;
use crate::gate::evidence::Log;
use crate::gate::reason;
use crate::gate::record::SessionRecord;
use crate::gate::settings::level::Level;
use crate::gate::store::{self, SESSIONS, Store, WAITERS};
use crate::sys::{self, Process};
use crate::transcripts::timeline::{Call, Reading, Timeline};
use crate::untrusted::safe::{SafeText, text};

const TICK: Duration = Duration::from_millis(200);
/// The hook that judges the same event starts at the same time, and gets this long to show itself.
const HEAD_START: Duration = Duration::from_secs(3);
/// How long another hook or waiter may take to finish with the record.
const HANDOVER: Duration = Duration::from_secs(30);
/// A turn that began without a prompt event counts as running for this long after its last line.
const SILENCE: SignedDuration = SignedDuration::from_mins(2);
/// The pauses after each failure in a row, in seconds. They outlast a laptop's change of network.
const RETRY_SECONDS: [u64; 5] = [15, 30, 60, 120, 300];
/// Past this, the prompt hook is taken to be missing, and each offer would cost a turn.
const MOST_UNANSWERED_OFFERS: u32 = 2;

/// Why the host has started a waiter.
pub enum Cue<'a> {
    Stop,
    /// An earlier waiter has handed news over.
    Handover,
    Failure(&'a ApiFailure),
}

impl Terminal {
    /// Waits until there is news, and returns it. `None` if there will be none from this waiter.
    ///
    /// # Errors
    /// When the record cannot be kept, or a setting is wrong.
    pub fn wait(&self, dir: &Path, cue: &Cue, host: Process) -> Result<Option<Wakeup>, Error> {
        let Some(state) = self.state()? else {
            return Ok(None);
        };
        let is_needed = match cue {
            Cue::Failure(failure) => return self.plan_resume(&state, failure),
            Cue::Stop => {
                state.level() > Level::Off
                    || state.task.queued_marker.is_some()
                    || state.open_watch().is_some()
            }
            Cue::Handover => self.stays_idle()?,
        };
        if !is_needed {
            return Ok(None);
        }
        sys::use_builtin_lookups();
        let id = uuid::Uuid::new_v4().to_string();
        self.update(|state| state.waiter = Some(id.clone()))?;
        let store = Store::new(&self.session.options.env)?;
        let record_path = store.path(SESSIONS, self.session.id());
        let lock_path = store.prepare(WAITERS, self.session.id())?;
        let cancel = &self.session.options.cancel;
        std::thread::scope(|scope| {
            let _ends_the_lookout = cancel.on_drop();
            scope.spawn(|| self.look_out(&id, host, &record_path));
            // The waiter before this one has seen the new id by now, or is about to.
            let _only_one = Lock::acquire(&lock_path, HANDOVER)
                .map_err(|error| store::unwritable(&lock_path, &error))?;
            self.serve(&id, dir)
        })
    }

    /// Whether the prompt hook withholds the turn that the last waiter's news has started.
    fn stays_idle(&self) -> Result<bool, Error> {
        let began = Instant::now();
        while let Some(state) = self.state()? {
            if state.offer.is_none() {
                let has_work = state.open_watch().is_some() || state.resume_at.is_some();
                return Ok(state.idle_since.is_some() && has_work);
            }
            if began.elapsed() > HANDOVER || !self.session.options.cancel.sleep(TICK) {
                break;
            }
        }
        Ok(false)
    }

    /// Cancels the waiter `id` once its host is gone or it has been dismissed. A host that is killed
    /// sends no signal.
    fn look_out(&self, id: &str, host: Process, record_path: &Path) {
        let cancel = &self.session.options.cancel;
        let mut version = None;
        while host.is_running() {
            // A record may be large, and each write makes a new file.
            let file = record_path.metadata().ok();
            let current = file.map(|file| (file.ino(), file.mtime(), file.mtime_nsec()));
            if current != version || current.is_none() {
                version = current;
                if !matches!(self.state(), Ok(Some(state)) if state.waiter.as_deref() == Some(id)) {
                    break;
                }
            }
            if !cancel.sleep(TICK) {
                return;
            }
        }
        cancel.cancel();
    }

    fn serve(&self, id: &str, dir: &Path) -> Result<Option<Wakeup>, Error> {
        let cancel = &self.session.options.cancel;
        let began = Instant::now();
        let mut retries = RETRY_SECONDS.iter();
        let mut pause = Duration::ZERO;
        while cancel.sleep(pause) {
            pause = 2 * TICK;
            let record = self.session.record()?.unwrap_or_default();
            let state = record.terminal.clone().unwrap_or_default();
            if state.unanswered_offers >= MOST_UNANSWERED_OFFERS {
                break;
            }
            if state.idle_since.is_none() || state.offer.is_some() {
                continue;
            }
            let asked_at = Instant::now();
            let followed = match (state.resume_at, state.open_watch()) {
                (None, None) if began.elapsed() >= HEAD_START => break,
                (None, None) => continue,
                (Some(time), _) if Timestamp::now() < time => continue,
                _ if self.has_unseen_turn(&record, &state) => continue,
                (Some(_), _) if self.has_moved_past_error(&record) => {
                    self.update(|state| state.resume_at = None)?;
                    continue;
                }
                (Some(_), _) => self.resume(&state)?,
                (None, Some(watch)) => self.follow(&record, watch, dir)?,
            };
            if cancel.is_cancelled() || self.has_unseen_turn(&record, &state) {
                continue;
            }
            let followed = match followed {
                Followed::Failed(cause) => {
                    // A wait that went on for minutes had its answers until now.
                    if asked_at.elapsed() > Duration::from_mins(5) {
                        retries = RETRY_SECONDS.iter();
                    }
                    if let Some(&seconds) = retries.next() {
                        pause = Duration::from_secs(seconds);
                        continue;
                    }
                    give_up(&state, &cause)
                }
                followed => followed,
            };
            if let Some(wakeup) = self.conclude(id, &state, followed)? {
                return Ok(Some(wakeup));
            }
        }
        Ok(None)
    }

    /// Stores what came of the wait, unless the terminal has moved on from `seen`.
    fn conclude(
        &self,
        id: &str,
        seen: &TerminalState,
        followed: Followed,
    ) -> Result<Option<Wakeup>, Error> {
        self.session.update(|record, _| {
            let state = record.terminal.as_mut()?;
            if state.waiter.as_deref() != Some(id) || state.idle_since != seen.idle_since {
                return None;
            }
            let Followed::News(news) = followed else {
                state.watch.as_mut()?.is_over = true;
                return None;
            };
            let Handover {
                offer,
                wakeup,
                work_tree,
            } = *news;
            state.offer = Some(offer);
            if let Some(work_tree) = &work_tree {
                remember_owners(record, work_tree);
            }
            Some(wakeup)
        })
    }

    fn resume(&self, state: &TerminalState) -> Result<Followed, Error> {
        let number = state.task.continuations + 1;
        let max = self.session.settings()?.max_continuations;
        let line = format!("resuming after the API error ({number} of {max}).");
        let wakeup = Wakeup {
            text: reason::resume(number, max),
            needs_person: false,
        };
        let offer = Offer::new(line, Vec::new(), Effect::Resume);
        Ok(Followed::News(Box::new(Handover {
            offer,
            wakeup,
            work_tree: None,
        })))
    }

    /// Some turns begin without a prompt event, such as one for a prompt that was queued.
    fn has_unseen_turn(&self, record: &SessionRecord, state: &TerminalState) -> bool {
        let Some((Reading::Lagging, timeline)) = self.read_transcript(record) else {
            return false;
        };
        let is_recent = |time| Timestamp::now().duration_since(time) < SILENCE;
        let is_new = |call: &Call| Some(call.began) > state.idle_since;
        timeline.last_activity().is_some_and(is_recent) || timeline.calls().iter().any(is_new)
    }

    /// Such a turn may also have come and been interrupted, and then nothing is left to resume.
    fn has_moved_past_error(&self, record: &SessionRecord) -> bool {
        let read = self.read_transcript(record);
        read.is_some_and(|(reading, timeline)| {
            reading == Reading::Lagging && !timeline.ends_in_error()
        })
    }

    fn read_transcript(&self, record: &SessionRecord) -> Option<(Reading, Timeline)> {
        let path = self.session.transcript.as_deref().or(record.transcript())?;
        let mut log = Log::new(&self.session.options.env, self.session.id.as_deref(), path);
        Some((log.read_on(None), log.into_timeline()))
    }
}

fn give_up(state: &TerminalState, cause: &SafeText) -> Followed {
    let Some(watch) = state.open_watch() else {
        return Followed::Over;
    };
    let branch = news::branch_name(watch);
    let line = text!("no longer watching {branch}: {cause}.", branch, cause);
    follow::notice(line, Vec::new(), Effect::LastNotice, true)
}
