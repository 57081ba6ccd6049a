//! Whose words are passed on, and how. Only those of people who can push, or who are listed in
//! `trusted_reviewers`, ever are.

use super::visible::visible;
use crate::forge::model::{Author, Comment};
use crate::gate::facts::model::ChangeFacts;
use crate::gate::settings::keys::Settings;
use crate::untrusted::Keep;
use crate::untrusted::safe::{SafeText, text};

/// How much is quoted from one review or thread.
pub const QUOTED_BYTES: usize = 640;

pub fn is_trusted(author: &Author, settings: &Settings) -> bool {
    author.can_push == Some(true) || is_listed(author, settings)
}

pub fn is_listed(author: &Author, settings: &Settings) -> bool {
    settings
        .trusted_reviewers
        .iter()
        .any(|listed| author.is(listed))
}

pub fn quote(
    change: &ChangeFacts,
    what: &'static str,
    comment: &Comment,
    max_bytes: usize,
) -> SafeText {
    let author = SafeText::foreign_name(&change.redactor, login(&comment.author));
    let label = text!("{what} by {author}", what, author);
    let body = visible(&comment.body);
    if body.is_empty() {
        return text!("{label}, without a message.", label);
    }
    SafeText::quote(&change.redactor, &label, &body, Keep::Start, max_bytes)
}

/// Forges show a deleted account as `ghost`.
pub fn login(author: &Author) -> &str {
    author.login.as_deref().unwrap_or("ghost")
}
