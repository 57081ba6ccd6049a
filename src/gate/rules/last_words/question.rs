//! What a question, or a request worded as a statement, wants from the reader.

use super::hard_to_undo;
use super::markdown::Kind;
use super::phrases::{FILLERS, question as list};
use super::sentences::Sentence;
use super::words::{Span, Words};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    /// Leave to go on with the task.
    Leave,
    /// A choice, a fact, or leave for a step that is hard to undo.
    ForAPerson,
    /// An offer or a courtesy: the work is whole without an answer.
    Optional,
}

/// What the sentence at `at` asks, if it asks the reader anything.
pub(super) fn read(sentences: &[Sentence], at: usize) -> Option<Question> {
    let (before, [sentence, after @ ..]) = sentences.split_at(at) else {
        return None;
    };
    if !sentence.ends_with('?') {
        return match sentence.kind {
            Kind::Prose => request(sentence.text),
            Kind::Item | Kind::Other => None,
        };
    }
    let words = Words::of(sentence.text);
    let words = words.span().skip(FILLERS);
    // "A? Or B?" is one question, which is read at its first half.
    if words.starts(&["or"]) && before.last().is_some_and(|first| first.ends_with('?')) {
        return Some(Question::Optional);
    }
    let thinks_aloud = words.starts(&["let me"]) && !words.starts(list::INVITES_A_WORD);
    if thinks_aloud
        || is_answered(sentence, words, after)
        || (sentence.kind == Kind::Item && !list_asks(before, words))
    {
        return None;
    }
    let next = after.first().filter(|next| next.ends_with('?'));
    let next = next.map(|next| Words::of(next.text));
    let alternative = words
        .after(&["or"])
        .or_else(|| next.as_ref()?.span().strip(&["or"]));
    question(sentence.text, words, alternative)
}

/// A rhetorical question is followed by its answer, and seldom speaks to the reader.
fn is_answered(sentence: &Sentence, words: Span, after: &[Sentence]) -> bool {
    let Some(next) = after.first().filter(|next| !next.ends_with('?')) else {
        return false;
    };
    let in_prose = next.kind == Kind::Prose;
    let next = Words::of(next.text);
    if next.span().skip(FILLERS).starts(list::AWAITS_ANSWER) {
        return false;
    }
    let to_the_reader = words.has(list::TO_THE_READER) || words.starts(list::GO_ON);
    // A bold question over prose is a heading, as in a FAQ; over a list, it has options.
    let heading = sentence.opens_block && sentence.is_bold() && words.starts(list::OPEN_QUESTIONS);
    !to_the_reader || (in_prose && (heading || next.span().starts(list::ANSWERS)))
}

/// Questions in a list are often a checklist or the options of an offer; the lead-in tells.
fn list_asks(before: &[Sentence], item: Span) -> bool {
    let lead_in = before.iter().rfind(|line| line.kind != Kind::Item);
    let lead_in = Words::of(lead_in.map_or("", |line| line.text));
    let lead_in = lead_in.span();
    !lead_in.has(list::OFFERS)
        && (lead_in.has(list::INTRODUCES_QUESTIONS) || item.has(list::TO_THE_READER))
}

fn question(text: &str, words: Span, alternative: Option<Span>) -> Option<Question> {
    if words.starts(&["does"]) && alternative.is_none() && words.has(list::UNDERSTOOD) {
        return Some(Question::Optional);
    }
    for clause in words.clauses().map(|clause| clause.skip(FILLERS)) {
        if clause.starts(list::COURTESIES) {
            return Some(Question::Optional);
        }
        if clause.starts(list::OPEN_QUESTIONS) {
            let for_more_work = clause.has(list::MORE_WORK);
            return Some(optional_if(for_more_work));
        }
        if let Some(step) = clause.strip(list::OFFERS) {
            return Some(proposal(text, step, alternative));
        }
        if let Some(step) = clause.strip(list::SHOULD_I) {
            // Unlike "Want me to A or B?", this wording owns up to not knowing what is right.
            let choice = alternative.is_some_and(|other| !other.has(list::DOING_NOTHING));
            return Some(match proposal(text, step, alternative) {
                Question::Optional if !step.has(list::EXTRA) => {
                    optional_if(!choice && !step.starts(list::CHOOSES))
                }
                asked => asked,
            });
        }
        if clause.starts(list::GO_ON) {
            return Some(proposal(text, clause, alternative));
        }
    }
    (words.has(list::ENGLISH) || hard_to_undo::is_action(words)).then_some(Question::ForAPerson)
}

/// A step that the agent proposes to take: the words after "Shall I" or "Want me to".
fn proposal(text: &str, step: Span, alternative: Option<Span>) -> Question {
    let step = step.skip(FILLERS);
    if step.has(list::EXTRA) {
        return Question::Optional;
    }
    if hard_to_undo::is_action(step) || hard_to_undo::has_command(text) {
        return Question::ForAPerson;
    }
    if !goes_on(step) {
        return optional_if(alternative.is_none() || !step.starts(list::CHOOSES));
    }
    // Work that may as well be left was never part of the task.
    if step.has(list::SHIPPING) || alternative.is_some_and(|other| other.has(&["leave"])) {
        return Question::Optional;
    }
    let picks = alternative.is_some_and(|other| !other.has(list::PAUSES));
    if picks || step.has(list::NAMES_A_CHOICE) {
        Question::ForAPerson
    } else {
        Question::Leave
    }
}

fn goes_on(step: Span) -> bool {
    // "Go ahead and" is only a manner of speech: what follows may be a new idea.
    if let Some(step) = step.strip(&["go ahead and"]) {
        let object = step.split_first().map(|(_, object)| object);
        return step.starts(list::GO_ON)
            || object.is_some_and(|it| it.starts(list::SAME_WORK) || is_rest_of_task(it));
    }
    step.starts(list::GO_ON)
        || step
            .after(&["and"])
            .is_some_and(|and| and.starts(list::GO_ON))
        || step.strip(list::TAKES_UP).is_some_and(is_rest_of_task)
        || is_rest_of_task(step)
}

/// "the remaining files", "the rest" or "step 2", but not "the REST client" or "the step size".
fn is_rest_of_task(object: Span) -> bool {
    let object = object.skip(&["on", "with", "the"]);
    let number = object.strip(list::PARTS).and_then(Span::split_first);
    object.starts(list::REST_OF_TASK)
        || object.strip(&["rest"]).is_some_and(Span::is_empty)
        || number.is_some_and(|(word, _)| word.starts_with(|c: char| c.is_ascii_digit()))
}

/// "Let me know if you'd like me to continue", and other questions without a question mark.
fn request(text: &str) -> Option<Question> {
    let words = Words::of(text);
    let words = words.span().skip(FILLERS);
    if words.starts(list::ASKS_OUTRIGHT) {
        return Some(optional_if(words.has(list::MORE_WORK)));
    }
    let rest = words.strip(list::INVITES_A_WORD)?;
    let step = rest.after(list::BEFORE_THE_STEP)?;
    // "Let me know if it fails and I'll continue" waits for news, not for leave.
    let for_leave = rest.skip(&[","]).starts(&["and", "to"])
        || (rest.starts(&["if", "when", "once", "whether"]) && rest.has(list::WISHES));
    for_leave.then(|| proposal(text, step, rest.after(&["or"])))
}

fn optional_if(optional: bool) -> Question {
    if optional {
        Question::Optional
    } else {
        Question::ForAPerson
    }
}
