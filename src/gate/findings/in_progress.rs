//! A merge, rebase, cherry-pick, revert or bisect that the session left open.

use super::Tree;
use crate::gate::assessment::Assessment;
use crate::gate::{Finding, Kind};

pub fn check(tree: &Tree, assessment: &mut Assessment) {
    let Some(operation) = tree.snapshot.operation else {
        return;
    };
    let command = operation.command;
    let is_the_persons = match tree.epoch.baseline {
        Some(baseline) => baseline.operation.as_deref() == Some(command),
        None => {
            tree.epoch.start.is_some()
                && operation
                    .opened
                    .is_none_or(|time| tree.epoch.precedes(time))
        }
    };
    if is_the_persons {
        return assessment.note(format!(
            "Not counted (open before the session): git {command}"
        ));
    }
    let summary = match command {
        "bisect" => "A bisect is still open. Finish it, and go back to your branch.".to_owned(),
        "am" => "A git am is still open. Resolve it, then: git am --continue".to_owned(),
        _ => format!(
            "A {command} is still open. Resolve it, then: GIT_EDITOR=true git {command} --continue"
        ),
    };
    assessment.find(Finding::new(Kind::InProgress, summary));
}
