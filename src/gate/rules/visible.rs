//! What a reader sees of a comment before unfolding anything.
//!
//! Review apps put kilobytes of folded analysis and hidden state around the few lines that matter,
//! and a quotation has room for few.

use std::sync::LazyLock;

use regex::Regex;

/// Code, in which a tag is only text, and then each thing that hides or folds. A search never
/// gives up past the next place where it could start again, which keeps the time linear.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?msx)
          (?<code> ^[\x20>]* ``` [^`\n]* $ .*? (?: ^[\x20>]* ``` | \z ) | ^[\x20>]* ~~~ .*? (?: ^[\x20>]* ~~~ | \z )
                 | `{3,} | `` (?: [^`\n] | ` [^`\n] )+ `` | ` [^`\n]+ ` )
        | ^ \x20* <!-- .*? (?: --> | \z )
        | (?<inline> <!-- .*? (?: --> | \n \r? \n | \z ) )
        | ^ \[ [^\]\n]+ \]: \x20* (?: \# | <> ) \x20 [^\n]*
        | (?<start> <(?i-u:details) (?<attributes> \s [^<>]* )? > )
        | (?<end> </(?i-u:details) \s* > )";
    Regex::new(pattern).expect("the pattern is valid")
});

/// `markdown` without its hidden and folded text. If nothing else is there, the folded text stays.
#[must_use]
pub fn visible(markdown: &str) -> String {
    let (mut shown, mut unfolded) = (String::new(), String::new());
    // For each `<details>` that has begun, whether it or one around it is folded.
    let mut is_folded: Vec<bool> = Vec::new();
    let mut keep = |text: &str, is_folded: &[bool]| {
        unfolded.push_str(text);
        if is_folded.last() != Some(&true) {
            shown.push_str(text);
        }
    };
    let mut position = 0;
    for found in MARKUP.captures_iter(markdown) {
        let whole = found.get_match();
        keep(&markdown[position..whole.start()], &is_folded);
        position = whole.end();
        // Within a line, a comment that its paragraph does not close is only text.
        let is_unclosed = found.name("inline").is_some() && !whole.as_str().ends_with("-->");
        if found.name("code").is_some() || is_unclosed {
            keep(whole.as_str(), &is_folded);
        } else if found.name("start").is_some() {
            let is_open = found
                .name("attributes")
                .is_some_and(|all| all.as_str().contains(" open"));
            is_folded.push(!is_open || is_folded.last() == Some(&true));
        } else if found.name("end").is_some() {
            is_folded.pop();
        }
    }
    keep(&markdown[position..], &is_folded);
    without_gaps(if shown.trim().is_empty() {
        &unfolded
    } else {
        &shown
    })
}

/// Leaves one blank line where there were several.
fn without_gaps(text: &str) -> String {
    let mut lines: Vec<&str> = text.trim().lines().map(str::trim_end).collect();
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_and_folded_text_goes_and_code_stays() {
        for (markdown, seen) in [
            ("<!-- state -->\r\nFix it.", "Fix it."),
            (
                "A\n\n<details>\n<summary>B</summary>\nC\n</details>\n\nD",
                "A\n\nD",
            ),
            ("<DETAILS id=x><details>A</details>B</DETAILS >C", "C"),
            ("<details open>A<details>B</details></details>C", "AC"),
            ("<details>\n```\n</details>\n```\nA</details>B", "B"),
            ("<details><!-- </details> -->A</details>B", "B"),
            ("A<details>B", "A"),
            ("A\n<!-- B", "A"),
            ("A <!-- B\n\nC --> D", "A <!-- B\n\nC --> D"),
            ("[//]: # (A)\nB", "B"),
            ("<details>A<!-- B --></details>", "A"),
            ("<!-- A -->", ""),
            (
                "Use `<details>` and `<!--` here.",
                "Use `<details>` and `<!--` here.",
            ),
            (
                "```html\n<!-- A -->\n```\n<!-- B -->C",
                "```html\n<!-- A -->\n```\nC",
            ),
        ] {
            assert_eq!(visible(markdown), seen, "{markdown}");
        }
    }
}
