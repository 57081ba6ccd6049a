//! Why a file was left alone.

use std::io;
use std::path::PathBuf;

use super::text::line_number;
use crate::NoDataDir;

/// The cause and the fix. Whoever reports it names the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not valid JSON: {0}. Fix that line (comments and trailing commas are not JSON)")]
    Json(serde_json::Error),
    #[error("not valid JSON: {0}. Fix that line (it may have comments, but no trailing comma)")]
    JsonWithComments(serde_json::Error),
    #[error("it holds only comments. Add a line with {{}}")]
    OnlyComments,
    #[error("not valid TOML at line {line}: {cause}. Fix that line")]
    Toml { line: usize, cause: String },
    #[error("at line {line}, {name} must be {expected}. Fix that line")]
    Shape {
        line: usize,
        name: String,
        expected: &'static str,
    },
    #[error("{0} is not Maestro's. Rename or remove it")]
    Foreign(&'static str),
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("it is read-only. Allow the change with chmod u+w, or copy it from --dry-run")]
    ReadOnly,
    #[error(
        "it belongs to another user. Make it yours with chown, or copy the change from --dry-run"
    )]
    NotOwned,
    #[error(
        "it cannot be replaced: {0}. Make room or allow writing in its folder, or copy the change from --dry-run"
    )]
    Unwritable(io::ErrorKind),
    #[error("another program keeps changing it. Quit the agent, and try again")]
    Busy,
    #[error("{} is missing. Keep Maestro's executables together in one folder", .0.display())]
    NoExecutable(PathBuf),
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    NoDataDir(#[from] NoDataDir),
    #[error("cannot keep its backup in {}: {cause}. Set MAESTRO_DATA_DIR to a folder you can write to", dir.display())]
    Backup { dir: PathBuf, cause: io::Error },
    #[error("its record, {}, has version {version}, from a newer Maestro. Use that one's maestro-install", path.display())]
    NewerRecord { path: PathBuf, version: u64 },
}

impl Error {
    /// Whether the fix is to edit the file.
    #[must_use]
    pub fn is_in_the_text(&self) -> bool {
        matches!(
            self,
            Self::Json(_)
                | Self::JsonWithComments(_)
                | Self::OnlyComments
                | Self::Toml { .. }
                | Self::Shape { .. }
        )
    }

    /// The system's own words would name a temporary file that is gone.
    pub(super) fn writing(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::Other => Self::Io(error),
            kind => Self::Unwritable(kind),
        }
    }

    /// `name`, at the byte `at` of `text`, is not what is `expected`.
    #[must_use]
    pub fn shape(text: &str, at: usize, name: &str, expected: &'static str) -> Self {
        Self::Shape {
            line: line_number(text, at),
            name: name.to_owned(),
            expected,
        }
    }
}
