//! What an agent's own words and to-dos leave open at a stop.

use serde::{Deserialize, Serialize};

/// What the end of an agent's message wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    /// Leave to go on with the task.
    AsksLeave,
    /// To take a step that it announces.
    Announces,
    /// An answer that only a person can give, or their leave for a step that is hard to undo.
    #[serde(other)]
    Asks,
}

/// A stop stores this, so that a later check says the same. Its text is bounded and redacted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LooseEnds {
    /// What its last words do, if they leave something open.
    pub intent: Option<Intent>,
    /// The sentence that shows it.
    pub sentence: String,
    /// The first of its open to-dos, and how many there are.
    pub todos: Vec<String>,
    pub todo_count: usize,
    /// Whether it was sent back before, and will not be again. Asking leave is then a question
    /// like any other.
    pub is_last_word: bool,
}

impl LooseEnds {
    /// Whether the agent could go on by itself.
    pub fn is_unfinished(&self) -> bool {
        match self.intent {
            // The to-dos may well be what it asks about.
            Some(Intent::Asks) => false,
            _ if self.todo_count > 0 => true,
            Some(Intent::Announces) => true,
            Some(Intent::AsksLeave) => !self.is_last_word,
            None => false,
        }
    }

    /// Whether it waits for a person's answer.
    pub fn is_question(&self) -> bool {
        match self.intent {
            Some(Intent::Asks) => true,
            Some(Intent::AsksLeave) => self.is_last_word,
            Some(Intent::Announces) | None => false,
        }
    }
}
