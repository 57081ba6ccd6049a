//! What a message says of how far the task has come.

use super::markdown::Kind;
use super::phrases::{FILLERS, UNREAL, progress as list};
use super::sentences::Sentence;
use super::words::{Span, Words};

/// Whether one of `sentences` says outright that the whole task is complete.
pub(super) fn is_complete(sentences: &[Sentence]) -> bool {
    // In a list, "Fixed." is said of one item.
    let prose = sentences.iter().filter(|s| s.kind == Kind::Prose);
    any(prose, |words| {
        // "Done." and "Done and pushed.", but not "Done with step 1."
        let rest = words.skip(FILLERS).strip(list::DONE);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts(&["and", ",", ";"]))
            || words.before(UNREAL).has(list::COMPLETE)
    })
}

/// Whether they tell of findings that are no part of the task.
pub(super) fn looks_beyond(sentences: &[Sentence]) -> bool {
    any(sentences, |words| words.has(list::BEYOND_THE_TASK))
}

/// Whether they put something up for discussion, and are not a report of work that was done.
pub(super) fn only_proposes(sentences: &[Sentence]) -> bool {
    let says = |phrases| any(sentences, |words| words.has(phrases));
    let discusses = sentences.len() > 1 && !says(list::REPORTS);
    (discusses || says(list::PROPOSALS)) && !is_complete(sentences)
}

fn any<'a>(
    sentences: impl IntoIterator<Item = &'a Sentence<'a>>,
    test: impl Fn(Span) -> bool,
) -> bool {
    sentences
        .into_iter()
        .any(|sentence| test(Words::of(sentence.text).span()))
}
