//! Reducing a message to clauses of a few plain English words.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;

/// Each known word, and the plain words that it stands for.
static WORDS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("words.txt").lines();
    lines
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(':'))
        .flat_map(|(plain, words)| {
            let meaning = move |word| if plain == "=" { word } else { plain };
            words
                .split_whitespace()
                .map(move |word| (word, meaning(word)))
        })
        .collect()
});

/// The words that are known when mistyped. None is one slip away from a common word.
const OFTEN_MISTYPED: [&str; 20] = [
    "address",
    "ahead",
    "and",
    "changes",
    "comments",
    "commit",
    "conflicts",
    "continue",
    "everything",
    "failing",
    "failures",
    "feedback",
    "finish",
    "going",
    "keep",
    "please",
    "proceed",
    "push",
    "review",
    "the",
];

const FORGE_LINKS: [&str; 4] = [
    "/pull/",
    "/merge_requests/",
    "/actions/runs/",
    "/pipelines/",
];

pub struct Clause {
    /// In lower case, and without apostrophes.
    pub typed: String,
    /// A word that is not in the list is `unknown`, as is a path or an identifier.
    pub plain: String,
    pub is_question: bool,
}

pub fn clauses(message: &str) -> Vec<Clause> {
    let mut message = message.to_lowercase();
    message.retain(|c| !matches!(c, '\'' | '’'));
    let mut clauses = Vec::new();
    for line in message.lines() {
        let mut spaced = String::with_capacity(line.len() + 1);
        for token in line.split_whitespace() {
            spaced.push_str(&without_inner_marks(token));
            spaced.push(' ');
        }
        clauses.extend(spaced.trim_end().split_inclusive(ends_clause).map(clause));
    }
    clauses
}

fn ends_clause(c: char) -> bool {
    matches!(c, '.' | ',' | ';' | ':' | '!' | '?' | '(' | ')')
        || (!c.is_ascii() && "—–…。，！？、".contains(c))
}

fn clause(typed: &str) -> Clause {
    let mut plain = Vec::with_capacity(16);
    for word in typed.split(|c: char| !c.is_alphanumeric()) {
        if translate(word, &mut plain).is_none() {
            plain.push(unknown(word));
        }
    }
    plain.retain(|word| !word.is_empty());
    Clause {
        typed: typed.trim().to_owned(),
        plain: plain.join(" "),
        is_question: typed.ends_with(['?', '？']),
    }
}

/// Makes one word of a link, a path or an identifier, whose dots end no clause.
fn without_inner_marks(token: &str) -> Cow<'_, str> {
    if token == "-" {
        return ",".into();
    }
    let core = token.trim_matches(|c: char| !c.is_alphanumeric());
    if !core
        .bytes()
        .any(|byte| matches!(byte, b'.' | b'/' | b'_' | b':'))
    {
        return token.into();
    }
    let is_known = |part: &str| part.is_empty() || WORDS.contains_key(part);
    let word = if FORGE_LINKS.iter().any(|part| core.contains(part)) {
        "link"
    } else if !core.is_ascii() {
        return token.into();
    } else if core.split(['/', ':', '.']).all(is_known) && !is_file_name(core) {
        &core.replace([':', '/'], " ")
    } else {
        "identifier"
    };
    token.replace(core, word).into()
}

fn is_file_name(word: &str) -> bool {
    word.rsplit_once('.')
        .is_some_and(|(_, extension)| extension.len() < 4)
}

/// What stands for a word that is not in the list. An adverb names nothing.
fn unknown(word: &str) -> &'static str {
    if word.len() > 6 && word.ends_with("ly") {
        ""
    } else if word.ends_with("ing") || word.ends_with("in") {
        "unknown_ing"
    } else {
        "unknown"
    }
}

fn translate(mut word: &str, plain: &mut Vec<&'static str>) -> Option<()> {
    if let Some(meaning) = WORDS.get(word) {
        plain.push(meaning);
        return Some(());
    }
    while !word.is_empty() {
        if word.chars().all(|c| c.is_ascii_digit()) {
            plain.push("number");
            break;
        }
        // Chinese, Japanese and Korean run words together: take the longest that is known.
        let unspaced = word.chars().any(|c| c >= '\u{3040}');
        let shortest = if unspaced { 1 } else { word.len() };
        let known = |end| Some((end, *WORDS.get(word.get(..end)?)?));
        let (end, meaning) = (shortest..=word.len())
            .rev()
            .find_map(known)
            .or_else(|| Some((word.len(), *WORDS.get(intended(word)?)?)))?;
        plain.push(meaning);
        word = &word[end..];
    }
    Some(())
}

/// The word that was meant by one with two letters swapped, a letter held down, or, if the word is
/// long, any one slip after its first letter.
fn intended(typed: &str) -> Option<&'static str> {
    let letters = |word: &str| {
        let mut letters: Vec<char> = word.chars().collect();
        letters.sort_unstable();
        letters.dedup();
        letters
    };
    OFTEN_MISTYPED.into_iter().find(|word| {
        typed.bytes().next() == word.bytes().next()
            && typed.len().abs_diff(word.len()) <= 1
            && strsim::osa_distance(typed, word) == 1
            && (word.len() > 5 || letters(typed) == letters(word))
    })
}
