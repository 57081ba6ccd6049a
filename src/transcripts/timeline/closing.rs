//! How a log's last turn ended.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The agent's last words, or the error that took their place. The text itself is not stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Closing {
    pub at: Option<Timestamp>,
    pub is_error: bool,
    /// Whether the reply ran into the model's output limit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_off: bool,
    /// Where its line begins in the log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    length: usize,
    digest: String,
}

/// A [`Closing`], with its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TurnEnd {
    Reply(String),
    Error(String),
    CutOff,
}

impl Closing {
    pub fn new(text: &str, at: Option<Timestamp>, offset: u64) -> Self {
        Self {
            at,
            offset: Some(offset),
            length: text.trim().len(),
            digest: digest(text.trim().as_bytes()),
            ..Self::default()
        }
    }

    /// A message of several blocks has a line for each, so the last line holds only its end.
    pub fn is_end_of(&self, message: &str) -> bool {
        let message = message.trim_end().as_bytes();
        let start = message.len().checked_sub(self.length);
        self.length > 0 && start.is_some_and(|start| digest(&message[start..]) == self.digest)
    }
}

pub fn digest(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}
