//! Why a query ended without an answer.

use serde::{Deserialize, Serialize};

/// What a host's tool or hook fails with. `?` and `"text".into()` both make one.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A failure, with a message for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// The cause, and where possible the fix.
    #[serde(rename = "content")]
    pub message: String,
    /// What sort of failure it is.
    pub kind: ErrorKind,
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option or a variable is wrong.
    Config,
    /// The model needs a key, and there is none.
    MissingKey,
    /// The provider refused, or kept failing.
    Provider,
    /// The conversation cannot be made to fit the model's window.
    ContextOverflow,
    /// A model hook ended the query.
    Tripwire,
    /// A hook, the MCP resolver or the conversation reader failed.
    Hook,
    /// Another query holds the session.
    SessionBusy,
    /// The session could not be read or written.
    Storage,
    /// The query was cancelled.
    Cancelled,
}

impl ErrorKind {
    pub(super) fn because(self, message: impl Into<String>) -> Error {
        Error {
            message: message.into(),
            kind: self,
        }
    }
}

/// An error with its causes, on one line. HTTP clients keep the useful part at the bottom.
pub(super) fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
