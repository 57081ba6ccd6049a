//! What a step that the agent proposes asks of the reader.

use super::hard_to_undo;
use super::phrases::{FILLERS, question as list};
use super::words::Span;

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

/// Unlike "Want me to…?", "Should I…?" owns up to not knowing what is right or allowed.
pub(super) fn doubt(text: &str, step: Span, alternative: Option<Span>) -> Question {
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
pub(super) fn is_choice(alternative: Option<Span>) -> bool {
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
