//! Requests that are worded as statements.

use super::phrases::question::{CARRY_ON, MORE_WORK};
use super::phrases::{FILLERS, UNREAL, request as list};
use super::proposal::{Question, optional_if, proposal};
use super::words::{Span, Words};

/// "Let me know if you'd like me to continue", and other questions without a question mark.
pub(super) fn read(text: &str) -> Option<Question> {
    let words = Words::of(text);
    if needs_a_person(words.span()) {
        return Some(Question::ForAPerson);
    }
    let words = words.span().skip(FILLERS);
    if words.starts(list::ASKS_OUTRIGHT) {
        return Some(optional_if(words.has(MORE_WORK)));
    }
    if let Some(rest) = words.strip(list::IF_YOU_WISH) {
        let step = rest.after(&["i can", "i'll"])?;
        return step.starts(CARRY_ON).then(|| proposal(text, step, None));
    }
    let rest = words.strip(list::INVITES_A_WORD)?;
    let step = rest.after(list::BEFORE_THE_STEP)?;
    // "Let me know if it fails and I'll continue" waits for news, not for leave.
    let for_leave = rest.skip(&[","]).starts(&["and", "to"])
        || (rest.starts(&["if", "when", "once", "whether"]) && rest.has(list::WISHES));
    for_leave.then(|| proposal(text, step, rest.after(&["or"])))
}

/// "A person must decide whether…", but not "Nothing needs a human decision".
fn needs_a_person(words: Span) -> bool {
    let must_decide = |rest: Span| {
        rest.strip(list::PERSONS)
            .and_then(|rest| rest.strip(list::MUST))
            .is_some_and(|verb| verb.skip(FILLERS).starts(list::DECIDES))
    };
    // "Decision needed: none."
    let denied = |rest: Span| rest.skip(FILLERS).starts(&["none", "no", "is not"]);
    let reason = words.after(&["because", "since"]);
    !words.starts(&["if"])
        && !words.has(&["feedback"])
        && words.clauses().chain(reason).any(|clause| {
            let stated = clause.before(UNREAL);
            let named = stated.has(list::NEEDS_A_PERSON)
                && !clause.after(list::NEEDS_A_PERSON).is_some_and(denied);
            named || stated.has(list::PLEASE) || stated.suffixes().any(must_decide)
        })
}
