//! Counting the attributes of the tag that the parser is in the middle of.
//!
//! The parser compares each attribute with all the earlier ones of its tag, and reports nothing
//! until the tag ends. So the text that it has taken in silence is followed here.

/// Where the last byte was.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Text,
    AfterOpening,
    Name,
    BetweenNames,
    BeforeValue,
    Quoted(u8),
    Unquoted,
}

#[derive(Default)]
pub struct AttributeCounter {
    place: Place,
    count: usize,
}

impl AttributeCounter {
    /// Returns how many attributes the open tag has after `piece`. If the parser has reported
    /// anything of that piece, a tag that is open now began at its last `<`.
    pub fn add(&mut self, piece: &str, was_reported: bool) -> usize {
        let mut piece = piece;
        if was_reported {
            *self = Self::default();
            piece = piece.rfind('<').map_or("", |at| &piece[at..]);
        }
        for byte in piece.bytes() {
            self.place = self.next_place(byte);
            if self.place == Place::Text {
                self.count = 0;
            }
        }
        self.count
    }

    #[allow(clippy::match_same_arms)] // The order of the arms matters.
    fn next_place(&mut self, byte: u8) -> Place {
        let is_space = byte.is_ascii_whitespace();
        match (self.place, byte) {
            (Place::Text, b'<') | (Place::AfterOpening, b'<' | b'/') => Place::AfterOpening,
            (Place::AfterOpening, _) if byte.is_ascii_alphabetic() => Place::Name,
            (Place::Text | Place::AfterOpening, _) => Place::Text,
            (Place::Quoted(quote), _) if byte == quote => Place::BetweenNames,
            (Place::Quoted(_), _) => self.place,
            (_, b'>') => Place::Text,
            (Place::BeforeValue, b'"' | b'\'') => Place::Quoted(byte),
            (Place::BeforeValue, _) if is_space => Place::BeforeValue,
            (_, _) if is_space => Place::BetweenNames,
            (Place::BeforeValue | Place::Unquoted, _) => Place::Unquoted,
            (_, b'/') => Place::BetweenNames,
            (_, b'=') => Place::BeforeValue,
            (Place::Name, _) => Place::Name,
            (Place::BetweenNames, _) => {
                self.count += 1;
                Place::Name
            }
        }
    }
}
