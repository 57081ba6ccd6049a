//! Why the gate could not run.

use std::path::PathBuf;

use super::settings::error::Error as SettingsError;
use crate::untrusted::safe::SafeText;

/// Why the gate could not run. What it merely could not find out is [`Outcome::Unverified`](super::Outcome::Unverified).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A settings file or variable is wrong. The text says which, and how.
    #[error("{0}")]
    Settings(String),
    /// The session's id cannot name a file.
    #[error("`{0}` is not a session id: use 1 to 128 letters, digits, `-`, `_`, `:` and `.`")]
    SessionId(String),
    /// The directory to judge cannot be read.
    #[error("cannot read the directory {}: {source}", SafeText::path(path))]
    #[non_exhaustive]
    Directory {
        /// The directory.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// The gate's own data cannot be read or written. The text says why, and what to do.
    #[error("{0}")]
    Store(String),
}

impl From<SettingsError> for Error {
    fn from(error: SettingsError) -> Self {
        Self::Settings(error.to_string())
    }
}
