//! What a question wants from the reader.

use super::markdown::Kind;
use super::phrases::{FILLERS, question as list, request::INVITES_A_WORD};
use super::sentences::Sentence;
use super::words::{Span, Words};
use super::{hard_to_undo, progress, request};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Question {
    /// Leave to go on with the task.
    Leave,
    /// A choice, a fact, or leave for a step that is hard to undo.
    ForAPerson,
    /// What the reader thinks, which matters only if the work waits for it.
    Opinion,
    /// An offer or a courtesy: the work is whole without an answer.
    Optional,
}

/// What the sentence at `at` asks, if it asks the reader anything.
pub(super) fn read(sentences: &[Sentence], at: usize) -> Option<Question> {
    let (before, [sentence, after @ ..]) = sentences.split_at(at) else {
        return None;
    };
    if !sentence.ends_with('?') {
        // In a list, a request for leave is one option among others.
        return request::read(sentence.text)
            .filter(|asked| sentence.kind == Kind::Prose || *asked == Question::ForAPerson);
    }
    let words = Words::of(sentence.text);
    let words = words.span().skip(FILLERS);
    // "A? Or B?" is one question, which is read at its first half.
    if words.starts(&["or"]) && before.last().is_some_and(|first| first.ends_with('?')) {
        return Some(Question::Optional);
    }
    let thinks_aloud = words.starts(&["let me"]) && !words.starts(INVITES_A_WORD);
    if thinks_aloud
        || before.last().is_some_and(leads_into_a_quote)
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
    question(sentence.text, words, alternative, before)
}

/// "The prompt now reads:"
fn leads_into_a_quote(sentence: &Sentence) -> bool {
    let words = Words::of(sentence.text);
    let rest = words.span().after(list::QUOTES);
    sentence.ends_with(':') && rest.is_some_and(|rest| rest.skip(FILLERS).is_empty())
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

fn question(
    text: &str,
    words: Span,
    alternative: Option<Span>,
    before: &[Sentence],
) -> Option<Question> {
    if words.starts(&["does"]) && alternative.is_none() && words.has(list::UNDERSTOOD) {
        return Some(Question::Optional);
    }
    let opinion = alternative.is_none() && words.has(list::OPINIONS);
    for clause in words.clauses().map(|clause| clause.skip(FILLERS)) {
        if clause.starts(list::COURTESIES) {
            return Some(Question::Optional);
        }
        if clause.starts(list::OPEN_QUESTIONS) && !opinion {
            let choice = alternative.is_some() && clause.has(list::SHOULD_I);
            return Some(optional_if(clause.has(list::MORE_WORK) && !choice));
        }
        if let Some(step) = clause.strip(list::OFFERS) {
            return Some(match proposal(text, step, alternative) {
                // Once all is done, even a merge is only offered.
                Question::ForAPerson
                    if !is_choice(alternative) && !hard_to_undo::has_command(text) =>
                {
                    optional_if(progress::is_complete(before))
                }
                asked => asked,
            });
        }
        if let Some(step) = clause.strip(list::SHOULD_I) {
            return Some(doubt(text, step, alternative));
        }
        if clause.starts(list::GO_ON) {
            return Some(proposal(text, clause, alternative));
        }
    }
    if opinion {
        return Some(Question::Opinion);
    }
    (words.has(list::ENGLISH) || hard_to_undo::is_action(words)).then_some(Question::ForAPerson)
}

/// Unlike "Want me to…?", "Should I…?" owns up to not knowing what is right or allowed.
fn doubt(text: &str, step: Span, alternative: Option<Span>) -> Question {
    let step = step.skip(FILLERS);
    match proposal(text, step, alternative) {
        Question::Optional if hard_to_undo::is_action(step.skip(&["also"])) => Question::ForAPerson,
        Question::Optional if !step.has(list::EXTRA) => optional_if(match alternative {
            Some(_) => !is_choice(alternative) && !step.starts(list::CHOOSES),
            None => step.skip(&["go ahead and"]).starts(list::ADDS) || goes_on(step),
        }),
        asked => asked,
    }
}

/// Whether what follows "or" is a second course, and not just doing nothing.
fn is_choice(alternative: Option<Span>) -> bool {
    alternative.is_some_and(|other| !other.has(list::DOING_NOTHING))
}

/// A step that the agent proposes to take: the words after "Shall I" or "Want me to".
pub(super) fn proposal(text: &str, step: Span, alternative: Option<Span>) -> Question {
    let step = step.skip(FILLERS);
    if step.has(list::EXTRA) && !(step.starts(list::CARRY_ON) && alternative.is_none()) {
        return Question::Optional;
    }
    if hard_to_undo::is_action(step) || hard_to_undo::has_command(text) {
        return Question::ForAPerson;
    }
    if !goes_on(step) {
        let picks = |other: Span| step.starts(list::CHOOSES) || other.starts(list::PLACES);
        return optional_if(!alternative.is_some_and(picks));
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
    object.starts(list::REST_OF_TASK)
        || object.strip(&["rest"]).is_some_and(Span::is_empty)
        || is_numbered_part(object)
}

/// Whether `words` ask to "continue" or name "step 2", so that "Done." meant only a part.
pub(super) fn resumes(words: Span) -> bool {
    words.has(list::CARRY_ON) || words.suffixes().any(is_numbered_part)
}

fn is_numbered_part(words: Span) -> bool {
    let number = words.strip(list::PARTS).and_then(Span::split_first);
    number.is_some_and(|(word, _)| word.starts_with(|c: char| c.is_ascii_digit()))
}

pub(super) fn optional_if(optional: bool) -> Question {
    if optional {
        Question::Optional
    } else {
        Question::ForAPerson
    }
}
