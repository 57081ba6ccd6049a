//! Work that the session hid in a stash.

use super::command;
use super::rule::{Judge, Remark, Rule};
use crate::gate::facts::model::{LocalWork, Stash, StashContent, Step};
use crate::gate::report::Kind;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::Stashed,
    urgency: 30,
    is_on: |settings| settings.uncommitted_changes_block,
    judge: Judge::Local(Step::Stashes, judge),
};

/// Popping a stash renumbers the older ones, so the oldest must stay first.
fn judge(local: &LocalWork) -> Vec<Remark> {
    let git = command::git(&local.agent_dir);
    local
        .stashes
        .iter()
        .map(|stash| finding(stash, &git))
        .collect()
}

fn finding(stash: &Stash, git: &SafeText) -> Remark {
    let name = text!("stash@{{{index}}}", index = stash.index);
    let files: Vec<SafeText> = stash
        .files
        .iter()
        .map(|path| SafeText::path(path))
        .collect();
    let advice = match stash.content {
        StashContent::SessionOnly => "Bring it back and commit what belongs to the task:",
        StashContent::WithThePersons => {
            "It holds the person's own changes. Put them back, and do not commit them:"
        }
        StashContent::Unknown => {
            "It may hold the person's own changes. Put it back, and commit only your own:"
        }
    };
    Remark::finding(
        text!(
            "Work is left in {name}: {files}",
            name,
            files = SafeText::list(&files, 200)
        ),
        text!("{advice} {git} stash pop '{name}'", advice, git, name),
    )
}
