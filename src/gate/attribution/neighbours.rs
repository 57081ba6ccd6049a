//! The other sessions that work, or have just worked, in a work tree. Their records say where their
//! transcripts are, so no daemon has to watch them.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::claims::Claims;
use super::cover::{Cover, Period, shifted};
use crate::Env;
use crate::gate::evidence::{self, Log};
use crate::gate::record::SessionRecord;
use crate::gate::store::{SESSIONS, Store};
use crate::transcripts::timeline::Reading;

/// A session whose record has not changed for this long is not looked at.
const RECENT: SignedDuration = SignedDuration::from_hours(24);
const MOST_RECORDS_READ: usize = 200;
/// A session that has logged nothing for this long is taken to be gone.
pub const SILENCE: SignedDuration = SignedDuration::from_mins(15);

pub struct Neighbour {
    pub id: String,
    pub record: SessionRecord,
    /// `None` if it has no transcript that can be read.
    pub cover: Option<Cover>,
    pub claims: Claims,
    /// When it was at work, or may have been.
    pub presence: Period,
    /// Whether it ended, or met an error, in a turn that the gate never judged.
    pub has_died: bool,
    /// Whether its last turn ended with a stop that found nothing.
    pub has_finished: bool,
}

/// The sessions other than `own_id` that have been in the work tree at `root`, or in one around it.
/// A record shows a visit to another work tree only after a stop, so for the sessions that work in
/// `home` too, their calls are asked.
pub fn find(env: &Env, own_id: Option<&str>, root: &Path, home: Option<&Path>) -> Vec<Neighbour> {
    let Ok(store) = Store::new(env) else {
        return Vec::new();
    };
    let oldest = shifted(Timestamp::now(), -RECENT);
    let recent = store.newest_first(SESSIONS).into_iter();
    let recent = recent.take_while(|(_, modified)| *modified >= oldest);
    let mut neighbours = Vec::new();
    for (id, modified) in recent.take(MOST_RECORDS_READ) {
        if Some(id.as_str()) == own_id {
            continue;
        }
        let Ok(Some(record)) = store.read::<SessionRecord>(SESSIONS, &id) else {
            continue;
        };
        if record.works_in(root) {
            neighbours.push(Neighbour::new(env, id, record, modified));
        } else if home.is_some_and(|home| record.works_in(home)) {
            let neighbour = Neighbour::new(env, id, record, modified);
            if neighbour.claims.within(root).next().is_some() {
                neighbours.push(neighbour);
            }
        }
    }
    neighbours
}

impl Neighbour {
    fn new(env: &Env, id: String, record: SessionRecord, record_modified: Timestamp) -> Self {
        let started = record.start.time.unwrap_or(Timestamp::MIN);
        let mut log = record
            .transcript()
            .map(|path| Log::new(env, Some(&id), path));
        let reading = log.as_mut().map(|log| log.read_on(None));
        let timeline = log.map(Log::into_timeline).unwrap_or_default();
        let last_logged = timeline.last_activity();
        let last_seen = last_logged.unwrap_or(record_modified);

        let is_between_turns = last_logged.is_none() || reading == Some(Reading::Complete);
        let was_let_go = is_between_turns && record.last.is_some() && !record.was_sent_back();
        // A resumed session logs on after its end.
        let has_ended = record.ended_at.is_some_and(|ended| {
            last_logged.is_none_or(|logged| logged <= shifted(ended, SignedDuration::from_secs(1)))
        });
        let has_failed = timeline.ends_in_error();
        let is_over = has_ended || (!record.attended && (was_let_go || has_failed));

        let all_calls = timeline.calls();
        // A resume may have moved its start.
        let first_call = all_calls.first().map(|call| call.began);
        let presence = Period {
            from: first_call.map_or(started, |began| began.min(started)),
            to: if is_over {
                last_seen
            } else {
                shifted(last_seen, SILENCE)
            },
        };
        let mut calls = evidence::calls_since(all_calls, started);
        for call in &mut calls {
            call.ended.get_or_insert(presence.to);
        }
        Self {
            id,
            cover: last_logged.map(|_| Cover::new(&calls)),
            claims: Claims::new(&calls),
            presence,
            has_died: has_failed || (has_ended && !was_let_go),
            has_finished: is_between_turns && !has_failed && record.is_settled(),
            record,
        }
    }
}
