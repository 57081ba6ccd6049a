//! Ids and names of calls that Anthropic and OpenAI take, whichever model made the calls.

use std::borrow::Cow;
use std::collections::HashMap;

use sha2::{Digest, Sha256};

const MAX_BYTES: usize = 64;
const HASH_BYTES: usize = 12;

/// Follows one request from its first message to its last. An id's replacement depends only on what
/// came before it, so each request still extends the last.
#[derive(Default)]
pub(super) struct CallIds<'a> {
    /// How many calls have had each id.
    uses: HashMap<&'a str, usize>,
}

impl<'a> CallIds<'a> {
    pub fn of_call(&mut self, id: &'a str) -> Cow<'a, str> {
        *self.uses.entry(id).or_default() += 1;
        self.of_result(id)
    }

    /// Kimi's ids look like `functions.Read:0`, and a host's own history may repeat an id.
    pub fn of_result(&self, id: &'a str) -> Cow<'a, str> {
        let uses = self.uses.get(id).copied().unwrap_or(1);
        if uses == 1 && is_plain(id) {
            return Cow::Borrowed(id);
        }
        let hash = Sha256::digest(format!("{uses} {id}"));
        Cow::Owned(format!("call_{}", hex::encode(&hash[..HASH_BYTES])))
    }
}

/// A model may have called a tool that does not exist, under any name.
pub(super) fn tool_name(name: &str) -> &str {
    if is_plain(name) { name } else { "unknown_tool" }
}

fn is_plain(word: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    (1..=MAX_BYTES).contains(&word.len()) && word.bytes().all(is_allowed)
}
