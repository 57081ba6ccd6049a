//! Finding the `@path` imports of a CLAUDE.md.

use std::sync::LazyLock;

use regex::Regex;

/// Far more than a project has. Each costs a look at the disk.
const MAX_IMPORTS: usize = 500;

/// The paths as they are written, but for those in code or in comments.
#[must_use]
pub fn in_markdown(text: &str) -> Vec<String> {
    static IMPORT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[\s(*])@((?:\\ |[^\s#])+)").expect("it is valid"));
    static COMMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?s)<!--.*?-->").expect("it is valid"));
    if !text.contains('@') {
        return Vec::new();
    }
    let prose: Vec<_> = outside_fences(text).map(without_code_spans).collect();
    let prose = prose.join("\n");
    IMPORT
        .captures_iter(&COMMENT.replace_all(&prose, " "))
        .map(|found| found[1].replace("\\ ", " "))
        .take(MAX_IMPORTS)
        .collect()
}

fn outside_fences(text: &str) -> impl Iterator<Item = &str> {
    let mut open: Option<&str> = None;
    text.lines().filter(move |line| {
        // A fence may open on the first line of a list's item, or inside a quotation.
        let is_marker = |c: char| c.is_ascii_digit() || " \t>-*+.)".contains(c);
        let line = line.trim_start_matches(is_marker).trim_end();
        let fence = leading_run(line);
        let rest = &line[fence.len()..];
        match open {
            Some(opening) if rest.is_empty() && fence.starts_with(opening) => open = None,
            Some(_) => {}
            // With more backticks on its line, it is a code span.
            None if fence.len() >= 3 && !rest.contains('`') => open = Some(fence),
            None => return true,
        }
        false
    })
}

/// The backticks or the tildes that `text` starts with.
fn leading_run(text: &str) -> &str {
    let mark = if text.starts_with('~') { '~' } else { '`' };
    &text[..text.len() - text.trim_start_matches(mark).len()]
}

/// A span that is not closed runs to the end of its line.
fn without_code_spans(line: &str) -> String {
    let (mut prose, mut rest, mut open) = (String::new(), line, None);
    while let Some(at) = rest.find('`') {
        let run = leading_run(&rest[at..]);
        if open.is_none() {
            prose.push_str(&rest[..at]);
            prose.push(' ');
            open = Some(run);
        } else if open == Some(run) {
            open = None;
        }
        rest = &rest[at + run.len()..];
    }
    if open.is_none() {
        prose.push_str(rest);
    }
    prose
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_found_in_prose_alone() {
        let text = "@a.md and (@b.md), me@example.com, @my\\ notes.md#part\n`x @no` ``y ` @no`` @c\n\
            ````md\n```\n@no\n```\n````\n~~~\n@no\n~~~\n``` @no ``` @d\n1. ```sh\n   @no\n   ```\n<!-- a\n@no -->\n- @../e";
        assert_eq!(
            in_markdown(text),
            ["a.md", "b.md),", "my notes.md", "c", "d", "../e"]
        );
    }
}
