//! A merge, rebase, cherry-pick, revert or bisect that the session left open.

use super::command;
use super::rule::{Judge, Remark, Rule};
use crate::gate::facts::model::{DirtyFile, LocalWork, Step};
use crate::gate::report::Kind;
use crate::gate::settings::level::Level;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::InProgress,
    urgency: 10,
    level: Level::Commit,
    is_on: |settings| settings.uncommitted_changes_block,
    judge: Judge::Local(Step::Operation, judge),
};

fn judge(local: &LocalWork) -> Vec<Remark> {
    let Some(operation) = local.operation else {
        return Vec::new();
    };
    let command = operation.command;
    if operation.is_in_doubt {
        return vec![Remark::Unverified(text!(
            "It cannot be told whether this session or somebody else left this open: git {command}",
            command
        ))];
    }
    if !operation.is_the_sessions {
        let note = text!(
            "Not counted (the session did not open it): git {command}",
            command
        );
        return vec![Remark::Note(note)];
    }
    let git = command::git(&local.agent_dir);
    let summary = match command {
        "bisect" => text!(
            "A bisect is still open. Finish it, then: {git} bisect reset",
            git
        ),
        "am" => text!(
            "A git am is still open. Resolve it, then: {git} am --continue",
            git
        ),
        _ => text!(
            "A {command} is still open. Resolve it, then: GIT_EDITOR=true {git} {command} --continue",
            command,
            git
        ),
    };
    let mut detail = SafeText::default();
    if command != "bisect" && local.files.iter().any(DirtyFile::is_the_sessions) {
        detail = text!("Before that, stage each of your files by name.");
    }
    vec![Remark::finding(summary, detail)]
}
