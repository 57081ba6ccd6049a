//! Names that other people chose, inside sentences of ours.

use std::collections::HashSet;

use crate::gate::findings::list;
use crate::untrusted::Redactor;

const MAX_CHARS: usize = 80;
const MAX_WORDS: usize = 5;
const MAX_LIST_BYTES: usize = 400;

/// A name as it is, if it could not be taken for anything else. Otherwise quoted and labelled.
pub fn shown(redactor: &Redactor, name: &str) -> String {
    let line = redactor.line(name, MAX_CHARS);
    let is_plain = |c: char| c.is_alphanumeric() || " -_./:(),+@=".contains(c);
    // A matrix job ends in its values: `test (ubuntu-latest, 3.12)`.
    let words = line
        .split(' ')
        .filter(|word| !word.ends_with(',') && *word != "/");
    if line == name && line.chars().all(is_plain) && words.count() <= MAX_WORDS {
        line
    } else {
        format!("{line:?} (quoted name)")
    }
}

/// The first few different names.
pub fn listed<'a>(redactor: &Redactor, names: impl IntoIterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    let names = names.into_iter().filter(|name| seen.insert(*name));
    list(
        &names.map(|name| shown(redactor, name)).collect::<Vec<_>>(),
        MAX_LIST_BYTES,
    )
}
