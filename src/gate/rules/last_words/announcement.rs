//! A step that the agent says it is taking now.

use super::markdown::Kind;
use super::phrases::{FILLERS, announcement as list};
use super::sentences::Sentence;
use super::words::{Span, Words};
use super::{hard_to_undo, progress};
use crate::gate::facts::model::Intent;

/// How many earlier sentences may make the step depend on someone or something else.
const CONTEXT_SENTENCES: usize = 2;
/// How many words may name the step in "Now for the tests."
const NAME_WORDS: usize = 3;

/// The intent and the index of the last sentence, or of the lead-in of a closing list, if it announces a step.
pub(super) fn closing(sentences: &[Sentence]) -> Option<(Intent, usize)> {
    let at = sentences.iter().rposition(|s| s.kind != Kind::Item)?;
    let (before, [sentence, items @ ..]) = sentences.split_at(at) else {
        return None;
    };
    let words = Words::of(sentence.text);
    let words = words.span();
    let announces = if items.is_empty() {
        !sentence.ends_with('?') && names_step(words, sentence.ends_with(':'))
    } else {
        sentence.ends_with(':') && leads_into_steps(words)
    };
    let at_once = words.has(list::NOW) || words.has(&["let me"]);
    // After "All done.", only a step that is taken at once is more than a parting remark.
    if !announces || is_deferred(words, at_once) || (!at_once && progress::is_complete(before)) {
        return None;
    }
    let handed_over = before.iter().rev().take(CONTEXT_SENTENCES).any(hands_over);
    // A halt just before a step that is hard to undo may be meant, so it is left to a person.
    let risky = sentences[at..].iter().any(|step| {
        hard_to_undo::is_action(Words::of(step.text).span()) || hard_to_undo::has_command(step.text)
    });
    let intent = if risky {
        Intent::Asks
    } else {
        Intent::Announces
    };
    (!handed_over).then_some((intent, at))
}

/// `dangling` says that the message ends on a colon, so whatever it led up to never came.
fn names_step(words: Span, dangling: bool) -> bool {
    if words.starts(list::NEXT_UP) || (dangling && words.starts(list::NOW)) {
        return !words.has(list::ADVICE);
    }
    if let Some(name) = words.strip(&["now for the"]) {
        return name.suffixes().nth(NAME_WORDS + 1).is_none();
    }
    let opening = words.skip(FILLERS);
    if opening.starts(list::MOVING_ON) {
        return !opening.has(list::STATES_A_FACT);
    }
    let at_once = dangling || words.has(list::NOW);
    words.clauses().any(|clause| {
        let clause = clause.skip(FILLERS);
        if let Some(step) = clause.strip(list::I_WILL) {
            is_work(step.skip(FILLERS).skip(&["also"]))
        } else if let Some(step) = clause.strip(&["i need to"]) {
            // Without "now", this as often reports what the agent is not allowed to do.
            words.starts(list::NOW) && is_work(step)
        } else if let Some(step) = clause.strip(list::I_AM) {
            let step = step.skip(FILLERS);
            step.starts(list::MOVING_ON) || (at_once && is_ongoing_work(step))
        } else {
            false
        }
    }) || (at_once && is_ongoing_work(opening) && ends_abruptly(opening, dangling))
}

/// "Fixing it now", unlike "Running the script now prints a table".
fn ends_abruptly(words: Span, dangling: bool) -> bool {
    let on_now = words.after(&["now"]).is_some_and(Span::is_empty);
    (on_now || dangling) && !words.has(list::STATES_A_FACT)
}

/// "Next, I'll:" before a list. With a verb of its own, the list may be the step itself.
fn leads_into_steps(words: Span) -> bool {
    let rest = words.skip(FILLERS).strip(list::I_WILL);
    words.has(list::NOW) && rest.is_some_and(|rest| rest.skip(FILLERS).is_empty())
}

fn is_work(step: Span) -> bool {
    (step.starts(list::WORK) || hard_to_undo::starts_with_verb(step))
        && !step.starts(list::NOT_WORK)
}

/// Whether it starts with the -ing form of a verb of work: "fixing", "writing", "running".
fn is_ongoing_work(words: Span) -> bool {
    let stem = words
        .split_first()
        .and_then(|(verb, _)| verb.strip_suffix("ing"));
    stem.is_some_and(|stem| {
        list::WORK.iter().any(|verb| {
            let doubled = |extra: &str| extra.len() <= 1 && verb.ends_with(extra);
            verb.strip_suffix('e') == Some(stem) || stem.strip_prefix(verb).is_some_and(doubled)
        })
    })
}

/// Whether the step waits for a condition, a later time or the reader.
fn is_deferred(words: Span, at_once: bool) -> bool {
    // The "if" of "check if" sets no condition.
    let condition = words.has(&["if"]) && !words.has(list::IF_AS_WHETHER);
    condition
        || words.has(list::LATER)
        || (!at_once && words.has(list::PERHAPS_LATER))
        || waits(words)
}

fn waits(words: Span) -> bool {
    words
        .suffixes()
        .filter_map(|rest| rest.strip(list::WAITING))
        .any(|rest| !rest.starts(list::WELL))
}

/// Whether `sentence` gives the turn to the reader, or to something that is still running.
fn hands_over(sentence: &Sentence) -> bool {
    let words = Words::of(sentence.text);
    let words = words.span().skip(FILLERS);
    sentence.ends_with('?') || words.starts(list::REQUESTS) || waits(words)
}
