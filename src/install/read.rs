//! Reading a settings file only to look at it.

use std::path::Path;

use super::comments;
use crate::files;

/// Some hosts keep their state beside their settings, in a file that grows to tens of megabytes.
pub const MAX_FILE_BYTES: u64 = 128 << 20;

/// The file's text, which is empty if it cannot be read.
#[must_use]
pub fn read_text(path: &Path) -> String {
    files::read_text(path, MAX_FILE_BYTES).unwrap_or_default()
}

/// The file's JSON, with or without comments. It is null if it cannot be read.
#[must_use]
pub fn read_json(path: &Path) -> serde_json::Value {
    comments::parse(&read_text(path))
}
