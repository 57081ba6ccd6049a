//! What a question wants from the reader.

use super::markdown::Kind;
use super::phrases::{FILLERS, question as list, request::INVITES_A_WORD};
use super::proposal::{Question, doubt, is_choice, optional_if, proposal};
use super::sentences::Sentence;
use super::words::{Span, Words};
use super::{hard_to_undo, progress, request};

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
