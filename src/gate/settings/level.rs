//! How much the gate asks of an agent.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the agent is sent back for. Each level includes the ones before it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// Nothing.
    #[default]
    Off,
    /// What follows its own push: red CI, reviews and conflicts.
    Watch,
    /// Also its uncommitted work, and a failing `verify` command.
    Commit,
    /// Everything, the push included.
    Ship,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Off, Self::Watch, Self::Commit, Self::Ship];

    #[must_use]
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Watch => "watch",
            Self::Commit => "commit",
            Self::Ship => "ship",
        }
    }

    #[must_use]
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.name() == name)
    }

    /// What it does, for a person who has to choose one.
    #[must_use]
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Off => "the agent is left alone",
            Self::Watch => "the agent has to fix red CI, reviews and conflicts on its own pushes",
            Self::Commit => "the agent has to commit its work, and fix what it has pushed",
            Self::Ship => "the agent has to commit, push and get CI green",
        }
    }

    /// The level that a prompt asks for with its last word, such as `+ship`.
    pub(crate) fn marked_in(prompt: &str) -> Option<Self> {
        let last_word = prompt.split_whitespace().next_back()?;
        Self::from_name(last_word.strip_prefix('+')?)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_last_word_is_a_marker() {
        for (prompt, marker) in [
            ("fix the pager +ship", Some(Level::Ship)),
            ("+commit", Some(Level::Commit)),
            ("push it\r\n+watch \r\n", Some(Level::Watch)),
            ("try this\u{a0}+off", Some(Level::Off)),
            ("+ship it later", None),
            ("build+ship", None),
            ("what does `+ship`", None),
            ("should I type +ship?", None),
            ("ship", None),
            ("", None),
        ] {
            assert_eq!(Level::marked_in(prompt), marker, "{prompt:?}");
        }
    }
}
