//! What an agent's last message ends on, read from its wording alone.
//!
//! The setting is a run with nobody there to answer. Sending the agent back by mistake costs more
//! than a miss, so every rule needs a known English phrase, and a doubtful ending gives `None`.

mod announcement;
mod hard_to_undo;
mod markdown;
// The formatter would give each phrase a line of its own.
#[rustfmt::skip]
mod phrases;
mod progress;
mod proposal;
mod question;
mod request;
mod sentences;
#[cfg(test)]
mod tests;
mod words;

use crate::gate::facts::model::Intent;
use markdown::Kind;
use proposal::Question;
use sentences::Sentence;
use words::Words;

/// Only this many bytes at the end of a message are read, which bounds the time of a call.
const TAIL_BYTES: usize = 2048;
/// A question followed by more sentences of prose than this is not what the message ends on.
const MAX_REMARKS: usize = 3;
/// The same for the sentences of a list, which may hold the question's options.
const MAX_LISTED: usize = 16;
/// How many sentences before a request for leave may describe what the leave is for.
const PLAN_SENTENCES: usize = 10;

/// How a message ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastWords<'a> {
    /// What it wants.
    pub intent: Intent,
    /// The sentence that shows it, a slice of the message.
    pub sentence: &'a str,
}

/// How `message` ends. A report, advice, an offer of extra work and a wait all give `None`.
#[must_use]
pub fn classify(message: &str) -> Option<LastWords<'_>> {
    let message = message.trim();
    if message.starts_with(['{', '[']) && message.ends_with(['}', ']']) {
        return None;
    }
    let start = message.ceil_char_boundary(message.len().saturating_sub(TAIL_BYTES));
    let tail = &message[start..];
    let sentences = sentences::split(&markdown::blocks(tail, start > 0));
    let (intent, at) =
        closing_question(tail, &sentences).or_else(|| announcement::closing(&sentences))?;
    let sentence = sentences[at].text;
    Some(LastWords { intent, sentence })
}

/// The weightiest of the questions that the message ends on, and its index. One that needs a
/// person outranks a request for leave beside it, since going on would mean guessing the answer.
fn closing_question(tail: &str, sentences: &[Sentence]) -> Option<(Intent, usize)> {
    let (mut leave, mut opinion) = (None, None);
    let (mut remarks, mut listed) = (0, 0);
    for (at, sentence) in sentences.iter().enumerate().rev() {
        if sentence.kind == Kind::Other || remarks > MAX_REMARKS || listed > MAX_LISTED {
            break;
        }
        match question::read(sentences, at) {
            Some(Question::ForAPerson) => return Some((Intent::Asks, at)),
            Some(Question::Leave) => leave = leave.or(Some(at)),
            Some(Question::Opinion) => opinion = opinion.or(Some(at)),
            Some(Question::Optional) | None => {}
        }
        if sentence.kind == Kind::Item {
            listed += 1;
        } else {
            remarks += 1;
        }
    }
    let Some(at) = leave else {
        let at = opinion.filter(|_| progress::only_proposes(sentences))?;
        return Some((Intent::Asks, at));
    };
    if plan_is_hard_to_undo(tail, sentences, at) {
        return Some((Intent::Asks, at));
    }
    let before = &sentences[..at];
    let is_extra = (progress::is_complete(before) || progress::looks_beyond(before))
        && !proposal::resumes(Words::of(sentences[at].text).span());
    (!is_extra).then_some((Intent::AsksLeave, at))
}

/// "Proceed?" does not name its step, so the sentences around it decide.
fn plan_is_hard_to_undo(tail: &str, sentences: &[Sentence], at: usize) -> bool {
    hard_to_undo::has_command(tail)
        || sentences[at.saturating_sub(PLAN_SENTENCES)..]
            .iter()
            .any(|sentence| hard_to_undo::is_in_plan(Words::of(sentence.text).span()))
}
