//! The session's uncommitted and unpushed work, in one line for the person.

use super::uncommitted::folded_names;
use crate::gate::facts::model::{Facts, LocalWork};
use crate::untrusted::safe::{SafeText, text};

const MOST_BYTES: usize = 160;

/// `None` if there is no such work.
pub fn line(facts: &Facts) -> Option<SafeText> {
    let mut parts = Vec::new();
    for tree in &facts.trees {
        let here = SafeText::join(&parts_of(&tree.local), "; ");
        if here.is_empty() {
            continue;
        }
        parts.push(if tree.is_elsewhere {
            text!("in {root}, {here}", root = SafeText::path(&tree.root), here)
        } else {
            here
        });
    }
    if parts.is_empty() {
        return None;
    }
    Some(text!("{parts}.", parts = SafeText::join(&parts, "; ")))
}

fn parts_of(local: &LocalWork) -> Vec<SafeText> {
    let mut parts = Vec::new();
    let names = folded_names(local);
    if !names.is_empty() {
        let names = SafeText::list(&names, MOST_BYTES);
        parts.push(text!("not committed: {names}", names));
    }
    if !local.stashes.is_empty() {
        parts.push(text!("work is in a stash"));
    }
    for work in local.unpushed.iter().filter(|work| work.own_commits > 0) {
        let place = match &work.branch {
            Some(branch) => SafeText::name(branch.to_os_string()),
            None => text!("a detached HEAD"),
        };
        let commits = SafeText::count(work.own_commits, "commit");
        parts.push(text!("not pushed: {commits} on {place}", commits, place));
    }
    parts
}
