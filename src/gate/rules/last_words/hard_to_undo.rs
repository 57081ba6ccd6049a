//! Steps that only a person may approve.

use super::phrases::hard_to_undo as list;
use super::words::Span;

/// How many words after a verb are searched for its object.
const OBJECT_WORDS: usize = 6;
/// How many words of a command may say what it does.
const COMMAND_WORDS: usize = 4;

/// Whether `words` name such a step as something still to be done.
///
/// The word before tells a verb from a noun: "and release it", but "the release notes".
pub(super) fn is_action(words: Span) -> bool {
    starts_with_verb(words)
        || words.suffixes().any(|rest| {
            rest.strip(list::BEFORE_A_VERB)
                .is_some_and(starts_with_verb)
                || rest.strip(list::BEFORE_A_STEP).is_some_and(is_named_step)
                || rest.starts(list::WARNINGS)
        })
}

/// Whether `words`, read as a description of a plan, include such a step or its effect.
pub(super) fn is_in_plan(words: Span) -> bool {
    let effect = |rest: Span| rest.starts(list::EFFECTS) && starts_with_verb(rest);
    is_action(words) || words.suffixes().any(effect)
}

/// Whether `text` spells out such a step as a command, which may well be in a code block.
pub(super) fn has_command(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let pieces = text.split('`');
    let mut spans = pieces.clone().zip(pieces.skip(1)).step_by(2);
    list::COMMANDS.iter().any(|command| text.contains(command))
        // A single word of code is a name, unless it is to be run.
        || spans.any(|(prose, code)| {
            (code.contains(' ') || prose.ends_with("run ")) && code.lines().any(names_subcommand)
        })
}

/// "make deploy" and "./release.sh 2.0", but neither "cargo build --release" nor "git apply".
fn names_subcommand(line: &str) -> bool {
    let is_command = line.starts_with(char::is_alphabetic) || line.starts_with("./");
    let mut names = line.split(' ').take(COMMAND_WORDS).filter_map(|word| {
        let file = word.rsplit('/').next()?;
        file.split(['.', ':']).next()
    });
    is_command && !line.starts_with("git ") && names.any(|name| list::SUBCOMMANDS.contains(&name))
}

pub(super) fn starts_with_verb(words: Span) -> bool {
    if let Some(object) = words.strip(list::PUBLISHING_VERBS) {
        !object.starts(list::COMPOUNDS)
    } else if let Some(object) = words.strip(list::VERBS) {
        !object.starts(list::COMPOUNDS) && !object_is(object, list::SOURCE_TEXT)
    } else if let Some(object) = words.strip(list::CLEARING_VERBS) {
        object_is(object, list::LASTING_THINGS) && !object_is(object, list::SOURCE_TEXT)
    } else if let Some(object) = words.strip(list::REACHING_VERBS) {
        object_is(object, list::LIVE_TARGETS)
    } else {
        false
    }
}

fn object_is(object: Span, things: &[&str]) -> bool {
    object
        .skip(list::ARTICLES)
        .suffixes()
        .take(OBJECT_WORDS)
        .take_while(|rest| !rest.starts(list::AFTER_AN_OBJECT))
        .any(|rest| rest.starts(things))
}

/// "the release" or "the 2.4 release", when no other noun follows.
fn is_named_step(words: Span) -> bool {
    words
        .skip(list::ARTICLES)
        .suffixes()
        .take(2)
        .filter_map(|rest| rest.strip(list::STEPS))
        .any(|rest| {
            let version = |(word, _): (&str, _)| word.contains(|c: char| c.is_ascii_digit());
            rest.starts(list::AFTER_A_STEP) || rest.split_first().is_none_or(version)
        })
}
