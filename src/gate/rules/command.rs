//! How an advised command begins, so that it works from the directory that the agent is in.

use std::path::Path;

use crate::gate::facts::model::AgentDir;
use crate::ids::BranchName;
use crate::untrusted::safe::{SafeText, text};

/// `git`, or `git -C ROOT` if the agent is in another work tree.
pub fn git(dir: &AgentDir) -> SafeText {
    match dir {
        AgentDir::Root | AgentDir::Below { .. } => text!("git"),
        AgentDir::Outside { root } => git_in(root),
    }
}

/// The same for a command that takes the names of files, which messages give from the root.
pub fn git_at_root(dir: &AgentDir) -> SafeText {
    match dir {
        AgentDir::Root => text!("git"),
        AgentDir::Below { root } | AgentDir::Outside { root } => git_in(root),
    }
}

pub fn git_in(root: &Path) -> SafeText {
    text!("git -C {root}", root = SafeText::shell_word(root))
}

/// The command that checks out `branch`.
pub fn switch(git: &SafeText, branch: &BranchName) -> SafeText {
    let word = SafeText::shell_word(branch.to_os_string());
    if branch.as_str().starts_with('-') {
        text!("{git} switch -- {word}", git, word)
    } else {
        text!("{git} switch {word}", git, word)
    }
}
