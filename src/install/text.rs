//! Lines and byte ranges of a settings file.

use std::ops::Range;

pub fn splice(text: &str, range: Range<usize>, with: &str) -> String {
    [&text[..range.start], with, &text[range.end..]].concat()
}

/// The line ending that the file's first line has.
pub fn line_ending(text: &str) -> &'static str {
    match text.split_once('\n') {
        Some((line, _)) if line.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

pub fn line_number(text: &str, at: usize) -> usize {
    text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Where the line around `at` ends, before its line ending.
pub fn line_end(text: &str, at: usize) -> usize {
    at + text[at..].lines().next().map_or(0, str::len)
}

/// `text` with `line` put after the line around `at`.
pub fn insert_line(text: &str, at: usize, line: &str) -> String {
    let end = line_end(text, at);
    splice(text, end..end, &[line_ending(text), line].concat())
}

/// `text` without `range`, and without its line unless something else is on it.
pub fn remove_line(text: &str, range: Range<usize>) -> String {
    let (start, end) = (line_start(text, range.start), line_end(text, range.end));
    let rest = [&text[start..range.start], &text[range.end..end]].concat();
    if !rest.trim().is_empty() {
        return splice(text, range, "");
    }
    let (before, after) = (&text[..start], &text[end..]);
    match before.strip_suffix('\n') {
        Some(before) => [before.strip_suffix('\r').unwrap_or(before), after].concat(),
        None => after
            .split_once('\n')
            .map_or("", |(_, rest)| rest)
            .to_owned(),
    }
}
