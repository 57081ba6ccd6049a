//! Splits blocks into sentences.

use super::markdown::{Block, Kind};

/// A sentence of the message. A block of kind `Other` is one sentence, with no text.
pub(super) struct Sentence<'a> {
    pub text: &'a str,
    pub kind: Kind,
    /// It is the first of its paragraph or list item.
    pub opens_block: bool,
}

impl Sentence<'_> {
    pub fn is_bold(&self) -> bool {
        self.text.starts_with("**") && self.text.ends_with("**")
    }

    /// Whether it ends on `mark`, emphasis and emoji aside. A mark inside quotes does not count.
    pub fn ends_with(&self, mark: char) -> bool {
        self.text.trim_end_matches(is_decoration).ends_with(mark)
    }
}

fn is_decoration(c: char) -> bool {
    let symbol = !c.is_ascii() && !c.is_alphanumeric() && !matches!(c, '”' | '’' | '»');
    symbol || c.is_whitespace() || matches!(c, '*' | '_' | ')' | '!')
}

/// The sentences of `blocks`, in order.
pub(super) fn split<'a>(blocks: &[Block<'a>]) -> Vec<Sentence<'a>> {
    let mut sentences = Vec::new();
    for block in blocks {
        let mut rest = block.text;
        // An emoji after the last mark is not a sentence.
        let trailing = rest.len() - rest.trim_end_matches(|c: char| !c.is_alphanumeric()).len();
        let mut opens_block = true;
        while opens_block || rest.len() > trailing {
            let (text, after) = rest.split_at(first_sentence_len(rest));
            sentences.push(Sentence {
                text: text.trim(),
                kind: block.kind,
                opens_block,
            });
            rest = after;
            opens_block = false;
        }
    }
    sentences
}

/// A sentence ends at a mark that a space follows, so "v2.4" and "main.rs" stay whole.
fn first_sentence_len(text: &str) -> usize {
    let (mut in_code, mut in_quote) = (false, false);
    let mut after_mark = false;
    for (at, c) in text.char_indices() {
        match c {
            _ if c.is_whitespace() && after_mark && !in_quote => return at,
            '`' => {
                in_code = !in_code;
                after_mark = false;
            }
            _ if in_code => {}
            // A quote opens at the start of a word, which tells it from the inches in 13".
            '"' => in_quote = !in_quote && !text[..at].ends_with(char::is_alphanumeric),
            '“' | '”' => in_quote = c == '“',
            '.' => after_mark = !is_abbreviation(&text[..at]),
            '?' | '!' => after_mark = true,
            '*' | '_' | ')' => {}
            _ => after_mark = false,
        }
    }
    text.len()
}

fn is_abbreviation(before_dot: &str) -> bool {
    ["e.g", "i.e", " vs", " cf"]
        .iter()
        .any(|short| before_dot.ends_with(short))
}
