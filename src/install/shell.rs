//! Writing shell commands, for hooks and for people.

use std::ffi::OsStr;

/// `word`, quoted so that a shell reads it back unchanged.
pub fn quoted(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    // Only a NUL cannot be quoted, and no path holds one.
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

/// The command that opens `path` in the person's editor.
pub fn edit_command(path: impl AsRef<OsStr>) -> String {
    format!("${{EDITOR:-vi}} {}", quoted(path))
}
