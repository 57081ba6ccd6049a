//! A sentence as plain words, and the matching of phrases against them.

/// Stands for the dashes, colons, semicolons and brackets that part two clauses.
const BREAK: &str = ";";
/// Callers scan on from every clause, so without a limit their time would be quadratic.
const MAX_CLAUSES: usize = 12;

/// Lower-case words, each followed by one space.
///
/// A comma and a [`BREAK`] are words too. Inline code and quoted text become the word `_`, since
/// they are not the agent's own speech.
pub(super) struct Words(String);

impl Words {
    pub fn of(sentence: &str) -> Self {
        let mut words = Self(String::with_capacity(sentence.len() + 8));
        let mut chars = sentence.chars().peekable();
        while let Some(c) = chars.next() {
            let in_word = words.in_word();
            let joins = in_word && chars.peek().is_some_and(|next| next.is_alphanumeric());
            match c {
                _ if c.is_alphanumeric() => words.0.push(c.to_ascii_lowercase()),
                '\'' | '’' if joins => words.0.push('\''),
                '.' | '-' | '_' | '/' if joins => words.0.push(c),
                '`' | '"' | '“' if !in_word => {
                    let closing = if c == '“' { '”' } else { c };
                    chars.find(|&c| c == closing);
                    words.push("_");
                }
                ',' => words.push(","),
                ';' | ':' | '—' | '–' | '(' | ')' => words.push(BREAK),
                '-' if chars.peek() == Some(&' ') => words.push(BREAK),
                _ => words.end_word(),
            }
        }
        words.end_word();
        words
    }

    pub fn span(&self) -> Span<'_> {
        Span(&self.0)
    }

    fn in_word(&self) -> bool {
        !self.0.is_empty() && !self.0.ends_with(' ')
    }

    fn end_word(&mut self) {
        if self.in_word() {
            self.0.push(' ');
        }
    }

    fn push(&mut self, word: &str) {
        self.end_word();
        self.0.push_str(word);
        self.0.push(' ');
    }
}

/// A run of whole words. Phrases match whole words only.
#[derive(Clone, Copy)]
pub(super) struct Span<'a>(&'a str);

impl<'a> Span<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The first word, and the rest.
    pub fn split_first(self) -> Option<(&'a str, Self)> {
        let end = self.0.bytes().position(|byte| byte == b' ')?;
        Some((&self.0[..end], Self(&self.0[end + 1..])))
    }

    /// What follows the first of `phrases` that it starts with.
    pub fn strip(self, phrases: &[&str]) -> Option<Self> {
        let bytes = self.0.as_bytes();
        phrases
            .iter()
            .filter(|phrase| bytes.get(phrase.len()) == Some(&b' '))
            .find_map(|phrase| self.0.strip_prefix(phrase))
            .map(|rest| Self(&rest[1..]))
    }

    /// What is left when it no longer starts with any of `phrases`.
    pub fn skip(mut self, phrases: &[&str]) -> Self {
        while let Some(rest) = self.strip(phrases) {
            self = rest;
        }
        self
    }

    pub fn starts(self, phrases: &[&str]) -> bool {
        self.strip(phrases).is_some()
    }

    /// What follows the first place where one of `phrases` stands.
    pub fn after(self, phrases: &[&str]) -> Option<Self> {
        self.suffixes().find_map(|rest| rest.strip(phrases))
    }

    /// What comes before the first place where one of `phrases` stands, or else all of it.
    pub fn before(self, phrases: &[&str]) -> Self {
        let rest = self.suffixes().find(|rest| rest.starts(phrases));
        Self(&self.0[..self.0.len() - rest.map_or(0, |rest| rest.0.len())])
    }

    pub fn has(self, phrases: &[&str]) -> bool {
        self.after(phrases).is_some()
    }

    /// Itself, then itself from the second word on, and so on.
    pub fn suffixes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |span| Some(span.split_first()?.1))
    }

    /// Itself, then itself from each later clause on.
    pub fn clauses(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |span| span.after(&[BREAK, ","])).take(MAX_CLAUSES)
    }
}
