//! How the rules name what is on a forge.

use std::collections::HashSet;

use crate::forge::model::CiCheck;
use crate::gate::facts::model::ChangeFacts;
use crate::untrusted::safe::{SafeText, text};

const MAX_LIST_BYTES: usize = 400;

/// A pull request in its forge's own words, such as `PR #7`.
pub fn number_of(change: &ChangeFacts, number: u64) -> SafeText {
    text!(
        "{prefix}{number}",
        prefix = change.terms.number_prefix,
        number
    )
}

/// The first few different names.
pub fn listed<'a>(change: &ChangeFacts, names: impl IntoIterator<Item = &'a str>) -> SafeText {
    let mut seen = HashSet::new();
    let names: Vec<SafeText> = names
        .into_iter()
        .filter(|name| seen.insert(*name))
        .map(|name| SafeText::foreign_name(&change.redactor, name))
        .collect();
    SafeText::list(&names, MAX_LIST_BYTES)
}

/// The names of the checks that are wanted, if there are any.
pub fn checks_where(
    change: &ChangeFacts,
    is_wanted: impl Fn(&CiCheck) -> bool,
) -> Option<SafeText> {
    let checks = change.status.ci.checks.iter();
    let names: Vec<&str> = checks
        .filter(|check| is_wanted(check))
        .map(|check| check.name.as_str())
        .collect();
    if names.is_empty() {
        return None;
    }
    Some(listed(change, names))
}
