//! Removing a summary that the model echoes, from text that arrives in pieces.

pub(super) const OPEN: &str = "<compacted-history>";
pub(super) const CLOSE: &str = "</compacted-history>";

#[derive(Default)]
pub(super) struct Stripper {
    /// The start of what may be an opening tag, or a block that is not closed yet.
    held: String,
}

impl Stripper {
    /// The text that is now known to be outside any block.
    pub fn push(&mut self, piece: &str) -> String {
        let mut searched = self
            .held
            .floor_char_boundary(self.held.len().saturating_sub(CLOSE.len()));
        self.held.push_str(piece);
        let (mut clear, mut from) = (String::new(), 0);
        while let Some(open) = self.held[from..].find(OPEN).map(|at| from + at) {
            clear.push_str(&self.held[from..open]);
            searched = searched.max(open);
            let Some(close) = self.held[searched..].find(CLOSE) else {
                self.held.drain(..open);
                return clear;
            };
            from = searched + close + CLOSE.len();
        }
        let rest = &self.held[from..];
        let partial = rest.rfind('<').filter(|&at| OPEN.starts_with(&rest[at..]));
        let end = from + partial.unwrap_or(rest.len());
        clear.push_str(&self.held[from..end]);
        self.held.drain(..end);
        clear
    }

    /// What is still held. A tag that was never closed was only mentioned.
    pub fn finish(&mut self) -> String {
        std::mem::take(&mut self.held)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_split_gives_what_one_pass_over_the_whole_gives(
            parts in prop::collection::vec(
                prop::sample::select(vec![OPEN, CLOSE, "<", "<comp", "</comp", "é", "text "]), 0..12),
            size in 1..30_usize,
        ) {
            let whole = parts.concat();
            let block = regex::Regex::new(&format!("{OPEN}.*?{CLOSE}")).unwrap();
            let mut stripper = Stripper::default();
            let chars: Vec<_> = whole.chars().collect();
            let text: String = chars.chunks(size).map(|piece| stripper.push(&String::from_iter(piece))).collect();
            prop_assert_eq!(text + &stripper.finish(), block.replace_all(&whole, ""));
        }
    }
}
