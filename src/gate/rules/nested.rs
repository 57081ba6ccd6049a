//! What a submodule or a nested repository means for the commit and the push of the one around it.

use std::path::Path;

use super::command;
use super::rule::Remark;
use crate::gate::facts::model::{AgentDir, Embedded, LocalWork, SubmoduleHold};
use crate::untrusted::safe::{SafeText, text};

/// The history is moved away and not deleted, so that nothing is lost.
pub fn embedded(local: &LocalWork, nested: &Embedded) -> Remark {
    if nested.is_in_doubt {
        return Remark::Unverified(text!(
            "It cannot be told whether this session or somebody else made {name}, a repository of its \
             own with no remote.",
            name = SafeText::path(&nested.path)
        ));
    }
    let summary = text!(
        "You made {name} a repository of its own, with no remote, so its files cannot be committed here.",
        name = SafeText::path(&nested.path)
    );
    let dot_git = match &local.agent_dir {
        AgentDir::Root => nested.path.join(".git"),
        AgentDir::Below { root } | AgentDir::Outside { root } => {
            root.join(&nested.path).join(".git")
        }
    };
    let mut command = text!(
        "mv -- {dot_git} \"$(mktemp -d)\"",
        dot_git = SafeText::shell_word(dot_git)
    );
    let git = command::git_for_files(&local.agent_dir, [nested.path.as_path()].into_iter());
    let path = SafeText::shell_word(&nested.path);
    if nested.is_changed {
        command = text!(
            "{command} && {git} restore --staged -- {path}",
            command,
            git = &git,
            path = &path
        );
    }
    if nested.is_recorded {
        command = text!(
            "{command} && {git} rm --cached --ignore-unmatch -- {path}",
            command,
            git,
            path
        );
    }
    let detail = text!(
        "If it belongs to the task, make it a plain folder: {command}",
        command
    );
    Remark::finding(summary, detail)
}

pub fn stray_pointer(local: &LocalWork, path: &Path) -> Remark {
    let summary = text!(
        "{name} is a repository of its own and no submodule, so git has added only a pointer, and \
         a clone gets an empty folder.",
        name = SafeText::path(path)
    );
    let detail = text!(
        "If the task needs it here, make it a submodule. If not, take it out: \
         {git} rm --cached -- {path}",
        git = command::git_for_files(&local.agent_dir, [path].into_iter()),
        path = SafeText::shell_word(path)
    );
    Remark::finding(summary, detail)
}

/// A note for each commit of a submodule that the session recorded, and is not the one to push.
pub fn unpublished(local: &LocalWork) -> impl Iterator<Item = Remark> {
    let submodules = local.unpushed_submodules.iter();
    submodules.filter_map(|submodule| {
        let why = match submodule.hold {
            SubmoduleHold::NotTheSessions => text!(
                "No remote has it: it is somebody else's, or was left behind by a squash or a switch."
            ),
            SubmoduleHold::OnlyOnFork => {
                text!("It is pushed, but not to the repository that .gitmodules names.")
            }
            _ => return None,
        };
        Some(Remark::NeedsHuman(text!(
            "The session recorded a commit of the submodule {name} that a fresh clone would fail \
             to get. {why}",
            name = SafeText::path(&submodule.path),
            why
        )))
    })
}

/// Puts the push that `remark` advises for the unpushed commits in `fact` behind the submodules, or
/// leaves it to a person too.
pub fn after_submodules(local: &LocalWork, fact: &SafeText, remark: Remark) -> Remark {
    let submodules = &local.unpushed_submodules;
    let Remark::Finding {
        summary, detail, ..
    } = &remark
    else {
        return remark;
    };
    if submodules.is_empty() {
        return remark;
    }
    let names: Vec<SafeText> = submodules
        .iter()
        .map(|held| SafeText::path(&held.path))
        .collect();
    let names = SafeText::list(&names, 300);
    let is_held = |hold| submodules.iter().any(|held| held.hold == hold);
    if is_held(SubmoduleHold::NeedsPerson)
        || is_held(SubmoduleHold::NotTheSessions)
        || is_held(SubmoduleHold::OnlyOnFork)
    {
        return Remark::NeedsHuman(text!(
            "The session's commits are not pushed, and must wait for a push of the submodule {names}.",
            names
        ));
    }
    if is_held(SubmoduleHold::FinishedFirst) {
        let wait = text!(
            "Finish and push the submodule {names} first, or a fresh clone will fail. The next \
             check gives this push.",
            names
        );
        return Remark::finding(text!("{fact}.", fact), wait);
    }
    let wait = text!(
        "Push this only once the submodule {names} is pushed, or a fresh clone will fail.",
        names
    );
    Remark::finding(
        summary.clone(),
        SafeText::join(&[wait, detail.clone()], "\n"),
    )
}
