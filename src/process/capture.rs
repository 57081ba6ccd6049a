//! The two ends of a stream, in bounded memory.

use std::collections::VecDeque;

/// What is kept of one stream: its first bytes and its last.
#[derive(Debug, Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    head_limit: usize,
    tail_limit: usize,
    total: u64,
}

impl Capture {
    pub(super) fn new(head_limit: usize, tail_limit: usize) -> Self {
        Self {
            head_limit,
            tail_limit,
            ..Self::default()
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(self.head_limit - self.head.len()));
        self.head.extend_from_slice(first);
        let rest = &rest[rest.len().saturating_sub(self.tail_limit)..];
        let excess = (self.tail.len() + rest.len()).saturating_sub(self.tail_limit);
        self.tail.drain(..excess);
        self.tail.extend(rest);
    }

    /// How many bytes the stream held.
    #[must_use]
    pub fn total(&self) -> u64 {
        self.total
    }

    /// How many bytes between the two ends were dropped.
    #[must_use]
    pub fn omitted(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    /// The first bytes and the last.
    #[must_use]
    pub fn into_ends(self) -> (Vec<u8>, Vec<u8>) {
        (self.head, self.tail.into())
    }

    /// The bytes that were kept, joined.
    #[must_use]
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.head.extend(self.tail);
        self.head
    }

    /// The bytes that were kept, as text, with a line that marks any gap.
    #[must_use]
    pub fn into_text(mut self) -> String {
        let omitted = self.omitted();
        if omitted > 0 {
            self.head
                .extend(format!("\n[{omitted} bytes left out]\n").bytes());
        }
        String::from_utf8_lossy(&self.into_bytes()).into_owned()
    }
}
