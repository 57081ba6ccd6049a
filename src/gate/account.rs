//! The agent's own account of its turn: its last words, its to-dos, and whether it was cut short.

use std::path::Path;

use jiff::Timestamp;

use super::attribution::neighbours::SILENCE;
use super::evidence::Log;
use super::facts::model::{Evidence, LooseEnds};
use super::record::SessionRecord;
use super::rules::last_words;
use super::stop::Stop;
use crate::Env;
use crate::transcripts::latest_task;
use crate::transcripts::timeline::{Task, TurnEnd};
use crate::untrusted::Redactor;
use crate::untrusted::safe::{SafeText, text};

pub const MID_TURN: &str =
    "It ended in the middle of a turn: it ran out of turns, or was interrupted.";

const MOST_TODOS_NAMED: usize = 5;
const LONGEST_QUOTE: usize = 200;

/// Fills in the parts of `evidence` that say how the turn ended.
pub fn gather(
    env: &Env,
    stop: &Stop,
    record: &SessionRecord,
    log: Option<&mut Log>,
    task: Option<Task>,
    evidence: &mut Evidence,
) {
    evidence.task_number = task.map_or(0, |task| task.number);
    evidence.task_calls = task.map_or(0, |task| task.calls);
    if !stop.evidence.is_live {
        let end = log.and_then(Log::turn_end);
        return recall(env, record, task, end.as_ref(), evidence);
    }
    evidence.cut_short.clone_from(&stop.doubt);
    evidence
        .last_message
        .clone_from(&stop.evidence.last_message);
    if !stop.is_unanswered {
        return;
    }
    if evidence.last_message.is_none()
        && let Some(TurnEnd::Reply(text)) = log.and_then(Log::turn_end)
    {
        evidence.last_message = Some(text);
    }
    if task.is_none_or(|task| task.calls > 0) {
        let transcript = stop.evidence.transcript.as_deref();
        let with_todos = transcript.filter(|_| task.is_some_and(|task| task.has_todos));
        evidence.loose_ends = loose_ends(env, evidence.last_message.as_deref(), with_todos);
    }
}

/// Whether the last words that the host passed on make the transcript worth waiting for.
pub fn needs_transcript(stop: &Stop) -> bool {
    let message = stop.evidence.last_message.as_deref();
    stop.is_unanswered && message.and_then(last_words::classify).is_some()
}

fn loose_ends(env: &Env, message: Option<&str>, with_todos: Option<&Path>) -> Option<LooseEnds> {
    let words = message.and_then(last_words::classify);
    let todos = with_todos.map(latest_task::open_todos).unwrap_or_default();
    if words.is_none() && todos.is_empty() {
        return None;
    }
    let redactor = Redactor::new(env);
    let quote = |raw: &str| redactor.line(raw, LONGEST_QUOTE);
    let named = todos.iter().take(MOST_TODOS_NAMED);
    Some(LooseEnds {
        intent: words.as_ref().map(|words| words.intent),
        sentence: words.map(|words| quote(words.sentence)).unwrap_or_default(),
        todos: named.map(|todo| quote(todo)).collect(),
        todo_count: todos.len(),
        is_last_word: false,
    })
}

/// For a check between stops. What the last stop and the session's end found holds until the
/// transcript shows that the session has gone on.
fn recall(
    env: &Env,
    record: &SessionRecord,
    now: Option<Task>,
    end: Option<&TurnEnd>,
    evidence: &mut Evidence,
) {
    let still_holds = |then: Option<Task>| now.zip(then).is_none_or(|(now, then)| now == then);
    let last = record.last.as_ref().filter(|last| still_holds(last.task));
    evidence.loose_ends = last.and_then(|last| last.loose_ends.clone());
    evidence.cut_short = end.and_then(|end| why_cut_short(env, end));
    if evidence.cut_short.is_none()
        && record.ended_at.is_some()
        && let Some(cut) = &record.cut_short
        && still_holds(cut.task)
    {
        evidence.cut_short = Some(SafeText::line(&cut.cause, 2 * LONGEST_QUOTE));
    }
    let is_mid_turn = now.is_some() && end.is_none() && record.awaits_stop();
    if is_mid_turn
        && !record.attended
        && record.ended_at.is_none()
        && is_silent(record) == Some(true)
    {
        evidence.cut_short = Some(text!(
            "It has logged nothing for a long time in the middle of a turn, and may have been killed."
        ));
    }
}

/// Whether its transcript has not been written to for a long time. `None` without one.
pub fn is_silent(record: &SessionRecord) -> Option<bool> {
    let written = record.transcript()?.metadata().ok()?.modified().ok()?;
    Some(Timestamp::now().duration_since(written.try_into().ok()?) > SILENCE)
}

/// A sentence that names the cause, unless the turn ended with a whole reply.
pub fn why_cut_short(env: &Env, end: &TurnEnd) -> Option<SafeText> {
    match end {
        TurnEnd::Reply(_) => None,
        TurnEnd::Error(message) => Some(text!(
            "The last request to the model failed: {message}",
            message = SafeText::redacted_line(&Redactor::new(env), message, LONGEST_QUOTE)
        )),
        TurnEnd::CutOff => Some(text!(
            "The model's last reply was cut off at its output limit."
        )),
    }
}
