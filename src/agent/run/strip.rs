//! Removing a summary that the model echoes, from text that arrives in pieces.

pub(super) const OPEN: &str = "<compacted-history>";
pub(super) const CLOSE: &str = "</compacted-history>";

#[derive(Default)]
pub(super) struct Stripper {
    /// The start of what may be an opening tag, or a block that is not closed yet.
    pending: String,
}

impl Stripper {
    /// The text that is now known to be outside any block.
    pub fn push(&mut self, piece: &str) -> String {
        let mut searched = self
            .pending
            .floor_char_boundary(self.pending.len().saturating_sub(CLOSE.len()));
        self.pending.push_str(piece);
        let (mut outside, mut from) = (String::new(), 0);
        while let Some(open) = self.pending[from..].find(OPEN).map(|at| from + at) {
            outside.push_str(&self.pending[from..open]);
            searched = searched.max(open);
            let Some(close) = self.pending[searched..].find(CLOSE) else {
                self.pending.drain(..open);
                return outside;
            };
            from = searched + close + CLOSE.len();
        }
        let rest = &self.pending[from..];
        let partial = rest.rfind('<').filter(|&at| OPEN.starts_with(&rest[at..]));
        let end = from + partial.unwrap_or(rest.len());
        outside.push_str(&self.pending[from..end]);
        self.pending.drain(..end);
        outside
    }

    /// What is still pending. A tag that was never closed was only mentioned.
    pub fn finish(&mut self) -> String {
        std::mem::take(&mut self.pending)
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
