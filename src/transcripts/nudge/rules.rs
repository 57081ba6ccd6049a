//! Whether a message only asks for one of the kinds.

use super::patterns::{
    ABOUT_NEW_PULL_REQUEST, ABOUT_PUSH, ANY_IDIOM, ASSENT, IDIOMS, MENDING, OBJECTION, OFFER,
    ORDER, PLAIN_REPORT, PRAISE, PRODDING, QUESTION, REMARK, REMINDING_QUESTION, REPORTED,
    REQUESTS, WISH, YES,
};
use super::words::{Clause, clauses};
use super::{Delivery, Nudge, Request, Situation};

/// Nobody needs more than this to say "carry on".
const MAX_BYTES: usize = 400;
/// A report may name this many things, such as a test and its file, and still be no new task.
const MAX_NAMES_IN_REPORT: usize = 2;
const MAX_REMARK_WORDS: usize = 12;

pub fn judge(message: &str, situation: &Situation) -> Option<Request> {
    if message.len() > MAX_BYTES {
        return None;
    }
    let (kept, has_remark) = essentials(&clauses(message), situation)?;
    let plain = kept.join("\n");
    if OBJECTION.is_match(&plain) {
        return None;
    }
    if let Some(question) = &situation.question
        && !has_remark
        && kept.iter().all(|clause| ASSENT.is_match(clause))
    {
        return accepted_offer(message, question);
    }
    let Some(kind) = kind_of(&plain) else {
        // After a failed request, even "hello?" means "go on".
        let is_prodding = !has_remark && (plain.is_empty() || PRODDING.is_match(&plain));
        return (situation.was_cut_short && is_prodding).then_some(Request {
            kind: Nudge::KeepGoing,
            delivery: None,
        });
    };
    // What is to be fixed was said before, or in the remark, and is the real message.
    let names_nothing = matches!(kind, Nudge::CommitAndPush | Nudge::KeepGoing);
    if names_nothing && has_remark && MENDING.is_match(&plain) {
        return None;
    }
    let delivery = match kind {
        Nudge::CommitAndPush if ABOUT_NEW_PULL_REQUEST.is_match(&plain) => {
            Some(Delivery::PullRequest)
        }
        Nudge::CommitAndPush if ABOUT_PUSH.is_match(&plain) => Some(Delivery::Push),
        Nudge::CommitAndPush => Some(Delivery::Commit),
        _ => None,
    };
    Some(Request { kind, delivery })
}

/// The clauses that can ask for something, and whether a remark was left out. `None` if one of the
/// others says something new.
fn essentials(clauses: &[Clause], situation: &Situation) -> Option<(Vec<String>, bool)> {
    let plain: Vec<String> = clauses
        .iter()
        .map(|clause| without_idioms(&clause.plain))
        .collect();
    let is_plain_report = |plain: &String| {
        PLAIN_REPORT.is_match(plain) && !ORDER.is_match(plain) && !is_only_a_question(plain)
    };
    let has_plain_report = plain.iter().any(is_plain_report);
    let (mut kept, mut has_remark) = (Vec::new(), false);
    for (clause, plain) in clauses.iter().zip(plain) {
        if plain.is_empty() || (PRAISE.is_match(&clause.typed) && !WISH.is_match(&clause.typed)) {
            continue;
        }
        if !plain.contains("unknown") {
            if !is_only_a_question(&plain) {
                kept.push(plain);
            }
        } else if let Some(report) = as_report(&plain) {
            kept.push(report);
        } else if is_remark(clause, situation) || (has_plain_report && !ORDER.is_match(&plain)) {
            has_remark = true;
        } else {
            return None;
        }
    }
    Some((kept, has_remark))
}

fn without_idioms(plain: &str) -> String {
    let mut plain = plain.to_owned();
    if !ANY_IDIOM.is_match(&plain) {
        return plain;
    }
    for (idiom, meaning) in &*IDIOMS {
        if idiom.is_match(&plain) {
            plain = idiom.replace_all(&plain, *meaning).into_owned();
        }
    }
    plain.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn kind_of(plain: &str) -> Option<Nudge> {
    let asked = REQUESTS.iter().find(|(_, asks)| asks.is_match(plain));
    asked.map(|(kind, _)| *kind)
}

fn is_only_a_question(plain: &str) -> bool {
    QUESTION.is_match(plain) && !REMINDING_QUESTION.is_match(plain)
}

/// Whether a clause only tells what has happened, or praises, and so may hold any word.
fn is_remark(clause: &Clause, situation: &Situation) -> bool {
    let is_short = clause.typed.split_whitespace().count() <= MAX_REMARK_WORDS;
    if clause.is_question || !is_short {
        return false;
    }
    // After a failed request people say what the cause was, in any words but an order's.
    let explains = situation.was_cut_short && !ORDER.is_match(&clause.plain);
    explains || (REMARK.is_match(&clause.typed) && !WISH.is_match(&clause.typed))
}

/// A clause that reports a failure, a review or a conflict, without the few things that it names.
fn as_report(plain: &str) -> Option<String> {
    if !REPORTED.is_match(plain) {
        return None;
    }
    let (names, words): (Vec<&str>, Vec<&str>) = plain
        .split(' ')
        .partition(|word| word.starts_with("unknown"));
    let has = |any: &[&str]| any.iter().any(|word| words.contains(word));
    if names.len() > MAX_NAMES_IN_REPORT {
        return None;
    }
    let report = words.join(" ");
    let is_about_delivery = match kind_of(&report)? {
        Nudge::AddressReview => has(&["comments"]) && has(&["review", "reviewer", "pr"]),
        Nudge::ResolveConflicts => has(&["merge", "there"]),
        Nudge::FixCi => has(&["fail"]) && has(&["ci", "tests", "lint"]),
        _ => false,
    };
    let is_report = is_about_delivery && !ORDER.is_match(plain) && !is_only_a_question(plain);
    is_report.then_some(report)
}

/// A bare "yes" asks for what the agent has offered. Any other offer needed a person's decision.
fn accepted_offer(message: &str, question: &str) -> Option<Request> {
    if !YES.is_match(&message.trim_start().to_lowercase().replace(['\'', '’'], "")) {
        return None;
    }
    let question = question.to_lowercase();
    let offer = &question[OFFER.find(&question)?.end()..];
    judge(offer, &Situation::default())
}
