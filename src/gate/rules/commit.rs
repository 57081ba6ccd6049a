//! The commands that commit the session's files and nobody else's.

use std::collections::HashSet;
use std::path::Path;

use super::command;
use crate::gate::facts::model::{DirtyFile, LocalWork, NeedsBranch, Recovery, Stash, StashContent};
use crate::repo::State;
use crate::untrusted::safe::{SafeText, text};

/// More than a summary lists, so that each file which the agent is told of is covered.
const MOST_BYTES_OF_NAMES: usize = 2500;

/// Whether a stash's finding leads straight to a commit.
pub fn follows_from(stash: &Stash) -> bool {
    matches!(stash.content, StashContent::SessionOnly)
        && matches!(stash.recovery, Recovery::Pop | Recovery::Restore { .. })
}

/// The line that has the agent make a branch before it commits. It is empty if there is no need.
pub fn branch_first(local: &LocalWork) -> SafeText {
    let git = command::git(&local.agent_dir);
    match &local.needs_branch {
        Some(NeedsBranch::OnDefault(branch)) => text!(
            "{branch} is the default branch. Unless the task said to commit there, first: \
             {git} switch -c NAME",
            branch = SafeText::name(branch.to_os_string()),
            git
        ),
        Some(NeedsBranch::Detached) => text!(
            "HEAD is detached, so make a branch first: {git} switch -c NAME",
            git
        ),
        None => SafeText::default(),
    }
}

/// The line that commits `files`, which are wholly the session's. The message names each of
/// `folders` in place of its files.
pub fn advice(local: &LocalWork, files: &[&DirtyFile], folders: &HashSet<&Path>) -> SafeText {
    match local.operation {
        _ if files.is_empty() => return SafeText::default(),
        // It has a finding of its own, which says how to conclude it.
        Some(open) if open.is_the_sessions => return SafeText::default(),
        Some(open) => {
            return text!(
                "Somebody else's git {command} is open, and a commit would become part \
                 of it. Conclude it only if the task said to.",
                command = open.command
            );
        }
        None => {}
    }
    let paths = || files.iter().map(|file| file.change.path.as_path());
    let git = command::git_for_files(&local.agent_dir, paths());
    let staging = &local.staging;
    let add = if staging.is_sparse {
        text!("{git} add --sparse --", git = &git)
    } else {
        text!("{git} add --", git = &git)
    };
    let add_where = |is_wanted: &dyn Fn(&DirtyFile) -> bool| {
        let wanted = files.iter().filter(|file| is_wanted(file));
        let names = words(wanted.map(|file| file.change.path.as_path()), folders);
        if names.is_empty() {
            return names;
        }
        text!("{add} {names} && ", add = &add, names)
    };
    if staging.needs_whole_index {
        let own: HashSet<&Path> = paths().collect();
        if !staging.staged.iter().all(|path| own.contains(&**path)) {
            return text!(
                "A commit by name cannot hold these changes, and the index holds other changes \
                 too. Commit only your own, and leave the others staged."
            );
        }
        let add = add_where(&|file| {
            !matches!(
                file.change.state,
                State::Tracked {
                    unstaged: false,
                    ..
                }
            ) && !staging.only_in_index.contains(&file.change.path)
        });
        return text!(
            "Commit what belongs to the task: {add}{git} commit -m MESSAGE",
            add,
            git
        );
    }
    let add = if staging.has_file_that_add_refuses {
        add_where(&|file| file.change.state == State::Untracked)
    } else {
        text!("{add} FILE && ", add = &add)
    };
    // Naming the files leaves out whatever the person has staged.
    text!(
        "Commit what belongs to the task, by name: {add}{git} commit -m MESSAGE -- FILE",
        add,
        git
    )
}

fn words<'a>(paths: impl Iterator<Item = &'a Path>, folders: &HashSet<&Path>) -> SafeText {
    let (mut seen, mut words, mut bytes) = (HashSet::new(), Vec::new(), 0);
    for path in paths {
        let folder = path.ancestors().find(|above| folders.contains(above));
        let name = folder.unwrap_or(path);
        if bytes <= MOST_BYTES_OF_NAMES && seen.insert(name) {
            let word = SafeText::shell_word(name);
            bytes += word.len() + 1;
            words.push(word);
        }
    }
    SafeText::join(&words, " ")
}
