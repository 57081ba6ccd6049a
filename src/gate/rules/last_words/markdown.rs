//! Tells the agent's own prose from the code, quotes, tables and headings around it.

/// What a block of Markdown is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Prose,
    /// A list item, or a line indented under one.
    Item,
    /// Code, a quote, a table row or a heading: nothing in it is said to the reader.
    Other,
}

/// A line of the message, or several if they are hard-wrapped, without its list marker.
pub(super) struct Block<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

/// The blocks of `tail`, in order; none if it ends inside a code block.
///
/// It reads backwards, because a tail that was `cut` from a longer text may begin inside one.
pub(super) fn blocks(tail: &str, cut: bool) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut open_fence: Option<&str> = None;
    // Where the block below ends, if it began in mid-sentence and so belongs to this line.
    let mut wrapped_end = None;
    let mut start = tail.len() + 1;
    for line in tail.rsplit('\n') {
        start -= line.len() + 1;
        let text = line.trim();
        let wrapped = wrapped_end.take();
        if let Some(closing) = open_fence {
            if text.starts_with(closing) {
                open_fence = None;
            }
        } else if let Some(marks) = fence(text) {
            if marks.len() < text.len() {
                // Only an opening fence names a language, so all that was read is code.
                return Vec::new();
            }
            open_fence = Some(marks);
            blocks.push(Block {
                kind: Kind::Other,
                text: "",
            });
        } else if text.contains(char::is_alphanumeric) {
            let (kind, mut text) = kind_of(line);
            let mut end = start + line.trim_end().len();
            if let Some(below) = wrapped.filter(|_| kind != Kind::Other) {
                blocks.pop();
                text = &tail[end - text.len()..below];
                end = below;
            }
            if kind != Kind::Other && line.trim_start().starts_with(char::is_lowercase) {
                wrapped_end = Some(end);
            }
            blocks.push(Block { kind, text });
        }
    }
    if open_fence.is_some() && !cut {
        return Vec::new();
    }
    blocks.reverse();
    blocks
}

/// The backticks or tildes that make `line` the fence of a code block.
fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    let marks = &line[..line.len() - rest.len()];
    (marks.len() >= 3 && !rest.contains(mark)).then_some(marks)
}

fn kind_of(line: &str) -> (Kind, &str) {
    let text = line.trim();
    let heading = text.starts_with('#') && text.trim_start_matches('#').starts_with(' ');
    if let Some(item) = list_item(text) {
        (Kind::Item, item)
    } else if heading || text.starts_with(['>', '|']) || line.starts_with("    ") {
        (Kind::Other, "")
    } else if line.starts_with("  ") {
        (Kind::Item, text)
    } else {
        (Kind::Prose, text)
    }
}

/// What follows a bullet, a number such as "2." or a letter such as "b)".
fn list_item(line: &str) -> Option<&str> {
    let (marker, rest) = line.split_once(' ')?;
    let label = marker.trim_matches(['*', '(']).strip_suffix(['.', ')']);
    let counted = label.is_some_and(|label| match label.as_bytes() {
        [only] => only.is_ascii_alphanumeric(),
        [tens, ones] => tens.is_ascii_digit() && ones.is_ascii_digit(),
        _ => false,
    });
    (counted || matches!(marker, "-" | "*" | "+" | "•")).then(|| rest.trim_start())
}
