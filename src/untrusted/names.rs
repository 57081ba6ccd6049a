//! The names of files and branches, which anyone may have chosen, as a message shows them.

use std::ffi::OsStr;
use std::fmt::Write;

use super::is_invisible;

/// A GitHub Actions runner obeys `##[command]` anywhere in a line that a step prints.
pub(super) const RUNNER_COMMAND: &str = "##[";

/// A file's or a branch's name, with whatever cannot be seen spelled out (`\n`, `\u{1b}`), so
/// that it stays on its line and can still be found.
#[must_use]
pub fn name(raw: &str) -> String {
    let mut shown = String::with_capacity(raw.len());
    for c in raw.chars() {
        if is_hidden(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A name as one word of a shell command, which the shell reads back byte for byte.
#[must_use]
pub fn shell_word(raw: impl AsRef<OsStr>) -> String {
    let raw = raw.as_ref();
    let Some(word) = printable(raw) else {
        return with_escapes(raw);
    };
    let is_plain = |c: char| c.is_alphanumeric() || "_-+./:@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A name for use inside a sentence of ours. It stands as it is if it could not be taken for
/// anything but a name. Otherwise it is labelled, and quoted in a way that a shell reads back.
#[cfg(feature = "gate")]
pub(super) fn in_sentence(raw: &OsStr) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-+./:@=,%~#".contains(c);
    let quoted = match printable(raw) {
        Some(name)
            if name.chars().all(is_plain)
                && !name.starts_with([':', '=', '~', '#'])
                && !name.ends_with([':', ',']) =>
        {
            return name.to_owned();
        }
        Some(name) if !name.contains(['"', '$', '`', '\\', '!']) => format!("\"{name}\""),
        _ => shell_word(raw),
    };
    format!("{quoted} (quoted name)")
}

/// The name, if it can be printed without escapes.
pub(super) fn printable(raw: &OsStr) -> Option<&str> {
    let text = raw.to_str()?;
    if text.contains(is_hidden) || text.contains(RUNNER_COMMAND) {
        return None;
    }
    Some(text)
}

fn is_hidden(c: char) -> bool {
    is_invisible(c) || matches!(c, '\u{2028}' | '\u{2029}')
}

/// The shell's `$'...'`. Its escapes are octal, since shells differ on where a hexadecimal one ends.
fn with_escapes(raw: &OsStr) -> String {
    let mut word = String::from("$'");
    let escape = |word: &mut String, bytes: &[u8]| {
        for byte in bytes {
            let _ = write!(word, "\\{byte:03o}");
        }
    };
    for chunk in raw.as_encoded_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' => word.push_str(r"\n"),
                '\t' => word.push_str(r"\t"),
                '\\' => word.push_str(r"\\"),
                _ if is_hidden(c) || c == '\'' || (c == '[' && word.ends_with("##")) => {
                    escape(&mut word, c.encode_utf8(&mut [0; 4]).as_bytes());
                }
                _ => word.push(c),
            }
        }
        escape(&mut word, chunk.invalid());
    }
    word.push('\'');
    word
}
