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

/// The same for a command that takes `paths`, which messages give from the root. git would read
/// some names as patterns, which may match other people's files.
pub fn git_for_files<'a>(dir: &AgentDir, mut paths: impl Iterator<Item = &'a Path>) -> SafeText {
    let git = match dir {
        AgentDir::Root => text!("git"),
        AgentDir::Below { root } | AgentDir::Outside { root } => git_in(root),
    };
    let is_pattern = |path: &Path| {
        let name = path.to_string_lossy();
        name.starts_with(':') || name.contains(['*', '?', '[', '\\'])
    };
    if paths.any(is_pattern) {
        text!("{git} --literal-pathspecs", git)
    } else {
        git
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
