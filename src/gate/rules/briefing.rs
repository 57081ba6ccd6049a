//! What the model is told before it starts, after a marker or a wake, so that it seldom has to be
//! sent back.

use super::commit;
use crate::gate::facts::model::{DirtyFile, Facts, Owner};
use crate::gate::settings::keys::Settings;
use crate::gate::settings::level::Level;
use crate::untrusted::safe::{SafeText, text};

/// What the person has asked for.
pub fn request(marker: Level, settings: &Settings) -> SafeText {
    let asked = match marker {
        Level::Off => "That turns Maestro's checks off for this task, and asks nothing of you.",
        Level::Watch => {
            "That asks for no commit and no push. If the task has you push, you need not wait for \
             CI: Maestro watches it."
        }
        Level::Commit => {
            "That asks you to commit this task when it is done, with what this session has left \
             so far. It does not ask for a push."
        }
        Level::Ship => {
            "That asks you to commit and push this task when it is done, with what this session \
             has left so far. You need not wait for CI: Maestro watches it."
        }
    };
    let marker_name = marker.name();
    let request = text!(
        "Maestro: the person ended this prompt with +{marker_name}. {asked}",
        marker_name,
        asked
    );
    if marker == Level::Ship && settings.pull_request_block {
        return text!("{request} The branch needs a pull request too.", request);
    }
    request
}

/// What to mind, beyond what the findings say.
pub fn cautions(facts: &Facts) -> SafeText {
    let mut lines = vec![text!(
        "Commit files by name, and leave other people's changes alone."
    )];
    for tree in facts.trees.iter().filter(|tree| !tree.is_elsewhere) {
        let local = &tree.local;
        // With files to commit, their finding gives this advice.
        if !local.files.iter().any(DirtyFile::is_the_sessions) {
            lines.push(commit::branch_first(local));
        }
        if local.may_hide_earlier_edits {
            lines.push(text!(
                "Maestro has no record of how this session began, so its files may also hold the \
                 person's earlier edits: read each diff, and commit only your own lines."
            ));
        }
    }
    SafeText::join(&lines, "\n")
}

/// A paragraph for an agent that is woken, and so commits before any stop could warn it. It is
/// empty if nobody else has uncommitted changes.
pub fn others_files(facts: &Facts) -> SafeText {
    let files = facts.trees.iter().flat_map(|tree| &tree.local.files);
    let others =
        files.filter(|file| matches!(file.owner, Owner::Person | Owner::Others | Owner::Unknown));
    let names: Vec<SafeText> = others
        .map(|file| SafeText::path(&file.change.path))
        .collect();
    if names.is_empty() {
        return SafeText::default();
    }
    text!(
        "Somebody else has uncommitted changes in: {names}\n\
         Commit files by name, and in those only your own lines.\n\n",
        names = SafeText::list(&names, 600)
    )
}
