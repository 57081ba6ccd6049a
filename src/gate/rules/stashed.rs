//! Work that the session hid in a stash.

use std::path::PathBuf;

use super::rule::{Judge, Remark, Rule};
use super::{command, commit, others_work, uncommitted};
use crate::gate::facts::model::{LocalWork, Recovery, Stash, StashContent, Step};
use crate::gate::report::Kind;
use crate::gate::settings::level::Level;
use crate::untrusted::safe::{SafeText, text};

pub const RULE: Rule = Rule {
    kind: Kind::Stashed,
    urgency: 30,
    level: Level::Commit,
    is_on: |settings| settings.uncommitted_changes_block,
    judge: Judge::Local(Step::Stashes, judge),
};

/// Popping a stash renumbers the older ones, so the oldest must stay first.
fn judge(local: &LocalWork) -> Vec<Remark> {
    let mut has_advised_branch = uncommitted::asks_for_commit(local);
    let mut remarks = Vec::new();
    for stash in &local.stashes {
        let name = text!("stash@{{{index}}}", index = stash.index);
        let files: Vec<SafeText> = stash.files.iter().map(|it| SafeText::path(it)).collect();
        let files = SafeText::list(&files, 200);
        let Some(advice) = advice(local, stash, &name) else {
            remarks.push(Remark::NeedsHuman(text!(
                "The session left work in {name}, and changes that may be somebody else's are in its \
                 way: {files}",
                name,
                files
            )));
            continue;
        };
        let mut lines = Vec::new();
        if commit::follows_from(stash) && !has_advised_branch {
            lines.push(commit::branch_first(local));
            has_advised_branch = true;
        }
        lines.push(advice);
        remarks.push(Remark::finding(
            text!("Work is left in {name}: {files}", name, files),
            SafeText::join(&lines, "\n"),
        ));
    }
    remarks.extend(others_work::stashes(local));
    remarks
}

/// `None` if the agent can do nothing about it.
fn advice(local: &LocalWork, stash: &Stash, name: &SafeText) -> Option<SafeText> {
    let git = command::git(&local.agent_dir);
    let aim = match stash.content {
        StashContent::SessionOnly => "Bring it back and commit what belongs to the task",
        StashContent::WithThePersons => {
            "It holds the person's own changes. Put them back, and do not commit them"
        }
        StashContent::Unknown => {
            "It may hold the person's own changes. Put it back, and commit only your own"
        }
    };
    Some(match &stash.recovery {
        Recovery::Pop => text!("{aim}: {git} stash pop '{name}'", aim, git, name),
        Recovery::Restore { tracked, untracked } => {
            let commands = [
                restore(local, name, tracked),
                restore(local, &text!("{name}^3", name), untracked),
            ];
            let commands = SafeText::join(&commands, " && ");
            text!("{aim}: {commands}", aim, commands)
        }
        Recovery::Branch => text!(
            "These files have changed since. If you have replaced that work, drop the stash. If \
             not, apply it and resolve the conflicts, or give it a branch: \
             {git} stash branch NAME '{name}'",
            git,
            name
        ),
        Recovery::ByHand {
            has_collision: false,
        } => text!(
            "{aim}. These files have changed since, so apply the stash and resolve any conflict.",
            aim
        ),
        Recovery::ByHand {
            has_collision: true,
        } => text!(
            "{aim}. Its untracked files are in {name}^3, and git leaves out those that exist \
             again. So apply the stash, and merge those by hand.",
            aim,
            name
        ),
        Recovery::Later => text!(
            "{aim}. Unfinished changes are in its way, so finish yours first.",
            aim
        ),
        Recovery::ByThePerson => return None,
    })
}

fn restore(local: &LocalWork, source: &SafeText, paths: &[PathBuf]) -> SafeText {
    if paths.is_empty() {
        return SafeText::default();
    }
    let words: Vec<SafeText> = paths.iter().map(SafeText::shell_word).collect();
    text!(
        "{git} restore --source='{source}' -- {words}",
        git = command::git_for_files(&local.agent_dir, paths.iter().map(PathBuf::as_path)),
        source,
        words = SafeText::join(&words, " ")
    )
}
